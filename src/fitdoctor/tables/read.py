"""Reading a table from a file."""

import csv
import io
import os
from pathlib import Path

import pandas as pd
from charset_normalizer import from_bytes

from fitdoctor.errors import InputError

MISSING_MARKERS = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "#N/A", "?")
SEPARATORS = ",;\t|"
# A text column with more than this share of number-like cells is a number column that went wrong.
NUMBER_LIKE_SHARE = 0.9
NUMBER_LIKE = r"\s*[-+]?[$€£]?\s*\d[\d.,]*\s*[%$€£]?\s*"


def _refuse_broken_numbers(table: pd.DataFrame) -> None:
    for name, column in table.select_dtypes(exclude=["number", "bool"]).items():
        cells = column.dropna().astype(str)
        if len(cells) and cells.str.fullmatch(NUMBER_LIKE).mean() > NUMBER_LIKE_SHARE:
            row, text = next(iter(cells[pd.to_numeric(cells, errors="coerce").isna()].items()), (0, cells.iloc[0]))
            raise InputError(
                f"Column {name!r} looks numeric, but data row {row + 1} holds {text!r}. "
                "Write numbers plainly, as 1234.5, and leave missing cells empty."
            )


def read_table(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Read delimited text with a header row, as the command line does."""
    try:
        data = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    decoded = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(f"{path} is not a text file. Save it as CSV.")
    text = str(decoded).lstrip("\r\n")
    if not text.strip():
        raise InputError(f"{path} is empty. It needs a header row and rows of data.")
    header = text.splitlines()[0]
    separator = max(SEPARATORS, key=lambda each: len(next(csv.reader([header], delimiter=each))))
    try:
        table = pd.read_csv(
            io.StringIO(text), sep=separator, na_values=MISSING_MARKERS, keep_default_na=False, low_memory=False
        )
    except pd.errors.ParserError as error:
        raise InputError(f"Cannot read {path}: {str(error).split('C error: ')[-1].strip()}. Mend that line.") from error
    if table.empty:
        raise InputError(f"{path} is empty: it has a header but no rows of data.")
    _refuse_broken_numbers(table)
    return table

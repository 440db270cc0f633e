"""Reading a table from a file, as people and spreadsheets save it."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.tables import totals
from fitdoctor.tables.columns import TypeInference, is_text
from fitdoctor.tables.context import Batch, Context, Markers
from fitdoctor.tables.delimited import DelimitedText
from fitdoctor.tables.layout import unique_names
from fitdoctor.tables.parquet import Parquet
from fitdoctor.tables.source import Source
from fitdoctor.tables.spec import ReadingSpec
from fitdoctor.tables.workbook import Workbook
from fitdoctor.text import listed


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    missing: Markers = (),
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
) -> pd.DataFrame:
    """Read delimited text, a workbook or Parquet, gzipped or not, as the command line does.

    Parameters
    ----------
    path : str or path
        The file. Its content decides the format.
    sheet : str, optional
        A workbook's sheet. By default, the first visible one that is not much smaller than the largest.
    encoding : str, optional
        A text file's encoding. By default, UTF-8, UTF-16 or Windows-1252, judged from the first 4 MB.
    missing : str, number or a list of them
        More markers of missing cells.
    decimal : {".", ","}, optional
        The decimal mark in columns that fit both.
    dates : {"day-first", "month-first"}, optional
        The order in columns of dates that fit both.
    header : bool, optional
        Whether the table's first row holds names.

    Returns
    -------
    pandas.DataFrame
        `attrs["findings"]` lists what was dropped or changed, and `attrs["conventions"]` how the file was written.

    Raises
    ------
    InputError
        If the file is damaged or ambiguous. The message names the option that settles it.

    Examples
    --------
    >>> table = read_table("sales.csv", missing=["-999"], dates="day-first")  # doctest: +SKIP
    """
    context = Context(sheet, encoding, missing, decimal, dates, header)
    _, frame = _read(path, context)
    return _with_attrs(frame, context)


def read_spellings(path: str | os.PathLike[str], column: str, options: Mapping[str, Any]) -> dict[Any, str]:
    """For each value that `read_table` gives in a column with these options, how the file most often spells it."""
    batch, frame = _read(path, Context(**options, verbatim=column))
    cells = batch.columns[batch.names.index(column)]
    if not is_text(cells):
        return {}
    pairs = pd.DataFrame({"value": frame[column], "text": cells.to_pandas().str.strip()})
    return dict(pairs.value_counts(ascending=True).index.tolist())  # The commonest comes last, and so stays.


def read_chunks(
    path: str | os.PathLike[str],
    *,
    numbers: Iterable[str] = (),
    texts: Iterable[str] = (),
    date_columns: Iterable[str] = (),
    fallback: Mapping[str, Any] | None = None,
    levels: Mapping[str, Sequence[str]] | None = None,
    middle_years: Mapping[str, int] | None = None,
    **options: Any,
) -> Iterator[pd.DataFrame]:
    """Read a table piece by piece for prediction: every row of data comes back, or the file is refused.

    Parameters
    ----------
    path : str or path
        The file.
    numbers, texts, date_columns : lists of str
        The columns that, where present, must be numbers (or true/false), text, and dates (or times).
    fallback : dict, optional
        The training table's `attrs["conventions"]`, which count only where this file is ambiguous.
    levels : dict, optional
        By column, cells that are categories even if they look like markers of missing cells.
    middle_years : dict, optional
        By column, the year that two-digit years are nearest to.
    **options
        Those of `read_table`: `sheet`, `encoding`, `missing`, `decimal`, `dates` and `header`.

    Returns
    -------
    iterator of pandas.DataFrame
        The index counts rows from 0 across the pieces. Each piece's `attrs["findings"]` holds those that are new.

    Examples
    --------
    >>> rows = sum(len(piece) for piece in read_chunks("new.csv", numbers=["price"]))  # doctest: +SKIP
    """
    kinds = dict.fromkeys(numbers, "number") | dict.fromkeys(texts, "text") | dict.fromkeys(date_columns, "date")
    spec = ReadingSpec.of(fallback or {}, kinds=kinds, levels=levels or {}, middle_years=middle_years or {})
    return read_by_spec(path, spec, options)


def read_by_spec(path: str | os.PathLike[str], spec: ReadingSpec, options: Mapping[str, Any]) -> Iterator[pd.DataFrame]:
    """The pieces that `read_chunks` describes."""
    context = Context(**options, spec=spec)
    rows = 0
    names: list[str] = []
    reported: set[str] = set()
    with _refusing_unreadable(path):
        for batch in _open(path, context).batches():
            names = names or unique_names(batch.names, context)
            frame = TypeInference(context).frame(replace(batch, names=names))
            frame.index += rows
            rows += len(frame)
            context.findings = [each for each in context.findings if each["message"] not in reported]
            reported.update(each["message"] for each in context.findings)
            yield _with_attrs(frame, context)
    if not rows:
        raise _no_rows(path)


def _read(path: str | os.PathLike[str], context: Context) -> tuple[Batch, pd.DataFrame]:
    """The rows of data, as written and as typed."""
    with _refusing_unreadable(path):
        batch = _without_blank_columns(_open(path, context).whole())
        if not len(batch):
            raise _no_rows(path)
        batch.names = unique_names(batch.names, context)
        if context.form == "parquet":
            return batch, TypeInference(context).frame(batch)
        return _typed_without_totals(batch, context)


def _open(path: str | os.PathLike[str], context: Context) -> DelimitedText | Workbook | Parquet:
    source = Source(Path(path))
    if source.format == "workbook":
        return Workbook(source, context)
    if context.sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out {option('sheet', context.sheet)}.")
    if source.format == "parquet":
        return Parquet(source, context)
    return DelimitedText(source, context)


@contextmanager
def _refusing_unreadable(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except MemoryError as error:
        raise InputError(f"{path} does not fit in memory. Use a sample of its rows.") from error
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"Cannot read {path}: {cause}. It may be damaged or cut short; save it again.") from error


def _no_rows(path: str | os.PathLike[str]) -> InputError:
    return InputError(f"{path} is empty: it has a header but no rows of data.")


def _without_blank_columns(batch: Batch) -> Batch:
    kept = [
        at
        for at, (name, cells) in enumerate(zip(batch.names, batch.columns, strict=True))
        if name or not is_text(cells) or pc.any(pc.not_equal(cells, "")).as_py()
    ]
    return Batch([batch.names[at] for at in kept], [batch.columns[at] for at in kept], batch.place)


def _typed_without_totals(batch: Batch, context: Context) -> tuple[Batch, pd.DataFrame]:
    place, findings_before = batch.place, len(context.findings)
    notations_before = deepcopy(context.notations)
    foot = range(totals.start_of_foot(batch), len(batch))
    batch = batch.head(foot.start)
    blanked, hinted = totals.without_hints(batch)
    try:
        frame = TypeInference(context).frame(blanked)
    except InputError:
        if not hinted:
            raise
        frame = TypeInference(context).frame(batch)  # With its labels, the column may be one of categories.
    sums = totals.rows_of_sums(frame, hinted)
    if hinted or sums:
        # Type again: the labels were blanked, and blank cells made floats of integers.
        del context.findings[findings_before:]
        context.notations = notations_before
        context.offsets.clear()
        context.middle_years.clear()
        batch = batch.without(sums)
        frame = TypeInference(context).frame(batch)
    if left_out := [*sums, *foot]:
        verb = "holds" if len(left_out) == 1 else "hold"
        context.report("totals_row", f"Left out {_places(place, left_out)}, which {verb} totals, not data.")
    return batch, frame


def _places(place: Callable[[int], str], rows: list[int], most: int = 8) -> str:
    """Only the rows that are shown are looked up, since that may take a pass over the file."""
    return listed([place(row) if at < most else "" for at, row in enumerate(rows)], most)


def _with_attrs(frame: pd.DataFrame, context: Context) -> pd.DataFrame:
    frame.attrs = {"findings": list(context.findings), "conventions": deepcopy(context.conventions())}
    return frame

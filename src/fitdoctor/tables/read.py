"""Reading a table from a file, as people and spreadsheets save it."""

import os
import zlib
from collections import defaultdict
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
from fitdoctor.tables.columns import Typing, is_text
from fitdoctor.tables.context import Batch, Context
from fitdoctor.tables.delimited import DelimitedText
from fitdoctor.tables.layout import unique_names
from fitdoctor.tables.parquet import Parquet
from fitdoctor.tables.source import Source
from fitdoctor.tables.workbook import Workbook
from fitdoctor.text import listed

Markers = str | float | Iterable[str | float]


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

    `missing` adds markers of missing cells. `decimal` ("." or ","), `dates` ("day-first" or "month-first") and
    `header` settle what the file leaves open. `attrs["findings"]` lists what was dropped or changed, and
    `attrs["conventions"]` holds those of the last three options that the file itself settled, and its units.
    """
    context = Context(sheet, encoding, _markers(missing), decimal, dates, header)
    return _with_account(_read(path, context)[1], context)


def read_spellings(path: str | os.PathLike[str], column: str, options: Mapping[str, Any]) -> dict[Any, str]:
    """For each value that `read_table` gives in a column with these options, how the file most often spells it."""
    sheet, encoding, decimal, dates, header = map(options.get, ("sheet", "encoding", "decimal", "dates", "header"))
    context = Context(sheet, encoding, _markers(options.get("missing", ())), decimal, dates, header, verbatim=column)
    batch, frame = _read(path, context)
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
    sheet: str | None = None,
    encoding: str | None = None,
    missing: Markers = (),
    decimal: str | None = None,
    dates: str | None = None,
    header: bool | None = None,
    fallback: Mapping[str, Any] | None = None,
    levels: Mapping[str, Sequence[str]] | None = None,
    middle_years: Mapping[str, int] | None = None,
) -> Iterator[pd.DataFrame]:
    """Read a table piece by piece for prediction: every row of data comes back, or the file is refused.

    The named columns, where present, must be numbers (or true/false), text, and dates (or times). `fallback` is the
    training file's `attrs["conventions"]`, and counts only where this file is ambiguous. The index counts rows from 0
    across the pieces, and each piece's `attrs["findings"]` holds those that are new.

    By column, `levels` are categories even if they look like markers of missing cells, and two-digit years are read
    as those nearest to `middle_years`.
    """
    expected = dict.fromkeys(numbers, "number") | dict.fromkeys(texts, "text") | dict.fromkeys(date_columns, "date")
    context = Context(sheet, encoding, _markers(missing), decimal, dates, header, fallback or {}, expected, True)
    context.levels, context.middle_years = levels or {}, dict(middle_years or {})
    rows = 0
    names: list[str] = []
    reported: set[str] = set()
    with _refusing_unreadable(path):
        for batch in _open(path, context).batches():
            names = names or unique_names(batch.names, context)
            frame = Typing(context).frame(replace(batch, names=names))
            frame.index += rows
            rows += len(frame)
            context.findings = [each for each in context.findings if each["message"] not in reported]
            reported.update(each["message"] for each in context.findings)
            yield _with_account(frame, context)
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
            return batch, Typing(context).frame(batch)
        return _typed_without_totals(batch, context)


def _markers(missing: Markers) -> tuple[str, ...]:
    return tuple(str(marker).strip() for marker in ([missing] if isinstance(missing, str | int | float) else missing))


def _open(path: str | os.PathLike[str], context: Context) -> DelimitedText | Workbook | Parquet:
    source = Source(Path(path))
    if source.format == "workbook":
        return Workbook(source, context)
    if context.sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out {option('sheet', context.sheet)}.")
    if source.format == "parquet":
        return Parquet(source, context)
    if not context.predicting:
        source.check_size()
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
    habits_before = deepcopy(context.habits)
    foot = range(totals.start_of_foot(batch), len(batch))
    batch = batch.head(foot.start)
    blanked, hinted = totals.without_hints(batch)
    try:
        frame = Typing(context).frame(blanked)
    except InputError:
        if not hinted:
            raise
        frame = Typing(context).frame(batch)  # With its labels, the column may be one of categories.
    sums = totals.rows_of_sums(frame, hinted)
    if hinted or sums:
        # Type again: the labels were blanked, and blank cells made floats of integers.
        del context.findings[findings_before:]
        context.habits, context.offsets = habits_before, defaultdict(set)
        batch = batch.without(sums)
        frame = Typing(context).frame(batch)
    if left_out := [*sums, *foot]:
        verb = "holds" if len(left_out) == 1 else "hold"
        context.report("totals_row", f"Left out {_places(place, left_out)}, which {verb} totals, not data.")
    return batch, frame


def _places(place: Callable[[int], str], rows: list[int], most: int = 8) -> str:
    """Only the rows that are shown are looked up, since that may take a pass over the file."""
    return listed([place(row) if at < most else "" for at, row in enumerate(rows)], most)


def _with_account(frame: pd.DataFrame, context: Context) -> pd.DataFrame:
    frame.attrs = {"findings": list(context.findings), "conventions": deepcopy(context.conventions())}
    return frame

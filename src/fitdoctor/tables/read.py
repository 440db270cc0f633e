"""Reading a table from a file, as people and spreadsheets save it."""

import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.tables.reading.columns import Typing, is_text
from fitdoctor.tables.reading.context import Batch, Context
from fitdoctor.tables.reading.delimited import DelimitedText
from fitdoctor.tables.reading.layout import unique_names
from fitdoctor.tables.reading.parquet import Parquet
from fitdoctor.tables.reading.source import Source
from fitdoctor.tables.reading.totals import ends_with_labelled_total, ends_with_sums
from fitdoctor.tables.reading.workbook import Workbook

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
    `attrs["conventions"]` holds those of the last three options that the file itself settled.
    """
    context = Context(sheet, encoding, _markers(missing), decimal, dates, header)
    with _refusing_unreadable(path):
        batch = _without_blank_columns(_open(path, context).whole())
        if not len(batch):
            raise _no_rows(path)
        batch.names = unique_names(batch.names, context)
        frame = _typed_without_totals(batch, context)
    return _with_account(frame, context)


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
) -> Iterator[pd.DataFrame]:
    """Read a table piece by piece for prediction: every row of data comes back, or the file is refused.

    The named columns, where present, must be numbers (or true/false), text, and dates (or times). `fallback` is the
    training file's `attrs["conventions"]`, and counts only where this file is ambiguous. The index counts rows from 0
    across the pieces, and each piece's `attrs["findings"]` holds those that are new.
    """
    expected = dict.fromkeys(numbers, "number") | dict.fromkeys(texts, "text") | dict.fromkeys(date_columns, "date")
    context = Context(sheet, encoding, _markers(missing), decimal, dates, header, fallback or {}, expected, True)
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


def _markers(missing: Markers) -> tuple[str, ...]:
    return tuple(str(marker).strip() for marker in ([missing] if isinstance(missing, str | int | float) else missing))


def _open(path: str | os.PathLike[str], context: Context) -> DelimitedText | Workbook | Parquet:
    source = Source(Path(path))
    if source.format == "workbook":
        return Workbook(source, context)
    if context.sheet is not None:
        raise InputError(f"{path} is not a workbook, so it has no sheets. Leave out --sheet.")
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


def _typed_without_totals(batch: Batch, context: Context) -> pd.DataFrame:
    def without_last_row(batch: Batch) -> Batch:
        context.report("totals_row", f"Left out {batch.place(len(batch) - 1)}, which holds totals, not data.")
        return batch.head(len(batch) - 1)

    saved_by_hand = context.form != "parquet"
    while saved_by_hand and ends_with_labelled_total(batch):
        batch = without_last_row(batch)
    findings_before = len(context.findings)
    frame = Typing(context).frame(batch)
    if saved_by_hand and ends_with_sums(frame):
        # Type again: the row's blank cells made floats of integers.
        del context.findings[findings_before:]
        frame = Typing(context).frame(without_last_row(batch))
    return frame


def _with_account(frame: pd.DataFrame, context: Context) -> pd.DataFrame:
    frame.attrs = {"findings": list(context.findings), "conventions": context.conventions()}
    return frame

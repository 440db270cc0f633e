"""Sorting the rows below the header into data and the rest, with an account of the rest."""

from collections.abc import Iterable, Iterator
from itertools import islice

import pyarrow as pa

from fitdoctor.errors import InputError
from fitdoctor.tables.cells import is_value
from fitdoctor.tables.context import Batch, Context
from fitdoctor.tables.layout import Layout, filled
from fitdoctor.tables.splitting import Record
from fitdoctor.text import counted, listed

CELLS_PER_BATCH = 500_000
# More broken lines than this mean that the file is not what it was taken for.
BROKEN_SHARE = 0.05


def rows_per_batch(columns: int) -> int:
    return max(CELLS_PER_BATCH // max(columns, 1), 20)


def _broken_line(line: int, row: list[str], layout: Layout) -> str:
    return f"Line {line} has {counted(len(row), 'cell')} where the table has {min(layout.widths)}"


def data_rows(records: Iterable[Record], layout: Layout, context: Context) -> Iterator[Record]:
    """The rows of data. When predicting, a line that might be data is never skipped."""
    end = layout.skipped_cells + len(layout.names)
    skipped: dict[str, list[int]] = {"blank row": [], "repeated header": [], "note": []}
    broken: list[int] = []
    kept, first_broken = 0, ""
    keeps_every_row = context.spec.keeps_every_row
    for line, row in _without_asides(records, layout, keeps_every_row, skipped):
        if not any(row) and keeps_every_row:
            yield line, [""] * len(layout.names)
        elif not any(row):
            skipped["blank row"].append(line)
        elif len(row) in layout.widths and not any(row[end:]):
            kept += 1
            yield line, row[layout.skipped_cells : end]
        elif keeps_every_row:
            raise InputError(f"{_broken_line(line, row, layout)}. Mend that line.")
        else:
            broken.append(line)
            first_broken = first_broken or _broken_line(line, row, layout)

    if len(broken) > max(BROKEN_SHARE * kept, 1) or (broken and not kept):
        raise InputError(
            f"{first_broken}; {counted(len(broken), 'line')} in all cannot be read ({listed(broken)}). "
            "Give each line a cell for every column, and quote cells that hold the separator."
        )
    if broken:
        message = f"Left out {counted(len(broken), 'line')} with too few or too many cells: line {listed(broken)}."
        context.report("broken_lines", message)
    for what, lines in skipped.items():
        if lines:
            context.report("skipped_rows", f"Skipped {counted(len(lines), what)}: line {listed(lines)}.")


def _without_asides(
    records: Iterable[Record], layout: Layout, keeps_every_row: bool, skipped: dict[str, list[int]]
) -> Iterator[Record]:
    """Leaves out repeated headers, and the notes and blank rows that end a table. Their lines go into `skipped`."""
    one_column = layout.skipped_cells + len(layout.names) == 1

    def data_among(last_rows: list[Record], keep_doubtful: bool) -> Iterator[Record]:
        while last_rows and not last_rows[-1][1]:
            last_rows.pop()
        for line, row in last_rows:
            if (keep_doubtful and (any(row) or one_column)) or (len(row) in layout.widths and not _is_aside(row)):
                yield line, row
            else:
                skipped["note" if any(row) else "blank row"].append(line)

    # What a blank row or a lone cell is depends on what follows it.
    waiting: list[Record] = []
    for line, row in records:
        # In a table of one column, an empty line above further rows is a row whose cell is missing.
        is_gap = one_column and (bool(row) or keeps_every_row)
        if line < layout.first_line or (row in ([], [""]) and not is_gap):
            continue
        if row == layout.header:
            yield from data_among(waiting, keep_doubtful=False)
            skipped["repeated header"].append(line)
            waiting = []
        elif filled(row) <= (0 if one_column else 1):
            waiting.append((line, row))
        else:
            yield from waiting
            yield line, row
            waiting = []
    yield from data_among(waiting, keep_doubtful=keeps_every_row)


def _is_aside(row: list[str]) -> bool:
    """Whether a row with at most one cell filled, at the end of a table, is no data."""
    text = "".join(row)
    return not text or (not is_value(text) and (len(row) > 2 or " " in text))


def batches(rows: Iterator[Record], names: list[str], context: Context) -> Iterator[Batch]:
    noun = "row" if context.form == "sheet" else "line"
    while some := list(islice(rows, rows_per_batch(len(names)))):
        yield _as_batch(some, names, noun)


def _as_batch(rows: list[Record], names: list[str], noun: str) -> Batch:
    columns = [pa.array(cells, pa.large_string()) for cells in zip(*(row for _, row in rows), strict=True)]
    lines = pa.array([line for line, _ in rows])
    return Batch(names, columns, lambda row: f"{noun} {lines[row]}")


def joined(parts: list[Batch]) -> Batch:
    """Consecutive batches as one."""
    if len(parts) < 2:
        return parts[0] if parts else Batch([], [], str)
    size = len(parts[0])
    columns = [pa.chunked_array(chunks) for chunks in zip(*(part.columns for part in parts), strict=True)]
    return Batch(parts[0].names, columns, lambda row: parts[row // size].place(row % size))

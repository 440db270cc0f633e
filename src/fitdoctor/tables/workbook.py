"""Excel workbooks. A sheet's cells are written out as text, so that the rules for text files apply to them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from datetime import timedelta

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fitdoctor.errors import InputError, unknown_name
from fitdoctor.interface import option
from fitdoctor.tables import limits, rows
from fitdoctor.tables.context import Batch, Context, quoted
from fitdoctor.tables.delimited import SAMPLE_LINES
from fitdoctor.tables.layout import as_typed, find_layout
from fitdoctor.tables.source import Source
from fitdoctor.text import listed, named

BYTES_PER_CELL = 100
# The first and the last cell, each by row and column from 0.
Range = tuple[tuple[int, int], tuple[int, int]]


def _text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        # A stored 1.234 is in no doubt, and 1.2340 cannot be taken for thousands.
        return f"{cell!r}0" if re.search(r"\.\d{3}$", repr(cell)) else repr(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        sign = "-" if cell < timedelta() else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell).strip()


def _is_too_far(cells: Iterable[tuple[bytes, bytes]]) -> str:
    """The corner of the rectangle around cells, given by letters and number, if that would not fit in memory."""
    letters, row = b"A", 0
    for column, number in cells:
        letters, row = max(letters, column, key=lambda each: (len(each), each)), max(row, int(number))
    columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(letters[::-1]))
    return f"{letters.decode()}{row}" if BYTES_PER_CELL * columns * row > limits.memory_bytes() else ""


def _check_size(data: io.BytesIO) -> None:
    """calamine fills the whole rectangle around a sheet's values, and ends the process if that does not fit."""
    archive = zipfile.ZipFile(data)
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()), data.getbuffer().nbytes)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/sheet"):
            with archive.open(name) as sheet:
                stated = re.findall(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', sheet.read(4096))
            # The stated corner also takes in cells that only have a colour or a border.
            filled = rb'<c [^>]*?\br="([A-Z]{1,3})(\d{1,7})"[^>]*(?<!/)>(?!\s*</c>)'
            if _is_too_far(stated) and (corner := _is_too_far(re.findall(filled, archive.read(name)))):
                raise InputError(
                    f"A sheet's values reach cell {corner}, too far to fit in memory. "
                    "Delete those that are no part of the table, or save it as CSV."
                )


def _sheet(data: io.BytesIO, context: Context) -> tuple[list[list[object]], list[Range]]:
    """The chosen sheet's cells, and the ranges of those that are merged."""
    book = CalamineWorkbook.from_filelike(data)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if context.sheet is None:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    elif context.sheet in (names := [each.name for each in sheets]):
        names = [context.sheet]
    else:
        raise unknown_name("sheet", context.sheet, names)
    with warnings.catch_warnings():  # Older releases lack the option that it asks for.
        warnings.simplefilter("ignore", DeprecationWarning)
        used = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    if not used:
        return [], []
    # A cover or a sheet of notes often comes first.
    largest = max(sheet.height * sheet.width for sheet in used)
    chosen = next(sheet for sheet in used if 2 * sheet.height * sheet.width > largest)
    if others := [quoted(sheet.name) for sheet in used if sheet is not chosen]:
        message = f"Read the sheet {quoted(chosen.name)}, not {listed(others)}. Choose with {option('sheet')}."
        context.report("sheet", message)
    return list(map(list, chosen.to_python(skip_empty_area=False))), chosen.merged_cell_ranges or []


class Workbook:
    def __init__(self, source: Source, context: Context) -> None:
        source.check_size()
        context.form = "sheet"
        with source.open() as file:
            data = io.BytesIO(file.read())
        try:
            if source.sample.startswith(b"PK"):
                _check_size(data)
            data.seek(0)
            cells, merged = _sheet(data, context)
        except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(
                f"{source.path} is not a readable workbook ({error}). Unpack it or remove its password, "
                "or save it again as xlsx or CSV."
            ) from error
        self.context = context
        self.records = [(line, list(map(_text, row))) for line, row in enumerate(cells, 1)]
        self.layout = find_layout(self.records[:SAMPLE_LINES], context)
        self.names = as_typed(self.layout.names, cells[self.layout.header_line - 1])
        self._fill_down(merged)

    def _fill_down(self, merged: list[Range]) -> None:
        """A cell merged down a column holds for each of its rows. One merged across columns is a title or a note."""
        filled: dict[str, None] = {}
        for (top, column), (bottom, last_column) in merged:
            covered = [row for _, row in self.records[top : bottom + 1]]
            in_table = top + 1 >= self.layout.first_line and column == last_column < len(self.names)
            if in_table and len(covered) > 1 and covered[0][column]:
                filled[self.layout.names[column] or str(column)] = None
                for row in covered[1:]:
                    row[column] = covered[0][column]
        if filled:
            message = f"In {named(filled)}, merged cells were filled down: each of their rows has their value."
            self.context.report("merged_cells", message, list(filled))

    def batches(self) -> Iterator[Batch]:
        return rows.batches(rows.data_rows(self.records, self.layout, self.context), self.names, self.context)

    def whole(self) -> Batch:
        return rows.joined(list(self.batches()))

"""Excel workbooks. A sheet's cells are written out as text, so that the rules for text files apply to them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import timedelta

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fitdoctor.errors import InputError, unknown_name
from fitdoctor.tables.reading import limits, rows
from fitdoctor.tables.reading.context import Batch, Context, quoted
from fitdoctor.tables.reading.delimited import SAMPLE_LINES
from fitdoctor.tables.reading.layout import find_layout
from fitdoctor.tables.reading.source import Source
from fitdoctor.text import listed

BYTES_PER_CELL = 100


def _text(cell: object) -> str:
    if isinstance(cell, float):
        if cell.is_integer() and abs(cell) < 1e15:
            return str(int(cell))
        # A stored 1.234 is in no doubt, and 1.2340 cannot be taken for thousands.
        return f"{cell!r}0" if re.search(r"\.\d{3}$", repr(cell)) else repr(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(cell.total_seconds(), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return str(cell).strip()


def _check_size(data: io.BytesIO) -> None:
    """calamine fills the whole rectangle around a sheet's cells, and ends the process if that does not fit."""
    archive = zipfile.ZipFile(data)
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()), data.getbuffer().nbytes)
    for name in archive.namelist():
        if name.startswith("xl/worksheets/sheet"):
            with archive.open(name) as sheet:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', sheet.read(4096))
            if corner:
                columns = sum((letter - ord("@")) * 26**place for place, letter in enumerate(corner[1][::-1]))
                if BYTES_PER_CELL * columns * int(corner[2]) > limits.memory_bytes():
                    raise InputError(
                        f"A sheet reaches cell {(corner[1] + corner[2]).decode()}, too far to fit in memory. "
                        "Delete its unused rows and columns, or save it as CSV."
                    )


def _sheet_cells(data: io.BytesIO, context: Context) -> list[list[object]]:
    book = CalamineWorkbook.from_filelike(data)
    sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    if context.sheet is None:
        names = [each.name for each in sheets if each.visible == SheetVisibleEnum.Visible]
    elif context.sheet in (names := [each.name for each in sheets]):
        names = [context.sheet]
    else:
        raise unknown_name("sheet", context.sheet, names)
    with warnings.catch_warnings():  # About merged cells, unused here; older releases lack the option it asks for.
        warnings.simplefilter("ignore", DeprecationWarning)
        used = [sheet for sheet in map(book.get_sheet_by_name, names) if sheet.height]
    if not used:
        return []
    # A cover or a sheet of notes often comes first.
    largest = max(sheet.height * sheet.width for sheet in used)
    chosen = next(sheet for sheet in used if 2 * sheet.height * sheet.width > largest)
    if others := [quoted(sheet.name) for sheet in used if sheet is not chosen]:
        context.report("sheet", f"Read the sheet {quoted(chosen.name)}, not {listed(others)}. Choose with --sheet.")
    return list(map(list, chosen.to_python(skip_empty_area=False)))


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
            cells = _sheet_cells(data, context)
        except (CalamineError, zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(
                f"{source.path} is not a readable workbook ({error}). Unpack it or remove its password, "
                "or save it again as xlsx or CSV."
            ) from error
        self.context = context
        self.records = [(line, list(map(_text, row))) for line, row in enumerate(cells, 1)]
        self.layout = find_layout(self.records[:SAMPLE_LINES], context)

    def batches(self) -> Iterator[Batch]:
        return rows.batches(rows.data_rows(self.records, self.layout, self.context), self.layout.names, self.context)

    def whole(self) -> Batch:
        return rows.joined(list(self.batches()))

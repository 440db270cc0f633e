"""Delimited text. Any file can be read row by row; a large and regular one is left to pyarrow, with the same result."""

import csv
import re
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.tables import rows
from fitdoctor.tables.arrow_csv import ArrowCsv
from fitdoctor.tables.cells import MISSING
from fitdoctor.tables.codes import EXACT_INTEGERS, may_hide_codes
from fitdoctor.tables.columns import is_text
from fitdoctor.tables.context import Batch, Cells, Context
from fitdoctor.tables.layout import as_typed, find_layout
from fitdoctor.tables.plain import any_byte, any_match, may_be_months, may_hold_thousands, plain_numbers, trimmed
from fitdoctor.tables.source import Source
from fitdoctor.tables.splitting import Record, find_separator, records

SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 2**20
FAST_FROM_BYTES = 2**18
MAX_ATTEMPTS = 5
_ASCII = bytes(range(128)) + b"\x1b$B"  # ISO 2022 gives the bytes after such an escape other meanings.
_MISSING = frozenset(MISSING)


class DelimitedText:
    def __init__(self, source: Source, context: Context) -> None:
        self.source, self.context = source, context
        self.encoding = context.encoding or source.encoding()
        lines, size = [], 0
        for line in islice(source.lines(self.encoding), SAMPLE_LINES):
            lines.append(line)
            size += len(line)
            if size > SAMPLE_CHARACTERS and len(lines) > 10:
                break
        if re.match(r'\s*(\[\s*)?\{\s*"|\s*<(\?xml|!doctype|html)', "".join(lines[:5]), re.I):
            raise InputError(f"{source.path} holds JSON, XML or HTML, not a table. Save it as CSV.")
        self.separator = context.form = find_separator(lines)
        self.sample = list(islice(self._records(), len(lines)))
        first_cells_quoted = all(line.startswith('"') for line in lines if line.strip())
        self.layout = find_layout(self.sample, context, first_cells_quoted)
        header = lines[self.layout.header_line - 1 :][:1]
        self.names = as_typed(self.layout.names, next(csv.reader(header, delimiter=self.separator), []))
        self.arrow = ArrowCsv(source, self.encoding, self.separator, self.layout)

    def _records(self) -> Iterator[Record]:
        return records(self.source.lines(self.encoding), self.separator)

    def batches(self) -> Iterator[Batch]:
        """Regular blocks are left to pyarrow. From the first that is not, the rest is read row by row."""
        line = self.layout.first_line
        if self._regular_sample():
            with suppress(pa.ArrowInvalid, UnicodeError):
                for columns in self.arrow.stream():
                    # A cell of several lines would upset the count of lines.
                    if not self._is_all_data(columns) or any(map(_has_line_breaks, columns)):
                        break
                    yield Batch(self.names, columns, partial(_line_text, line))
                    line += len(columns[0])
                else:
                    return
        yield from self._row_by_row(line)

    def whole(self) -> Batch:
        self.source.check_size()
        with suppress(pa.ArrowInvalid, UnicodeError):
            if (sample := self._regular_sample()) and (columns := self._arrow_columns(sample)):
                return Batch(self.names, columns, self._place)
        return rows.joined(list(self._row_by_row(self.layout.first_line)))

    def _row_by_row(self, first_line: int) -> Iterator[Batch]:
        data = rows.data_rows(self._records(), replace(self.layout, first_line=first_line), self.context)
        return rows.batches(data, self.names, self.context)

    def _regular_sample(self) -> list[list[str]]:
        """The sample's rows of data, if the file is large and pyarrow would split them in the same way."""
        is_ascii_based = _ASCII.decode(self.encoding, "replace") == _ASCII.decode()
        if len(self.source.sample) < FAST_FROM_BYTES or self.separator == " " or not is_ascii_based:
            return []
        sample = [row for line, row in self.sample if line >= self.layout.first_line and row]
        return sample if all(len(row) == len(self.names) for row in sample) else []

    def _place(self, row: int) -> str:
        """pyarrow keeps no line numbers, and only messages need them, so they are counted on demand."""
        data = rows.data_rows(self._records(), self.layout, replace(self.context, findings=[]))
        line, _ = next(islice(data, row, None), (row + self.layout.first_line, []))
        return f"line {line}"

    def _arrow_columns(self, sample: list[list[str]]) -> list[Cells] | None:
        """The columns, or None if any row needs a closer look. Those that begin with mere numbers come as numbers."""
        first_values = {}
        for at, cells in enumerate(zip(*sample, strict=True)):
            name = self.layout.names[at] or str(at)
            if name != self.context.verbatim and (values := _mere_numbers(cells)) is not None:
                first_values[at] = values
        may_be_codes = [at for at, values in first_values.items() if may_hide_codes(values)]
        integers = {at for at, values in first_values.items() if values.dtype.kind == "i"}
        with ThreadPoolExecutor(1) as second_core:
            return self._read({*first_values}, integers, second_core.submit(self.arrow.with_odd_numbers, may_be_codes))

    def _read(self, numeric: set[int], integers: set[int], odd: Future[set[int]]) -> list[Cells] | None:
        """Columns that turn out to need their spelling, such as the `odd` ones, are read again as text."""
        for _ in range(MAX_ATTEMPTS):
            try:
                columns = self.arrow.read(numeric)
            except pa.ArrowInvalid as error:
                # Text turned up below the sample, in a column of numbers.
                failed = re.match(r"In CSV column #(\d+)", str(error))
                if not failed or int(failed[1]) not in numeric:
                    raise
                numeric.remove(int(failed[1]))
                continue
            doubtful = numeric & odd.result() | {at for at in integers & numeric if not self._narrow(columns, at)}
            if not doubtful:
                return columns if self._is_all_data(columns) else None
            numeric -= doubtful
        return None

    def _narrow(self, columns: list[Cells], at: int) -> bool:
        """Make integers of a column that began with integers. False if its later cells must be judged as text."""
        values = columns[at]
        if (np.abs(values) >= EXACT_INTEGERS).any():
            return False
        if (np.floor(values) == values).all():
            columns[at] = values.astype(np.int64)
        # Where commas do not separate, a later 1.000 may be a thousand; such a column stays below 1000 as parsed.
        points_are_decimal = self.separator == "," and self.context.decimal != ","
        return points_are_decimal or bool((np.abs(values) >= 1000).any())

    def _is_all_data(self, columns: list[Cells]) -> bool:
        """False if there may be a blank row, a note, a repeated header, or a quote that pyarrow reads otherwise."""
        numbers = [cells for cells in columns if not is_text(cells)]
        present = sum((~np.isnan(cells) for cells in numbers), np.zeros(len(columns[0]), np.int32))
        swallowed_row = rf"[\r\n](?:[^{self.separator}\r\n]*[{self.separator}]){{{min(len(columns) - 1, 20)}}}"
        for cells in filter(is_text, columns):
            present += pc.greater(pc.binary_length(cells), 0).to_numpy()
            if _has_quotes(cells) and any_match(cells, '^ +"'):
                return False
            if _has_line_breaks(cells) and any_match(cells, swallowed_row):
                return False
        if self.layout.header and not numbers and pc.index(trimmed(columns[0]), self.layout.header[0]).as_py() >= 0:
            return False
        # A last row with one cell of text may be a note.
        ends_with_number = any(not np.isnan(cells[-1]) for cells in numbers)
        return bool(present.all() and (len(columns) == 1 or present[-1] > 1 or ends_with_number))


def _mere_numbers(column: Iterable[str]) -> np.ndarray | None:
    """The cells' values, unless they may hold thousands marks or months, or spell one number in two ways."""
    cells = [cell for cell in column if cell not in _MISSING]
    texts = pa.array(cells, pa.string())
    if not cells or (values := plain_numbers(texts)) is None:
        return None
    if values.dtype.kind == "f" and (may_hold_thousands(texts) or may_be_months(texts)):
        return None
    return values if len(set(values.tolist())) == len(set(cells)) else None


def _line_text(first_line: int, row: int) -> str:
    return f"line {first_line + row}"


def _has_quotes(cells: Cells) -> bool:
    return any_byte(cells, lambda codes: codes == ord('"'))


def _has_line_breaks(cells: Cells) -> bool:
    return any_byte(cells, lambda codes: (codes == ord("\n")) | (codes == ord("\r")))

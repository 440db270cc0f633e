"""Delimited text. Any file can be read row by row; a large and regular one is left to pyarrow, with the same result."""

import csv
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.tables import rows
from fitdoctor.tables.blocks import parse_columns, regular_blocks
from fitdoctor.tables.cells import MISSING
from fitdoctor.tables.codes import EXACT_INTEGERS, ODD_NUMBER, may_hide_codes
from fitdoctor.tables.context import Batch, Cells, Context
from fitdoctor.tables.layout import as_typed, find_layout
from fitdoctor.tables.plain import (
    any_byte,
    may_be_months,
    may_hold_thousands,
    plain_numbers,
    trimmed,
)
from fitdoctor.tables.source import Source
from fitdoctor.tables.splitting import Record, find_separator, records

SAMPLE_LINES = 200
SAMPLE_CHARACTERS = 2**20
FAST_FROM_BYTES = 2**18
MAX_ATTEMPTS = 4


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

    def _records(self) -> Iterator[Record]:
        return records(self.source.lines(self.encoding), self.separator)

    def batches(self) -> Iterator[Batch]:
        """Regular blocks are left to pyarrow. From the first that is not, the rest is read row by row."""
        line = self.layout.first_line
        if self.context.predicting and len(self.source.sample) >= FAST_FROM_BYTES and self._regular_sample():
            for columns in regular_blocks(self.source, self.encoding, self.separator, self.layout):
                if columns is None or not self._is_all_data(columns):
                    break
                yield Batch(self.names, columns, partial(_line_text, line))
                line += len(columns[0])
            else:
                return
        data = rows.data_rows(self._records(), replace(self.layout, first_line=line), self.context)
        yield from rows.batches(data, self.names, self.context)

    def _regular_sample(self) -> list[list[str]] | None:
        """The sample's rows of data, if pyarrow would split them as they were split here."""
        sample = [row for line, row in self.sample if line >= self.layout.first_line and row]
        cuts_at_bytes = self.separator != " " and "\n".encode(self.encoding) == b"\n"
        return sample if cuts_at_bytes and all(len(row) == len(self.layout.names) for row in sample) else None

    def whole(self) -> Batch:
        if len(self.source.sample) >= FAST_FROM_BYTES and (columns := self._fast_columns()):
            return Batch(self.names, columns, self._place)
        return rows.joined(list(self.batches()))

    def _place(self, row: int) -> str:
        """pyarrow keeps no line numbers, and only messages need them, so they are counted on demand."""
        data = rows.data_rows(self._records(), self.layout, replace(self.context, findings=[]))
        return f"line {next(islice(data, row, None), (row + self.layout.first_line, []))[0]}"

    def _fast_columns(self) -> list[Cells] | None:
        """The columns, or None if any row needs a closer look."""
        layout = self.layout
        if not (sample := self._regular_sample()):
            return None
        whole_in_sample, watched = {}, set()
        missing = frozenset(MISSING)
        for at, column in enumerate(zip(*sample, strict=True)):
            present = [cell for cell in column if cell not in missing]
            if (layout.names[at] or str(at)) != self.context.verbatim and (
                values := _mere_numbers(present)
            ) is not None:
                whole_in_sample[at] = values.dtype.kind == "i"
                if may_hide_codes(values):
                    watched.add(at)
        for _ in range(MAX_ATTEMPTS):
            numeric = set(whole_in_sample)
            watched &= numeric
            try:
                columns, doubtful = parse_columns(self.source, self.encoding, self.separator, layout, numeric, watched)
            except (pa.ArrowInvalid, UnicodeError) as error:
                # Text turned up below the sample, in a column of numbers.
                failed = re.match(r"In CSV column #(\d+)", str(error))
                if not failed or whole_in_sample.pop(int(failed[1]), None) is None:
                    return None
                continue
            doubtful |= {at for at, whole in whole_in_sample.items() if whole and not self._narrow(columns, at)}
            if not doubtful:
                return columns if self._is_all_data(columns) else None
            for at in doubtful:
                del whole_in_sample[at]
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
        present = np.zeros(len(columns[0]), np.int32)
        swallowed_row = rf"\n(?:[^{self.separator}\n]*[{self.separator}]){{{min(len(columns) - 1, 20)}}}"
        for cells in columns:
            if isinstance(cells, np.ndarray):
                present += ~np.isnan(cells)
                continue
            present += pc.greater(pc.binary_length(cells), 0).to_numpy()
            if _holds(cells, '"') and pc.any(pc.match_substring_regex(cells, '^ +"')).as_py():
                return False
            if _holds(cells, "\n") and pc.any(pc.match_substring_regex(cells, swallowed_row)).as_py():
                return False
        if self.layout.header and not any(isinstance(cells, np.ndarray) for cells in columns):
            first = trimmed(columns[0])
            if pc.any(pc.equal(first, self.layout.header[0])).as_py():
                return False
        return bool(present.all() and (len(columns) == 1 or present[-1] > 1 or self._ends_with_value(columns)))

    @staticmethod
    def _ends_with_value(columns: list[Cells]) -> bool:
        return any(isinstance(cells, np.ndarray) and not np.isnan(cells[-1]) for cells in columns)


def _mere_numbers(cells: list[str]) -> np.ndarray | None:
    """The cells' values, unless they may hold thousands marks, months or codes, or spell one number in two ways."""
    texts, distinct = pa.array(cells, pa.string()), set(cells)
    if not cells or (values := plain_numbers(texts)) is None:
        return None
    if values.dtype.kind == "f" and (may_hold_thousands(texts) or may_be_months(texts)):
        return None
    if may_hide_codes(values) and any(map(re.compile(ODD_NUMBER).match, distinct)):
        return None
    return values if len(set(values.tolist())) == len(distinct) else None


def _line_text(first_line: int, row: int) -> str:
    return f"line {first_line + row}"


def _holds(cells: Cells, character: str) -> bool:
    return any_byte(cells, lambda codes: codes == ord(character))

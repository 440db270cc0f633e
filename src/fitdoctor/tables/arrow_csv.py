"""Parsing a large, regular text file with pyarrow."""

import codecs
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fitdoctor.tables.cells import MISSING
from fitdoctor.tables.codes import ODD_NUMBER
from fitdoctor.tables.context import Cells
from fitdoctor.tables.layout import Layout
from fitdoctor.tables.limits import MAX_LINE_LENGTH
from fitdoctor.tables.plain import any_byte, any_match
from fitdoctor.tables.source import Source

# pyarrow reads some 32 blocks ahead, so they are small. Each batch has a fixed cost, so it takes several.
BLOCK_BYTES = 2**20
BLOCKS_PER_BATCH = 4


@dataclass(frozen=True)
class ArrowCsv:
    """Columns go by position. Each method raises ArrowInvalid or UnicodeError where the file is not regular."""

    source: Source
    encoding: str
    separator: str
    layout: Layout

    def _blocks(self, types: Mapping[int, pa.DataType], skip_empty_lines: bool = True) -> Iterator[pa.RecordBatch]:
        """These columns as these types, a block of rows at a time."""
        width = len(self.layout.names)
        file = pa.input_stream(self.source.path, compression="gzip" if self.source.gzipped else None)
        reading = csv.ReadOptions(
            column_names=[str(at) for at in range(width)],
            skip_rows=self.layout.first_line - 1,
            # A wide table needs larger blocks, or the cost of each column in each block would dominate.
            block_size=BLOCK_BYTES * min(1 + width // 500, 8),
        )
        parsing = csv.ParseOptions(
            delimiter=self.separator, newlines_in_values=True, ignore_empty_lines=skip_empty_lines
        )
        by_name = {str(at): kind for at, kind in types.items()}
        # Given another encoding, pyarrow's threads would call Python's codec, which can hang the process as it exits.
        is_utf8 = codecs.lookup(self.encoding).name == "utf-8"
        converting = csv.ConvertOptions(
            column_types=by_name, include_columns=list(by_name), null_values=MISSING, check_utf8=is_utf8
        )
        with csv.open_csv(file, reading, parsing, converting) as reader:
            for block in filter(len, reader):
                yield block if is_utf8 else pa.record_batch(list(map(self._decoded, block.columns)), block.schema)

    def _decoded(self, cells: Cells) -> Cells:
        if cells.type != pa.large_string() or not any_byte(cells, lambda codes: codes < 0):
            return cells
        distinct = cells.view(pa.large_binary()).dictionary_encode()
        texts = [each.decode(self.encoding) for each in distinct.dictionary.to_pylist()]
        return pa.array(texts, cells.type).take(distinct.indices)

    def stream(self) -> Iterator[list[Cells]]:
        """The columns as text, batch by batch. An empty line is a row of empty cells."""
        types = dict.fromkeys(range(len(self.layout.names)), pa.large_string())
        blocks = self._blocks(types, skip_empty_lines=False)
        while batch := list(islice(blocks, BLOCKS_PER_BATCH)):
            yield pa.Table.from_batches(batch).columns

    def read(self, numeric: Collection[int]) -> list[Cells]:
        """The numeric columns as numpy's floats, and the others as text."""
        types = {at: pa.float64() if at in numeric else pa.large_string() for at in range(len(self.layout.names))}
        # Numbers are appended in place: joining their chunks at the end would double the memory.
        parts: list[Cells] = [bytearray() if at in numeric else [] for at in types]

        def append(block: pa.RecordBatch) -> None:
            for at, cells in enumerate(block.columns):
                parts[at] += cells.to_numpy(zero_copy_only=False).data if at in numeric else [cells]

        with ThreadPoolExecutor(1) as second_core:
            for appended in [second_core.submit(append, block) for block in self._blocks(types)]:
                appended.result()
        return [np.frombuffer(parts[at]) if at in numeric else pa.chunked_array(parts[at], types[at]) for at in types]

    def with_odd_numbers(self, columns: Collection[int]) -> set[int]:
        """Those of the columns that have a cell such as 007, whose spelling may matter."""
        odd: set[int] = set()
        if columns and self._has_odd_number():
            for block in self._blocks(dict.fromkeys(columns, pa.large_string())):
                odd.update(at for at in columns if any_match(block[str(at)].unique(), rf"^\s*{ODD_NUMBER}\s*$"))
        return odd

    def _has_odd_number(self) -> bool:
        """In any column. A search of the bytes costs a small part of what parsing them does."""
        edge = rf'[\s"{self.separator}]'
        with self.source.open() as file:
            while lines := file.read(BLOCK_BYTES) + file.readline(MAX_LINE_LENGTH):
                if any_match(pa.array([b"\n" + lines + b"\n"]), edge + ODD_NUMBER + edge):
                    return True
        return False

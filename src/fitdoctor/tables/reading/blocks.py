"""Parsing a large text file with pyarrow, a few blocks at a time, in little more memory than the result takes."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
from pyarrow import csv

from fitdoctor.tables.reading.cells import MISSING
from fitdoctor.tables.reading.context import Cells
from fitdoctor.tables.reading.layout import Layout
from fitdoctor.tables.reading.limits import MAX_LINE_LENGTH
from fitdoctor.tables.reading.source import Source

BLOCK_BYTES = 2**21
MAX_THREADS = 8
# A quote still open after this many lines is an inch mark or the like.
LINES_PER_CELL = 1000


def _blocks(source: Source, size: int) -> Iterator[bytes]:
    """The file's bytes, cut at ends of lines outside quotes."""
    with source.open() as file:
        while block := file.read(size):
            pieces = [block, file.readline(MAX_LINE_LENGTH)]
            quotes = sum(piece.count(b'"') for piece in pieces if b'"' in piece)
            while quotes % 2 and len(pieces) < LINES_PER_CELL:
                pieces.append(file.readline(MAX_LINE_LENGTH))
                quotes += pieces[-1].count(b'"')
            yield b"".join(pieces)


def parse_columns(source: Source, encoding: str, separator: str, layout: Layout, numeric: set[int]) -> list[Cells]:
    """Floats for the columns in `numeric`, and text for the others. Raises ArrowInvalid where the file disagrees."""
    names = [str(at) for at in range(len(layout.names))]
    types = {name: pa.float64() if at in numeric else pa.large_string() for at, name in enumerate(names)}
    splitting = csv.ParseOptions(delimiter=separator, newlines_in_values=True)
    converting = csv.ConvertOptions(column_types=types, null_values=MISSING)
    # Numbers go into buffers that grow in place: joining chunks at the end would double the memory.
    parts: list[Cells] = [bytearray() if at in numeric else [] for at in range(len(names))]

    def parse(block: bytes, skipped: int) -> pa.Table:
        reading = csv.ReadOptions(
            column_names=names, skip_rows=skipped, encoding=encoding, block_size=len(block) + 1, use_threads=False
        )
        return csv.read_csv(pa.BufferReader(block), reading, splitting, converting)

    def keep(table: pa.Table) -> None:
        for at, cells in enumerate(table.columns):
            parts[at] += cells.to_numpy().data if at in numeric else cells.chunks

    threads = min(pa.cpu_count(), MAX_THREADS)
    pending: deque[Future[pa.Table]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        # A wide table needs larger blocks, or the cost of each column in each block would dominate.
        for number, block in enumerate(_blocks(source, BLOCK_BYTES * min(1 + len(names) // 500, 16))):
            pending.append(pool.submit(parse, block, 0 if number else layout.first_line - 1))
            if len(pending) > threads:
                keep(pending.popleft().result())
        while pending:
            keep(pending.popleft().result())
    return [
        np.frombuffer(part) if at in numeric else pa.chunked_array(part, pa.large_string())
        for at, part in enumerate(parts)
    ]

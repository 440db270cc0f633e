"""Parsing a large text file with pyarrow, a few blocks at a time, in little more memory than the result takes."""

from collections import deque
from collections.abc import Callable, Iterator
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


def _parser(encoding: str, separator: str, width: int, numeric: set[int]) -> Callable[[bytes, int], pa.Table]:
    """From a block, and how many of its lines to skip, to its columns."""
    names = [str(at) for at in range(width)]
    types = {name: pa.float64() if at in numeric else pa.large_string() for at, name in enumerate(names)}
    splitting = csv.ParseOptions(delimiter=separator, newlines_in_values=True)
    converting = csv.ConvertOptions(column_types=types, null_values=MISSING)

    def parse(block: bytes, skipped: int) -> pa.Table:
        reading = csv.ReadOptions(
            column_names=names, skip_rows=skipped, encoding=encoding, block_size=len(block) + 1, use_threads=False
        )
        return csv.read_csv(pa.BufferReader(block), reading, splitting, converting)

    return parse


def regular_blocks(source: Source, encoding: str, separator: str, layout: Layout) -> Iterator[list[Cells] | None]:
    """Each block's columns as text, while every line is one whole row. None ends them if one is not."""
    parse, skipped = _parser(encoding, separator, len(layout.names), set()), layout.first_line - 1
    for block in _blocks(source, 2 * BLOCK_BYTES):
        try:
            table = parse(block, skipped)
        except (pa.ArrowInvalid, UnicodeError):
            table = None
        lines = block.count(b"\n") if block.endswith(b"\n") else block.count(b"\n") + 1
        if table is None or not len(table) or len(table) != lines - skipped:
            yield None
            return
        yield table.columns
        skipped = 0


def parse_columns(source: Source, encoding: str, separator: str, layout: Layout, numeric: set[int]) -> list[Cells]:
    """Floats for the columns in `numeric`, and text for the others. Raises ArrowInvalid where the file disagrees."""
    names = layout.names
    parse = _parser(encoding, separator, len(names), numeric)
    # Numbers go into buffers that grow in place: joining chunks at the end would double the memory.
    parts: list[Cells] = [bytearray() if at in numeric else [] for at in range(len(names))]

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

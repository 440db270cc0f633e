"""Parsing a large text file with pyarrow, a few blocks at a time, in little more memory than the result takes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from fitdoctor.tables.cells import MISSING
from fitdoctor.tables.codes import ODD_NUMBER
from fitdoctor.tables.context import Cells
from fitdoctor.tables.layout import Layout
from fitdoctor.tables.limits import MAX_LINE_LENGTH
from fitdoctor.tables.source import Source

BLOCK_BYTES = 2**21
# A piece of this size and its flags stay in the processor's cache.
SEARCH_BYTES = 2**16
MAX_THREADS = 8
# A quote still open after this many lines is an inch mark or the like.
LINES_PER_CELL = 1000


def _quotes(piece: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(piece, np.uint8) == ord('"'))) if b'"' in piece else 0


def _blocks(source: Source, size: int) -> Iterator[bytes]:
    """The file's bytes, cut at ends of lines outside quotes."""
    with source.open() as file:
        while block := file.read(size):
            pieces = [block, file.readline(MAX_LINE_LENGTH)]
            quotes = sum(map(_quotes, pieces))
            while quotes % 2 and len(pieces) < LINES_PER_CELL:
                pieces.append(file.readline(MAX_LINE_LENGTH))
                quotes += _quotes(pieces[-1])
            yield b"".join(pieces)


def _parser(
    encoding: str, separator: str, width: int, numeric: set[int], only: Sequence[int] = ()
) -> Callable[[bytes, int], pa.Table]:
    """From a block, and how many of its lines to skip, to its columns."""
    names = [str(at) for at in range(width)]
    types = {name: pa.float64() if at in numeric else pa.large_string() for at, name in enumerate(names)}
    splitting = csv.ParseOptions(delimiter=separator, newlines_in_values=True)
    converting = csv.ConvertOptions(column_types=types, null_values=MISSING, include_columns=[names[at] for at in only])

    def parse(block: bytes, skipped: int) -> pa.Table:
        reading = csv.ReadOptions(
            column_names=names, skip_rows=skipped, encoding=encoding, block_size=len(block) + 1, use_threads=False
        )
        return csv.read_csv(pa.BufferReader(block), reading, splitting, converting)

    return parse


def _may_hold_odd_numbers(block: bytes, separator: str) -> bool:
    """False if no cell is like 007, 1E1 or 1.10. A search of the bytes costs a small part of what parsing them does."""
    codes = np.frombuffer(b"\n\n\n" + block + b"\n\n", np.uint8)
    pieces = (codes[start : start + SEARCH_BYTES + 5] for start in range(0, len(block), SEARCH_BYTES))
    return any(_shows_odd_number(piece, separator) for piece in pieces)


def _shows_odd_number(codes: np.ndarray, separator: str) -> bool:
    """The first three bytes and the last two are only neighbours."""

    def near(offset: int, flags: np.ndarray) -> np.ndarray:
        """For each byte, the flag of the byte this far from it."""
        return flags[3 + offset :][: len(codes) - 5]

    digit, point, zero = codes - ord("0") < 10, codes == ord("."), codes == ord("0")
    edge = (codes <= ord('"')) | (codes == ord(separator))  # blanks, line ends and quotes too
    leading = near(-1, edge) & near(1, digit) & near(2, digit | edge | point)
    trailing = near(1, edge) & near(-1, digit) & (near(-2, point) | (near(-3, point) & near(-2, digit)))
    exponent = near(0, codes | 32 == ord("e")) & near(-1, digit) & near(1, digit)
    return bool((near(0, zero) & (leading | trailing)).any() or exponent.any())


def _has_odd_numbers(cells: Cells) -> bool:
    return pc.any(pc.match_substring_regex(cells.unique(), ODD_NUMBER)).as_py()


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


def _parsed_in_order(source: Source, parse: Callable[[bytes, int], pa.Table], layout: Layout) -> Iterator[pa.Table]:
    threads = min(pa.cpu_count(), MAX_THREADS)
    pending: deque[Future[pa.Table]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        # A wide table needs larger blocks, or the cost of each column in each block would dominate.
        for number, block in enumerate(_blocks(source, BLOCK_BYTES * min(1 + len(layout.names) // 500, 16))):
            pending.append(pool.submit(parse, block, 0 if number else layout.first_line - 1))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        yield from (each.result() for each in pending)


def parse_columns(
    source: Source, encoding: str, separator: str, layout: Layout, numeric: set[int], watched: set[int]
) -> tuple[list[Cells], set[int]]:
    """Floats for the columns in `numeric`, and text for the others. Raises ArrowInvalid where the file disagrees.

    Also returns the columns among `watched` that have a cell such as 007, whose spelling may matter.
    """
    odd: set[int] = set()
    as_numbers = _parser(encoding, separator, len(layout.names), numeric)
    as_text = _parser(encoding, separator, len(layout.names), set(), only=sorted(watched))

    def parse(block: bytes, skipped: int) -> pa.Table:
        if watched and _may_hold_odd_numbers(block, separator):
            texts = as_text(block, skipped)
            odd.update(int(name) for name in texts.column_names if _has_odd_numbers(texts[name]))
        return as_numbers(block, skipped)

    width, rows = len(layout.names), 0
    # Numbers go straight to their place: joining chunks at the end would double the memory.
    bytes_per_row = max(len(source.sample) / (source.sample.count(b"\n") + 1), width)
    room = int(1.1 * source.path.stat().st_size / bytes_per_row)
    parts: list[Cells] = [np.empty(room) if at in numeric else [] for at in range(width)]
    for table in _parsed_in_order(source, parse, layout):
        end = rows + len(table)
        for at, cells in enumerate(table.columns):
            if at not in numeric:
                parts[at] += cells.chunks
                continue
            if end > len(parts[at]):
                filled, parts[at] = parts[at][:rows], np.empty(2 * end)
                parts[at][:rows] = filled
            parts[at][rows:end] = cells.to_numpy()
        rows = end
    return [
        part[:rows] if at in numeric else pa.chunked_array(part, pa.large_string()) for at, part in enumerate(parts)
    ], odd

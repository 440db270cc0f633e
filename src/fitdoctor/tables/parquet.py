"""Parquet files, whose columns already have types."""

import struct
from collections.abc import Callable, Iterator
from datetime import timedelta
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fitdoctor.tables import limits
from fitdoctor.tables.context import Batch, Cells, Context, quoted
from fitdoctor.tables.rows import rows_per_batch
from fitdoctor.tables.source import Source
from fitdoctor.text import listed

DAYS_PER_MONTH = 365.25 / 12


def _interval(cell: bytes) -> timedelta:
    months, days, milliseconds = struct.unpack("<3i", cell)
    return timedelta(days=DAYS_PER_MONTH * months + days, milliseconds=milliseconds)


# By Parquet's logical type, what a cell of bytes means, and as which type.
_FROM_BYTES: dict[str, tuple[Callable[[bytes], object], pa.DataType]] = {
    "UUID": (lambda cell: str(UUID(bytes=cell)), pa.large_string()),
    "INTERVAL": (_interval, pa.duration("us")),
    "NONE": (lambda cell: cell.decode(errors="backslashreplace"), pa.large_string()),
}


def _storage(kind: pa.DataType) -> pa.DataType:
    return getattr(kind, "storage_type", kind)


def _is_range(kind: pa.DataType) -> bool:
    """pandas saves its intervals so."""
    return pa.types.is_struct(kind) and [each.name for each in kind] == ["left", "right"]


def _simplified(cells: Cells, logical_type: str = "NONE") -> Cells:
    """The column as one of the types that a text file can give."""
    kind = _storage(cells.type)
    cells = cells.cast(kind)
    if _is_range(kind):
        left, right, between = (each.cast(pa.large_string()) for each in (*cells.flatten(), pa.scalar(" to ")))
        return pc.binary_join_element_wise(left, right, between)
    if "binary" in str(kind) and not pa.types.is_dictionary(kind):
        meaning, new_kind = _FROM_BYTES.get(logical_type, _FROM_BYTES["NONE"])
        return pa.array([None if cell is None else meaning(cell) for cell in cells.to_pylist()], new_kind)
    if pa.types.is_dictionary(kind):
        return _simplified(cells.cast(kind.value_type))
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())  # The direct cast does not round to the nearest float.
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return pc.cast(cells, pa.timestamp("us", getattr(kind, "tz", None)), safe=False)
    kept = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_duration)
    return cells if any(is_kind(kind) for is_kind in kept) else cells.cast(pa.large_string())


class Parquet:
    def __init__(self, source: Source, context: Context) -> None:
        context.form = "parquet"
        if source.gzipped:
            source.check_size()
            with source.open() as file:
                self.file = pq.ParquetFile(pa.BufferReader(file.read()))
        else:
            self.file = pq.ParquetFile(source.path)
        schema = self.file.schema_arrow
        limits.check_columns(len(schema))
        self.logical_types = {each.path: str(each.logical_type).upper() for each in self.file.schema}
        kinds = [(each.name, _storage(each.type)) for each in schema]
        if nested := [name for name, kind in kinds if pa.types.is_nested(kind) and not _is_range(kind)]:
            message = f"Left out {listed([quoted(name) for name in nested])}: the cells hold lists or records."
            context.report("nested_columns", message, nested)
        # pandas saves a frame's unnamed index under such a name.
        self.kept = [
            at for at, name in enumerate(schema.names) if name not in nested and not name.startswith("__index_level_")
        ]

    def _batch(self, table: pa.Table | pa.RecordBatch, rows_before: int) -> Batch:
        table = table.select(self.kept)
        columns = [
            _simplified(cells, self.logical_types.get(name, "NONE"))
            for name, cells in zip(table.schema.names, table.columns, strict=True)
        ]
        return Batch(table.schema.names, columns, lambda row: f"row {rows_before + row + 1}")

    def batches(self) -> Iterator[Batch]:
        rows_before = 0
        for table in self.file.iter_batches(rows_per_batch(len(self.kept))):
            yield self._batch(table, rows_before)
            rows_before += len(table)

    def whole(self) -> Batch:
        about = self.file.metadata
        stored = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        limits.check_memory(max(stored, 8 * about.num_rows * about.num_columns))
        return self._batch(self.file.read(), 0)

"""Parquet files, whose columns already have types."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from fitdoctor.tables.reading import limits
from fitdoctor.tables.reading.context import Batch, Cells, Context, quoted
from fitdoctor.tables.reading.rows import rows_per_batch
from fitdoctor.tables.reading.source import Source
from fitdoctor.text import listed


def _simplified(cells: Cells) -> Cells:
    """The column as one of the types that a text file can give."""
    kind = cells.type
    if pa.types.is_dictionary(kind):
        return _simplified(cells.cast(kind.value_type))
    if pa.types.is_decimal(kind):
        return cells.cast(pa.string()).cast(pa.float64())  # The direct cast does not round to the nearest float.
    if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
        return pc.cast(cells, pa.timestamp("us"), safe=False)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind):
        return cells
    return cells if pa.types.is_duration(kind) else cells.cast(pa.large_string())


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
        if nested := [each.name for each in schema if pa.types.is_nested(each.type)]:
            message = f"Left out {listed([quoted(name) for name in nested])}: the cells hold lists or records."
            context.report("nested_columns", message, nested)
        # pandas saves a frame's unnamed index under such a name.
        self.kept = [
            at for at, name in enumerate(schema.names) if name not in nested and not name.startswith("__index_level_")
        ]

    def _batch(self, table: pa.Table | pa.RecordBatch, rows_before: int) -> Batch:
        table = table.select(self.kept)
        columns = [_simplified(cells) for cells in table.columns]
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

"""Giving each column its type."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.tables.reading import cells as cell
from fitdoctor.tables.reading.context import Batch, Cells, Context, quoted
from fitdoctor.tables.reading.plain import EXACT_INTEGERS, may_hold_thousands, plain_dates, plain_numbers
from fitdoctor.tables.reading.spelled import Column, Spelled

KINDS = {None: ("number", "date", "time"), "number": ("number",), "date": ("date", "time")}
CELLS_PROBED = 300
_QUANTITY = re.compile(r"[<>~≤≥]? ?-?\d[\d.,]* ?(?:[^\W\d]|[°/])*")


def is_text(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray) and pa.types.is_large_string(cells.type)


class Typing:
    """Types the columns of one file, batch by batch."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.markers = pa.array([*cell.MISSING, *context.missing], pa.large_string())
        self.sentinels = [value for marker in context.missing if (value := cell.any_number(marker)) is not None]

    def frame(self, batch: Batch) -> pd.DataFrame:
        # One column may settle what is ambiguous in another, so all are looked at before any is converted.
        judged = [self._judge(name, cells, batch.place) for name, cells in zip(batch.names, batch.columns, strict=True)]
        columns = {name: self._finish(each) for name, each in zip(batch.names, judged, strict=True)}
        return pd.DataFrame(columns, copy=False)

    def _judge(self, name: str, cells: Cells, place: Callable[[int], str]) -> Any:
        expected = self.context.expected.get(name)
        if isinstance(cells, np.ndarray):
            return self._plain(cells)
        if not is_text(cells):
            temporal = pa.types.is_temporal(cells.type)
            if expected in (None, "date" if temporal else "number"):
                return _truths(cells) if pa.types.is_boolean(cells.type) else cells.to_numpy(zero_copy_only=False)
            cells = cells.cast(pa.large_string())
        texts = pc.utf8_trim_whitespace(cells)
        if pc.any(missing := pc.is_in(texts, self.markers)).as_py():
            texts = pc.if_else(missing, None, texts)
        elif texts.equals(cells):
            texts = cells  # Spares a copy of a large column.
        if expected == "text":
            return texts.to_pandas()
        values = self._values(Column(name, texts, place), expected)
        return texts.to_pandas() if values is None else values

    def _plain(self, values: np.ndarray) -> np.ndarray:
        # A workbook's stored numbers say nothing of how its text cells are spelled.
        if self.context.form != "sheet" and values.dtype.kind == "f" and (np.floor(values) < values).any():
            self.context.witness("decimal", ".")
        return values

    def _values(self, column: Column, expected: str | None) -> Any:
        """The column's values, a `Spelled` that will give them, or None for text."""
        texts = column.texts
        if expected != "date" and (numbers := plain_numbers(texts)) is not None:
            if numbers.dtype.kind == "i":
                return numbers
            if not expected and self._has_long_codes(column, numbers):
                return None
            if not may_hold_thousands(texts):
                return self._plain(numbers)
        if expected != "number" and (dates := plain_dates(texts)) is not None:
            return dates
        present = texts.drop_null()
        probe = present.take(np.unique(np.linspace(0, len(present) - 1, CELLS_PROBED).astype(int))).unique().to_pylist()
        if expected != "date" and all(text.lower() in cell.TRUTH for text in probe):
            lower = pc.utf8_lower(texts)
            if set(lower.drop_null().unique().to_pylist()) <= set(cell.TRUTH):
                return _truths(pc.equal(lower, "true"))
        if not expected and self._is_words(column, probe):
            return None
        spelled = Spelled(column, KINDS[expected], self.context)
        if not expected and (not spelled.holds_values() or (spelled.strays and self.context.predicting)):
            return None
        spelled.refuse_strays()
        spelled.witness()
        return spelled

    def _has_long_codes(self, column: Column, numbers: np.ndarray) -> bool:
        """Whole numbers so long that floats would merge them stay text."""
        if not (np.abs(numbers) >= EXACT_INTEGERS).any() or not pc.all(pc.utf8_is_digit(column.texts)).as_py():
            return False
        message = f"{column.name!r} is read as text: its numbers have too many digits to be held exactly."
        self.context.report("mixed_column", message, [column.name])
        return True

    def _is_words(self, column: Column, probe: list[str]) -> bool:
        values = sum(map(cell.is_value, probe))
        if 4 * values > len(probe) or all(text.lower() in cell.PLACEHOLDERS for text in probe):
            return False
        quantities = [text for text in probe if _QUANTITY.fullmatch(text)]
        if len(quantities) > max(0.9 * len(probe), 5):
            message = f"{column.name!r} is read as categories, such as {quoted(quantities[0])}. For numbers, remove "
            self.context.report("mixed_column", message + "the units.", [column.name])
        return True

    def _finish(self, values: Any) -> Any:
        if isinstance(values, Spelled):
            try:
                values = values.converted()
            except InputError:
                if not self.context.predicting or values.column.name in self.context.expected:
                    raise
                # A column that the model does not use is no reason to stop a prediction.
                return values.column.texts.to_pandas()
        if not isinstance(values, np.ndarray):
            return values
        if self.sentinels and values.dtype.kind in "iuf" and (marked := np.isin(values, self.sentinels)).any():
            return np.where(marked, np.nan, values)
        return values if values.flags.writeable else values.copy()


def _truths(cells: Cells) -> Any:
    values = cells.to_numpy(zero_copy_only=False)
    return pd.array(values, dtype="boolean") if cells.null_count else values

"""Giving each column its type."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.tables import cells as cell
from fitdoctor.tables import dates
from fitdoctor.tables.clocks import on_their_clock
from fitdoctor.tables.codes import EXACT_INTEGERS, are_codes
from fitdoctor.tables.context import Batch, Cells, Context, TextColumn, quoted
from fitdoctor.tables.parsing import ParsedColumn
from fitdoctor.tables.plain import may_be_months, may_hold_thousands, plain_dates, plain_numbers, trimmed

KINDS = {None: ("number", "date", "time"), "number": ("number",), "date": ("date", "time")}
CELLS_SAMPLED = 300


def is_text(cells: Cells) -> bool:
    return not isinstance(cells, np.ndarray) and pa.types.is_large_string(cells.type)


class TypeInference:
    """Types the columns of one file, batch by batch."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.spec = context.spec
        # Parquet has nulls, so its words are meant as they stand.
        self.usual_markers = [""] if context.form == "parquet" else cell.MISSING
        self.markers = pa.array([*self.usual_markers, *context.markers], pa.large_string())
        self.longest_marker = pc.max(pc.binary_length(self.markers))
        self.sentinels = [value for marker in context.markers if (value := cell.any_number(marker)) is not None]

    def frame(self, batch: Batch) -> pd.DataFrame:
        self.context.notations.pop("units", None)  # They are those of this batch alone.
        # One column may settle what is ambiguous in another, so all are looked at before any is converted.
        inferred = [
            self._infer(name, cells, batch.place) for name, cells in zip(batch.names, batch.columns, strict=True)
        ]
        columns = {name: self._finish(name, each) for name, each in zip(batch.names, inferred, strict=True)}
        return pd.DataFrame(columns, copy=False)

    def _infer(self, name: str, cells: Cells, place: Callable[[int], str]) -> Any:
        expected = self.spec.kinds.get(name)
        if isinstance(cells, np.ndarray):
            return self._plain(cells)
        if not is_text(cells):
            temporal = pa.types.is_temporal(cells.type)
            if expected == ("date" if temporal else "number") or not (expected or _has_long_integers(cells)):
                return _stored(cells)
            cells = cells.cast(pa.large_string())
        texts = trimmed(cells)
        if pc.any(missing := self._missing(name, texts)).as_py():
            texts = pc.if_else(missing, None, texts)
        if expected == "text":
            return _as_trained(texts, self.spec.levels.get(name, ())).to_pandas()
        try:
            values = self._values(TextColumn(name, texts, place), expected)
        except InputError:
            if not self.spec.ignores(name):
                raise
            values = None
        return texts.to_pandas() if values is None else values

    def _missing(self, name: str, texts: Cells) -> Cells:
        """Which cells are missing. A usual marker is not, where it is one of the column's categories."""
        short = pc.less_equal(pc.binary_length(texts), self.longest_marker).fill_null(False)
        missing = pc.is_in(texts, self.markers) if pc.any(short).as_py() else short
        if not pc.any(missing).as_py():
            return missing
        if name in self.spec.kinds:
            categories = set(self.spec.levels.get(name, ())).intersection(self.usual_markers)
        elif "NA" in self.usual_markers and "NA" not in self.context.markers and _has_na_among_codes(texts, missing):
            categories = {"NA"}
            message = f"In {name!r}, 'NA' was kept as a code like the others. If it means no value, give "
            self.context.report("missing_markers", f"{message}{option('missing', ['NA'])}.", [name])
        else:
            return missing
        markers = {*self.usual_markers} - categories | {*self.context.markers}
        return pc.is_in(texts, pa.array(markers, pa.large_string()))

    def _plain(self, values: np.ndarray) -> np.ndarray:
        # A workbook's stored numbers say nothing of how its text cells are spelled.
        if self.context.form != "sheet" and values.dtype.kind == "f" and has_fractions(values):
            self.context.note_evidence("decimal", ".")
        return values

    def _values(self, column: TextColumn, expected: str | None) -> Any:
        """The column's values, a `ParsedColumn` that will give them, or None for text."""
        texts = column.texts
        numbers = plain_numbers(texts)
        if expected != "date" and numbers is not None:
            if not expected and not self.spec.ignores(column.name):
                distinct = texts.unique().drop_null()
                if are_codes(column, distinct, distinct.cast(pa.float64()).to_numpy(), self.context):
                    return _categories(texts)
            if numbers.dtype.kind == "i":
                return numbers
            if not expected and _holds_months(column.name, texts):
                return ParsedColumn(column, ("date",), self.context)
            if not may_hold_thousands(texts):
                return self._plain(numbers)
        if expected != "number" and (found := plain_dates(texts)) is not None:
            return on_their_clock(*found, column, self.context)
        if expected == "date" and (moments := self._numbered_dates(column.name, numbers)) is not None:
            return moments
        present = texts.drop_null()
        spread_out = np.unique(np.linspace(0, len(present) - 1, CELLS_SAMPLED).astype(int))
        sample = present.take(spread_out).unique().to_pylist()
        words = cell.ANSWERS if expected == "number" else cell.TRUTH
        if expected != "date" and all(text.lower() in words for text in sample):
            truths = _looked_up(texts, words)
            if truths.null_count == texts.null_count:
                return _truths(truths)
        return self._parsed(column, sample, expected)

    def _parsed(self, column: TextColumn, sample: list[str], expected: str | None) -> Any:
        """As `_values`, for cells in a local notation. `sample` is a sample of the distinct ones."""
        texts = column.texts
        suffix = self._suffix(column.name, sample, expected)
        if not expected and not suffix and self._is_words(column, sample):
            return None
        kinds = KINDS["number" if suffix else expected]
        filled = pa.array([text for text in sample if text.lower() not in cell.PLACEHOLDERS], pa.string())
        if not expected and _holds_months(column.name, filled):
            kinds = ("date",)
        parsed = ParsedColumn(column, kinds, self.context, suffix)
        if not expected and (not parsed.holds_values() or (parsed.unparsed and self.spec.keeps_every_row)):
            return None
        parsed.refuse_unparsed()
        if not expected and parsed.kind == "number":
            distinct = pa.array(list(parsed.values), texts.type)
            typed = TextColumn(column.name, pc.if_else(pc.is_in(texts, distinct), texts, None), column.place)
            if are_codes(typed, distinct, np.array(list(parsed.values.values())), self.context):
                return _categories(typed.texts)
        parsed.note_evidence()
        return parsed

    def _suffix(self, name: str, sample: list[str], expected: str | None) -> str:
        """The unit that follows the column's numbers. A model takes only the one that it was trained with."""
        if not expected:
            return cell.shared_unit(sample)
        trained = self.spec.units.get(name, "")
        is_sign = cell.unit(trained) == trained
        return trained if not is_sign and any(text.endswith(trained) for text in sample) else ""

    def _numbered_dates(self, name: str, numbers: np.ndarray | None) -> np.ndarray | None:
        if numbers is None or not (found := dates.from_whole_numbers(numbers)):
            return None
        moments, notation = found
        self.context.report("dates", f"In {name!r}, the numbers were read as dates ({notation}).", [name])
        return moments

    def _is_words(self, column: TextColumn, sample: list[str]) -> bool:
        if dates.are_seasons(sample):
            return True
        values = sum(map(cell.is_value, sample))
        if 4 * values > len(sample) or all(text.lower() in cell.PLACEHOLDERS for text in sample):
            return False
        quantities = [text for text in sample if cell.is_quantity(text)]
        if len(quantities) >= max(0.8 * len(sample), cell.MANY_QUANTITIES):
            message = f"{column.name!r} is read as categories, such as {quoted(quantities[0])}. For numbers, remove "
            self.context.report("mixed_column", message + "the units.", [column.name])
        return True

    def _finish(self, name: str, values: Any) -> Any:
        if isinstance(values, ParsedColumn):
            try:
                values = values.converted()
            except InputError:
                if not self.spec.ignores(name):
                    raise
                return values.column.texts.to_pandas()
        if not isinstance(values, np.ndarray):
            return values
        if self.sentinels and values.dtype.kind in "iuf" and (marked := np.isin(values, self.sentinels)).any():
            values = np.where(marked, np.nan, values)
        may_be_dates = values.dtype.kind in "iuf" and name not in self.spec.kinds and dates.names_a_date(name)
        if may_be_dates and (moments := self._numbered_dates(name, values)) is not None:
            return moments
        return values if values.flags.writeable else values.copy()


def has_fractions(values: np.ndarray) -> bool:
    return any((np.floor(some) < some).any() for some in (values[:CELLS_SAMPLED], values))


def _holds_months(name: str, texts: Cells) -> bool:
    """01.1995 is no number. Without the leading zero, only the column's name can tell."""
    return may_be_months(texts) and (dates.names_a_date(name) or pc.any(pc.starts_with(texts, "0")).as_py())


def _has_na_among_codes(texts: Cells, missing: Cells) -> bool:
    """Beside EU and AS, NA is North America or Namibia."""
    first = pc.index(missing, False).as_py()
    if first < 0 or not texts[first].is_valid or not texts[first].as_py().isupper():
        return False  # Spares most columns a search.
    codes = pc.all(pc.or_(missing, pc.match_substring_regex(texts, "^[A-Z]{2}$"))).as_py()
    return bool(codes and pc.any(pc.equal(texts, "NA")).as_py())


def _has_long_integers(cells: Cells) -> bool:
    ends = pc.min_max(cells).as_py().values() if pa.types.is_integer(cells.type) else ()
    return any(abs(end or 0) >= EXACT_INTEGERS for end in ends)


def _stored(cells: Cells) -> Any:
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        return cells.to_pandas()
    return _truths(cells) if pa.types.is_boolean(cells.type) else cells.to_numpy(zero_copy_only=False)


def _categories(texts: Cells) -> pd.Series:
    """Plain text of digits would be taken for numbers again."""
    return texts.to_pandas().astype("category")


def _looked_up(texts: Cells, meanings: dict[str, Any]) -> Cells:
    """The meaning of each cell in lower case, or null."""
    return pa.array(list(meanings.values())).take(
        pc.index_in(pc.utf8_lower(texts), pa.array(list(meanings), texts.type))
    )


def _as_trained(texts: Cells, levels: Sequence[str]) -> Cells:
    """Where a model's two levels are yes and no, or the like, other words for the same become those."""
    level_of = {cell.ANSWERS.get(level.lower()): level for level in levels[:3]}
    if len(levels) != 2 or set(level_of) != {True, False}:
        return texts
    levels_meant = _looked_up(texts, {word: level_of[truth] for word, truth in cell.ANSWERS.items()})
    return pc.coalesce(levels_meant.cast(texts.type), texts)


def _truths(cells: Cells) -> Any:
    values = cells.to_numpy(zero_copy_only=False)
    return pd.array(values, dtype="boolean") if cells.null_count else values

"""The columns that a model was trained on, and reading a new table by them."""

import math
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.data.conversion import Conventions, read_text
from fitdoctor.data.dtypes import LOCAL, MIXED, as_numbers, as_text, is_text, standard
from fitdoctor.data.features import (
    Features,
    Repair,
    as_table,
    column_names,
    columns_of,
    conventions_of,
    refuse_huge,
    take,
    with_columns,
)
from fitdoctor.errors import InputError
from fitdoctor.interface import rows_text
from fitdoctor.tables.cells import ANSWERS
from fitdoctor.tables.codes import EXACT_INTEGERS
from fitdoctor.tables.context import Context
from fitdoctor.tables.spec import ReadingSpec
from fitdoctor.text import counted, named

# Fewer new rows than this may all have a gap by chance.
MIN_EMPTY_ROWS = 5
# Two hours. A stopwatch that had run longer would have shown them, so 45:00 beside such durations is hours.
LONG_DAYS = 2 / 24
DTYPE_KINDS = {"number": "biuf", "date": "M", "time": "m"}


def _answers(text: pd.Series) -> pd.Series:
    """1 for true, yes and the like, 0 for their opposites, and otherwise NaN."""
    return text.str.lower().map(ANSWERS).astype(float)


@dataclass(frozen=True)
class Column:
    name: str
    kind: str  # number, date, time or text
    position: int  # in the training table, for arrays without names
    levels: tuple[str, ...] = ()
    low: float = 0.0
    high: float = 0.0
    repair: Repair | None = None
    raw: bool = False  # whether a user's model gets the column untouched
    gaps: float | None = None  # the share of missing cells in training, if known
    clock: str | None = None  # of dates; None reads all in UTC
    notation: Conventions = field(default_factory=dict)  # of values that came as text

    @classmethod
    def of(cls, features: Features, at: int, position: int) -> "Column":
        name, values, conversion = features.names[at], features.values[:, at], features.conversion
        gaps = float(np.isnan(values).mean())
        if at in features.levels:
            return cls(name, "text", position, tuple(features.levels[at]), gaps=gaps)
        known = values[np.isfinite(values)]
        return cls(
            name,
            "date" if at in features.dates else "time" if at in features.durations else "number",
            position,
            low=float(known.min()) if len(known) else 0.0,
            high=float(known.max()) if len(known) else 0.0,
            repair=features.repairs.get(name),
            raw=name in features.raw or (name in conversion.values and name not in features.repairs),
            gaps=gaps,
            clock=features.clocks.get(at),
            notation=conversion.notations.get(name, {}),
        )

    @property
    def middle_year(self) -> int:
        """Of a column of dates, in training."""
        return 1970 + math.floor((self.low + self.high) / 2 / 365.2425)

    def codes(self, cells: pd.Series) -> np.ndarray:
        """Of categories, as in `Features`. An unseen one gets the code after the last."""
        text, levels = as_text(cells), pd.Series(self.levels, dtype=object)
        codes = pd.Index(levels).get_indexer(text)
        if standard(cells).dtype.kind in "iuf":
            codes = self._codes_of_numbers(standard(cells), codes)
        if len(levels) == 2 and (codes < 0).any() and set(answers := _answers(levels)) == {0, 1}:
            codes = pd.Index(answers).get_indexer(_answers(text))
        return np.where(text.isna(), np.nan, np.where(codes < 0, len(levels), codes))

    def _codes_of_numbers(self, cells: pd.Series, codes: np.ndarray) -> np.ndarray:
        """Categories such as 01 or 1.10, which whatever read the new rows has turned into numbers."""
        values = cells.to_numpy(float, na_value=np.nan)
        exact = (cells.dtype.kind != "f") & (np.abs(values) >= EXACT_INTEGERS)
        numbers = pd.to_numeric(pd.Series(self.levels, dtype=object), errors="coerce").astype(float).dropna()
        if (merged := np.isin(values, numbers[numbers.duplicated()]) & ~exact).any():
            first, second = (self.levels[at] for at in numbers.index[numbers == values[merged][0]][:2])
            raise InputError(
                f"Column {self.name!r} came as numbers, which cannot tell {first!r} from {second!r}. Pass it as text."
            )
        numbers = numbers.drop_duplicates()
        return np.where(
            (codes >= 0) | exact, codes, np.append(numbers.index, -1)[pd.Index(numbers).get_indexer(values)]
        )

    def typed(self, cells: pd.Series, trained: Conventions, given: Conventions, first_row: int = 0) -> pd.Series:
        """Numbers, dates or times, read by the training table's conventions and set to its clock."""
        cells = standard(cells).rename(self.name)
        cells = standard(cells.astype(object)) if cells.dtype == "category" else cells
        if is_text(cells):
            cells, given = self._read(cells, {**trained, **self.notation}, first_row)
        if cells.isna().all():
            return pd.Series(index=cells.index, dtype={"date": "M8[us]", "time": "m8[us]"}.get(self.kind, float))
        if cells.dtype.kind not in DTYPE_KINDS[self.kind]:
            row = int(cells.notna().to_numpy().argmax())
            raise InputError(
                f"Column {self.name!r} needs {self.kind}s, and {rows_text([first_row + row])} holds {cells.iloc[row]}."
            )
        return self._on_clock(cells, self.name in given.get("mixed_offsets", ())) if self.kind == "date" else cells

    def _read(self, cells: pd.Series, trained: Conventions, first_row: int) -> tuple[pd.Series, Conventions]:
        name = self.name
        context = Context(decimal=trained.get("decimal"), dates=trained.get("dates"), spec=_spec({name: self}, trained))
        cells = read_text(cells, context, first_row)
        shown = context.conventions()
        unit, usual = shown.get("units", {}).get(name), context.spec.units.get(name)
        if unit and unit != usual and (usual or unit == "%"):
            raise InputError(
                f"Column {name!r} is in {unit}, and the model was trained on {usual or 'plain numbers'}. Convert it."
            )
        return cells, shown

    def _on_clock(self, cells: pd.Series, mixed: bool) -> pd.Series:
        """Times without an offset are local times. Where both tables state one, the instant counts."""
        if cells.dt.tz is None:
            if self.clock == MIXED:
                raise InputError(
                    f"Column {self.name!r} had several UTC offsets in training and has none here, so its times are "
                    "ambiguous. Give each its offset, as in 2024-01-31T18:00+01:00."
                )
            return cells
        if self.clock != LOCAL:
            return cells.dt.tz_convert("UTC" if self.clock in (None, MIXED) else self.clock)
        if mixed:
            raise InputError(
                f"Column {self.name!r} had no UTC offset in training and has several here, so its times are "
                "ambiguous. Write them as local times, with no offset."
            )
        return cells.dt.tz_localize(None)


def _spec(columns: dict[str, Column], conventions: Conventions) -> ReadingSpec:
    return ReadingSpec.of(
        conventions,
        kinds={name: "date" if column.kind == "time" else column.kind for name, column in columns.items()},
        levels={name: column.levels for name, column in columns.items()},
        middle_years={name: column.middle_year for name, column in columns.items() if column.kind == "date"},
        in_hours=[name for name, column in columns.items() if column.kind == "time" and column.high >= LONG_DAYS],
    )


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    width: int  # of the training table, with the columns that were left out
    conventions: Conventions = field(default_factory=dict)  # how the training table's text was read
    twins: tuple[str, ...] = ()  # names that only spaces told from another column's

    @classmethod
    def of(cls, features: Features, all_names: list[str]) -> "Schema":
        place, bare = {name: at for at, name in enumerate(all_names)}, Counter(map(str.strip, all_names))
        columns = tuple(Column.of(features, at, place[name]) for at, name in enumerate(features.names))
        twins = tuple(name for name in features.names if bare[name.strip()] > 1)
        return cls(columns, len(all_names), features.conversion.conventions, twins)

    def names(self, kind: str | None = None) -> list[str]:
        return [column.name for column in self.columns if kind in (None, column.kind)]

    def reading_spec(self, conventions: Conventions) -> ReadingSpec:
        """How to read a new file, given the conventions of the training file."""
        # A header's names are read without their outer spaces.
        stripped = {column.name.strip(): column for column in self.columns}
        return _spec(stripped | {column.name: column for column in self.columns}, conventions)

    def select(self, X: Any) -> Any:
        """The model's columns of X, as a user's model got them in training."""
        table, changed = self._find(X), {}
        columns = list(columns_of(table))
        self.refuse_empty(np.array([cells.isna().sum() for cells in columns]), len(table))
        for at, (column, cells) in enumerate(zip(self.columns, columns, strict=True)):
            if column.kind == "text" or column.raw:
                continue
            if column.repair or is_text(standard(cells)):
                changed[at] = column.typed(cells, self.conventions, conventions_of(table))
            if column.repair:
                changed[at] = column.repair(changed[at].to_numpy(float, na_value=np.nan))
        return with_columns(table, changed)

    def _find(self, X: Any) -> Any:
        """The model's columns of X, in its order: by name, or by position in an array."""
        table = as_table(X)
        names = column_names(table)
        if isinstance(table, np.ndarray):
            positions = np.array([column.position for column in self.columns])
            if len(names) not in (self.width, len(positions)):
                raise InputError(f"X has {counted(len(names), 'column')}, and the model was trained on {self.width}.")
            return take(
                table, columns=(positions if len(names) == self.width else positions.argsort().argsort()).tolist()
            )
        alike: dict[str, list[int]] = {}
        for at, name in enumerate(names):
            alike.setdefault(name.strip(), []).append(at)
        found, bare = {}, Counter(map(str.strip, self.names()))
        for name in self.names():
            near = alike.get(name.strip(), [])
            has_twin = name in self.twins or bare[name.strip()] > 1
            found[name] = [at for at in near if names[at] == name] or ([] if has_twin else near)
        if twice := [name for name, places in found.items() if len(places) > 1]:
            raise InputError(f"Two columns are named {twice[0]!r}. Rename the one that the model should not read.")
        if missing := [name for name, places in found.items() if not places]:
            noun = "column" if len(missing) == 1 else "columns"
            raise InputError(f"The model needs the {noun} {named(missing)}, which the table lacks.")
        return take(table, columns=[places[0] for places in found.values()])

    def features(self, X: Any, first_row: int = 0) -> Features:
        table = self._find(X)
        values, given = np.empty((len(self.columns), len(table))), conventions_of(table)
        for at, (column, cells) in enumerate(zip(self.columns, columns_of(table), strict=True)):
            if column.kind == "text":
                values[at] = column.codes(cells)
            else:
                values[at] = as_numbers(column.typed(cells, self.conventions, given, first_row))
        refuse_huge(self.names(), values.T)
        clipped = {}
        for at, column in enumerate(self.columns):
            if column.repair:
                repaired = column.repair(values[at])
                clipped[column.name] = int(np.sum(np.isfinite(repaired) & (repaired != values[at])))
                values[at] = repaired
        return replace(self.with_values(np.ascontiguousarray(values.T)), clipped=clipped)

    def with_values(self, values: np.ndarray) -> Features:
        levels = {at: column.levels for at, column in enumerate(self.columns) if column.kind == "text"}
        dates = [at for at, column in enumerate(self.columns) if column.kind == "date"]
        return Features(self.names(), values, levels, dates)

    def emptied(self, gaps: np.ndarray, rows: int) -> list[str]:
        """Given each column's count of gaps: those that had none in training, and now have nothing else."""
        return [each.name for each, count in zip(self.columns, gaps, strict=True) if each.gaps == 0 and count == rows]

    def refuse_empty(self, gaps: np.ndarray, rows: int) -> None:
        if rows >= MIN_EMPTY_ROWS and (names := self.emptied(gaps, rows)):
            raise InputError(
                f"All {rows:,} rows have no value in {named(names)}, which had no gap in training. "
                "Fill in the values, or train a model that does without."
            )

"""The columns that a model was trained on, and reading a new table by them."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.errors import InputError
from fitdoctor.tables.features import (
    Features,
    Repair,
    as_dates,
    as_numbers,
    as_table,
    as_text,
    column_names,
    take,
    to_pandas,
    with_columns,
)
from fitdoctor.text import counted, named

# A value is far outside the training range if it lies this share of that range beyond it.
FAR = 0.5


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

    @property
    def middle_year(self) -> int:
        """Of a column of dates, in training."""
        return 1970 + math.floor((self.low + self.high) / 2 / 365.2425)

    def read(self, cells: pd.Series, first_row: int) -> np.ndarray:
        """As in `Features`. An unseen category gets the code after the last."""
        if self.kind == "text":
            text = as_text(cells)
            codes = pd.Index(self.levels).get_indexer(text)
            return np.where(text.isna(), np.nan, np.where(codes < 0, len(self.levels), codes))
        cells = cells.astype(object) if isinstance(cells.dtype, pd.CategoricalDtype) else cells
        numbers = as_numbers(cells)
        if numbers is not None and (cells.isna().all() or (as_dates(cells) is not None) == (self.kind == "date")):
            return numbers if self.repair is None else self.repair(numbers)
        read = (
            pd.to_numeric(cells, errors="coerce")
            if self.kind == "number"
            else pd.to_datetime(cells, "coerce", format="ISO8601", utc=True)
        )
        row = int((read.isna() & cells.notna()).to_numpy().argmax())
        raise InputError(
            f"Column {self.name!r} needs {self.kind}s, and data row {first_row + row + 1} holds {cells.iloc[row]!r}."
        )


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    width: int  # of the training table, with the columns that were left out

    @classmethod
    def of(cls, features: Features, all_names: list[str]) -> "Schema":
        columns, place = [], {name: position for position, name in enumerate(all_names)}
        for at, name in enumerate(features.names):
            if at in features.levels:
                columns.append(Column(name, "text", place[name], tuple(features.levels[at])))
                continue
            known = features.values[np.isfinite(features.values[:, at]), at]
            ends = map(float, (known.min(), known.max()) if len(known) else (0, 0))
            kind = "date" if at in features.dates else "time" if at in features.durations else "number"
            column = Column(name, kind, place[name], (), *ends)
            columns.append(replace(column, repair=features.repairs.get(name), raw=name in features.raw))
        return cls(tuple(columns), len(all_names))

    def names(self, kind: str | None = None) -> list[str]:
        return [column.name for column in self.columns if kind in (None, column.kind)]

    def select(self, X: Any) -> Any:
        """The model's columns of X, as a user's model got them in training."""
        table = self._find(X)
        due = {at: column for at, column in enumerate(self.columns) if column.repair and not column.raw}
        cells = {at: to_pandas(take(table, columns=[at])).iloc[:, 0] for at in due}
        return with_columns(table, {at: column.read(cells[at], 0) for at, column in due.items()})

    def _find(self, X: Any) -> Any:
        """The model's columns of X, in its order: by name, or by position in an array."""
        table = as_table(X)
        names = column_names(table)
        if isinstance(table, np.ndarray):
            positions = np.array([column.position for column in self.columns])
            if len(names) not in (self.width, len(positions)):
                raise InputError(f"X has {len(names)} columns, and the model was trained on {self.width}.")
            return take(
                table, columns=(positions if len(names) == self.width else positions.argsort().argsort()).tolist()
            )
        place, counts = {name.strip(): at for at, name in enumerate(names)}, Counter(names)
        if missing := [name for name in self.names() if name.strip() not in place]:
            noun = "column" if len(missing) == 1 else "columns"
            raise InputError(f"The model needs the {noun} {named(missing)}, which the table lacks.")
        if twice := [name for name in self.names() if counts[name] > 1]:
            raise InputError(f"Two columns are named {twice[0]!r}. Rename the one that the model should not read.")
        return take(table, columns=[place[name.strip()] for name in self.names()])

    def features(self, X: Any, first_row: int = 0) -> Features:
        frame = to_pandas(self._find(X))
        values = np.empty((len(self.columns), len(frame)))
        for at, (column, (_, cells)) in enumerate(zip(self.columns, frame.items(), strict=True)):
            values[at] = column.read(cells, first_row)
        levels = {at: column.levels for at, column in enumerate(self.columns) if column.kind == "text"}
        dates = [at for at, column in enumerate(self.columns) if column.kind == "date"]
        return Features(self.names(), np.ascontiguousarray(values.T), levels, dates)

    def surprises(self, features: Features) -> Counter[tuple[str, str]]:
        """By kind and column, how many cells hold an unseen category or lie far outside the training range."""
        counts: Counter[tuple[str, str]] = Counter()
        for column, values in zip(self.columns, features.values.T, strict=True):
            if column.kind == "text":
                counts["unseen", column.name] = int(np.sum(values == len(column.levels)))
            else:
                reach = FAR * (column.high - column.low)
                counts["out_of_range", column.name] = int(
                    np.sum((values < column.low - reach) | (values > column.high + reach))
                )
        return +counts


def surprises_text(counts: Counter[tuple[str, str]]) -> list[str]:
    what = {"unseen": "an unseen category", "out_of_range": "a value out of range, far from any in training"}
    return [f"{name!r}: {counted(count, 'row')} with {what[kind]}." for (kind, name), count in counts.items()]

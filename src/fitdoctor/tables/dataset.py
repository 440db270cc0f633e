"""Features, target and split structure, kept row-aligned."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from fitdoctor.errors import InputError, unknown_name
from fitdoctor.plan import Structure
from fitdoctor.tables.encode import Encoder
from fitdoctor.tables.features import (
    MAX_CELLS,
    Features,
    Repair,
    as_numbers,
    as_table,
    column_names,
    take,
    to_pandas,
    with_columns,
)
from fitdoctor.tables.target import Target, as_column, is_present

ORDERING_ROWS = 200


@dataclass(frozen=True, eq=False)
class Dataset:
    """`table` stays the user's own kind of frame or array, for their models to read."""

    table: Any
    names: Sequence[str]
    target: Target
    structure: Structure
    repairs: Mapping[str, Repair] = field(default_factory=dict)
    raw: frozenset[str] = frozenset()  # columns that only `features` has repaired

    @cached_property
    def features(self) -> Features:
        features = Features.of(self.table)
        due = {
            at: self.repairs[name] for at, name in enumerate(self.names) if name in self.raw and name in self.repairs
        }
        values = with_columns(features.values, {at: repair(features.values[:, at]) for at, repair in due.items()})
        return replace(features, names=self.names, values=values, repairs=self.repairs, raw=self.raw)

    def repaired(self, repairs: Mapping[str, Repair], exempt: Collection[str] = ()) -> "Dataset":
        """With these repairs in `features`, and in `table` but for the exempt columns."""
        features, place = self.features, {name: at for at, name in enumerate(self.names)}
        repairs = {name: repair for name, repair in repairs.items() if place.get(name) in features.numeric}
        if not repairs:
            return self
        raw = self.raw.union(exempt, (self.names[at] for at in (*features.dates, *features.durations)))
        columns = {place[name]: repairs[name](features.values[:, place[name]]) for name in repairs.keys() - raw}
        for name in repairs.keys() & self.repairs.keys():
            first, second = self.repairs[name], repairs[name]
            repairs[name] = Repair(first.missing + second.missing, second.bounds or first.bounds)
        return replace(self, table=with_columns(self.table, columns), repairs={**self.repairs, **repairs}, raw=raw)

    @cached_property
    def in_own_order(self) -> "Dataset":
        """With its columns sorted by their contents, which neither their names nor their first order can change."""
        sample = self.features.values[:: 1 + self.structure.size // ORDERING_ROWS]
        order = np.lexsort(np.argsort(sample, axis=0, kind="stable")).tolist()
        return self.only([self.names[column] for column in order])

    @cached_property
    def encoded_width(self) -> int:
        """How many columns a built-in model gets, give or take a rare level."""
        width = len(self.encoder().sources(self.features))
        if width * self.structure.size > MAX_CELLS:
            raise InputError(f"Encoded, the table has {width:,} columns and over {MAX_CELLS:,} cells. Use fewer rows.")
        return width

    def encoder(self, rows: np.ndarray | None = None) -> Encoder:
        """Learned on these rows, or on all."""
        return Encoder.learn(self.features, np.arange(self.structure.size) if rows is None else rows, self.target)

    @property
    def class_count(self) -> int | None:
        return None if self.target.classes is None else len(self.target.classes)

    def with_classes_in_order_of_appearance(self) -> "Dataset":
        """So that how the labels are spelled, and so sorted, changes no result."""
        if self.target.classes is None:
            return self
        codes, order = pd.factorize(self.target.values)
        target = replace(self.target, values=codes, classes=self.target.classes[order])
        return replace(self, target=target, structure=replace(self.structure, classes=codes))

    @property
    def is_plain_numbers(self) -> bool:
        """Whether any model can read the table as it is."""
        dtypes = to_pandas(take(self.table, np.arange(1))).dtypes
        return not self.features.needs_encoding and all(types.is_numeric_dtype(dtype) for dtype in dtypes)

    def take(self, rows: np.ndarray) -> "Dataset":
        target, structure = self.target.take(rows), self.structure.take(rows)
        return replace(self, table=take(self.table, rows), target=target, structure=structure)

    def only(self, names: Sequence[str]) -> "Dataset":
        """These columns, in this order."""
        place = {name: position for position, name in enumerate(self.names)}
        return replace(self, table=take(self.table, columns=[place[name] for name in names]), names=list(names))

    def without(self, columns: Sequence[str]) -> "Dataset":
        kept = [name for name in self.names if name not in columns]
        if len(kept) == len(self.names):
            return self
        if not kept:
            raise InputError(f"No feature is left after leaving out {', '.join(map(repr, columns))}.")
        return self.only(kept)


def column_position(names: Sequence[str], name: object) -> int:
    if str(name) not in names:
        raise unknown_name("column", name, names)
    return names.index(str(name))


def _side_column(table: Any, given: Any, what: str, rows: np.ndarray) -> pd.Series:
    """Groups or time, given as values or as the name of a column."""
    if isinstance(given, str):
        given = to_pandas(take(table, columns=[column_position(column_names(table), given)])).iloc[:, 0]
    column = as_column(given, what, len(table)).iloc[rows]
    if missing := int(column.isna().sum()):
        raise InputError(f"{column.name} is missing in {missing:,} rows, so they cannot be split. Fill or drop them.")
    return column


def _time_order(column: pd.Series) -> np.ndarray:
    ordered = isinstance(column.dtype, pd.PeriodDtype) or getattr(column.dtype, "ordered", False)
    if not ordered and as_numbers(column) is None:
        dates = pd.to_datetime(column.astype(str), format="ISO8601", errors="coerce", utc=True)
        if dates.isna().any():
            unread = column[dates.isna()].iloc[0]
            raise InputError(f"{column.name} holds {unread!r}, which is no number or date. Write dates as 2024-01-31.")
        column = dates
    return pd.factorize(column if ordered else as_numbers(column), sort=True)[0]


def rows_with_target(X: Any, y: Any) -> np.ndarray:
    column = as_column(y, "y", len(as_table(X)))
    rows = np.flatnonzero(is_present(column))
    if not len(rows):
        raise InputError(f"The target {column.name!r} is empty in every row. Choose another column.")
    return rows


def make_dataset(
    X: Any,
    y: Any,
    task: str | None,
    groups: Any = None,
    time: Any = None,
    rows: np.ndarray | None = None,
    selected: Collection[str] = (),
) -> Dataset:
    """Check the user's inputs and align them, on some rows or all. A column that names the groups is no feature."""
    table = as_table(X)
    names = column_names(table)
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are named {pd.Index(names)[pd.Index(names).duplicated()][0]!r}. Rename one.")
    whole = rows is None or len(rows) == len(table)
    rows = np.arange(len(table)) if rows is None else rows
    target = Target.of(as_column(y, "y", len(table)).iloc[rows], task)
    structure = Structure(
        len(rows),
        None if target.classes is None else target.values,
        None if groups is None else pd.factorize(_side_column(table, groups, "groups", rows))[0],
        None if time is None else _time_order(_side_column(table, time, "time", rows)),
    )
    dataset = Dataset(table if whole else take(table, rows), names, target, structure)
    return dataset.without([groups] if isinstance(groups, str) and groups not in selected else [])

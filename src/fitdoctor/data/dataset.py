"""Features, target and split structure, kept row-aligned."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from fitdoctor.data.conversion import Conversion
from fitdoctor.data.dtypes import as_numbers, is_text, standard
from fitdoctor.data.encode import Encoder
from fitdoctor.data.features import (
    MAX_CELLS,
    Features,
    Repair,
    as_table,
    column_names,
    columns_of,
    conventions_of,
    dtypes_of,
    refuse_huge,
    take,
    to_pandas,
    with_columns,
)
from fitdoctor.data.sample import Sample
from fitdoctor.data.target import Target, as_column, is_present, may_be_labels
from fitdoctor.errors import InputError, unknown_name
from fitdoctor.losses import CLASSIFICATION, Task
from fitdoctor.plan import Structure
from fitdoctor.tables.cells import is_value

ORDERING_ROWS = 200


@dataclass(frozen=True, eq=False)
class Dataset:
    """`table` stays the user's own kind of frame or array, for their models to read."""

    table: Any
    names: Sequence[str]
    target: Target
    structure: Structure
    repairs: Mapping[str, Repair] = field(default_factory=dict)
    raw: frozenset[str] = frozenset()  # columns that only `features` has converted and repaired
    conversion: Conversion = field(default_factory=Conversion)  # with the values that `table` still has as text
    exempt: frozenset[str] = frozenset()  # columns that are no reason to refuse the table
    left_out: tuple[str, ...] = ()  # columns of the user's table that are no longer here

    @cached_property
    def features(self) -> Features:
        features = Features.of(self.table, self.conversion, self.names)
        refuse_huge(self.names, features.values, self.exempt)
        due = {at: name for at, name in enumerate(self.names) if name in self.raw and name in self.repairs}
        repaired = {at: self.repairs[name](features.values[:, at]) for at, name in due.items()}
        return replace(features, values=with_columns(features.values, repaired), repairs=self.repairs, raw=self.raw)

    @property
    def converted(self) -> dict[str, str]:
        """A cell of each column, the target's too, whose text was read as numbers, dates or times."""
        in_use = {*self.names, *([self.target.name] if self.target.classes is None else [])}
        return {name: cell for name, cell in self.conversion.examples.items() if name in in_use}

    @property
    def is_altered(self) -> bool:
        """Whether `table` has other cells than the user's, so that their fitted model needs `Schema.select`."""
        return bool({*self.repairs, *self.conversion.examples}.intersection(self.names) - self.raw)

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
        text = {name: each for name, each in self.conversion.values.items() if place.get(name) not in columns}
        table, conversion = with_columns(self.table, columns), replace(self.conversion, values=text)
        return replace(self, table=table, repairs={**self.repairs, **repairs}, raw=raw, conversion=conversion)

    @cached_property
    def in_own_order(self) -> "Dataset":
        """With its columns sorted by their contents, which neither their names nor their first order can change."""
        sample = self.features.values[:: 1 + self.structure.size // ORDERING_ROWS]
        ranks = np.argsort(sample, axis=0, kind="stable")
        # Columns that rank the sample alike, as x and its square do, go by a weighted sum of all their cells.
        tied = pd.Index([column.tobytes() for column in ranks.T]).duplicated(keep=False)
        sums, weights = np.zeros(len(tied)), np.random.default_rng(0).random(self.structure.size)
        sums[tied] = weights @ np.nan_to_num(self.features.values[:, tied], nan=-1, posinf=1, neginf=-1)
        order = np.lexsort([sums, *ranks]).tolist()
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

    def sample(self, rows: np.ndarray, for_new_rows: bool = False) -> Sample:
        """These rows, ready to be fitted. `for_new_rows` also prepares the encoder for another table's gaps."""
        encoder = Encoder.learn(self.features, rows, self.target, for_new_rows)
        return Sample(encoder.encode(self.features, rows), self.target.take(rows), encoder)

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
        dtypes = dtypes_of(take(self.table, np.arange(1)))
        return not self.features.needs_encoding and all(types.is_numeric_dtype(dtype) for dtype in dtypes)

    def with_numpy_times(self) -> "Dataset":
        """With a pandas `table` whose dates and durations have numpy's dtypes; or itself, if they have already."""
        if isinstance(self.table, np.ndarray):
            return self
        frame, features = to_pandas(self.table), self.features
        timed = [at for at in (*features.dates, *features.durations) if self.names[at] not in self.conversion.values]
        if frame is self.table:
            timed = [at for at in timed if isinstance(frame.dtypes.iloc[at], pd.ArrowDtype)]
        columns = {at: standard(frame.iloc[:, at]) for at in timed}
        return replace(self, table=with_columns(frame, columns)) if columns else self

    def take(self, rows: np.ndarray) -> "Dataset":
        target, structure = self.target.take(rows), self.structure.take(rows)
        table, conversion = take(self.table, rows), self.conversion.take(rows)
        return replace(self, table=table, target=target, structure=structure, conversion=conversion)

    def only(self, names: Sequence[str]) -> "Dataset":
        """These columns, in this order."""
        place = {name: position for position, name in enumerate(self.names)}
        table = take(self.table, columns=[place.pop(name) for name in names])
        return replace(self, table=table, names=list(names), left_out=(*self.left_out, *place))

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


def _side_column(table: Any, given: Any, what: str) -> pd.Series:
    """Groups or time, given as values or as the name of a column."""
    if isinstance(given, str):
        given = next(columns_of(table, [column_position(column_names(table), given)]))
    return as_column(given, what, len(table))


def _complete(column: pd.Series) -> pd.Series:
    if missing := int(column.isna().sum()):
        raise InputError(f"{column.name} is missing in {missing:,} rows, so they cannot be split. Fill or drop them.")
    return column


def _time_order(column: pd.Series, conventions: Mapping[str, Any], rows: np.ndarray) -> np.ndarray:
    name = str(column.name)
    if not getattr(column.dtype, "ordered", False):
        column = standard(column.astype(object)) if column.dtype == "category" else column
        column = Conversion.of({name: column}, (), conventions).values.get(name, column)
        if as_numbers(column) is None:
            cells = _complete(column.iloc[rows]).astype(str)
            unread = next((cell for cell in cells if not is_value(cell)), cells.iloc[0])
            raise InputError(f"{name} holds {unread!r}, which is no number or date. Write dates as 2024-01-31.")
    return pd.factorize(_complete(column.iloc[rows]), sort=True)[0]


def rows_with_target(X: Any, y: Any) -> np.ndarray:
    column = as_column(y, "y", len(as_table(X)))
    if is_text(column) and not may_be_labels(column):  # Which cells are empty is the same in any notation.
        column = Conversion.of({"y": column}, ["y"], {"decimal": ".", "dates": "day-first"}).values.get("y", column)
    rows = np.flatnonzero(is_present(column))
    if not len(rows):
        raise InputError(f"The target {column.name!r} is empty in every row. Choose another column.")
    return rows


def _converted(table: Any, y: pd.Series, task: Task | None, exempt: Collection[str]) -> tuple[Conversion, Any]:
    """Of all rows and columns, since any cell may settle the notation. Also the target's values, if it was text."""
    names = column_names(table)
    table = table if isinstance(table, np.ndarray) else to_pandas(table)
    given = conventions_of(table)
    if not is_text(y) and all(dtype.kind in "biufmM" for dtype in dtypes_of(table)):
        return Conversion(conventions=given), None
    label = str(y.name)
    while label in names:
        label += " (the target)"
    are_labels = task is CLASSIFICATION or (task is None and is_text(y) and may_be_labels(y))
    columns = dict(zip(names, columns_of(table), strict=True)) | {label: y}
    conversion = Conversion.of(columns, {*exempt, *([label] if are_labels else [])}, given)
    values = dict(conversion.values)
    read = values.pop(label, None)
    return replace(conversion, values=values), None if read is None else read.rename(y.name)


def make_dataset(
    X: Any,
    y: Any,
    task: Task | None,
    groups: Any = None,
    time: Any = None,
    rows: np.ndarray | None = None,
    selected: Collection[str] = (),
    exempt: Collection[str] = (),
) -> Dataset:
    """Check the user's inputs and align them, on some rows or all. A column that names the groups is no feature.

    Numbers and dates in text are converted. Where that is ambiguous the table is refused, unless the column is
    `exempt` (dropped, say) or `selected` by the user's model, which gets such a column untouched in any case.
    """
    table = as_table(X)
    names = column_names(table)
    if len(set(names)) < len(names):
        raise InputError(f"Two columns are named {pd.Index(names)[pd.Index(names).duplicated()][0]!r}. Rename one.")
    whole = rows is None or len(rows) == len(table)
    rows = np.arange(len(table)) if rows is None else rows
    labels, exempt = as_column(y, "y", len(table)), frozenset([*exempt, *([groups] if isinstance(groups, str) else [])])
    conversion, read = _converted(table, labels, task, exempt.union(selected))
    target = Target.of(labels.iloc[rows], task, None if read is None else read.iloc[rows])
    structure = Structure(
        len(rows),
        None if target.classes is None else target.values,
        None if groups is None else pd.factorize(_complete(_side_column(table, groups, "groups").iloc[rows]))[0],
        None if time is None else _time_order(_side_column(table, time, "time"), conversion.conventions, rows),
    )
    # A user's model can read 1.5 and 2024-01-31 for itself, so those stay as they came.
    spelled = {name: at for at, name in enumerate(names) if name in conversion.examples and name not in selected}
    table = with_columns(table, {at: conversion.values[name] for name, at in spelled.items()})
    conversion = replace(
        conversion, values={name: each for name, each in conversion.values.items() if name not in spelled}
    )
    if not whole:
        table, conversion = take(table, rows), conversion.take(rows)
    dataset = Dataset(table, names, target, structure, {}, frozenset(selected), conversion, exempt)
    return dataset.without([groups] if isinstance(groups, str) and groups not in selected else [])

"""The column to predict, and which task it sets."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from fitdoctor.data.dtypes import LOCAL, as_numbers, as_text, clock_of, holds_long_codes, standard
from fitdoctor.data.features import STRAY_SHARE, columns_of, stray_word
from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.losses import CLASSIFICATION, REGRESSION, Task
from fitdoctor.tables.parsing import FEW_WORDS
from fitdoctor.text import words

# Whole numbers are class codes if there are at most this many distinct ones, each seen a few times on average.
MAX_CODED_CLASSES = 10
ROWS_PER_CODED_CLASS = 5
MAX_CLASSES = 100
COUNT_WORDS = {"count", "counts", "cnt", "n", "num", "number", "total", "qty", "quantity", "amount"}
CLASS_WORDS = {"class", "label", "category", "type", "species", "cluster", "digit", "segment"}


def as_column(values: Any, what: str, rows: int) -> pd.Series:
    """One value per row of the table, matched by position, as a standard column."""
    if isinstance(values, str):
        raise InputError(f"{what} must be the column's values, not its name. Pass X.pop({values!r}).")
    name = getattr(values, "name", None)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = pd.arrays.ArrowExtensionArray(values)
    if isinstance(values, pd.Index | pd.api.extensions.ExtensionArray):
        values = pd.Series(values)
    if not isinstance(values, pd.Series):
        if nw.dependencies.is_polars_series(values):
            values = values.to_frame()
        is_frame = nw.dependencies.is_into_dataframe(values)
        table = values if is_frame else np.asarray(values, dtype=object if isinstance(values, list | tuple) else None)
        if len(table.shape) == 0 or table.shape[1:] not in ((), (1,)):
            raise InputError(f"{what} must be a single column, and its shape is {table.shape}.")
        values = next(columns_of(table))
        name = values.name if is_frame else name
    if len(values) != rows:
        raise InputError(f"X has {rows:,} rows and {what} has {len(values):,}. Give one value per row.")
    return standard(values.reset_index(drop=True).rename(what if name in (None, "") else str(name)))


def is_present(column: pd.Series) -> np.ndarray:
    if types.is_float_dtype(column):
        return np.isfinite(column.to_numpy(float, na_value=np.nan))
    return (column if column.dtype.kind in "biumM" else as_text(column)).notna().to_numpy()


def may_be_labels(column: pd.Series) -> bool:
    """Among so few values, a word such as "none" is a class like the others, and 01/02 needs no reading."""
    return as_text(column).nunique() <= MAX_CODED_CLASSES


def _infer_task(column: pd.Series) -> Task:
    numbers = as_numbers(column)
    if numbers is None:
        codes, levels = pd.factorize(as_text(column))
        if (word := stray_word(list(levels), codes)) is not None:
            raise InputError(
                f"The target {column.name!r} holds numbers, but also {word!r}. Make such cells missing, "
                "or set the task to classification."
            )
        return CLASSIFICATION
    if holds_long_codes(column) and column.nunique() <= MAX_CLASSES:
        return CLASSIFICATION
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) == 2:
        return CLASSIFICATION
    said = words(str(column.name))
    named_class = bool(CLASS_WORDS & {*[word for word in said if word not in ("id", "code")][-1:]})
    most = min(MAX_CLASSES if named_class else MAX_CODED_CLASSES, len(numbers) / ROWS_PER_CODED_CLASS)
    if np.any(distinct % 1) or COUNT_WORDS.intersection(said) or len(distinct) > most:
        return REGRESSION
    # Counts and ratings thin out towards their top value, from a single peak.
    peak, slack = counts.argmax(), 2 * np.sqrt(counts[1:])
    one_peak = np.all(np.diff(counts)[:peak] >= -slack[:peak]) and np.all(np.diff(counts)[peak:] <= slack[peak:])
    tapers = len(distinct) >= 5 and np.median(np.diff(distinct)) == 1 and one_peak and counts[-1] < counts.max() / 10
    return REGRESSION if tapers and not named_class else CLASSIFICATION


def label_order(labels: Sequence[Any]) -> list[int]:
    """The positions of the labels, sorted as users see them: numbers, then text."""
    return sorted(range(len(labels)), key=lambda at: (isinstance(labels[at], str), labels[at]))


def _one_spelling(column: pd.Series) -> tuple[pd.Series, list[str]]:
    """Text labels that differ only in case or spaces, all in their commonest spelling; and those that were changed."""
    spellings: dict[str, str] = {}
    changes = {}
    for label in column.value_counts().index:
        if isinstance(label, str):
            usual = spellings.setdefault(" ".join(label.casefold().split()), label)
            if usual != label:
                changes[label] = usual
    return column.replace(changes) if changes else column, [*changes]


def _refuse_slips(name: str, labels: pd.Index, codes: np.ndarray) -> None:
    """A few words among numbers would each be a class, and turn a rating into classes too."""
    is_word = pd.to_numeric(labels.astype(str), errors="coerce").isna()
    if np.sum(~is_word) > 1 and 0 < np.sum(is_word[codes]) <= min(FEW_WORDS, STRAY_SHARE * len(codes)):
        raise InputError(
            f"The target {name!r} holds {labels[is_word][0]!r} among numbers. Mend such cells or, if that is a class, "
            f"give {option('task', 'classification')}."
        )


@dataclass(frozen=True, eq=False)
class Target:
    """Numbers to predict, or class codes with the user's label for each."""

    name: str
    values: np.ndarray
    classes: np.ndarray | None = None
    merged: Sequence[str] = ()  # spellings that count as another
    form: str = "number"  # or "duration" or "date", both held as days
    clock: str = LOCAL  # of dates

    @classmethod
    def of(cls, column: pd.Series, task: Task | None, read: pd.Series | None = None) -> "Target":
        """`read` holds the values of a column of text. Classes keep the text as their labels."""
        name = str(column.name)
        if read is not None and (task or _infer_task(read if read.notna().all() else column)) is REGRESSION:
            column, task = read, REGRESSION
        if missing := np.count_nonzero(~is_present(column)):
            raise InputError(f"{name} is missing in {missing:,} rows. Drop those rows first.")
        if (task or _infer_task(column)) is REGRESSION:
            return cls._of_quantity(standard(column.astype(object)) if column.dtype == "category" else column)
        labels, merged = (column, []) if column.dtype.kind in "mM" else _one_spelling(column.astype(object))
        codes, found = pd.factorize(labels, sort=True)
        if len(found) > MAX_CLASSES:
            raise InputError(
                f"{name!r} has {len(found):,} different values, and the limit is {MAX_CLASSES} classes. "
                "If it is a quantity, make it numeric and use regression; otherwise merge the rare classes."
            )
        if task is None:
            _refuse_slips(name, found, codes)
        classes = found.infer_objects().to_numpy()
        if classes.dtype.kind in "mM":  # In nanoseconds, they would leave the array as integers.
            classes = classes.astype(f"{classes.dtype.kind}8[us]")
        # Missing cells turn whole-number labels into floats.
        if classes.dtype.kind == "f" and not np.any(classes % 1) and np.abs(classes).max() < 2**63:
            classes = classes.astype(np.int64)
        return cls(name, codes, classes, merged)

    @classmethod
    def _of_quantity(cls, column: pd.Series) -> "Target":
        name, numbers = str(column.name), as_numbers(column)
        if numbers is None:
            read = pd.to_numeric(column, errors="coerce")
            if read.isna().any():
                raise InputError(
                    f"Regression needs a numeric target, and {name!r} holds {column[read.isna()].iloc[0]!r}."
                )
            return cls._of_quantity(read)
        if holds_long_codes(column):
            raise InputError(f"The target {name!r} has too many digits to be held exactly. Subtract its least value.")
        if column.dtype.kind == "M":
            return cls(name, numbers, form="date", clock=clock_of(column))
        return cls(name, numbers, form="duration" if column.dtype.kind == "m" else "number")

    @property
    def task(self) -> Task:
        return REGRESSION if self.classes is None else CLASSIFICATION

    @property
    def class_count(self) -> int | None:
        return None if self.classes is None else len(self.classes)

    def take(self, rows: np.ndarray) -> "Target":
        return replace(self, values=self.values[rows])

    def labels(self, rows: np.ndarray) -> np.ndarray:
        """The rows' targets as the user gave them."""
        return self.values[rows] if self.classes is None else self.classes[self.values[rows]]

    def best_constant(self, rows: np.ndarray) -> np.ndarray:
        return self.task.loss.best_constant(self.values[rows], self.class_count)

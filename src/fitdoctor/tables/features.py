"""A user's array or frame as one matrix of numbers, with categories as codes."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types
from scipy import sparse

from fitdoctor.errors import InputError

MAX_COLUMNS, MAX_CELLS = 100_000, 500_000_000
# A column with more distinct numbers than this holds numbers, despite a few words in under this share of its cells.
MANY_NUMBERS, MAX_STRAY_WORDS, STRAY_SHARE = 12, 4, 0.5


def as_table(X: Any) -> Any:
    """X itself if it is a frame, and otherwise a two-dimensional array."""
    if sparse.issparse(X):
        raise InputError("X is sparse. Pass X.toarray().")
    if nw.dependencies.is_polars_lazyframe(X):
        raise InputError("X is a lazy frame. Pass X.collect().")
    if isinstance(X, pd.Series) or nw.dependencies.is_polars_series(X):
        X = X.to_frame()
    if not isinstance(X, pd.DataFrame) and not nw.dependencies.is_into_dataframe(X):
        X = np.asarray(X)
        X = X[:, None] if X.ndim == 1 else X
        if X.ndim != 2:
            raise InputError(f"X must be a table of rows and columns, and its shape is {X.shape}.")
    if 0 in X.shape:
        raise InputError(f"The table has no {'rows' if X.shape[0] == 0 else 'feature columns'}.")
    if X.shape[1] > MAX_COLUMNS or X.shape[0] * X.shape[1] > MAX_CELLS:
        raise InputError(
            f"The table has {X.shape[0]:,} rows and {X.shape[1]:,} columns. The limits are {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells: take a sample of the rows, or fewer columns."
        )
    return X


def column_names(table: Any) -> list[str]:
    if isinstance(table, np.ndarray):
        return [f"x{column}" for column in range(table.shape[1])]
    return [str(name) for name in (table if isinstance(table, pd.DataFrame) else nw.from_native(table)).columns]


def take(table: Any, rows: np.ndarray | None = None, columns: Sequence[int] | None = None) -> Any:
    """Rows and columns by position, as the same kind of table."""
    if not isinstance(table, np.ndarray | pd.DataFrame):
        return nw.from_native(table)[slice(None) if rows is None else rows, columns or slice(None)].to_native()
    for axis, positions in enumerate((rows, columns)):
        table = table if positions is None else table.take(positions, axis=axis)
    return table


def with_columns(table: Any, columns: Mapping[int, Any]) -> Any:
    """A table of the same kind, with other values at these positions."""
    if not columns:
        return table
    if isinstance(table, np.ndarray):
        table = table.astype(float if table.dtype.kind in "biuf" else object)
        for position, values in columns.items():
            table[:, position] = values
        return table
    if isinstance(table, pd.DataFrame):
        table = table.copy(deep=False)
        for position, values in columns.items():
            table.isetitem(position, pd.Series(values).set_axis(table.index))
        return table
    frame = nw.from_native(table)
    new = pa.table({frame.columns[at]: pa.array(values, from_pandas=True) for at, values in columns.items()})
    return frame.with_columns(*nw.from_arrow(new, backend=frame.implementation).iter_columns()).to_native()


def to_pandas(table: Any) -> pd.DataFrame:
    if isinstance(table, np.ndarray):
        return pd.DataFrame(table)
    return table if isinstance(table, pd.DataFrame) else nw.from_native(table).to_pandas()


def as_dates(column: pd.Series) -> pd.Series | None:
    """The column as timestamps, if it holds them, Python dates, or text such as 2024-01-31."""
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if types.is_datetime64_any_dtype(column):
        return column
    if types.is_numeric_dtype(column) or isinstance(column.dtype, pd.CategoricalDtype) or column.isna().all():
        return None
    if not re.match(r"\d{4}-\d\d-\d\d", str(column.iloc[column.notna().argmax()])):
        return None
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    return dates if dates.notna().sum() == column.notna().sum() else None


def as_text(column: pd.Series) -> pd.Series:
    """Categories as text, spelled the same whether or not a gap has turned whole numbers into floats."""
    try:
        codes, found = pd.factorize(column)
    except TypeError:  # lists and the like
        codes, found = pd.factorize(column.astype(str))
    texts = [str(int(each)) if isinstance(each, float) and each.is_integer() else str(each).strip() for each in found]
    return pd.Series(np.array([*texts, None], dtype=object)[codes]).replace("", None)


def as_numbers(column: pd.Series) -> np.ndarray | None:
    """The column as floats, dates as days, or None if it holds categories."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return None
    if types.is_complex_dtype(column):
        raise InputError(f"Column {column.name!r} holds complex numbers. Split it into real and imaginary parts.")
    if (dates := as_dates(column)) is not None:
        column = dates - pd.Timestamp(0, tz="UTC" if dates.dt.tz else None).as_unit("s")
    if types.is_timedelta64_dtype(column):
        column = column / pd.Timedelta(days=1)
    try:
        return column.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        return None


def stray_word(levels: Sequence[Any], codes: np.ndarray) -> str | None:
    """A word such as "?" that would turn a column of numbers into categories."""
    words = np.isnan(pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(float))
    stray = np.isin(codes, np.flatnonzero(words))
    if (~words).sum() > MANY_NUMBERS and words.sum() <= MAX_STRAY_WORDS and 0 < stray.mean() < STRAY_SHARE:
        return str(levels[int(codes[stray][0])])
    return None


@dataclass(frozen=True)
class Repair:
    """Cells equal to a code in `missing` become missing. Then finite cells are clipped to the bounds."""

    missing: tuple[float, ...] = ()
    bounds: tuple[float, float] | None = None

    def __call__(self, values: np.ndarray) -> np.ndarray:
        values = np.where(np.isin(values, self.missing), np.nan, values)
        return values if self.bounds is None else np.where(np.isfinite(values), values.clip(*self.bounds), values)


@dataclass(frozen=True, eq=False)
class Features:
    """Columns as numbers. A missing cell is NaN, and a category is its position in that column's `levels`."""

    names: Sequence[str]
    values: np.ndarray
    levels: Mapping[int, Sequence[str]]
    dates: Sequence[int] = ()  # held as days since 1970
    durations: Sequence[int] = ()  # and times of day, held as days
    repairs: Mapping[str, Repair] = field(default_factory=dict)  # that the values have had, by name
    raw: Collection[str] = ()  # the columns that a user's model gets untouched

    @classmethod
    def of(cls, table: Any) -> "Features":
        names = column_names(table)
        frame = None if isinstance(table, np.ndarray) else to_pandas(table)
        dtypes = [table.dtype] if frame is None else set(frame.dtypes)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return cls(names, np.ascontiguousarray(table if frame is None else frame, dtype=float), {})
        frame = to_pandas(table) if frame is None else frame
        values, levels, dates = np.empty(frame.shape), {}, []
        for position, (_, column) in enumerate(frame.items()):
            if (moments := as_dates(column)) is not None:
                dates.append(position)
            numbers = as_numbers(column if moments is None else moments)
            if numbers is None:
                codes, found = pd.factorize(as_text(column), sort=True)
                numbers, levels[position] = np.where(codes < 0, np.nan, codes), list(found)
            values[:, position] = numbers
        durations = [at for at, dtype in enumerate(frame.dtypes) if types.is_timedelta64_dtype(dtype)]
        return cls(names, values, levels, dates, durations)

    @cached_property
    def numeric(self) -> list[int]:
        return [column for column in range(len(self.names)) if column not in self.levels]

    @cached_property
    def gappy(self) -> list[int]:
        """The numeric columns that have a missing or infinite cell."""
        with np.errstate(invalid="ignore", over="ignore"):
            totals = np.ones(len(self.values)) @ self.values
        return [column for column in np.flatnonzero(~np.isfinite(totals)).tolist() if column not in self.levels]

    @property
    def needs_encoding(self) -> bool:
        return bool(self.levels or self.gappy or self.dates)

"""A user's array or frame as one matrix of numbers, with categories as codes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from fitdoctor.data.conversion import Conversion
from fitdoctor.data.dtypes import MIXED, as_numbers, as_text, clock_of, holds_long_codes, standard
from fitdoctor.errors import InputError
from fitdoctor.tables.codes import EXACT_INTEGERS

MAX_COLUMNS, MAX_CELLS = 100_000, 500_000_000
MAX_VALUE = 1e150  # sums of squares overflow soon after
# A column with more distinct numbers than this holds numbers, despite a few words in under this share of its cells.
MANY_NUMBERS, MAX_STRAY_WORDS, STRAY_SHARE = 12, 4, 0.5


def _of_records(records: Sequence[Mapping[Any, Any]]) -> pd.DataFrame:
    exact = pd.DataFrame(list(records), dtype=object)
    frame = exact.infer_objects()
    # A gap turns integers into floats, which merge the long ones.
    long = [
        at for at, each in enumerate(columns_of(frame)) if each.dtype == float and any(each.abs() >= EXACT_INTEGERS)
    ]
    return with_columns(frame, {at: standard(exact.iloc[:, at]) for at in long})


def as_table(X: Any) -> Any:
    """X itself if it is a frame, and otherwise a two-dimensional array."""
    if sparse.issparse(X):
        raise InputError("X is sparse. Pass X.toarray().")
    if nw.dependencies.is_polars_lazyframe(X):
        raise InputError("X is a lazy frame. Pass X.collect().")
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        X = _of_records(X)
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
            table[:, position] = pd.Series(values).astype(table.dtype)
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
    if isinstance(table, pd.DataFrame):
        return table
    frame = nw.from_native(table)
    # A gap would turn integers into floats, which merge the long ones.
    long = {
        at: standard(pd.Series(pd.arrays.ArrowExtensionArray(column.to_arrow())))
        for at, column in enumerate(frame.iter_columns())
        if column.dtype in (nw.Int64, nw.UInt64) and column.null_count()
    }
    return with_columns(frame.to_pandas(), long)


def columns_of(table: Any, positions: Sequence[int] | None = None) -> Iterator[pd.Series]:
    frame = to_pandas(table if positions is None else take(table, columns=positions))
    frame = frame.copy(deep=False)
    frame.attrs = {}  # pandas would copy them deeply for every column
    return (column for _, column in frame.items())


def conventions_of(table: Any) -> Mapping[str, Any]:
    """What `read_table` noted of the file that the table came from."""
    return table.attrs.get("conventions", {}) if isinstance(table, pd.DataFrame) else {}


def dtypes_of(table: Any) -> set[Any]:
    return {table.dtype} if isinstance(table, np.ndarray) else set(to_pandas(table).dtypes)


def refuse_huge(names: Sequence[str], values: np.ndarray, exempt: Collection[str] = ()) -> None:
    with np.errstate(all="ignore"):
        suspects = np.flatnonzero(~(np.einsum("ij,ij->j", values, values) < MAX_VALUE**2))
    for at in suspects.tolist():
        huge = values[(np.abs(values[:, at]) > MAX_VALUE) & np.isfinite(values[:, at]), at]
        if len(huge) and names[at] not in exempt:
            raise InputError(
                f"Column {names[at]!r} holds {huge[0]:.3g}, which is too large to compute with. "
                "Rescale the column, or mend such cells."
            )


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
    dates: Sequence[int] = ()  # held as days since 1970, on their own clock
    durations: Sequence[int] = ()  # and times of day, held as days
    clocks: Mapping[int, str] = field(default_factory=dict)  # of the dates
    conversion: Conversion = field(default_factory=Conversion)
    repairs: Mapping[str, Repair] = field(default_factory=dict)  # that the values have had, by name
    raw: Collection[str] = ()  # the columns that a user's model gets untouched
    clipped: Mapping[str, int] = field(default_factory=dict)  # in new rows, how many cells each repair has clipped

    @classmethod
    def of(cls, table: Any, conversion: Conversion | None = None, names: Sequence[str] | None = None) -> "Features":
        """The conversion's values stand in for the table's. With none given, text is converted where it can be."""
        names = column_names(table) if names is None else names
        table = table if isinstance(table, np.ndarray) else to_pandas(table)
        dtypes = dtypes_of(table)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            values = np.ascontiguousarray(table, dtype=float)
            has_integers = any(dtype.kind in "iu" for dtype in dtypes)
            if not has_integers or max(np.fmax.reduce(values, None), -np.fmin.reduce(values, None)) < EXACT_INTEGERS:
                return cls(names, values, {}, conversion=conversion or Conversion())
        columns = list(columns_of(table))
        if conversion is None:
            conversion = Conversion.of(dict(zip(names, columns, strict=True)), names, conventions_of(table))
        columns = [standard(conversion.values.get(name, each)) for name, each in zip(names, columns, strict=True)]
        values, levels = np.empty(table.shape), {}
        for at, column in enumerate(columns):
            if (numbers := as_numbers(column)) is None or holds_long_codes(column):
                # In order of appearance, so that no result depends on how the levels are spelled.
                codes, found = pd.factorize(as_text(column))
                numbers, levels[at] = np.where(codes < 0, np.nan, codes), list(found)
            values[:, at] = numbers
        dates, durations = ([at for at, each in enumerate(columns) if each.dtype.kind == kind] for kind in "Mm")
        mixed = conversion.conventions.get("mixed_offsets", ())
        clocks = {at: MIXED if names[at] in mixed and columns[at].dt.tz else clock_of(columns[at]) for at in dates}
        return cls(names, values, levels, dates, durations, clocks, conversion)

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

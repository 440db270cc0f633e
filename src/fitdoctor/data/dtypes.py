"""One column's values, whichever library or back end holds them."""

from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from fitdoctor.errors import InputError
from fitdoctor.tables.codes import EXACT_INTEGERS, FEW_LEVELS

DAY, EPOCH = np.timedelta64(1, "D"), np.datetime64(0, "s")
# Clocks that are no time zone: of times that state no offset, and of those that state several and so are held in UTC.
LOCAL, MIXED = "local", "mixed"
NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype(), pa.bool_(): pd.BooleanDtype()}
# Long integers of which floats keep at least this share of the cells distinct are measurements, not codes.
MEASURED_SHARE = 0.9


def standard(column: pd.Series) -> pd.Series:
    """The column in pandas' classic dtypes: dates as datetime64, times as timedelta64, and numbers as numbers."""
    if isinstance(column.dtype, pd.ArrowDtype):
        cells = pa.array(column).to_pandas(types_mapper=NULLABLE.get)
        column = cells.set_axis(column.index).rename(column.name)
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if column.dtype == "category" and _may_spell_values(column):
        return column.astype(object)
    return _of_objects(column) if column.dtype == object else column


def _may_spell_values(column: pd.Series) -> bool:
    """Whether a categorical column is to be judged like plain text, since it has many levels and they are no codes."""
    levels = column.cat.categories
    if column.cat.ordered or len(levels) <= FEW_LEVELS or types.infer_dtype(levels) != "string":
        return False
    if levels.str.isdigit().all():  # Postcodes and the like recur, or start with a zero.
        recur = 2 * len(levels) <= len(column)
        return not recur and not levels.str.match(r"0\d").any()
    numbers = pd.to_numeric(levels, errors="coerce").dropna()
    return numbers.is_unique and levels.str.contains(r"\d").any()


def _of_objects(column: pd.Series) -> pd.Series:
    if types.infer_dtype(column) == "string":
        return column
    present = column.notna()
    kind, cells = types.infer_dtype(column[present]), column.where(present, None)
    if kind == "decimal" and all(each == each.to_integral_value() and each.is_finite() for each in cells[present]):
        kind, cells = "integer", pd.Series([each and int(each) for each in cells], column.index, object, column.name)
    if kind == "integer":
        fits = cells[present].min() >= -(2**63) and cells[present].max() < 2**63
        return cells.astype("Int64") if fits else cells
    if kind in ("floating", "mixed-integer-float", "decimal", "empty"):
        return cells.astype(float)
    if kind == "boolean":
        return cells.astype("boolean")
    if kind == "time":
        return pd.to_timedelta(cells.map(lambda time: time.replace(tzinfo=None).isoformat(), na_action="ignore"))
    if kind in ("timedelta", "timedelta64"):
        return pd.to_timedelta(cells)
    if kind not in ("date", "datetime", "datetime64"):
        return column
    zones = {str(each.tzinfo) if isinstance(each, datetime) else "None" for each in cells[present]}
    if len(zones) > 1:  # No dtype holds several offsets, so they are read as a file's would be.
        return cells.map(str, na_action="ignore")
    return cells.astype("datetime64[us]") if zones == {"None"} else pd.to_datetime(cells)


def is_text(column: pd.Series) -> bool:
    """Of a standard column."""
    return column.dtype == object or isinstance(column.dtype, pd.StringDtype)


def as_text(column: pd.Series) -> pd.Series:
    """Categories as text, spelled the same whether or not a gap has turned whole numbers into floats."""
    try:
        codes, found = pd.factorize(column)
    except TypeError:  # lists and the like
        codes, found = pd.factorize(column.astype(str))
    texts = [str(int(each)) if isinstance(each, float) and each.is_integer() else str(each).strip() for each in found]
    return pd.Series(np.array([*(text or None for text in texts), None], dtype=object)[codes], dtype=object)


def clock_of(column: pd.Series) -> str:
    """The time zone or offset of a standard column of dates."""
    return LOCAL if column.dt.tz is None else pa.array(column.iloc[:0]).type.tz


def as_numbers(column: pd.Series) -> np.ndarray | None:
    """A standard column as floats, or None for categories. Durations are days, and dates days on their own clock."""
    if types.is_complex_dtype(column):
        raise InputError(f"Column {column.name!r} holds complex numbers. Split it into real and imaginary parts.")
    if column.dtype.kind == "M":
        return (column.dt.tz_localize(None).to_numpy() - EPOCH) / DAY
    if column.dtype.kind == "m":
        return column.to_numpy() / DAY
    return column.to_numpy(dtype=float, na_value=np.nan) if types.is_numeric_dtype(column) else None


def holds_long_codes(column: pd.Series) -> bool:
    """Whether the cells are integers that a cast to float would merge."""
    if column.dtype.kind not in "iu" or not (known := column.dropna()).size:
        return False
    if max(-int(known.min()), int(known.max())) <= EXACT_INTEGERS:
        return False
    return known.astype(float).nunique() < min(known.nunique(), MEASURED_SHARE * len(known))

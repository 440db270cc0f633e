"""The clock that a column of dates keeps: none, one offset from UTC, or several."""

from collections.abc import Iterable
from datetime import UTC, timedelta, timezone

import numpy as np
import pandas as pd

from fitdoctor.errors import InputError
from fitdoctor.tables.context import Context, TextColumn
from fitdoctor.tables.dates import date


def on_their_clock(moments: np.ndarray, examples: Iterable[str], column: TextColumn, context: Context) -> object:
    """`moments` are in UTC if their cells state an offset, and `examples` hold a cell for each offset, or lack of one.

    What earlier batches stated counts too.
    """
    offsets = context.offsets[column.name]
    for text in examples:
        offset = _offset(text)
        if offsets and (offset is None) != (None in offsets):
            has, others = ("lacks", "have") if offset is None else ("has", "lack")
            raise InputError(
                f"{column.cite(text)}, which {has} an offset from UTC, and earlier cells {others} one. "
                "Write every cell of the column with its offset, or none."
            )
        offsets.add(offset)
    if not (stated := [offset for offset in offsets if offset is not None]):
        return moments
    if len(stated) > 1:
        context.notations["mixed_offsets"] = sorted({*context.notations.get("mixed_offsets", ()), column.name})
    return pd.Series(moments).dt.tz_localize(UTC).dt.tz_convert(UTC if len(stated) > 1 else timezone(stated[0]))


def _offset(text: str) -> timedelta | None:
    return (date(text, "day-first") or date(text, "month-first") or pd.Timestamp(text)).utcoffset()

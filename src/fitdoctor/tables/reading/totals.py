"""Rows of totals at the foot of a table."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fitdoctor.tables.reading.columns import is_text
from fitdoctor.tables.reading.context import Batch

_LABEL = re.compile(
    r"((grand|sub|overall)[ -]?)?(total[sei]?|totaal|sum|summe|suma|somme|gesamt(summe|ergebnis)?|average|mean|avg)"
    r"( général| general| \(.*\))?:?",
    re.I,
)


def ends_with_labelled_total(batch: Batch) -> bool:
    """Whether the last row's first text is a word such as Total, which is not a category of its column."""
    if len(batch) < 3:
        return False
    for cells in filter(is_text, batch.columns):
        if text := cells[-1].as_py().strip():
            return bool(_LABEL.fullmatch(text)) and pc.index(cells, cells[-1]).as_py() == len(batch) - 1
    return False


def ends_with_sums(frame: pd.DataFrame) -> bool:
    """Whether every number of the last row is the sum of its column, and in too many columns for chance."""
    if len(frame) < 5:
        return False
    sums = blanks = 0
    for _, column in frame.items():
        if pd.isna(last := column.iloc[-1]):
            blanks += 1
        elif column.dtype.kind in "iuf":
            above = column.to_numpy(float)[:-1]
            above = above[np.isfinite(above) & (above != 0)]
            with np.errstate(over="ignore"):
                if not np.isclose(above.sum(), last, rtol=1e-4):
                    return False
            sums += len(above) > 3
    return sums >= 2 or (sums == 1 and blanks > 0)

"""Columns of plainly written numbers or dates, which need no work cell by cell."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.tables.reading.context import Cells

# From here on, a float cannot tell neighbouring integers apart.
EXACT_INTEGERS = 2**53
_FITS_THOUSANDS = r"^[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d{1,3})$"


def _cast(texts: Cells, kind: pa.DataType) -> Cells | None:
    try:
        texts[:50].cast(kind)  # A cast that fails is slow, so try a few cells first.
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def plain_numbers(texts: Cells) -> np.ndarray | None:
    """The cells as integers or floats, or None unless all are written like 12, -1.5 or 3e-4."""
    if (floats := _cast(texts, pa.float64())) is None:
        return None
    values = floats.to_numpy(zero_copy_only=False)
    if (np.floor(values) == values).all() and (integers := _cast(texts, pa.int64())) is not None:
        return integers.to_numpy(zero_copy_only=False)
    return values


def may_hold_thousands(texts: Cells) -> bool:
    """Whether the column has points, and all of them could be thousands marks, as in 1.234."""
    # Most columns are cleared by their first cells, without the cost of pyarrow compiling the pattern.
    if any(text and not re.match(_FITS_THOUSANDS, text) for text in texts[:20].to_pylist()):
        return False
    fits = pc.all(pc.match_substring_regex(texts, _FITS_THOUSANDS)).as_py()
    return bool(fits and pc.any(pc.match_substring(texts, ".")).as_py())


def plain_dates(texts: Cells) -> np.ndarray | None:
    """The cells as dates, or None unless all follow ISO 8601."""
    for kind in (pa.timestamp("us"), pa.timestamp("us", "UTC")):
        if (dates := _cast(texts, kind)) is not None:
            return dates.to_numpy(zero_copy_only=False)
    return None

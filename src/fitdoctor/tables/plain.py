"""Columns of plainly written numbers, dates or words, which need no work cell by cell."""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fitdoctor.tables.context import Cells


def _cast(texts: Cells, kind: pa.DataType) -> Cells | None:
    try:
        texts[:50].cast(kind)  # A cast that fails is slow, so try a few cells first.
        return texts.cast(kind)
    except pa.ArrowInvalid:
        return None


def any_byte(texts: Cells, test: Callable[[np.ndarray], np.ndarray]) -> bool:
    """False if no cell holds a byte that passes the test. Searching the raw buffers is far quicker than the cells."""
    buffers = (chunk.buffers()[2] for chunk in getattr(texts, "chunks", [texts]))
    return any(test(np.frombuffer(each, np.int8)).any() for each in buffers if each is not None)


def any_match(texts: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(texts, pattern)).as_py())


def all_match(texts: Cells, pattern: str) -> bool:
    """Whether there are cells, and the pattern fits the whole of each that is not missing."""
    # Most columns are cleared by their first cells, without the cost of pyarrow compiling the pattern.
    if not all(re.fullmatch(pattern, text) for text in texts[:20].to_pylist() if text):
        return False
    return bool(pc.all(pc.match_substring_regex(texts, f"^(?:{pattern})$")).as_py())


def trimmed(texts: Cells) -> Cells:
    # As signed bytes, those of other than ASCII characters lie below the space too.
    if not any_byte(texts, lambda codes: codes <= ord(" ")):
        return texts
    bare = pc.utf8_trim_whitespace(texts)
    return texts if bare.equals(texts) else bare  # Spares keeping a copy of a large column.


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
    return all_match(texts, r"[-+]?(?:[1-9]\d{0,2}\.\d{3}|\d{1,3})") and any_match(texts, r"\.")


def may_be_months(texts: Cells) -> bool:
    """Whether all the cells are like 01.1995."""
    return all_match(texts, r"(0?[1-9]|1[0-2])\.(19|20)\d\d")


def plain_dates(texts: Cells) -> tuple[np.ndarray, list[str]] | None:
    """The cells as dates, in UTC if they state offsets, and a cell for each offset. None unless all follow ISO 8601."""
    if (dates := _cast(texts, pa.timestamp("us"))) is not None:
        return dates.to_numpy(zero_copy_only=False), texts.drop_null()[:1].to_pylist()
    if (dates := _cast(texts, pa.timestamp("us", "UTC"))) is None:
        return None
    offsets = pc.replace_substring_regex(texts, r"^.*(Z|[-+][\d:]+)$", r"\1")
    examples = [texts[pc.index(offsets, offset).as_py()].as_py() for offset in offsets.unique().drop_null()]
    return dates.to_numpy(zero_copy_only=False), examples

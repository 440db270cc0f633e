"""Telling codes that look like numbers, such as 1.1 and 1.10, from numbers that are written untidily."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fitdoctor.tables.context import Cells, Context, TextColumn, quoted
from fitdoctor.tables.plain import all_match

# From here on, a float cannot tell neighbouring integers apart.
EXACT_INTEGERS = 2**53
# So few levels, with so many rows each, serve about as well as categories if they are measurements after all.
FEW_LEVELS, ROWS_PER_LEVEL = 25, 4
# In a very short table nothing recurs, so this many levels are few in any case.
FEWEST_LEVELS = 8
# Numbers that may be codes: 007, 1E1, 1.10.
ODD_NUMBER = r"(?:0\d[\d.]*|\d+[eE]\d+|\d+\.[1-9]\d?0|\d+\.0[1-9]0)"


def are_codes(column: TextColumn, texts: Cells, numbers: np.ndarray, context: Context) -> bool:
    """Whether to keep a column as typed, judged on its distinct cells and their numbers. Reports what it decides."""
    shared = pd.Index(numbers).duplicated(keep=False)
    spellings: dict[float, list[str]] = {}
    for number, text in zip(numbers[shared].tolist(), texts.filter(shared).to_pylist(), strict=True):
        spellings.setdefault(number, []).append(text)
    padded = _pair(spellings.values(), r"\d+")
    # 2 and 2.0 are the same version too, but 1.1 and 1.10 are not.
    doubtful = _pair(spellings.values(), r"\d+[.,]\d*[1-9]\d*|\d+([eE]\d+)?")
    pair = padded or doubtful
    if pair and (padded or (numbers.min() >= 0 and _are_levels(texts, len(column.texts)))):
        reason = f"as numbers, {quoted(pair[0])} and {quoted(pair[1])} would be one"
    elif not (reason := _other_reason(column, texts, numbers, context)):
        if pair:
            message = f"In {column.name!r}, {quoted(pair[0])} and {quoted(pair[1])} were read as one number. "
            context.report("spellings", message + "If they are codes, put a letter before each.", [column.name])
        return False
    context.report("mixed_column", f"{column.name!r} is read as categories: {reason}.", [column.name])
    return True


def _pair(spellings: Collection[list[str]], pattern: str) -> list[str]:
    """Two spellings of one number that both fit the pattern."""
    fitting = ([text for text in texts if re.fullmatch(pattern, text)] for texts in spellings)
    return next((texts[:2] for texts in fitting if len(texts) > 1), [])


def _are_levels(texts: Cells, rows: int) -> bool:
    """Few levels; or parts after the point that count up, as in 1.9, 1.10, 1.11, where measurements would have 1.05."""
    if len(texts) <= np.clip(rows / ROWS_PER_LEVEL, FEWEST_LEVELS, FEW_LEVELS):
        return True
    if not all_match(texts, r"\d+([.,](0|[1-9]\d{0,2}))?"):
        return False
    parts = [int(part) for text in texts.to_pylist() for part in re.findall(r"[.,](\d+)", text)]
    is_one_slip = sum(part >= 10 for part in parts) < 2
    return not is_one_slip and 2 * len(set(parts)) > max(parts)


def _other_reason(column: TextColumn, texts: Cells, numbers: np.ndarray, context: Context) -> str:
    largest = np.abs(numbers).max(initial=0)
    if largest >= EXACT_INTEGERS and all_match(texts, r"[-+]?\d+"):
        fits_integers = largest < 2**63 and not column.texts.null_count and len(np.unique(numbers)) == len(numbers)
        return "" if fits_integers else "its numbers have too many digits to be held exactly"
    if all_match(texts, r"\d+E\d+"):
        return f"its cells are codes such as {quoted(texts[0].as_py())}"
    if context.form in ("sheet", "parquet") and all_match(texts, r"\d+"):
        padded = texts.filter(pc.match_substring_regex(texts, r"^0\d"))
        return f"the file stores {quoted(padded[0].as_py())} as text" if len(padded) else ""
    return ""


def may_hide_codes(numbers: np.ndarray) -> bool:
    """False if a column's first numbers show it to be measured, however its later cells are parsed."""
    distinct = np.unique(numbers[np.isfinite(numbers)])
    thousandths = np.round(distinct % 1 * 1000, 6)
    counted = (thousandths == 0) | ((thousandths >= 100) & (thousandths % 1 == 0))
    may_be_levels = (distinct >= 0).all() and (counted.all() or len(distinct) <= FEW_LEVELS)
    return bool(may_be_levels or not thousandths.any())

"""Rows that are copies of each other, as opposed to equal by chance."""

import numpy as np
import pandas as pd

# A pattern is a copy if chance would give it fewer than this many equal rows,
CHANCE = 0.1
# and if it fills no more than this many rows or this share of them. More is a common value, such as all zeros.
MAX_COPIES, MAX_SHARE = 10, 0.02
# Oversampling makes more than that, but of this many patterns at least, and each with one target.
MIN_OVERSAMPLED = 4
# The table must hold this many times more of them than chance would make.
EXCESS = 5
MAX_PROBED_COLUMNS = 30


def _hashes(column: np.ndarray, position: int) -> np.ndarray:
    return pd.util.hash_array(pd.util.hash_array(column + 0.0) + np.uint64(position))


def _counts(keys: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each key, the total weight of those equal to it."""
    codes = pd.factorize(keys)[0]
    return np.bincount(codes, weights)[codes]


def _row_hashes(columns: list[np.ndarray]) -> np.ndarray | None:
    """None as soon as all rows are seen to differ."""
    total = np.zeros(len(columns[0]), dtype=np.uint64)
    for position, column in enumerate(columns):
        total += _hashes(column, position)
        if position % 4 == 0 and pd.Index(total).is_unique:
            return None
    return total


def most_telling(columns: list[np.ndarray], y: np.ndarray) -> int | None:
    """The column that alone tells the most rows apart, as a batch's name does for a table that was loaded twice."""
    # Whichever column it is, one of these halves lacks it.
    if len(columns) <= 3 or all(_row_hashes([y, *columns[start::2]]) is None for start in (0, 1)):
        return None
    total = sum((_hashes(column, position) for position, column in enumerate(columns)), _hashes(y, len(columns)))
    distinct = [len(pd.unique(total - _hashes(column, position))) for position, column in enumerate(columns)]
    hides_many = min(distinct) < len(pd.unique(total)) - max(MAX_COPIES, MAX_SHARE * len(y))
    return int(np.argmin(distinct)) if hides_many else None


def copied_patterns(columns: list[np.ndarray], y: np.ndarray) -> np.ndarray | None:
    """A code per row that copies share. None if there are no copies."""
    rows = len(y)
    if (total := _row_hashes(columns)) is None:
        return None
    _, first, pattern_of_row, sizes = np.unique(total, return_index=True, return_inverse=True, return_counts=True)
    # Chance is judged two ways: from the columns as if independent, and from the rows that differ in one column only.
    independent, near = np.full(len(first), float(rows)), np.zeros(len(first))
    for position, column in enumerate(columns):
        own = _hashes(column[first], position)
        others = _counts(own, sizes) - sizes
        share = np.maximum(others, others.mean()) / rows
        independent *= np.maximum(share, 0.01 / rows)
        if position < MAX_PROBED_COLUMNS:
            near = np.maximum(near, (_counts(total[first] - own, sizes) - sizes) * share)
    chance = np.maximum(independent, near)
    common = sizes > max(MAX_COPIES, MAX_SHARE * rows)
    oversampled = common & (chance < CHANCE) & (np.bincount(pattern_of_row, y != y[first][pattern_of_row]) == 0)
    if oversampled.sum() >= MIN_OVERSAMPLED:
        common &= ~oversampled
    unlikely = (chance < CHANCE) & ~common
    copied = unlikely & (sizes > 1)
    if len(first) < MAX_COPIES or copied.sum() <= EXCESS * chance[unlikely].sum() or not copied.any():
        return None
    return np.where(copied[pattern_of_row], first[pattern_of_row], np.arange(rows))

"""Telling ranges that were cut from one scale, such as bands of the target, from groups that merely lie apart."""

from itertools import pairwise

import numpy as np

from fitdoctor.audit.formulas import MIN_ROWS

# Ranges were cut from one scale if no more than this many typical spacings lie between them.
# Where values repeat, as rounded ones do, chance leaves few of them out.
TOUCHING, TOUCHING_IF_REPEATED, MIN_CUT_ROWS = 8, 2.5, 60
# The density where two ranges meet, as a share of that within them. Under the first they lie apart; a cut leaves 1.
VALLEY, NO_VALLEY = 0.45, 0.65
# A cut leaves half of a range's rows in its outer half. Bell curves that do not overlap leave a fifth at most.
NEAR_THE_ENDS = 0.37
# Of two neighbouring steps, the smaller is a quarter of their sum among sorted draws, and half along a steady trend.
UNEVEN_STEPS = 0.32


def are_sorted_draws(rises: np.ndarray) -> bool:
    """Whether these steps between rising values are as uneven as sorting leaves them."""
    smaller, both = np.minimum(rises[1:], rises[:-1]), rises[1:] + rises[:-1]
    return bool(np.mean(smaller / np.where(both > 0, both, 1)) < UNEVEN_STEPS)


def _density_between(lower: np.ndarray, upper: np.ndarray, step: float) -> float:
    """Of two sorted ranges, or NaN if they are too short. The same number of rows spans more where they are sparse."""
    half = min(len(lower), len(upper)) // 4
    if half < 4:
        return np.nan
    within = max(each[len(each) // 2 + half - 1] - each[len(each) // 2 - half] for each in (lower, upper))
    return (within + step) / (upper[half - 1] - lower[-half] + step)


def _ranges(levels: np.ndarray, scale: np.ndarray) -> list[np.ndarray]:
    """The sorted scale, split wherever the level changes."""
    order = np.lexsort((levels, scale))
    return np.split(scale[order], np.flatnonzero(np.diff(levels[order])) + 1)


def _densities(ranges: list[np.ndarray]) -> np.ndarray:
    step = np.diff(np.unique(np.concatenate(ranges))).min()
    return np.array([_density_between(lower, upper, step) for lower, upper in pairwise(ranges)])


def are_cuts(levels: np.ndarray, scale: np.ndarray) -> bool:
    """Whether the levels are ranges of the scale that meet but do not overlap."""
    if len(scale) < MIN_CUT_ROWS or not 1 < (count := len(np.unique(levels))) <= len(scale) / 5:
        return False
    if len(ranges := _ranges(levels, scale)) != count:
        return False
    # A level with one value, such as no sales when shut, explains the target and is not made from it.
    if max(map(len, ranges)) > len(scale) - MIN_ROWS or (count == 2 and min(map(np.ptp, ranges)) == 0):
        return False
    distinct, repeats = np.unique(scale, return_counts=True)
    places = np.searchsorted(distinct, [each[-1] for each in ranges[:-1]])
    if len(distinct) < 3 * count or places.max() + 1 >= len(distinct):
        return False
    spacings = np.diff(distinct)
    nearby = [slice(max(place - 10, 0), place + 11) for place in places]
    allowed = [
        np.median(spacings[near]) * (TOUCHING_IF_REPEATED if np.median(repeats[near]) > 2 else TOUCHING)
        for near in nearby
    ]
    return bool(np.median(spacings[places] / allowed) <= 1 and not np.all(_densities(ranges) < VALLEY))


def fill_their_ranges(levels: np.ndarray, scale: np.ndarray) -> bool:
    """Of levels that do not overlap on the scale: whether their rows reach the borders, and do not thin out before."""
    ranges = _ranges(levels, scale)
    borders = [(lower[-1] + upper[0]) / 2 for lower, upper in pairwise(ranges)]
    inner = zip(ranges[1:-1], pairwise(borders), strict=True)
    places = np.concatenate([[], *((each - low) / (high - low) for each, (low, high) in inner if np.ptp(each) > 0)])
    if len(places) >= MIN_ROWS:
        return bool(np.mean(np.abs(places - 0.5) >= 0.25 - 1e-9) >= NEAR_THE_ENDS)
    if len(ranges) >= MIN_ROWS:  # each level has a value of its own
        return True
    densities = _densities(ranges)
    return bool(np.isfinite(densities).any() and np.nanmedian(densities) >= NO_VALLEY)

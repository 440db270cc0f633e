"""Columns that give the target away. A column that merely predicts it well is no leak, so each test is near-exact."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from fitdoctor.tables.features import Features
from fitdoctor.tables.formulas import MIN_ROWS, NEAR_EXACT, find_formula, left_over
from fitdoctor.tables.target import Target

SAMPLE_ROWS = 5_000
MIN_FILLED, MIN_DISTINCT, MAX_FORMULAS = 0.1, 10, 3
# Of the errors of always guessing one class, the share that a column's gaps, or its values, may leave.
GAP_ERRORS, VALUE_ERRORS = 0.15, 0.02
GAP_VARIANCE = 0.2
# Ranges were cut from one scale if no more than this many typical spacings lie between them.
# Where values repeat, as rounded ones do, chance leaves few of them out.
TOUCHING, TOUCHING_IF_REPEATED, MIN_CUT_ROWS = 8, 2.5, 60
# Classes that merely lie apart thin out where they meet, to less than this share of the density within either.
VALLEY = 0.45


@dataclass(frozen=True)
class Leak:
    columns: list[int]
    how: str
    # An exact formula with weights of its own may be a noiseless table as well as a leak.
    doubtful: bool = False


def _meet_in_a_valley(lower: np.ndarray, upper: np.ndarray, step: float) -> bool:
    """Of two sorted ranges. The same number of rows spans more where they are sparse."""
    half = min(len(lower), len(upper)) // 4
    if half < 4:
        return False
    within = max(each[len(each) // 2 + half - 1] - each[len(each) // 2 - half] for each in (lower, upper))
    return within + step < VALLEY * (upper[half - 1] - lower[-half] + step)


def _cuts_of(levels: np.ndarray, scale: np.ndarray) -> bool:
    """Whether the levels are ranges of the scale that meet but do not overlap."""
    order = np.lexsort((levels, scale))
    changes, count = np.flatnonzero(np.diff(levels[order])), len(np.unique(levels))
    if len(scale) < MIN_CUT_ROWS or not 1 < count == len(changes) + 1 <= len(scale) / 5:
        return False
    pieces = np.split(scale[order], changes + 1)
    # A level with one value, such as no sales when shut, explains the target and is not made from it.
    if max(map(len, pieces)) > len(scale) - MIN_ROWS or (count == 2 and min(map(np.ptp, pieces)) == 0):
        return False
    distinct, repeats = np.unique(scale, return_counts=True)
    places = np.searchsorted(distinct, scale[order][changes])
    if len(distinct) < 3 * count or places.max() + 1 >= len(distinct):
        return False
    spacings = np.diff(distinct)
    nearby = [slice(max(place - 10, 0), place + 11) for place in places]
    allowed = [
        np.median(spacings[near]) * (TOUCHING_IF_REPEATED if np.median(repeats[near]) > 2 else TOUCHING)
        for near in nearby
    ]
    apart = all(_meet_in_a_valley(*pair, spacings.min()) for pair in pairwise(pieces))
    return bool(np.median(spacings[places] / allowed) <= 1 and not apart)


def _errors_left(levels: np.ndarray, y: np.ndarray) -> float:
    """Of the best constant's errors, the share that the best class per level still makes."""
    codes = pd.factorize(levels, use_na_sentinel=False)[0]
    counts = np.zeros((codes.max() + 1, y.max() + 1))
    np.add.at(counts, (codes, y), 1)
    constant = len(y) - counts.sum(axis=0).max()
    return (len(y) - counts.max(axis=1).sum()) / constant if constant >= 10 and len(counts) <= len(y) / 10 else 1.0


def _gaps_tell(missing: np.ndarray, y: np.ndarray, regression: bool) -> bool:
    if min(missing.sum(), (~missing).sum()) < 10:
        return False
    if regression:
        return left_over(missing[:, None].astype(float), y)[0] < GAP_VARIANCE or _cuts_of(missing.astype(int), y)
    shares = np.bincount(y) / len(y)
    # A value that is recorded for one class only, or a class that is marked by its gaps.
    one_class = np.ptp(y[~missing]) == 0 and (~missing).sum() * np.log10(shares[y[~missing][0]]) < -15
    return one_class or any(_errors_left(missing, (y == label).astype(int)) <= GAP_ERRORS for label in np.unique(y))


def _in_one_order(own: np.ndarray, y: np.ndarray) -> bool:
    """Whether one rises or falls with the other. Rounding makes ties, which count as in order."""
    for values in (own, y):
        counts = np.unique(values, return_counts=True)[1]
        if len(counts) < MIN_DISTINCT or counts.max() > len(y) / 2:
            return False
    if not abs(correlation := np.corrcoef(own, y)[0, 1]) > 0.2:
        return False
    own = own * np.sign(correlation)
    by_own, by_y = (np.argsort(np.lexsort(keys)).astype(float) for keys in ((y, own), (own, y)))
    return left_over(by_own[:, None], by_y)[0] < NEAR_EXACT / 2


def _gives_away(values: np.ndarray, is_text: bool, is_date: bool, y: np.ndarray, regression: bool) -> str | None:
    known = np.isfinite(values)
    if _gaps_tell(~known, y, regression):
        return "whether it is filled in gives the target away"
    if is_date or known.sum() < max(MIN_ROWS, MIN_FILLED * len(y)):
        return None
    own, y, distinct = values[known], y[known], len(np.unique(values[known]))
    if not regression:
        levels, counts = np.unique(own, return_counts=True)
        # A refund that is zero for all who stayed is as telling as a gap.
        coarse = own if is_text or distinct <= 3 * len(np.unique(y)) else own == levels[counts.argmax()]
        relabelled = _errors_left(coarse, y) <= VALUE_ERRORS
        return "it is the target in another form" if relabelled or (not is_text and _cuts_of(y, own)) else None
    if distinct <= len(own) / 5 and _cuts_of(own, y):
        return "its values are ranges of the target"
    return "it is the target on another scale" if not is_text and _in_one_order(own, y) else None


def _formula_leaks(features: Features, x: np.ndarray, y: np.ndarray, columns: list[int]) -> list[Leak]:
    leaks = []
    for in_logs, operation in ((False, "sum or difference"), (True, "product or ratio")):
        for _ in range(MAX_FORMULAS):
            if not columns or (formula := find_formula(x[:, columns], y, in_logs)) is None:
                break
            parts = [columns[at] for at in formula.columns]
            columns = [column for column in columns if column not in parts]
            if len(parts) > 1:
                how = f"the target is their {operation}" if formula.plain else "the target is an exact formula of them"
                leaks.append(Leak(parts, how, doubtful=not formula.plain))
            elif parts[0] not in features.dates:  # a target that only grows follows the calendar
                leaks.append(Leak(parts, "it is the target on another scale"))
    return leaks


def find_leaks(features: Features, target: Target, candidates: list[int]) -> list[Leak]:
    """Among the candidate columns. If all columns are involved, the table may just be a formula."""
    rows = np.random.default_rng(0).permutation(len(target.values))[:SAMPLE_ROWS]
    x, y, regression = features.values[rows], target.values[rows], target.classes is None
    leaks = []
    with np.errstate(all="ignore"):
        for column in candidates:
            if how := _gives_away(x[:, column], column in features.levels, column in features.dates, y, regression):
                leaks.append(Leak([column], how))
        if regression:
            taken = {*features.levels, *(leak.columns[0] for leak in leaks)}
            leaks += _formula_leaks(features, x, y, [column for column in candidates if column not in taken])
    if sum(len(leak.columns) for leak in leaks) < len(features.names):
        return leaks
    return [replace(leak, doubtful=True) for leak in leaks if len(features.names) > 1]

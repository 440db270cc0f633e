"""Columns that give the target away.

A column that merely predicts the target well is no leak. So a leak is sure only if it is exact, but for rounding and a
few broken rows. One that is nearly so is doubtful: yesterday's price looks just like a noisy copy of today's.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitdoctor.audit.cuts import are_cuts, are_sorted_draws, fill_their_ranges
from fitdoctor.audit.formulas import (
    BEYOND_MEASURING,
    BROKEN_SHARE,
    MIN_ROWS,
    NEAR_EXACT,
    find_formula,
    left_over,
    rounding_step,
)
from fitdoctor.data.features import Features
from fitdoctor.data.target import Target

SAMPLE_ROWS = 5_000
MIN_FILLED, MIN_DISTINCT, MAX_FORMULAS = 0.1, 10, 3
# Of the errors of always guessing one class, the share that a column's gaps, or its values, may leave.
GAP_ERRORS, SURE_GAP_ERRORS, VALUE_ERRORS = 0.15, 0.10, 0.02
GAP_VARIANCE = 0.2
STAND_IN = 0.95  # a rank correlation
BY_GAPS = "whether it is filled in gives the target away"
# Noise swaps neighbours in the order. A row that lies more places than this from its own was changed by hand.
NEIGHBOURING = 5
# Among so many rows, any noise would swap some. Fewer must also lie on a smooth curve, but for its sparse ends.
ROWS_FOR_ORDER, SMOOTH_SHARE = 1_000, 0.75
MAX_CATEGORIES_PAIRED, MAX_NUMBERS_PAIRED = 20, 200
# Within a level, what a mean of the other rows leaves of the target's variance, once it is rounded.
MEAN_OF_OTHERS_LEAVES = 0.01


@dataclass(frozen=True)
class Leak:
    columns: list[int]
    how: str
    sure: bool


# How a column gives the target away, and whether that is sure.
Evidence = tuple[str, bool]


def _errors_left(levels: np.ndarray, y: np.ndarray) -> float:
    """Of the best constant's errors, the share that the best class per level still makes."""
    codes = pd.factorize(levels, use_na_sentinel=False)[0]
    counts = np.zeros((codes.max() + 1, y.max() + 1))
    np.add.at(counts, (codes, y), 1)
    constant = len(y) - counts.sum(axis=0).max()
    return (len(y) - counts.max(axis=1).sum()) / constant if constant >= 10 and len(counts) <= len(y) / 10 else 1.0


def _by_its_gaps(missing: np.ndarray, y: np.ndarray, regression: bool) -> Evidence | None:
    if min(missing.sum(), (~missing).sum()) < 10:
        return None
    if regression:
        cut, left = are_cuts(missing.astype(int), y), left_over(missing[:, None].astype(float), y)[0]
        found, sure = cut or left < GAP_VARIANCE, cut and fill_their_ranges(missing.astype(int), y)
    else:
        shares = np.bincount(y) / len(y)
        # A value that is recorded for one class only, or a class that is marked by its gaps.
        one_class = np.ptp(y[~missing]) == 0 and (~missing).sum() * np.log10(shares[y[~missing][0]]) < -15
        left = min(_errors_left(missing, (y == label).astype(int)) for label in np.unique(y))
        found, sure = one_class or left <= GAP_ERRORS, one_class or left <= SURE_GAP_ERRORS
    return (BY_GAPS, bool(sure)) if found else None


def _is_smooth_in(own: np.ndarray, y: np.ndarray) -> bool:
    """Whether the column is the target's ranks, or each target lies between its neighbours as rounding allows."""
    order = np.lexsort((y, own))
    steps, rises = np.diff(own[order]), np.diff(y[order])
    spans = steps[1:] + steps[:-1]
    # Ranks lie evenly, but for ties and the rows that were sealed.
    evenly_spaced = np.median(steps) > 0 and np.mean(np.isclose(steps, np.median(steps))) > 1 / 3
    if evenly_spaced and are_sorted_draws(rises):
        return True
    slopes = ((rises[1:] + rises[:-1]) / spans)[spans > 0]
    misses = np.abs(rises[:-1][spans > 0] - slopes * steps[:-1][spans > 0])
    allowed = (rounding_step(y) + slopes * rounding_step(own)) / 2 + np.sqrt(BEYOND_MEASURING) * y.std()
    return bool(np.mean(misses <= allowed) >= SMOOTH_SHARE)


def _by_its_order(own: np.ndarray, y: np.ndarray) -> Evidence | None:
    """Whether one rises or falls with the other. Rounding makes ties, which count as in order."""
    for values in (own, y):
        counts = np.unique(values, return_counts=True)[1]
        if len(counts) < MIN_DISTINCT or counts.max() > len(y) / 2:
            return None
    if not abs(correlation := np.corrcoef(own, y)[0, 1]) > 0.2:
        return None
    own = own * np.sign(correlation)
    by_own, by_y = (np.argsort(np.lexsort(keys)).astype(float) for keys in ((y, own), (own, y)))
    if left_over(by_own[:, None], by_y)[0] >= NEAR_EXACT / 2:
        return None
    moved = np.abs(by_own - by_y)
    # Each broken row also shifts the rows between its two places by one.
    whole = moved <= NEIGHBOURING + BROKEN_SHARE * len(y) / 2
    own, y = own[whole], y[whole]
    in_order = whole.mean() >= 1 - BROKEN_SHARE and np.all(np.diff(y[np.lexsort((y, own))]) >= 0)
    sure = in_order and fill_their_ranges(own, y) and (len(np.unique(own)) >= ROWS_FOR_ORDER or _is_smooth_in(own, y))
    return "it is the target on another scale", bool(sure)


def _of_a_class(own: np.ndarray, is_text: bool, y: np.ndarray) -> Evidence | None:
    (levels, counts), classes = np.unique(own, return_counts=True), len(np.unique(y))
    # A refund that is zero for all who stayed is as telling as a gap.
    is_amount = not is_text and len(levels) > 3 * classes
    coarse = own == levels[counts.argmax()] if is_amount else own
    if (left := _errors_left(coarse, y)) <= VALUE_ERRORS:
        return "it is the target in another form", left == 0 or len(np.unique(coarse)) <= classes
    if not is_text and are_cuts(y, own):
        return "the classes are ranges of it", fill_their_ranges(y, own)
    if is_amount and left <= GAP_ERRORS:
        return f"whether it is {levels[counts.argmax()]:g} gives the target away", False
    return None


def _by_itself(values: np.ndarray, is_text: bool, is_date: bool, y: np.ndarray, regression: bool) -> Evidence | None:
    known = np.isfinite(values)
    by_gaps = _by_its_gaps(~known, y, regression)
    if by_gaps or is_date or known.sum() < max(MIN_ROWS, MIN_FILLED * len(y)):
        return by_gaps
    own, y = values[known], y[known]
    if not regression:
        return _of_a_class(own, is_text, y)
    if are_cuts(own, y):
        return "its values are ranges of the target", fill_their_ranges(own, y)
    return None if is_text else _by_its_order(own, y)


def _formula_leaks(features: Features, x: np.ndarray, y: np.ndarray, columns: list[int]) -> list[Leak]:
    leaks = []
    for in_logs, operation in ((False, "sum or difference"), (True, "product or ratio")):
        for _ in range(MAX_FORMULAS):
            if not columns or (formula := find_formula(x[:, columns], y, in_logs)) is None:
                break
            parts = [columns[at] for at in formula.columns]
            columns = [column for column in columns if column not in parts]
            if len(parts) > 1:
                # A formula with weights of its own may be a noiseless table as well as a leak.
                how = f"the target is their {operation}" if formula.plain else "the target is a formula of them"
                leaks.append(Leak(parts, how, formula.plain and formula.exact))
            elif parts[0] not in features.dates:  # a target that only grows follows the calendar
                leaks.append(Leak(parts, "it is the target on another scale", formula.exact))
    return leaks


def _means_of_others(features: Features, x: np.ndarray, y: np.ndarray, columns: list[int]) -> list[Leak]:
    """The mean target of a level's other rows falls as the row's own rises, on a line whose slope is the level's."""
    numbers = [at for at in columns if at not in features.levels and np.isfinite(x[:, at]).all()][:MAX_NUMBERS_PAIRED]
    coded = [at for at in range(x.shape[1]) if at in features.levels or not np.any(x[:100, at] % 1)]
    categories = [at for at in coded if 2 < len(np.unique(x[:, at])) <= len(y) / 3][:MAX_CATEGORIES_PAIRED]
    leaks = []
    for category in categories if numbers else ():
        codes = pd.factorize(x[:, category], use_na_sentinel=False)[0]
        table = pd.DataFrame(np.column_stack([x[:, numbers], y]))
        means = table.groupby(codes).transform("mean")
        within = table - means
        own, cross = (
            each.groupby(codes).sum().to_numpy() for each in (within**2, within.mul(within.iloc[:, -1], axis=0))
        )
        explained = np.where((cross < 0) & (own > 0), cross**2 / own, 0).sum(axis=0)[:-1] / own[:, -1].sum()
        # A predictor with a falling slope would fall from level to level too.
        rises_between = (means.to_numpy()[:, -1] - y.mean()) @ means.to_numpy()[:, :-1] > 0
        varies_less = own[:, :-1].sum(axis=0) < own[:, -1].sum() / 2
        how = f"it is the other rows' mean target by {features.names[category]!r}"
        found = np.flatnonzero((explained > 1 - MEAN_OF_OTHERS_LEAVES) & rises_between & varies_less)
        leaks += [Leak([numbers[at]], how, sure=True) for at in found]
    return leaks


def _stand_ins(features: Features, x: np.ndarray, leaks: list[Leak], columns: list[int]) -> list[Leak]:
    """Numbers that follow a suspect. With them left in, dropping it would seem to change nothing."""
    numbers = [at for at in columns if at not in features.levels]
    found = []
    for suspect in (leak.columns[0] for leak in leaks if leak.columns[0] in numbers):
        ranks = pd.DataFrame(x[:, numbers], columns=numbers).rank()
        alike = ranks.columns[ranks.corrwith(ranks[suspect]).abs() > STAND_IN]
        found += [Leak([at], f"it follows {features.names[suspect]!r}", sure=False) for at in alike]
    return found


def find_leaks(features: Features, target: Target, candidates: list[int]) -> list[Leak]:
    """Among the candidate columns. If all columns are involved, the table may just be a formula."""
    rows = np.random.default_rng(0).permutation(len(target.values))[:SAMPLE_ROWS]
    x, y, regression = features.values[rows], target.values[rows], target.classes is None
    found: dict[int, Leak] = {}

    def unproven() -> list[int]:
        return [column for column in candidates if column not in found or not found[column].sure]

    def add(leaks: list[Leak]) -> None:
        for leak in leaks:
            if leak.sure or found.keys().isdisjoint(leak.columns):
                found.update(dict.fromkeys(leak.columns, leak))

    with np.errstate(all="ignore"):
        for column in candidates:
            if evidence := _by_itself(x[:, column], column in features.levels, column in features.dates, y, regression):
                add([Leak([column], *evidence)])
        if regression:
            add(_formula_leaks(features, x, y, [column for column in unproven() if column not in features.levels]))
        else:
            add(_stand_ins(features, x, [*found.values()][:MAX_FORMULAS], unproven()))
        for outcome in [y] if regression else [1.0 * (y == label) for label in range(2)]:
            add(_means_of_others(features, x, outcome, unproven()))
    leaks = [leak for column, leak in found.items() if column == leak.columns[0]]
    if len(found) < len(features.names):
        return leaks
    return [replace(leak, sure=False) for leak in leaks if len(features.names) > 1]

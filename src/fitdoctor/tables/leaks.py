"""Columns that give the target away. A column that merely predicts it well is no leak, so each test is near-exact."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fitdoctor.solvers.forward_selection import forward_selection
from fitdoctor.tables.features import Features
from fitdoctor.tables.target import Target

SAMPLE_ROWS, MIN_ROWS = 5_000, 20
# The share of the target's variance that a formula may leave: rounding, or next to nothing.
ROUNDING, EXACT = 2e-4, 1e-9
MAX_FORMULA_COLUMNS, SEARCHED_COLUMNS = 5, 8
# A few rows may break a formula, as corrections by hand do.
BROKEN_SHARE = 0.02
# Of the errors of always guessing one class, the share that a column's gaps, or its values, may leave.
GAP_ERRORS, VALUE_ERRORS = 0.15, 0.02
GAP_VARIANCE = 0.2
# Ranges were cut from one scale if no more than this many typical spacings lie between them.
TOUCHING, MIN_CUT_ROWS = 8, 60


@dataclass(frozen=True)
class Leak:
    columns: list[int]
    how: str
    # An exact formula with weights of its own may be a noiseless table as well as a leak.
    doubtful: bool = False


def _left_over(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of y's variance that a line through x leaves, and its slopes, without the few worst rows."""
    kept = np.arange(len(y))
    for _ in range(3):
        centred, level = x - x[kept].mean(axis=0), y - y[kept].mean()
        slopes = np.linalg.lstsq(centred[kept], level[kept])[0]
        missed = np.square(level - centred @ slopes)
        kept = np.argsort(missed)[: len(y) - int(BROKEN_SHARE * len(y))]
    return (missed[kept].mean() / spread if (spread := y[kept].var()) > 0 else 1.0), slopes


def _formula(x: np.ndarray, y: np.ndarray) -> tuple[list[int], bool] | None:
    """Columns of which y is a plain sum or difference, or an exact weighted one; and whether it is plain."""
    usable = np.flatnonzero(np.isfinite(x).mean(axis=0) >= 0.8)
    rows = np.isfinite(x[:, usable]).all(axis=1)
    if rows.mean() < 0.3:
        usable, rows = np.flatnonzero(np.isfinite(x).all(axis=0)), np.ones(len(y), dtype=bool)
    x, y = x[np.ix_(rows, usable)], y[rows]
    if len(y) < MIN_ROWS or not len(usable):
        return None
    chosen = forward_selection(x, y[:, None], min(SEARCHED_COLUMNS, len(y) // 5))
    if not chosen or _left_over(x[:, chosen], y)[0] > ROUNDING:
        return None
    for column in chosen[::-1]:
        fewer = [each for each in chosen if each != column]
        chosen = fewer if fewer and _left_over(x[:, fewer], y)[0] <= ROUNDING else chosen
    share, slopes = _left_over(x[:, chosen], y)
    plain = np.allclose(np.abs(slopes), np.abs(slopes[0]), rtol=0.02)
    holds = len(chosen) <= MAX_FORMULA_COLUMNS and (plain or share < EXACT)
    return (sorted(usable[chosen].tolist()), plain) if holds else None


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
    distinct = np.unique(scale)
    places = np.searchsorted(distinct, scale[order][changes])
    if len(distinct) < 3 * count or places.max() + 1 >= len(distinct):
        return False
    spacings = np.diff(distinct)
    nearby = [np.median(spacings[max(place - 10, 0) : place + 11]) for place in places]
    return bool(np.median(spacings[places] / nearby) <= TOUCHING)


def _errors_left(levels: np.ndarray, y: np.ndarray) -> float:
    """Of the best constant's errors, the share that the best class per level still makes."""
    codes = pd.factorize(levels, use_na_sentinel=False)[0]
    counts = np.bincount(codes * (y.max() + 1) + y, minlength=(codes.max() + 1) * (y.max() + 1)).reshape(
        -1, y.max() + 1
    )
    constant = len(y) - counts.sum(axis=0).max()
    return (len(y) - counts.max(axis=1).sum()) / constant if constant >= 10 and len(counts) <= len(y) / 10 else 1.0


def _gaps_tell(missing: np.ndarray, y: np.ndarray, regression: bool) -> bool:
    if min(missing.sum(), (~missing).sum()) < 10:
        return False
    if regression:
        return _left_over(missing[:, None].astype(float), y)[0] < GAP_VARIANCE or _cuts_of(missing.astype(int), y)
    shares = np.bincount(y) / len(y)
    # A value that is recorded for one class only, or a class that is marked by its gaps.
    one_class = np.ptp(y[~missing]) == 0 and (~missing).sum() * np.log10(shares[y[~missing][0]]) < -15
    return one_class or any(_errors_left(missing, (y == label).astype(int)) <= GAP_ERRORS for label in np.unique(y))


def _gives_away(values: np.ndarray, is_text: bool, is_date: bool, y: np.ndarray, regression: bool) -> str | None:
    known = np.isfinite(values)
    if _gaps_tell(~known, y, regression):
        return "whether it is filled in gives the target away"
    if is_date or known.sum() < max(MIN_ROWS, len(y) / 2):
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
    if not is_text and distinct >= MIN_ROWS / 2 and abs(np.corrcoef(own, y)[0, 1]) > 0.2:
        ranks = pd.DataFrame({"own": own, "y": y}).rank().to_numpy()
        if _left_over(ranks[:, :1], ranks[:, 1])[0] < ROUNDING / 2:
            return "it is the target on another scale"
    return None


def find_leaks(features: Features, target: Target, candidates: list[int]) -> list[Leak]:
    """Among the candidate columns. If all columns are involved, the table may just be a formula."""
    rows = np.random.default_rng(0).permutation(len(target.values))[:SAMPLE_ROWS]
    x, y, regression = features.values[rows], target.values[rows], target.classes is None
    leaks = []
    with np.errstate(all="ignore"):
        for column in candidates:
            if how := _gives_away(x[:, column], column in features.levels, column in features.dates, y, regression):
                leaks.append(Leak([column], how))
        positive = y > 0
        scales = [(x, y, "the target is their sum or difference")] * regression
        if regression and positive.mean() > 0.5:
            scales.append((np.log(x[positive]), np.log(y[positive]), "the target is their product or ratio"))
        for values, scaled_target, how in scales:
            for _ in range(3):
                taken = {*features.levels, *features.dates, *(column for leak in leaks for column in leak.columns)}
                numeric = [column for column in candidates if column not in taken]
                if (found := _formula(values[:, numeric], scaled_target)) is None:
                    break
                columns, plain = [numeric[at] for at in found[0]], found[1]
                said = how if plain else "the target is an exact formula of them"
                leaks.append(
                    Leak(columns, said if len(columns) > 1 else "it is the target on another scale", not plain)
                )
    if sum(len(leak.columns) for leak in leaks) < len(features.names):
        return leaks
    return [replace(leak, doubtful=True) for leak in leaks if len(features.names) > 1]

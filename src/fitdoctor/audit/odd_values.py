"""Values that are codes or slips, not measurements."""

from collections.abc import Collection, Iterator

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.features import Features
from fitdoctor.data.target import Target

SENTINELS: set[float] = {-1, -9, -99, -100, -200, -999, -1000, -9999, -99999, -999999, -32768}
SENTINELS |= {99, 999, 9999, 99999, 999999, 65535}
SENTINELS |= {-9.9, -99.9, -999.9, -9999.9, 99.9, 999.9, 9999.9}
# No price or count takes these values, so one cell is proof enough.
UNMISTAKABLE = {-99, -999, -9999, -99999, -999999, -99.9, -999.9, -9999.9}
# With fewer distinct values than this, as in ratings, a code must lie twice as far from them.
MANY_VALUES = 10
# An entry error lies this many times the usual range away, and this many times further out than the next value.
FAR, ISOLATED = 8, 3
MIN_ROWS, TAIL_ROWS = 20, 12
# Up to this many cells of a column, or this share of them, may be wild.
FEW_ERRORS, WILD_SHARE = 3, 0.05


def _lies_apart(code: float, others: np.ndarray) -> bool:
    """Whether a code lies beyond a column's other values, too far to be one of them."""
    if len(distinct := np.unique(others)) < 2 or distinct[0] < code < distinct[-1]:
        return False
    gap = np.abs(distinct - code).min()
    if len(distinct) < MANY_VALUES:
        return gap > 2 * np.ptp(distinct)
    impossible = code < 0 <= distinct[0] and gap > 3 * np.median(np.diff(distinct[:MANY_VALUES]))
    return impossible or gap > np.ptp(np.quantile(others, [0.05, 0.95]))


def _suiting(codes: Collection[float], values: np.ndarray) -> list[float]:
    """The codes that would stand apart in this column, whether or not it holds them."""
    known = values[np.isfinite(values)]
    suiting = list(codes)
    # A code that turns out to be an ordinary value here counts among the others when the rest are judged.
    while len(fewer := [code for code in suiting if _lies_apart(code, known[~np.isin(known, suiting)])]) < len(suiting):
        suiting = fewer
    return sorted(suiting)


def _codes_shown_by(values: np.ndarray) -> list[float]:
    """The codes that this column proves by itself: they are unmistakable, repeat, or lie very far."""
    distinct, counts = np.unique(values[np.isin(values, list(SENTINELS))], return_counts=True)
    if not len(distinct):
        return []
    repeats = counts >= max(3, np.isfinite(values).sum() / 500)
    proven = distinct[repeats | np.isin(distinct, [*UNMISTAKABLE, *values[far_beyond(values)]])].tolist()
    return [code for code in _suiting(distinct.tolist(), values) if code in proven]


def _most_wild(rows: int) -> int:
    return max(FEW_ERRORS, int(WILD_SHARE * rows))


def far_beyond(values: np.ndarray) -> np.ndarray:
    """The positions of a few values that lie far beyond all others."""
    finite = np.flatnonzero(np.isfinite(values))
    if len(finite) < MIN_ROWS:
        return finite[:0]
    known, most = values[finite], _most_wild(len(finite))
    low, middle, high = np.partition(known, places := [most, len(known) // 2, len(known) - 1 - most])[places]
    away = np.abs(known - middle)
    if away.max() <= FAR * (high - low):
        return finite[:0]
    furthest = np.argsort(-away)[: most + TAIL_ROWS]
    jumps = np.flatnonzero(away[furthest[:most]] > ISOLATED * away[furthest[1 : most + 1]])
    for count in jumps[::-1] + 1:
        others = np.sort(np.delete(known, furthest[:count]))
        trimmed = max(1, len(others) // 100)
        usual = others[-1 - trimmed] - others[trimmed]
        if usual == 0 or away.max() < FAR * usual:
            continue
        # In a long tail, such as that of incomes, each value is far beyond the next.
        tail_growth = away[furthest[count]] / max(away[furthest[: count + TAIL_ROWS][-1]], usual / 4)
        if away[furthest[count - 1]] > max(FAR / 2 * usual, tail_growth**2 * away[furthest[count]]):
            return finite[furthest[:count]]
    return finite[:0]


def _measured(features: Features, keep: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
    for column in features.numeric:
        if features.names[column] not in keep:
            yield features.names[column], np.ascontiguousarray(features.values[:, column])


def _codes_in(features: Features, keep: Collection[str]) -> set[float]:
    return {code for _, values in _measured(features, keep) for code in _codes_shown_by(values)}


def missing_codes(features: Features, keep: Collection[str], known: Collection[float] = ()) -> dict[str, list[float]]:
    """By column, the codes that mean no value. A code that one column shows holds in every column that it suits."""
    codes = _codes_in(features, keep).union(known)
    clocks = {features.names[column] for column in (*features.dates, *features.durations)}
    columns = _measured(features, clocks.union(keep)) if codes else ()
    return {name: suiting for name, values in columns if (suiting := _suiting(codes, values))}


def coded_targets(dataset: Dataset, keep: Collection[str]) -> tuple[np.ndarray, list[float]]:
    """The rows whose target is a code for no value, and those codes."""
    target, rows = dataset.target, np.arange(dataset.structure.size)
    labels = target.labels(rows)
    if target.name in keep or target.form != "number" or labels.dtype.kind not in "if":
        return rows[:0], []
    values = labels.astype(float)
    present = SENTINELS.intersection(values[np.isin(values, list(SENTINELS))].tolist())
    codes = _suiting(present, values)
    if set(codes) - (own := set(_codes_shown_by(values))):
        codes = sorted(own | _codes_in(dataset.features, keep).intersection(codes))
    return np.flatnonzero(np.isin(values, codes)), codes


def _marks_a_class(target: Target, rows: np.ndarray) -> bool:
    """An extreme value may be just what sets a rare class apart."""
    return target.classes is not None and np.bincount(target.values)[target.values[rows]].min() <= 10 * len(rows)


def wild_cells(dataset: Dataset, keep: Collection[str]) -> tuple[np.ndarray, dict[str, tuple[float, float]]]:
    """The rows with a feature far beyond all others and, for each such column, the range of its other values."""
    wild, bounds = np.zeros(dataset.structure.size, dtype=bool), {}
    for name, values in _measured(dataset.features, keep):
        rows = far_beyond(values)
        if len(rows) and not _marks_a_class(dataset.target, rows):
            others = np.delete(values, rows)
            others = others[np.isfinite(others)]
            wild[rows], bounds[name] = True, (float(others.min()), float(others.max()))
    # Many such rows are the table's nature, and no slips.
    few = wild.sum() <= 2 * _most_wild(len(wild))
    return np.flatnonzero(wild & few), bounds if few else {}


def infinite_columns(features: Features) -> list[str]:
    return [features.names[column] for column in features.gappy if np.isinf(features.values[:, column]).any()]

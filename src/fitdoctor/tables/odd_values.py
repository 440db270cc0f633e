"""Values that are codes or slips, not measurements."""

from collections.abc import Collection, Iterator

import numpy as np

from fitdoctor.tables.dataset import Dataset
from fitdoctor.tables.findings import Finding
from fitdoctor.tables.target import Target
from fitdoctor.text import named

SENTINELS: set[float] = {-1, -9, -99, -100, -200, -999, -1000, -9999, -99999, -999999, -32768}
SENTINELS |= {99, 999, 9999, 99999, 999999, 65535}
SENTINELS |= {-9.9, -99.9, -999.9, -9999.9, 99.9, 999.9, 9999.9}
# With fewer distinct values than this, as in ratings, a code must lie twice as far from them.
MANY_VALUES = 10
# An entry error lies this many times the usual range away, and this many times further out than the next value.
FAR, ISOLATED = 8, 3
MAX_ERRORS, MIN_ROWS, TAIL_ROWS = 3, 20, 12


def _sentinel(values: np.ndarray) -> float | None:
    """A repeated code for "missing" at one end of the values, well apart from the rest."""
    known = values[np.isfinite(values)]
    for code in SENTINELS & {known.min(initial=np.inf), known.max(initial=-np.inf)}:
        rest = known[known != code]
        if len(known) - len(rest) < max(3, len(known) / 500) or len(distinct := np.unique(rest)) < 2:
            continue
        gap = np.abs(distinct - code).min()
        if len(distinct) < MANY_VALUES:
            apart = gap > 2 * np.ptp(distinct)
        else:
            impossible = code < 0 <= distinct[0] and gap > 3 * np.median(np.diff(distinct[:MANY_VALUES]))
            apart = impossible or gap > np.ptp(np.quantile(rest, [0.05, 0.95]))
        if apart:
            return code
    return None


def _far_beyond(values: np.ndarray) -> np.ndarray:
    """The positions of up to three values that lie far beyond all others."""
    finite = np.flatnonzero(np.isfinite(values))
    if len(finite) < MIN_ROWS:
        return finite[:0]
    known, trimmed = values[finite], max(2, len(finite) // 100)
    low, middle, high = np.partition(known, places := [trimmed, len(known) // 2, len(known) - 1 - trimmed])[places]
    away = np.abs(known - middle)
    if high == low or away.max() < FAR * (high - low):
        return finite[:0]
    furthest = np.argsort(-away)[: MAX_ERRORS + TAIL_ROWS]
    for count in range(MAX_ERRORS, 0, -1):
        # In a long tail, such as that of incomes, each value is far beyond the next.
        tail_growth = away[furthest[count]] / max(away[furthest[-1]], (high - low) / 4)
        isolated = max(ISOLATED, tail_growth**2) * away[furthest[count]]
        if away[furthest[count - 1]] > max(FAR / 2 * (high - low), isolated):
            return finite[furthest[:count]]
    return finite[:0]


def _measured(dataset: Dataset, keep: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
    features, target = dataset.features, dataset.target
    if target.classes is None and target.name not in keep:
        yield target.name, target.values
    for column in features.numeric:
        if features.names[column] not in keep:
            yield features.names[column], np.ascontiguousarray(features.values[:, column])


def _marks_a_class(target: Target, rows: np.ndarray) -> bool:
    """An extreme value may be just what sets a rare class apart."""
    return target.classes is not None and np.bincount(target.values)[target.values[rows]].min() <= 10 * len(rows)


def entry_errors(dataset: Dataset, keep: Collection[str]) -> tuple[np.ndarray, list[str]]:
    """The rows with a value far beyond all others, and the columns that hold those values."""
    slips = {}
    for name, values in _measured(dataset, keep):
        rows = _far_beyond(values)
        if len(rows) and _sentinel(values) is None and not _marks_a_class(dataset.target, rows):
            slips[name] = rows
    rows = np.unique(np.concatenate([[], *slips.values()])).astype(int)
    return (rows, [*slips]) if len(rows) <= max(MAX_ERRORS, dataset.structure.size / 100) else (rows[:0], [])


def codes_and_infinities(dataset: Dataset, keep: Collection[str]) -> list[Finding]:
    target, infinite = dataset.target, []
    coded: dict[float, list[str]] = {}
    numbered = target.classes is not None and target.classes.dtype.kind in "if"
    if numbered and (code := _sentinel(target.labels(np.arange(len(target.values))).astype(float))) is not None:
        coded[code] = [target.name]
    for name, values in _measured(dataset, keep):
        if (code := _sentinel(values)) is not None:
            coded.setdefault(code, []).append(name)
        if np.isinf(values).any():
            infinite.append(name)
    findings = []
    for code, names in coded.items():
        message = f"{code:g} looks like a code for a missing value in {named(names)}. If so, pass --missing={code:g}."
        findings.append(Finding("sentinel", names, message, leads=target.name in names))
    if infinite:
        message = f"Infinite values in {named(infinite)} count as the nearest finite one, and are marked."
        findings.append(Finding("infinite", infinite, message))
    return findings

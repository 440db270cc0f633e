"""Values that are codes or slips, not measurements."""

import numpy as np

SENTINELS = {-1, -9, -99, -100, -200, -999, -1000, -9999, -99999, -999999, -32768, 99, 999, 9999, 99999, 999999, 65535}
MIN_DISTINCT = 10
# An entry error lies this many times the usual range away, and this many times further out than the next value.
FAR, ISOLATED = 8, 3
MAX_ERRORS, MIN_ROWS = 3, 20


def sentinel(values: np.ndarray) -> float | None:
    """A repeated code for "missing" at one end of the values, well apart from the rest."""
    known = values[np.isfinite(values)]
    for code in SENTINELS & {known.min(initial=np.inf), known.max(initial=-np.inf)}:
        rest = known[known != code]
        if len(known) - len(rest) >= max(3, len(known) / 500) and len(distinct := np.unique(rest)) >= MIN_DISTINCT:
            gap, (low, high) = np.abs(distinct - code).min(), np.quantile(rest, [0.05, 0.95])
            impossible = code < 0 <= distinct[0] and gap > 3 * np.median(np.diff(distinct[:MIN_DISTINCT]))
            if gap > high - low or impossible:
                return code
    return None


def entry_errors(values: np.ndarray) -> np.ndarray:
    """The positions of up to three values that lie far beyond all others."""
    finite = np.flatnonzero(np.isfinite(values))
    if len(finite) < MIN_ROWS:
        return finite[:0]
    known, trimmed = values[finite], max(2, len(finite) // 100)
    low, middle, high = np.partition(known, places := [trimmed, len(known) // 2, len(known) - 1 - trimmed])[places]
    away = np.abs(known - middle)
    if high == low or away.max() < FAR * (high - low):
        return finite[:0]
    furthest = np.argsort(-away)[: MAX_ERRORS + 1]
    for count in range(MAX_ERRORS, 0, -1):
        if away[furthest[count - 1]] > max(FAR * (high - low), ISOLATED * away[furthest[count]]):
            return finite[furthest[:count]]
    return finite[:0]

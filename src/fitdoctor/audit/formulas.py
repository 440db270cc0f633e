"""Columns of which the target is a sum, a difference, a product or a ratio."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from fitdoctor.solvers.forward_selection import forward_selection

MIN_ROWS, ROWS_PER_COLUMN = 20, 5
# The share of the target's variance that a formula may leave: next to nothing, or a little.
EXACT, NEAR_EXACT = 1e-9, 2e-4
# It may leave up to this share if the columns' rounding explains it, give or take this factor.
MAX_ROUNDED, ROUNDING_SLACK = 0.02, 1.3
MAX_PLAIN_COLUMNS, MAX_WEIGHTED_COLUMNS, SEARCHED_COLUMNS = 10, 5, 13
MAX_PAIRED_COLUMNS = 500
# A few rows may break a formula, as corrections by hand do.
BROKEN_SHARE = 0.02
# No measurement is this precise: the misses are under a three-thousandth of the target's spread.
BEYOND_MEASURING = 1e-7


@dataclass(frozen=True)
class Formula:
    columns: list[int]
    plain: bool  # all weights are equal but for their signs
    exact: bool  # it holds to the last digit written, where a strong relation would leave noise of its own


def left_over(x: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The share of y's variance that a line through x leaves, and its slopes, without the few worst rows."""
    kept = np.arange(len(y))
    for _ in range(3):
        centred, level = x - x[kept].mean(axis=0), y - y[kept].mean()
        slopes = np.linalg.lstsq(centred[kept], level[kept])[0]
        missed = np.square(level - centred @ slopes)
        kept = np.argsort(missed)[: len(y) - int(BROKEN_SHARE * len(y))]
    spread = y[kept].var()
    return (missed[kept].mean() / spread if spread > 0 else 1.0), slopes


def rounding_step(values: np.ndarray) -> float:
    """The largest power of ten that all values are multiples of, or 0."""
    for step in 10.0 ** np.arange(3, -7, -1):
        if np.allclose(values / step, np.round(values / step), rtol=0, atol=1e-6):
            return step
    return 0.0


def _is_rounding(misses: np.ndarray, steps: np.ndarray) -> bool:
    """Whether rounding to these steps (rows, columns) would leave such misses: no larger, and no smaller.

    A column of counts looks rounded to 1 and is not, so the coarsest columns are left out in turn. The last is the
    target's, which may have been rounded before the others were made from it.
    """
    # Few rows measure the slopes and the spread only roughly.
    chance = 1 / np.sqrt(len(misses))
    slack = max(ROUNDING_SLACK, 1 + 3 * chance)
    finest_first = np.argsort(steps[:, :-1].mean(axis=0))
    for count, of_target in product(range(steps.shape[1]), ([], [-1])):
        rounded = steps[:, [*finest_first[:count], *of_target]]
        within = np.abs(misses) <= (1 + 2 * chance) * rounded.sum(axis=1) / 2
        if rounded.any() and within.mean() >= 1 - BROKEN_SHARE:
            spread = np.mean(12 * misses[within] ** 2 / np.square(rounded[within]).sum(axis=1))
            if 1 / slack <= spread <= slack:
                return True
    return False


class _Search:
    """On the numbers themselves or, `in_logs`, on the logs of their sizes, where products become sums."""

    def __init__(self, x: np.ndarray, y: np.ndarray, in_logs: bool) -> None:
        self.in_logs, self.written = in_logs, np.column_stack([x, y])
        self.values = np.log(np.abs(self.written)) if in_logs else self.written
        self.known = np.isfinite(self.values)

    def _complete_rows(self, columns: list[int]) -> np.ndarray:
        return np.flatnonzero(self.known[:, [*columns, -1]].all(axis=1))

    def _centred(self, rows: np.ndarray) -> np.ndarray:
        """With each gap at its column's mean."""
        known, values = self.known[rows], self.values[rows]
        return np.where(known, values - values.mean(axis=0, where=known | ~known.any(axis=0)), 0)

    def _steps(self, rows: np.ndarray, columns: list[int], slopes: np.ndarray) -> np.ndarray:
        """How far one step of each column's rounding, and then the target's, moves the formula in each row."""
        written = self.written[:, [*columns, -1]][rows]
        steps = np.array([rounding_step(column) for column in written.T]) * np.abs(np.append(slopes, 1))
        return steps / (np.abs(written) if self.in_logs else np.ones(written.shape))

    def fit(self, columns: list[int]) -> tuple[float, np.ndarray] | None:
        """As `left_over`, if the formula nearly holds on the rows that have all these columns."""
        rows = self._complete_rows(columns)
        if len(rows) < max(MIN_ROWS, ROWS_PER_COLUMN * len(columns)):
            return None
        x, y = self.values[:, columns][rows], self.values[rows, -1]
        share, slopes = left_over(x, y)
        if share > MAX_ROUNDED:
            return None
        rounding = np.square(self._steps(rows, columns, slopes)).sum(axis=1).mean() / 12
        return (share, slopes) if share <= max(NEAR_EXACT, ROUNDING_SLACK * rounding / y.var()) else None

    def is_exact(self, columns: list[int], share: float, slopes: np.ndarray) -> bool:
        rows = self._complete_rows(columns)
        misses = self.values[rows, -1] - self.values[:, columns][rows] @ slopes
        usual = np.argsort(np.abs(misses - np.median(misses)))[: len(rows) - int(BROKEN_SHARE * len(rows))]
        misses -= misses[usual].mean()
        return share < BEYOND_MEASURING or _is_rounding(misses, self._steps(rows, columns, slopes))

    def _best_pair(self, centred: np.ndarray) -> list[int]:
        """The parts of a difference may each say nothing of it, so a greedy search would take neither."""
        unit = centred / np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).tiny)
        between, own = unit[:, :-1].T @ unit[:, :-1], unit[:, :-1].T @ unit[:, -1]
        explained = own[:, None] ** 2 + (own - between * own[:, None]) ** 2 / np.maximum(1 - between**2, 1e-10)
        return sorted({*divmod(int(np.nan_to_num(explained).argmax()), len(own))})

    def candidates(self) -> Iterator[list[int]]:
        """Growing sets of columns. Gaps blur the search, so it starts again on the rows without them."""
        rows = self._complete_rows([])
        if len(rows) < max(MIN_ROWS, len(self.values) / 2):
            return
        centred, order = self._centred(rows), None
        if 2 < centred.shape[1] <= MAX_PAIRED_COLUMNS:
            yield self._best_pair(centred)
        for count in range(1, SEARCHED_COLUMNS + 1):
            order = order or forward_selection(centred[:, :-1], centred[:, -1:], SEARCHED_COLUMNS)
            complete = self._complete_rows(order[:count])
            if count > len(order) or len(complete) < max(MIN_ROWS, ROWS_PER_COLUMN * count):
                return
            yield order[:count]
            if not np.array_equal(complete, rows):
                rows, centred, order = complete, self._centred(complete), None


def find_formula(x: np.ndarray, y: np.ndarray, in_logs: bool) -> Formula | None:
    """Columns of which y is a plain sum or difference, or an exact weighted one."""
    search = _Search(x, y, in_logs)
    for chosen in search.candidates():
        if (fit := search.fit(chosen)) is None:
            continue
        for column in chosen[::-1]:
            fewer = [each for each in chosen if each != column]
            # A small part of a sum may pass for rounding, so a column stays if the fit is far worse without it.
            if fewer and (smaller := search.fit(fewer)) and smaller[0] <= max(2 * fit[0], EXACT):
                chosen, fit = fewer, smaller
        share, slopes = fit
        exact = search.is_exact(chosen, share, slopes)
        if np.allclose(np.abs(slopes), np.abs(slopes).mean(), rtol=0.03) and len(chosen) <= MAX_PLAIN_COLUMNS:
            return Formula(sorted(chosen), plain=True, exact=exact)
        whole_powers = in_logs and np.allclose(slopes, slopes.round(), atol=0.01)
        if (share < EXACT or whole_powers) and len(chosen) <= MAX_WEIGHTED_COLUMNS:
            return Formula(sorted(chosen), plain=False, exact=exact)
    return None

"""Paired comparisons of models on one plan, corrected for their number."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from fitdoctor.analysis.intervals import Estimate, difference, shares_saved, standard_error
from fitdoctor.plan import Plan

SIGNIFICANCE = 0.05
# Two implementations of one model differ by rounding, and may do so the same way in every fold.
ROUNDING = 1e-6
# On a dozen groups, equal models often lie twice as far apart by chance.
FAR_APART = 4.0
TINY = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    gap: Estimate  # the first's loss less the second's; the intervals of all pairs hold together
    p: float  # by Holm's method

    @property
    def measurable(self) -> bool:
        return self.p < SIGNIFICANCE


def _p_values(gaps: np.ndarray, least_error: np.ndarray | float, weights: np.ndarray, plan: Plan) -> np.ndarray:
    errors = np.maximum(standard_error(gaps, weights, plan), np.maximum(least_error, TINY))
    return np.nan_to_num(2 * stdtr(plan.freedom(len(weights)), -np.abs(weights @ gaps) / errors), nan=1.0)


def all_pairs(samples: np.ndarray, weights: np.ndarray, plan: Plan, with_only: int | None = None) -> list[Pair]:
    """Every two models; or, `with_only` one of them, each other with that."""
    pairs = [pair for pair in combinations(range(samples.shape[1]), 2) if with_only in (None, *pair)]
    first, second = (samples[:, [pair[side] for pair in pairs]] for side in (0, 1))
    gaps, means = first - second, np.array([weights @ first, weights @ second])
    p = _p_values(gaps, ROUNDING * means.sum(axis=0), weights, plan)
    # A wild model's own spread hides how much worse it is. Each fold's share of its larger loss cannot be wild.
    shares = shares_saved(first, second)
    far_apart = (means.max(axis=0) > FAR_APART * means.min(axis=0)) & ((weights @ shares) * (weights @ gaps) > 0)
    p = np.where(far_apart, np.minimum(p, _p_values(shares, ROUNDING, weights, plan)), p)
    rising = np.argsort(p)
    p[rising] = np.minimum(np.maximum.accumulate(p[rising] * np.arange(len(p), 0, -1)), 1)
    quantile = 1 - SIGNIFICANCE / 2 / max(len(pairs), 1)
    return [
        Pair(*pair, difference(gaps[:, at], weights, plan, quantile), float(p[at])) for at, pair in enumerate(pairs)
    ]

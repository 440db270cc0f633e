"""Paired comparisons of models on one plan, corrected for their number."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.special import stdtr

from fitdoctor.analysis.intervals import Estimate, difference, standard_error
from fitdoctor.plan import Plan

SIGNIFICANCE = 0.05
# Two implementations of one model differ by rounding, and may do so the same way in every fold.
ROUNDING = 1e-6


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    gap: Estimate  # the first's loss less the second's; the intervals of all pairs hold together
    p: float  # by Holm's method

    @property
    def measurable(self) -> bool:
        return self.p < SIGNIFICANCE


def all_pairs(samples: np.ndarray, weights: np.ndarray, plan: Plan) -> list[Pair]:
    pairs = list(combinations(range(samples.shape[1]), 2))
    gaps = np.array([samples[:, first] - samples[:, second] for first, second in pairs]).reshape(-1, len(weights)).T
    scale = np.array([weights @ (samples[:, first] + samples[:, second]) for first, second in pairs])
    errors = np.maximum(standard_error(gaps, weights, plan), np.maximum(ROUNDING * scale, np.finfo(float).tiny))
    p = np.nan_to_num(2 * stdtr(max(len(weights) - 1, 1), -np.abs(weights @ gaps) / errors), nan=1.0)
    rising = np.argsort(p)
    p[rising] = np.minimum(np.maximum.accumulate(p[rising] * np.arange(len(p), 0, -1)), 1)
    quantile = 1 - SIGNIFICANCE / 2 / max(len(pairs), 1)
    return [
        Pair(*pair, difference(gaps[:, at], weights, plan, quantile), float(p[at])) for at, pair in enumerate(pairs)
    ]

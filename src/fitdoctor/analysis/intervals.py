"""Estimates with intervals, from losses on overlapping folds."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from fitdoctor.plan import Plan
from fitdoctor.sweep import Sweep

# The most that each bounded loss can be.
CEILINGS = {"error": 1.0, "auc": 1.0, "brier": 2.0}


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval. An unknown end is NaN."""

    value: float
    low: float
    high: float

    def map(self, monotone: Callable[[float], Any]) -> "Estimate":
        ends = sorted(float(monotone(end)) for end in (self.low, self.high))
        return Estimate(float(monotone(self.value)), *ends)


def standard_error(samples: np.ndarray, weights: np.ndarray, plan: Plan) -> np.ndarray:
    """Of the weighted mean of (samples, ...).

    Folds share training rows, so their plain standard error is too small: Nadeau and Bengio's correction
    widens it. The batches of a lone split are independent given its one fit.
    """
    count = len(weights)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    variance = weights @ np.square(samples - weights @ samples) * count / (count - 1)
    overlap = 0.0 if plan.batches is not None else plan.validation_sizes.mean() / plan.train_sizes.mean()
    return np.sqrt(variance * (weights @ weights + overlap))


def margin(samples: np.ndarray, weights: np.ndarray, plan: Plan, quantile: float = 0.975) -> np.ndarray:
    return stdtrit(max(len(weights) - 1, 1), quantile) * standard_error(samples, weights, plan)


def difference(samples: np.ndarray, weights: np.ndarray, plan: Plan, quantile: float = 0.975) -> Estimate:
    """The mean of paired differences."""
    value, width = float(weights @ samples), float(margin(samples, weights, plan, quantile))
    return Estimate(value, value - width, value + width)


def loss_bounds(samples: np.ndarray, weights: np.ndarray, plan: Plan, loss: str) -> tuple[np.ndarray, ...]:
    """Value, low and high of a mean loss. Losses are skewed upward, so the interval is symmetric in their log."""
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        value, width = weights @ samples, margin(samples, weights, plan)
        factor = np.exp(np.minimum(np.where(value > 0, width / value, width), 10))
    high = value * factor
    if loss == "error":
        # No error in n rows still allows a rate of about 3/n.
        high = np.maximum(high, value + 3 / min(plan.validation_sizes.sum(), plan.structure.size))
    return value, value / factor, np.minimum(high, np.maximum(value, CEILINGS.get(loss, np.inf)))


def loss_estimate(samples: np.ndarray, weights: np.ndarray, plan: Plan, loss: str) -> Estimate:
    return Estimate(*map(float, loss_bounds(samples, weights, plan, loss)))


def cv_bounds(sweep: Sweep, loss: str) -> tuple[np.ndarray, ...]:
    return loss_bounds(*sweep.samples(loss), sweep.plan, loss)

"""Estimates with intervals, from losses on overlapping folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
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

    def __getitem__(self, name: str) -> float:
        """As in the JSON."""
        return vars(self)[name]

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
    return stdtrit(plan.freedom(len(weights)), quantile) * standard_error(samples, weights, plan)


def difference(samples: np.ndarray, weights: np.ndarray, plan: Plan, quantile: float = 0.975) -> Estimate:
    """The mean of paired differences."""
    value, width = float(weights @ samples), float(margin(samples, weights, plan, quantile))
    return Estimate(value, value - width, value + width)


def loss_bounds(
    samples: np.ndarray, weights: np.ndarray, plan: Plan, loss: str, quantile: float = 0.975
) -> tuple[np.ndarray, ...]:
    """Value, low and high of a mean loss. Losses are skewed upward, so the interval is symmetric in their log."""
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        value, width = weights @ samples, margin(samples, weights, plan, quantile)
        factor = np.exp(np.minimum(np.where(value > 0, width / value, width), 10))
    high = value * factor
    if loss == "error":
        # No error in n rows still allows a rate of about 3/n.
        high = np.maximum(high, value + 3 / min(plan.validation_sizes.sum(), plan.structure.size))
    return value, value / factor, np.minimum(high, np.maximum(value, CEILINGS.get(loss, np.inf)))


def loss_estimate(samples: np.ndarray, weights: np.ndarray, plan: Plan, loss: str, quantile: float = 0.975) -> Estimate:
    return Estimate(*map(float, loss_bounds(samples, weights, plan, loss, quantile)))


def estimate(sweep: Sweep, loss: str, quantile: float = 0.975) -> Estimate:
    """The held-out loss of a sweep's only candidate."""
    samples, weights = sweep.samples(loss)
    return loss_estimate(samples[:, 0], weights, sweep.plan, loss, quantile)


def cv_bounds(sweep: Sweep, loss: str) -> tuple[np.ndarray, ...]:
    return loss_bounds(*sweep.samples(loss), sweep.plan, loss)


def share_saved(before: Sweep, after: Sweep, loss: str, quantile: float = 0.975) -> Estimate:
    """The mean share of each fold's loss that is saved. Unlike a plain difference, one wild fold cannot drown it."""
    (old, weights), (new, _) = before.samples(loss), after.samples(loss)
    shares = (old - new) / np.maximum(np.maximum(old, new), np.finfo(float).tiny)
    return difference(shares[:, 0], weights, before.plan, quantile)


def gain(before: Sweep, after: Sweep, loss: str) -> Estimate:
    """How much lower the second sweep's only candidate's loss is than the first's."""
    (old, weights), (new, _) = before.samples(loss), after.samples(loss)
    with np.errstate(over="ignore", invalid="ignore"):
        plain = difference((old - new)[:, 0], weights, before.plan)
    # A wild fold makes the size of a gain uncertain, but not its sign.
    sure = share_saved(before, after, loss).low * after.cv(loss)[0]
    return replace(plain, low=float(min(sure, plain.value))) if plain.low <= 0 < min(sure, plain.value) else plain

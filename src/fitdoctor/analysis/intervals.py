"""Estimates with intervals, from losses on overlapping folds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtri, stdtrit

from fitdoctor.losses import SQUARED_ERROR, Loss, variance_of_mean
from fitdoctor.plan import Plan, Structure
from fitdoctor.sweep import Sweep

# A row also trains the other folds' fits, which adds to the variance that its own loss shows: benchmarks/ranges.py.
SHARED_FITS = 1.25
# Gamma shapes: the limits keep the ranges of wild and of exact fits finite, and 10 is that of 20 squared normal errors.
SHAPES, MOST_SKEWED = (0.05, 1e30), 10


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


def _overlap(plan: Plan) -> float:
    return 0.0 if plan.batches is not None else plan.validation_sizes.mean() / plan.train_sizes.mean()


def standard_error(samples: np.ndarray, weights: np.ndarray, plan: Plan) -> np.ndarray:
    """Of the weighted mean of (samples, ...).

    Folds share training rows, so their plain standard error is too small: Nadeau and Bengio's correction
    widens it. The batches of a lone split are independent given its one fit.
    """
    count = len(weights)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    variance = weights @ np.square(samples - weights @ samples) * count / (count - 1)
    return np.sqrt(variance * (weights @ weights + _overlap(plan)))


def margin(samples: np.ndarray, weights: np.ndarray, plan: Plan, quantile: float = 0.975) -> np.ndarray:
    return stdtrit(plan.freedom(len(weights)), quantile) * standard_error(samples, weights, plan)


def difference(samples: np.ndarray, weights: np.ndarray, plan: Plan, quantile: float = 0.975) -> Estimate:
    """The mean of paired differences."""
    value, width = float(weights @ samples), float(margin(samples, weights, plan, quantile))
    return Estimate(value, value - width, value + width)


def widening(freedom: int, quantile: float) -> float:
    """What a variance is multiplied by for being estimated from few draws."""
    return float(stdtrit(max(freedom, 1), quantile) / ndtri(quantile)) ** 2


def ceiling(loss: Loss, structure: Structure) -> float:
    """The most that the loss can be."""
    return loss.ceiling(2 if structure.classes is None else max(int(structure.classes.max()) + 1, 2))


def independent_rows(structure: Structure) -> float:
    """What the rows are worth: one for each group, if a group's rows share their class."""
    if structure.groups is None or structure.classes is None:
        return structure.size
    members = structure.classes[:, None] == np.unique(structure.classes)
    grouped = variance_of_mean(members.astype(float), structure.groups).sum()
    worth = members.var(axis=0).sum() / grouped if grouped > 0 else structure.units
    return float(np.clip(worth, structure.units, structure.size))


def _beta_high(share: Any, variance: Any, rows: float, quantile: float) -> Any:
    """As Clopper and Pearson's bound does, it allows for one more row that is wholly wrong."""
    step = (1 - share) / (rows + 1)
    mean = share + step
    size = mean * (1 - mean) / (variance + np.square(step))
    return np.where(share >= 1, 1.0, betaincinv(mean * size, (1 - mean) * size, quantile))


def bounds(value: Any, variance: Any, most: float, rows: float, quantile: float = 0.975) -> tuple[Any, Any]:
    """Of a mean loss with this variance: as of a proportion if it has a `most`, and otherwise as of a variance."""
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        if np.isfinite(most):
            share, variance = value / most, variance / most**2
            low, high = 1 - _beta_high(1 - share, variance, rows, quantile), _beta_high(share, variance, rows, quantile)
            return np.minimum(most * low, value), np.maximum(most * high, value)
        shape = np.clip(np.where(variance == 0, np.inf, np.square(value / np.sqrt(variance))), *SHAPES)
        # A small shape mostly comes of few folds, which make a range wider and not more skewed.
        skew = np.maximum(shape, MOST_SKEWED)
        low, high = (
            value * (skew / gammaincinv(skew, each)) ** np.sqrt(skew / shape) for each in (quantile, 1 - quantile)
        )
        return low, high


def _variance(sweep: Sweep, loss: Loss, quantile: float) -> np.ndarray:
    """Of each candidate's held-out loss: the chance in the rows, and whatever else the folds show.

    Folds alone cannot tell the first, since each is dealt the same share of every class.
    """
    (samples, weights), plan = sweep.samples(loss), sweep.plan
    count, lone = len(weights), plan.batches is not None
    of_folds, doubt = np.square(standard_error(samples, weights, plan)), widening(plan.freedom(count), quantile)
    if loss == SQUARED_ERROR:
        # The linear engine knows it without predicting a row, so the rows count as those of normal errors would.
        of_rows = 2 * np.square(weights @ samples) / np.count_nonzero(plan.times_held_out)
        return np.maximum(doubt * of_folds, 0 if lone else SHARED_FITS * of_rows)
    shares = plan.validation_sizes / plan.validation_sizes.sum()
    of_rows = plan.reuse * np.square(shares) @ np.nan_to_num(sweep.row_variance[loss])
    # What `of_folds` comes to, on average, where the rows are all that varies.
    expected = of_rows * (1 if lone else (1 + count * _overlap(plan)) * (count / plan.reuse - 1) / max(count - 1, 1))
    own = (1 if lone else SHARED_FITS) * widening(plan.held_out.units - 1, quantile)
    return own * of_rows + doubt * np.maximum(of_folds - expected, 0)


def cv_bounds(sweep: Sweep, loss: Loss, quantile: float = 0.975) -> tuple[np.ndarray, ...]:
    """Value, low and high of each candidate's held-out loss."""
    value, plan = sweep.cv(loss), sweep.plan
    with np.errstate(over="ignore", invalid="ignore"):
        variance = _variance(sweep, loss, quantile)
    return value, *bounds(value, variance, ceiling(loss, plan.structure), independent_rows(plan.held_out), quantile)


def estimate(sweep: Sweep, loss: Loss, quantile: float = 0.975) -> Estimate:
    """The held-out loss of a sweep's only candidate."""
    return Estimate(*(float(each[0]) for each in cv_bounds(sweep, loss, quantile)))


def shares_saved(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    """Each fall in loss as a share of the larger of the two, which no wild fold can make large."""
    return (old - new) / np.maximum(np.maximum(old, new), np.finfo(float).tiny)


def share_saved(before: Sweep, after: Sweep, loss: Loss, quantile: float = 0.975) -> Estimate:
    """The mean share of each fold's loss that is saved. Unlike a plain difference, one wild fold cannot drown it."""
    (old, weights), (new, _) = before.samples(loss), after.samples(loss)
    return difference(shares_saved(old, new)[:, 0], weights, before.plan, quantile)


def gain(before: Sweep, after: Sweep, loss: Loss) -> Estimate:
    """How much lower the second sweep's only candidate's loss is than the first's."""
    (old, weights), (new, _) = before.samples(loss), after.samples(loss)
    with np.errstate(over="ignore", invalid="ignore"):
        plain = difference((old - new)[:, 0], weights, before.plan)
    # A wild fold makes the size of a gain uncertain, but not its sign.
    sure = share_saved(before, after, loss).low * after.cv(loss)[0]
    return replace(plain, low=float(min(sure, plain.value))) if plain.low <= 0 < min(sure, plain.value) else plain

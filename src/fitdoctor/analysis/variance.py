"""Splitting a squared loss into bias², variance and noise."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from fitdoctor.metrics import brier_scale
from fitdoctor.sweep import Sweep


@dataclass(frozen=True)
class Decomposition:
    bias2: float
    variance: float
    noise: float


def spread(predictions: np.ndarray, ddof: int) -> np.ndarray:
    """Each row's variance across fits, from (rows, fits[, classes]), on the scale of the squared loss."""
    variance = predictions.var(axis=1, ddof=ddof)
    return variance if variance.ndim == 1 else variance.sum(axis=1) * brier_scale(variance.shape[1])


def by_fold(sweep: Sweep, candidate: int = 0) -> list[np.ndarray]:
    """For each fold, the predictions (rows, fits[, classes]) of all its training subsets."""
    assert sweep.predictions is not None
    folds = defaultdict(list)
    for split, predicted in zip(sweep.plan.splits, sweep.predictions, strict=True):
        folds[id(split.validation)].append(predicted[:, candidate])
    return [np.stack(fits, axis=1) for fits in folds.values()]


def between_parts(parts: Sweep) -> float:
    """The variance of fits on disjoint rows, which are independent draws at that size."""
    return float(np.concatenate([spread(fold, ddof=1) for fold in by_fold(parts)]).mean())


def between_repeats(whole: Sweep) -> float:
    """The variance of each row's predictions across repeats. They share most rows, so it is a lower bound."""
    assert whole.predictions is not None
    repeats = whole.plan.splits[-1].repeat + 1
    if repeats < 2:
        return 0.0
    predictions = np.empty((whole.plan.structure.size, repeats, *whole.predictions[0].shape[2:]))
    for split, predicted in zip(whole.plan.splits, whole.predictions, strict=True):
        predictions[split.validation, split.repeat] = predicted[:, 0]
    return float(spread(predictions, ddof=1).mean())


def estimate_variance(whole: Sweep, halves: Sweep | None, quarters: Sweep | None, loss: str, baseline: float) -> float:
    """The variance at the folds' training size, carried on from its fall between quarters and halves."""
    extrapolated = 0.0
    if halves is not None:
        of_halves = between_parts(halves)
        of_quarters = np.inf if quarters is None else between_parts(quarters)
        extrapolated = of_halves * float(np.clip(of_halves / of_quarters, 0.5, 1)) if of_quarters > 0 else of_halves
    # Averaged over tables, a model does no worse than the constant, or than it does on its own training rows.
    # Whatever it loses beyond both is variance, however few rows the halves have.
    beyond_bias = whole.cv(loss)[0] - max(baseline, whole.training(loss)[0])
    return max(extrapolated, between_repeats(whole), float(beyond_bias))


def decompose(loss: float, floor: float, variance: float) -> Decomposition:
    """Three non-negative parts that sum to the loss."""
    noise = min(floor, loss)
    variance = min(variance, loss - noise)
    return Decomposition(loss - noise - variance, variance, noise)

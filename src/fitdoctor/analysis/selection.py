"""Choosing among a sweep's candidates."""

from collections.abc import Sequence

import numpy as np

from fitdoctor.analysis.intervals import CEILINGS, Estimate, cv_bounds, loss_estimate, standard_error
from fitdoctor.errors import InputError
from fitdoctor.plan import Plan
from fitdoctor.sweep import Sweep

BOOTSTRAPS = 100


def best(sweep: Sweep, loss: str) -> int:
    """The candidate with the lowest held-out loss. One that failed anywhere never wins."""
    cv = sweep.cv(loss)
    if np.isnan(cv).all():
        reason = next(iter(sweep.failed.values()), "no fold holds two classes, which auc needs")
        subject = "The model" if len(cv) == 1 else "Every candidate"
        raise InputError(f"{subject} failed on this table: {reason}")
    return int(np.nanargmin(cv))


def ties_with(samples: np.ndarray, weights: np.ndarray, plan: Plan, leader: int) -> np.ndarray:
    """Which candidates lie within one standard error of their paired difference from the leader."""
    with np.errstate(over="ignore", invalid="ignore"):
        gaps = samples - samples[:, [leader]]
        allowed = standard_error(gaps, weights, plan)
    # One wild fold inflates a candidate's own error bar enough to pass for a tie, so the leader's bar caps it.
    allowed = np.minimum(allowed, standard_error(samples[:, leader], weights, plan))
    return weights @ gaps <= np.nan_to_num(allowed)


def simplest(sweep: Sweep, loss: str, complexity: Sequence[tuple[float, ...]]) -> int:
    """The least complex candidate that ties with the best."""
    cv = sweep.cv(loss)
    tied = np.flatnonzero(ties_with(*sweep.samples(loss), sweep.plan, best(sweep, loss)))
    return min(tied.tolist(), key=lambda candidate: (complexity[candidate], cv[candidate]))


def _rivals(sweep: Sweep, loss: str) -> np.ndarray:
    """The candidates that might have won. One that is wild on a single fold never could have."""
    cv, _, high = cv_bounds(sweep, loss)
    leader = best(sweep, loss)
    return np.flatnonzero(cv <= np.fmax(cv[leader] + 2 * (high[leader] - cv[leader]), cv[leader]))


def choices_without_each_fold(sweep: Sweep, loss: str) -> np.ndarray:
    """For each split, the best candidate on the other folds of its repeat.

    Scoring those choices on the fold that had no say removes the winner's curse, with no refit.
    """
    rivals = _rivals(sweep, loss)
    values = np.nan_to_num(sweep.validation[loss][:, rivals].mean(axis=2)) * sweep.plan.validation_sizes[:, None]
    repeats = np.array([split.repeat for split in sweep.plan.splits])
    totals = np.array([values[repeats == repeat].sum(axis=0) for repeat in range(repeats.max() + 1)])
    return rivals[(totals[repeats] - values).argmin(axis=1)]


def corrected_loss(sweep: Sweep, loss: str) -> Estimate:
    """The best candidate's loss without the winner's curse, by bootstrap bias-corrected cross-validation.

    Each resample of the folds picks its best, which is scored on the folds that it left out. Repeats share their
    rows, so each is resampled on its own.
    """
    samples, weights = sweep.samples(loss)
    naive = loss_estimate(samples[:, best(sweep, loss)], weights, sweep.plan, loss)
    rivals, rng, optimism = samples[:, _rivals(sweep, loss)], np.random.default_rng(0), []
    for repeat in np.array_split(np.arange(len(weights)), sweep.plan.splits[-1].repeat + 1):
        if len(repeat) > 1 and rivals.shape[1] > 1:
            values, shares = rivals[repeat], weights[repeat]
            counts = rng.multinomial(len(repeat), np.full(len(repeat), 1 / len(repeat)), BOOTSTRAPS)
            counts = counts[(counts == 0).any(axis=1)]
            picked, left_out = ((counts * shares) @ values).argmin(axis=1), (counts == 0) * shares
            # Taken against the rivals' mean, so that easy and hard folds cancel.
            relative = values - values.mean(axis=1, keepdims=True)
            scored = np.einsum("bf,fb->", left_out, relative[:, picked]) / left_out.sum()
            optimism.append(scored + np.average(values.mean(axis=1), weights=shares) - naive.value)
    shift = max(float(np.mean(optimism)), 0.0) if optimism else 0.0
    return Estimate(
        naive.value + shift, naive.low + shift, min(naive.high + shift, max(naive.high, CEILINGS.get(loss, np.inf)))
    )

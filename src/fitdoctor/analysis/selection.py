"""Choosing among a sweep's candidates."""

from collections.abc import Sequence

import numpy as np

from fitdoctor.analysis.intervals import Estimate, ceiling, estimate, margin, standard_error
from fitdoctor.errors import InputError
from fitdoctor.losses import Loss
from fitdoctor.plan import Plan
from fitdoctor.sweep import Sweep


def best(sweep: Sweep, loss: Loss) -> int:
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


def simplest(sweep: Sweep, loss: Loss, complexity: Sequence[tuple[float, ...]]) -> int:
    """The least complex candidate that ties with the best."""
    cv = sweep.cv(loss)
    tied = np.flatnonzero(ties_with(*sweep.samples(loss), sweep.plan, best(sweep, loss)))
    return min(tied.tolist(), key=lambda candidate: (complexity[candidate], cv[candidate]))


def _rivals(sweep: Sweep, loss: Loss) -> np.ndarray:
    """The candidates that might have won. One that is wild on a single fold never could have."""
    (samples, weights), leader = sweep.samples(loss), best(sweep, loss)
    cv = weights @ samples
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        high = cv[leader] * np.exp(margin(samples[:, leader], weights, sweep.plan) / cv[leader])
    return np.flatnonzero(cv <= np.fmax(2 * high - cv[leader], cv[leader]))


def choices_without_each_fold(sweep: Sweep, loss: Loss) -> np.ndarray:
    """For each split, the best candidate on the other rows of its repeat.

    Scoring those choices on the fold that had no say removes the winner's curse, with no refit.
    """
    plan, rivals = sweep.plan, _rivals(sweep, loss)
    values = np.nan_to_num(sweep.validation[loss][:, rivals].mean(axis=2)) * plan.validation_sizes[:, None]
    repeats = np.array([split.repeat for split in plan.splits])
    totals = np.array([values[repeats == repeat].sum(axis=0) for repeat in range(repeats.max() + 1)])
    # Where the splits of a repeat overlap, a fold's rows are in its total several times.
    counted = np.array([plan.times_held_out[split.validation].mean() for split in plan.splits]) / len(totals)
    return rivals[(totals[repeats] - counted[:, None] * values).argmin(axis=1)]


def corrected_loss(sweep: Sweep, loss: Loss) -> Estimate:
    """The best candidate's loss without the winner's curse, and never better than its own."""
    naive = estimate(sweep.select(candidates=[best(sweep, loss)]), loss)
    if sweep.plan.batches is None:
        honest = sweep.following(choices_without_each_fold(sweep, loss).tolist()).cv(loss)[0]
    else:  # the batches of a lone split stand in for folds
        samples, weights = sweep.samples(loss)
        shares = weights[:, None] * samples[:, _rivals(sweep, loss)]
        honest = shares[np.arange(len(shares)), (shares.sum(axis=0) - shares).argmin(axis=1)].sum()
    shift = max(float(honest) - naive.value, 0.0)
    return naive.map(lambda value: min(value + shift, ceiling(loss, sweep.plan.structure)))

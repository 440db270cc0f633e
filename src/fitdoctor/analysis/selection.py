"""Choosing among a sweep's candidates."""

from collections.abc import Sequence

import numpy as np

from fitdoctor.analysis.intervals import cv_bounds, standard_error
from fitdoctor.errors import InputError
from fitdoctor.plan import Plan
from fitdoctor.sweep import Sweep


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


def choices_without_each_fold(sweep: Sweep, loss: str) -> np.ndarray:
    """For each split, the best candidate on the other folds of its repeat.

    Scoring those choices on the fold that had no say removes the winner's curse, with no refit.
    """
    values = np.nan_to_num(sweep.validation[loss].mean(axis=2), posinf=0) * sweep.plan.validation_sizes[:, None]
    # A candidate that is wild on one fold could never have been the choice, so it is no rival here either.
    cv, _, high = cv_bounds(sweep, loss)
    leader = best(sweep, loss)
    values[:, ~(cv <= np.fmax(high[leader], cv[leader]))] = np.inf
    return np.array([values[others].sum(axis=0).argmin() for others in sweep.plan.other_folds()])

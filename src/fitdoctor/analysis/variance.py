"""What fits on disjoint parts of the training rows show of a model's variance and of its need for rows."""

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from fitdoctor.losses import SquaredLoss
from fitdoctor.plan import Plan
from fitdoctor.sweep import Sweep

# Five folds of many rows leave 0.2 unshared. Repeats that deal a few groups much alike leave less, and say little.
MIN_UNSHARED = 0.18


def between_repeats(whole: Sweep, loss: SquaredLoss) -> float:
    """The variance of each row's predictions across repeats. They share most rows, so it is a lower bound."""
    repeats = whole.plan.splits[-1].repeat + 1
    if repeats < 2:
        return np.nan
    predictions = np.empty((whole.plan.structure.size, repeats, *whole.predictions[0].shape[2:]))
    for split, predicted in zip(whole.plan.splits, whole.predictions, strict=True):
        predictions[split.validation, split.repeat] = predicted[:, 0]
    return float(loss.variance(predictions).mean())


def unshared(plan: Plan) -> float:
    """Of the rows that train a row's model in one repeat, the share that another repeat's lacks."""
    repeats = plan.splits[-1].repeat + 1
    shares = [
        len(both) * (len(other.validation) - len(both)) / one.train_size
        for one, other in combinations(plan.splits if repeats > 1 else (), 2)
        for both in [np.intersect1d(one.validation, other.validation, assume_unique=True)]
    ]
    return sum(shares) / plan.structure.size / comb(repeats, 2) if shares else 0.0


@dataclass(frozen=True)
class Response:
    """A model's squared loss, also on halves and quarters of its rows. NaN where those cannot be fitted."""

    loss: float
    train: float
    of_halves: float
    of_quarters: float
    # Fits on disjoint rows are independent draws at their size, so these are unbiased there.
    between_halves: float
    between_quarters: float
    between_repeats: float
    train_of_halves: float
    unshared: float

    @classmethod
    def of(cls, whole: Sweep, halves: Sweep | None, quarters: Sweep | None, loss: SquaredLoss) -> "Response":
        own = float(whole.cv(loss)[0])
        losses, variances = [np.nan, np.nan], [np.nan, np.nan]
        for level, (count, parts) in enumerate(((2, halves), (4, quarters))):
            if parts is not None:
                starts = range(0, len(parts.plan.splits), count)
                # The parts may cover only the first folds, whose rows may be easier or harder than the rest.
                same_folds = whole.select(range(len(starts))).cv(loss)[0]
                ratio = own / same_folds if same_folds > 0 else 1.0
                spreads = [loss.variance(np.hstack(parts.predictions[start : start + count])) for start in starts]
                losses[level], variances[level] = ratio * parts.cv(loss)[0], ratio * np.concatenate(spreads).mean()
        return cls(
            loss=own,
            train=float(whole.training(loss)[0]),
            of_halves=losses[0],
            of_quarters=losses[1],
            between_halves=variances[0],
            between_quarters=variances[1],
            between_repeats=between_repeats(whole, loss),
            unshared=unshared(whole.plan),
            train_of_halves=np.nan if halves is None else float(halves.training(loss)[0]),
        )

    def variance(self, baseline: float) -> float:
        """At the folds' training size: carried on from its fall between quarters and halves, within three bounds."""
        earlier_fall = self.between_halves / self.between_quarters if self.between_quarters > 0 else 0.0
        # Variance falls at best as one over the rows, and does not rise.
        fall = np.clip(earlier_fall, 0.5, 1)
        # A fall outside those bounds is largely chance, so the halves are moved midway to what the quarters imply.
        implied = fall / earlier_fall if earlier_fall > 0 else 1.0
        # More rows do not raise the bias, so the variance falls by no more than the loss does.
        least = self.between_halves - (self.of_halves - self.loss)
        carried_on = np.fmax(self.between_halves * np.sqrt(implied) * fall, least)
        # Two repeats differ in a fifth of their rows, so they show at least a fifth of the variance (Efron and Stein).
        most = self.between_repeats / self.unshared if self.unshared >= MIN_UNSHARED else np.nan
        # Averaged over tables, a model does no worse than the constant, or than it does on its own training rows.
        # Whatever it loses beyond both is variance, however few rows the halves have.
        beyond_bias = self.loss - max(baseline, self.train)
        # The repeats are all there is where halves cannot be fitted.
        return float(np.nanmax([np.fmin(carried_on, most), self.between_repeats, beyond_bias, 0.0]))

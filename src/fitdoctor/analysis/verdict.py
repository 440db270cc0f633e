"""The floor, the split of the loss, and the verdict."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.variance import Response

MIN_SIGNAL = 0.02  # of the baseline
GOOD_SHARE_OF_LOSS = 0.10
GOOD_SHARE_OF_BASELINE = 0.01
UNDERFIT_BELOW, OVERFIT_ABOVE = 1 / 3, 2 / 3  # variance as a share of the excess
# A gain over the constant this large may well be real, though not proved; twice as large if it is not even measurable.
SUGGESTIVE_SIGNAL = 0.125
SURE_VARIANCE, MAX_LOWERING = 0.75, 0.8
# A model is not called good while the best that we reached might save this share of its loss.
MAX_DOUBT = 0.25
# With fewer independent rows than this, no model can be shown to be near the floor.
MIN_UNITS_FOR_GOOD = 30


@dataclass(frozen=True)
class Decomposition:
    bias2: float
    variance: float
    noise: float

    @classmethod
    def of(cls, loss: float, floor: float, variance: float) -> "Decomposition":
        """Three non-negative parts that sum to the loss."""
        noise = min(floor, loss)
        variance = min(variance, loss - noise)
        return cls(loss - noise - variance, variance, noise)


@dataclass(frozen=True)
class Evidence:
    """Everything that a verdict rests on, as squared losses on held-out rows."""

    baseline: float
    loss: float  # the model's, corrected for tuning
    model: Response
    stack: Response
    reached: float  # the lowest of any model or mix
    signal: Estimate  # what that gains on the constant, with one-sided bounds
    excess: Estimate  # the share of the model's loss that it saves, likewise
    units: int
    ranks_classes: bool = False  # whether it tells the classes apart well, though that may gain little squared loss


def label(baseline: float, parts: Decomposition) -> str:
    """The verdict where the parts are known exactly."""
    excess = parts.bias2 + parts.variance
    if baseline - parts.noise < MIN_SIGNAL * baseline:
        return "no_signal"
    if excess <= GOOD_SHARE_OF_LOSS * (parts.noise + excess) or excess <= GOOD_SHARE_OF_BASELINE * baseline:
        return "good"
    share = parts.variance / excess
    return "underfit" if share < UNDERFIT_BELOW else "overfit" if share > OVERFIT_ABOVE else "both"


def decompose(evidence: Evidence) -> Decomposition:
    """The floor is the lowest loss reached, less the variance that is shown to be in it."""
    variance = evidence.model.variance(evidence.baseline)
    floor = np.fmin(evidence.reached, evidence.stack.of_halves - evidence.stack.between_halves)
    floor = max(float(floor), evidence.reached / 2)
    # The model's own variance is no noise either, but a large one is known too roughly to count in full.
    doubt = min((1 - SURE_VARIANCE) * variance, variance**2 / evidence.loss) if variance > 0 < evidence.loss else 0.0
    floor = min(floor, max(evidence.loss - variance + doubt, MAX_LOWERING * floor))
    return Decomposition.of(evidence.loss, floor, variance)


def verdict(evidence: Evidence, parts: Decomposition) -> str:
    """The verdict from estimates: `unclear` where they cannot carry it."""
    signal, baseline = evidence.signal, evidence.baseline
    proven = signal.low > MIN_SIGNAL * baseline
    if not proven and signal.value < SUGGESTIVE_SIGNAL * baseline * (1 if signal.low > 0 else 2):
        return "unclear" if evidence.ranks_classes else "no_signal"
    likely = label(baseline, parts)
    if likely == "good":
        near_perfect = parts.bias2 + parts.variance <= GOOD_SHARE_OF_BASELINE * baseline
        surely_near = near_perfect or evidence.excess.high < MAX_DOUBT
        return likely if proven and surely_near and evidence.units >= MIN_UNITS_FOR_GOOD else "unclear"
    # Variance is measured on the model itself. Bias shows only where another model does better.
    measurable = evidence.excess.low > 0 or (
        likely == "overfit" and parts.variance > GOOD_SHARE_OF_LOSS * evidence.loss
    )
    # Without fits on halves, only a model that is as wrong on its own training rows is shown to be biased.
    gap_is_small = evidence.loss - evidence.model.train < UNDERFIT_BELOW * (parts.bias2 + parts.variance)
    split_is_known = np.isfinite(evidence.model.between_halves) or likely == "overfit" or gap_is_small
    return likely if measurable and split_is_known and (proven or evidence.loss > baseline) else "unclear"


def by_error_rate(likely: str, saved: Estimate) -> str:
    """For a classifier without probabilities, whose Brier score lies above the floor however well it classifies.

    `saved` is the share of its errors that the best model avoids.
    """
    if likely not in ("underfit", "overfit", "both") or (saved.value > GOOD_SHARE_OF_LOSS and saved.low > 0):
        return likely
    return "good" if saved.value <= GOOD_SHARE_OF_LOSS and saved.high < MAX_DOUBT else "unclear"


def against_given_floor(loss: Estimate, floor: float, variance: float, baseline: float) -> str:
    """The verdict if the user's floor is taken as exact."""
    likely = label(baseline, Decomposition.of(loss.value, floor, variance))
    return "unclear" if likely not in ("good", "no_signal") and loss.low <= floor else likely

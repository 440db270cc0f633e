"""The floor, the split of the loss, and the verdict."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.variance import Response

# These four define the verdicts: see docs/methods.md.
MIN_SIGNAL = 0.02  # of the baseline
GOOD_SHARE_OF_LOSS = 0.10
GOOD_SHARE_OF_BASELINE = 0.01
UNDERFIT_BELOW, OVERFIT_ABOVE = 1 / 3, 2 / 3  # variance as a share of the excess
# A gain over the constant this large may well be real, though not proved; twice as large if it is not even measurable.
SUGGESTIVE_SIGNAL = 0.125
# The next three only turn `good` into `unclear`, on tables too small or weak for the calibration benchmark to hold.
# A model is not called good while the best that we reached might save this share of its loss.
MAX_DOUBT = 0.25
# With fewer independent rows than this, no model can be shown to be near the floor.
MIN_UNITS_FOR_GOOD = 30
# Nor is one that keeps under this share of the gain on the constant: beside a weak signal, any model is near the floor.
MIN_SHARE_OF_SIGNAL = 0.25
# A model has learned its rows by heart if its training loss is under this share of the best held-out one.
MEMORISED = 0.5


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
    ranks: bool = False  # whether it measurably puts the rows in order, though that may gain little squared loss
    step_saves: float = 0.0  # the largest share of the model's loss that an offered step saves
    stiffening_saves: float = 0.0  # the most loss that a less flexible setting of the model saves

    @property
    def has_signal(self) -> bool:
        """The best of several models gains a little by chance, so a small gain needs twice the margin, or the order."""
        low = self.signal.low
        return low > MIN_SIGNAL * self.baseline or (low > 0 and (self.ranks or low > self.signal.value / 2))

    @property
    def memorises(self) -> bool:
        return self.model.train < MEMORISED * self.reached


def _fault(parts: Decomposition) -> str:
    share = parts.variance / (parts.bias2 + parts.variance)
    return "underfit" if share < UNDERFIT_BELOW else "overfit" if share > OVERFIT_ABOVE else "both"


def _is_near_the_floor(baseline: float, parts: Decomposition) -> bool:
    excess = parts.bias2 + parts.variance
    return excess <= GOOD_SHARE_OF_LOSS * (parts.noise + excess) or excess <= GOOD_SHARE_OF_BASELINE * baseline


def label(baseline: float, parts: Decomposition) -> str:
    """The verdict where the parts are known exactly."""
    if baseline - parts.noise < MIN_SIGNAL * baseline:
        return "no_signal"
    return "good" if _is_near_the_floor(baseline, parts) else _fault(parts)


def decompose(evidence: Evidence) -> Decomposition:
    """The floor is the lowest loss reached, less the variance that is shown to be in it."""
    variance = evidence.model.variance(evidence.baseline)
    floor = np.fmin(evidence.reached, evidence.stack.of_halves - evidence.stack.between_halves)
    # With next to no noise, that is a difference of two near-equal estimates, which may even be negative.
    floor = max(float(floor), evidence.reached / 2)
    # The model's own variance is no noise either, but a large one is known too roughly to count in full.
    doubt = variance**2 / evidence.loss if evidence.loss > 0 else 0.0
    floor = min(floor, evidence.loss - variance + doubt)
    # In a model that knows its rows by heart, what less flexibility saves was no missed pattern.
    cured = evidence.stiffening_saves if evidence.memorises else 0.0
    return Decomposition.of(evidence.loss, floor, max(variance, cured))


def verdict(evidence: Evidence, parts: Decomposition) -> str:
    """The verdict from estimates: `unclear` where they cannot carry it."""
    signal, baseline = evidence.signal, evidence.baseline
    proven = evidence.has_signal
    if not proven and signal.value < SUGGESTIVE_SIGNAL * baseline * (1 if signal.low > 0 else 2):
        return "unclear" if evidence.ranks else "no_signal"
    if _is_near_the_floor(baseline, parts) and evidence.step_saves <= GOOD_SHARE_OF_LOSS:
        near_perfect = parts.bias2 + parts.variance <= GOOD_SHARE_OF_BASELINE * baseline
        surely_near = (near_perfect or evidence.excess.high < MAX_DOUBT) and evidence.units >= MIN_UNITS_FOR_GOOD
        if baseline - evidence.loss >= MIN_SHARE_OF_SIGNAL * signal.value:
            return "good" if proven and surely_near else "unclear"
        if not evidence.step_saves:
            return "unclear"
    if parts.bias2 + parts.variance <= 0:
        return "unclear"
    likely = _fault(parts)
    if likely == "underfit" and evidence.memorises and evidence.stiffening_saves > 0:
        return "unclear"
    # Variance is measured on the model itself. Bias shows only where another model does better.
    much_variance = likely == "overfit" and parts.variance > GOOD_SHARE_OF_LOSS * evidence.loss
    measurable = evidence.excess.low > 0 or evidence.step_saves > 0 or much_variance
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

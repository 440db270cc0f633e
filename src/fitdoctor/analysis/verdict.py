"""The verdict, from the model's loss, the floor, the baseline and the variance."""

from dataclasses import dataclass

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.variance import Decomposition

MIN_SIGNAL = 0.02  # of the baseline
GOOD_SHARE_OF_LOSS = 0.10
GOOD_SHARE_OF_BASELINE = 0.01
UNDERFIT_BELOW, OVERFIT_ABOVE = 1 / 3, 2 / 3  # variance as a share of the excess
# A gain over the constant this large may well be real, even where the table is too small to prove it.
SUGGESTIVE_SIGNAL = 0.25
# With fewer independent rows than this, no model can be shown to be near the floor.
MIN_UNITS_FOR_GOOD = 30


@dataclass(frozen=True)
class Evidence:
    baseline: float
    parts: Decomposition
    signal: Estimate  # how much the stack gains on the constant
    excess_is_measurable: bool
    variance_is_known: bool
    units: int


def label(baseline: float, parts: Decomposition) -> str:
    """The verdict where the parts are known exactly."""
    excess = parts.bias2 + parts.variance
    if baseline - parts.noise < MIN_SIGNAL * baseline:
        return "no_signal"
    if excess <= GOOD_SHARE_OF_LOSS * (parts.noise + excess) or excess <= GOOD_SHARE_OF_BASELINE * baseline:
        return "good"
    share = parts.variance / excess
    return "underfit" if share < UNDERFIT_BELOW else "overfit" if share > OVERFIT_ABOVE else "both"


def verdict(evidence: Evidence) -> str:
    """The verdict from estimates: `unclear` where they cannot carry it."""
    proven = evidence.signal.low > MIN_SIGNAL * evidence.baseline
    if not proven and evidence.signal.value < SUGGESTIVE_SIGNAL * evidence.baseline:
        return "no_signal"
    likely = label(evidence.baseline, evidence.parts)
    if likely == "good":
        return likely if proven and evidence.units >= MIN_UNITS_FOR_GOOD else "unclear"
    if likely == "no_signal" or (evidence.excess_is_measurable and evidence.variance_is_known):
        return likely
    return "unclear"

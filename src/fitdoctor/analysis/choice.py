"""Choosing the simplest model that gives up nothing that matters."""

import numpy as np

from fitdoctor.analysis.selection import ties_with
from fitdoctor.plan import Plan

# A loss this much above the best never matters. Up to the second share it does not if it is within a standard error.
NEGLIGIBLE, TOLERABLE = 0.01, 0.03
# The same beside the constant's loss, for near-perfect fits, whose own losses are mostly chance.
NEGLIGIBLE_OF_BASELINE, TOLERABLE_OF_BASELINE = 1e-6, 0.01


def good_enough(samples: np.ndarray, weights: np.ndarray, plan: Plan, baseline: float) -> np.ndarray:
    """Which of the models, with losses (samples, models), give up nothing that matters to the best."""
    losses = np.nan_to_num(weights @ samples, nan=np.inf)
    leader = int(losses.argmin())
    tolerable = max(TOLERABLE * losses[leader], TOLERABLE_OF_BASELINE * baseline)
    allowed = np.where(ties_with(samples, weights, plan, leader), tolerable, NEGLIGIBLE * losses[leader])
    return losses - losses[leader] <= np.maximum(allowed, NEGLIGIBLE_OF_BASELINE * baseline)

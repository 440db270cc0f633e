"""Choosing the simplest model that gives up nothing that matters."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from fitdoctor.analysis.intervals import difference
from fitdoctor.analysis.selection import best, choices_without_each_fold, ties_with
from fitdoctor.analysis.tuned import Tuned, singles
from fitdoctor.data.dataset import Dataset
from fitdoctor.losses import Loss
from fitdoctor.plan import Plan
from fitdoctor.sweep import Sweep

# A loss this much above the best never matters. Up to the second share it does not if it is within a standard error.
NEGLIGIBLE, TOLERABLE = 0.01, 0.03
# The same beside the constant's loss, for near-perfect fits, whose own losses are mostly chance.
NEGLIGIBLE_OF_BASELINE, TOLERABLE_OF_BASELINE = 1e-6, 0.01
# A blend must beat the simplest good model by this share, and with this one-sided confidence.
BLEND_GAIN, BLEND_CONFIDENCE = 0.02, 0.9


def good_enough(samples: np.ndarray, weights: np.ndarray, plan: Plan, baseline: float) -> np.ndarray:
    """Which of the models, with losses (samples, models), give up nothing that matters to the best."""
    losses = np.nan_to_num(weights @ samples, nan=np.inf)
    leader = int(losses.argmin())
    tolerable = max(TOLERABLE * losses[leader], TOLERABLE_OF_BASELINE * baseline)
    allowed = np.where(ties_with(samples, weights, plan, leader), tolerable, NEGLIGIBLE * losses[leader])
    return losses - losses[leader] <= np.maximum(allowed, NEGLIGIBLE_OF_BASELINE * baseline)


def choose_settings(sweep: Sweep, loss: Loss, baseline: float) -> tuple[int, list[int]]:
    """The best candidate of the lowest degree that is good enough; and for each fold, the other folds' choice."""
    best(sweep, loss)  # refuses a model that failed throughout
    degrees = np.array([settings.get("degree", 0) for settings in sweep.candidates])
    enough = good_enough(*sweep.samples(loss), sweep.plan, baseline)
    allowed = np.flatnonzero(degrees <= degrees[enough].min())
    rivals = sweep.select(candidates=allowed.tolist())
    return int(allowed[best(rivals, loss)]), allowed[choices_without_each_fold(rivals, loss)].tolist()


def side_by_side(models: Sequence[Tuned], loss: Loss) -> Sweep:
    """One sweep with a candidate per model, and their held-out predictions."""
    return reduce(Sweep.joined, (each.corrected(loss).without_training_outputs() for each in models))


def choose(panel: Sequence[Tuned], dataset: Dataset, loss: Loss, baseline: float) -> tuple[Tuned, str]:
    """The simplest good model, or a blend that is measurably better, and why. The panel comes simplest first."""
    together, count = side_by_side(panel, loss), len(singles(panel))
    (samples, weights), plan = together.samples(loss), together.plan
    enough = good_enough(samples[:, :count], weights, plan, baseline)
    simplest = int(enough.argmax())
    for position in range(count, len(panel)):
        saved = difference(samples[:, simplest] - samples[:, position], weights, plan, BLEND_CONFIDENCE)
        if saved.low > 0 and saved.value > BLEND_GAIN * (weights @ samples[:, simplest]):
            return panel[position], "blend"
    # Choosing among families has a winner's curse of its own, so each fold is scored on the other folds' best.
    tuned = panel[simplest].as_picked(together.following(choices_without_each_fold(together, loss).tolist()))
    tied = [each.name for each, good in zip(panel, enough, strict=False) if good]

    def first_would_do() -> bool:
        degree = tuned.settings.get("degree")
        path = [at for at, each in enumerate(tuned.sweep.candidates) if each.get("degree") == degree]
        return bool(good_enough(*tuned.sweep.select(None, path).samples(loss), plan, baseline)[0])

    usual = "simplest" if len(tied) > 1 else "best"
    return tuned, tuned.family.reason(tuned.name, tied, first_would_do, dataset, plan) or usual

"""One model against the floor: which fits that takes, and what they show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.pipeline import Pipeline

from fitdoctor.analysis.floor import mix, stack, within_range
from fitdoctor.analysis.intervals import difference, estimate, share_saved
from fitdoctor.analysis.tuned import Tuned, singles
from fitdoctor.analysis.variance import Response
from fitdoctor.analysis.verdict import MIN_SIGNAL, Decomposition, Evidence, by_error_rate, decompose, verdict
from fitdoctor.diagnosis.study import Study
from fitdoctor.losses import MISRANKED, WRONG_CLASS, Loss
from fitdoctor.models.estimators import gives_probabilities
from fitdoctor.models.registry import Contender, family_named
from fitdoctor.sweep import Sweep, of_predictions

ONE_SIDED = 0.95
# Stricter than the 95% that the floor's bound must hold in, since the lowest of several losses flatters.
FLOOR_CONFIDENCE = 0.995
# A model with less weight than this in the stack is not refitted on halves.
MIN_WEIGHT = 0.08
# Far enough above a coin's 0.5 that the one-sided bound does not pass it by chance.
USEFUL_AUC = 0.58
# In standard errors of a rank correlation. Folds share rows, which widens its chance by √2, and several are tried.
SURE_ORDER = 4.5


@dataclass(frozen=True, eq=False)
class Examination:
    study: Study
    subject: Tuned
    panel: Sequence[Tuned]
    stack: Sweep
    best: Mapping[Loss, Sweep]  # by loss, the model or mix that went lowest
    floor_high: float
    evidence: Evidence
    parts: Decomposition
    verdict: str
    chosen: bool  # whether fitdoctor chose the subject


@dataclass(frozen=True)
class Tried:
    """What the steps showed."""

    offered: Sequence[Sweep] = ()  # models on the same folds, which the floor must not lie above
    stiffening_saves: float = 0.0


def own_contender(model: Any) -> Contender:
    name = f"{type(model.steps[-1][1]).__name__} pipeline" if isinstance(model, Pipeline) else type(model).__name__
    return Contender(f"your {name}" if family_named(name).built_in else name, model, {}, ours=False)


def _stack_on_halves(study: Study, members: Sequence[Tuned], weights: np.ndarray) -> Sweep | None:
    """`weights` has one more entry than there are members, for the constant."""
    used = np.append(weights[:-1] >= MIN_WEIGHT, True)
    halves = [study.parts(member, 2) for member, needed in zip(members, used, strict=False) if needed]
    fitted = [within_range(study.dataset.target, sweep) for sweep in halves if sweep is not None]
    if not fitted or len(fitted) < len(halves):
        return None
    return mix(study.dataset.target, [*fitted, study.constant_on(fitted[0].plan)], weights[used] / weights[used].sum())


def _order_score(study: Study, sweep: Sweep) -> float:
    """How many standard errors the rank correlation of predictions and targets, within folds, lies above zero."""
    target, folds = study.dataset.target, sweep.plan.first_repeat().splits

    def ranks(values: np.ndarray) -> np.ndarray:
        return (rankdata(values, axis=0) - (len(values) + 1) / 2) / len(values)

    truth = study.loss.ideal(target.values, target.class_count).reshape(len(target.values), -1)
    actual = np.vstack([ranks(truth[split.validation]) for split in folds])
    predicted = np.vstack([ranks(each.reshape(len(each), -1)) for each in sweep.predictions[: len(folds)]])
    spread = np.sqrt(np.sum(actual**2, axis=0) * np.sum(predicted**2, axis=0))
    units = min(len(actual), study.plan.structure.units)
    return float(np.max(np.sum(actual * predicted, axis=0) / np.where(spread > 0, spread, np.inf)) * np.sqrt(units))


def _ranks_rows(study: Study, stacked: Sweep, members: Sequence[Tuned]) -> bool:
    """A rare class or a few huge targets may leave the squared loss much as it was, though the rows are told apart."""
    if study.dataset.target.classes is not None:
        ranked = of_predictions(study.plan, study.dataset.target.values, stacked.predictions, [MISRANKED])
        if 1 - estimate(ranked, MISRANKED, ONE_SIDED).high > USEFUL_AUC:
            return True
    return any(_order_score(study, each.honest) > SURE_ORDER for each in members)


def examine(
    study: Study, panel: Sequence[Tuned], subject: Tuned, tried: Tried | None = None, chosen: bool = False
) -> Examination:
    tried = tried or Tried()
    loss, target, plan = study.loss, study.dataset.target, study.plan
    members = singles([*dict.fromkeys([*panel, subject])])
    stacked, weights = stack(target, [*(within_range(target, each.honest) for each in members), study.constant])

    def best_in(loss: Loss) -> Sweep:
        rivals = [stacked, study.constant, *tried.offered, *(each.corrected(loss) for each in (subject, *panel))]
        return min(rivals, key=lambda each: each.cv(loss)[0])

    best = {each: best_in(each) for each in study.losses}
    (of_constant, shares), (of_best, _) = study.constant.samples(loss), best[loss].samples(loss)
    baseline = float(study.constant.cv(loss)[0])
    signal = difference((of_constant - of_best)[:, 0], shares, plan, ONE_SIDED)
    evidence = Evidence(
        baseline=baseline,
        loss=subject.cv(loss),
        model=study.response(subject),
        stack=Response.of(stacked, _stack_on_halves(study, members, weights), None, loss),
        reached=float(best[loss].cv(loss)[0]),
        signal=signal,
        excess=share_saved(subject.corrected(loss), best[loss], loss, ONE_SIDED),
        units=plan.structure.units,
        ranks=signal.low <= MIN_SIGNAL * baseline and _ranks_rows(study, stacked, members),
        step_saves=max((1 - each.cv(loss)[0] / subject.cv(loss) for each in tried.offered), default=0.0),
        stiffening_saves=tried.stiffening_saves,
    )
    parts = decompose(evidence)
    found = verdict(evidence, parts)
    if target.classes is not None and not gives_probabilities(subject.model):
        found = by_error_rate(
            found, share_saved(subject.corrected(WRONG_CLASS), best[WRONG_CLASS], WRONG_CLASS, ONE_SIDED)
        )
    floor_high = estimate(best[loss], loss, FLOOR_CONFIDENCE).high
    return Examination(study, subject, panel, stacked, best, floor_high, evidence, parts, found, chosen)

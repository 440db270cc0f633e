"""One model against the floor: which fits that takes, and what they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from fitdoctor.analysis.floor import mix, stack, within_range
from fitdoctor.analysis.intervals import difference, share_saved
from fitdoctor.analysis.variance import Response
from fitdoctor.analysis.verdict import Decomposition, Evidence, decompose, verdict
from fitdoctor.models.catalog import Contender
from fitdoctor.sweep import Sweep
from fitdoctor.workflow.study import Study, Tuned, estimate

ONE_SIDED = 0.95
# Stricter than the 95% that the floor's bound must hold in, since the lowest of several losses flatters.
FLOOR_CONFIDENCE = 0.995
# A model with less weight than this in the stack is not refitted on halves.
MIN_WEIGHT = 0.08


@dataclass(frozen=True, eq=False)
class Examination:
    study: Study
    subject: Tuned
    panel: Sequence[Tuned]
    stack: Sweep
    floor_high: float
    evidence: Evidence
    parts: Decomposition
    verdict: str


def own_contender(model: Any) -> Contender:
    name = f"{type(model.steps[-1][1]).__name__} pipeline" if isinstance(model, Pipeline) else type(model).__name__
    return Contender(name, model, {}, built_in=False)


def _stack_on_halves(study: Study, members: Sequence[Tuned], weights: np.ndarray) -> Sweep | None:
    """`weights` has one more entry than there are members, for the constant."""
    used = np.append(weights[:-1] >= MIN_WEIGHT, True)
    halves = [study.parts(member, 2) for member, needed in zip(members, used, strict=False) if needed]
    fitted = [within_range(study.dataset.target, sweep) for sweep in halves if sweep is not None]
    if not fitted or len(fitted) < len(halves):
        return None
    return mix(study.dataset.target, [*fitted, study.constant_on(fitted[0].plan)], weights[used] / weights[used].sum())


def examine(study: Study, panel: Sequence[Tuned], subject: Tuned) -> Examination:
    loss, target, plan = study.loss, study.dataset.target, study.plan
    members = [each for each in dict.fromkeys([*panel, subject]) if not each.members]
    stacked, weights = stack(target, [*(within_range(target, each.honest) for each in members), study.constant])
    rivals = [stacked, study.constant, *(each.corrected(loss) for each in (subject, *panel))]
    reached = min(rivals, key=lambda each: each.cv(loss)[0])

    (of_constant, shares), (of_best, _) = study.constant.samples(loss), reached.samples(loss)
    evidence = Evidence(
        baseline=float(study.constant.cv(loss)[0]),
        loss=subject.cv(loss),
        model=study.response(subject),
        stack=Response.of(stacked, _stack_on_halves(study, members, weights), None, loss),
        reached=float(reached.cv(loss)[0]),
        signal=difference((of_constant - of_best)[:, 0], shares, plan, ONE_SIDED),
        excess=share_saved(subject.corrected(loss), reached, loss, ONE_SIDED),
        units=plan.structure.units,
    )
    parts = decompose(evidence)
    return Examination(
        study,
        subject,
        panel,
        stacked,
        estimate(reached, loss, FLOOR_CONFIDENCE).high,
        evidence,
        parts,
        verdict(evidence, parts),
    )

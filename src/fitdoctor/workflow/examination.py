"""One model against the floor: which fits that takes, and what they show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitdoctor.analysis.floor import Stack
from fitdoctor.analysis.intervals import difference
from fitdoctor.analysis.variance import Decomposition, decompose, estimate_variance
from fitdoctor.analysis.verdict import Evidence, verdict
from fitdoctor.errors import InputError
from fitdoctor.metrics import Metric
from fitdoctor.models import catalog
from fitdoctor.models.catalog import Contender
from fitdoctor.plan import Plan, Structure, make_plan
from fitdoctor.sweep import Sweep, Workers
from fitdoctor.tables.dataset import Dataset
from fitdoctor.workflow.inputs import stream
from fitdoctor.workflow.study import Study, Tuned, estimate

FOLDS = 5
# Repeats steady the estimates of a small table. A large one is steady without them.
REPEATS, MAX_ROWS_FOR_REPEATS = 3, 2_000
ONE_SIDED = 0.95
# A model with less weight than this in the stack is not refitted on halves.
MIN_WEIGHT = 0.05


@dataclass(frozen=True, eq=False)
class Examination:
    study: Study
    subject: Tuned
    candidates: Sequence[Tuned]
    constant: Sweep
    stack: Sweep
    floor_high: float
    parts: Decomposition
    verdict: str


def _fold_count(structure: Structure) -> int:
    available = structure.units if structure.time is None else len(np.unique(structure.time)) - 1
    if available < 3:
        what = "groups" if structure.time is None else "moments in time"
        raise InputError(f"A diagnosis needs more {what} than this table has, to validate on some and train on others.")
    return min(FOLDS, available)


def _plan(dataset: Dataset, cv: Any, seed: int) -> Plan:
    structure = dataset.structure
    cv = _fold_count(structure) if cv is None else cv
    repeats = REPEATS if isinstance(cv, int) and structure.size <= MAX_ROWS_FOR_REPEATS else 1
    plan = make_plan(cv, structure, dataset.target.values, stream(seed, "folds"), repeats)
    return plan if plan.batches is None else plan.in_pieces(FOLDS)


def _side_by_side(sweeps: Sequence[Sweep]) -> list[np.ndarray]:
    return [np.concatenate(each, axis=1) for each in zip(*(sweep.predictions or [] for sweep in sweeps), strict=True)]


def _variance_in_stack(study: Study, stack: Stack, stacked: Sweep, panel: Sequence[Tuned]) -> float:
    """How much of the stack's loss its half fits show to be its own variance, and so no part of the noise."""
    folds = study.plan.first_repeat()
    used = np.append(stack.weights.mean(axis=0)[:-1] >= MIN_WEIGHT, True)
    halves = [study.parts(member, 2) for member, needed in zip(panel, used, strict=False) if needed]
    fitted = [sweep for sweep in halves if sweep is not None]
    if not fitted or len(fitted) < len(halves):
        return 0.0
    mix = stack.weights.mean(axis=0)[used]
    lean = Stack(np.tile(mix / mix.sum(), (len(folds.splits), 1)), [])
    crossed = lean.loss_without_variance(
        study.dataset.target, folds, _side_by_side([*fitted, study.constant(fitted[0].plan)])
    )
    first = stacked.select(range(len(folds.splits))).cv(study.loss)[0]
    return float(np.clip(first - np.average(crossed, weights=folds.validation_sizes), 0, first / 2))


def _tune_all(study: Study, contenders: Sequence[Contender]) -> list[Tuned]:
    tuned = []
    for contender in contenders:
        try:
            tuned += study.tune(contender)
        except InputError:  # a helper that cannot fit this table has nothing to add
            continue
    return tuned


def examine(
    dataset: Dataset, given: Contender | None, metric: Metric, seed: int, workers: Workers, cv: Any = None
) -> Examination:
    """Diagnose the given model or, with none, the best of the built-in ones."""
    structure = dataset.structure
    plan = _plan(dataset, cv, seed)
    study = Study(dataset, plan, metric, seed, workers)
    loss = study.loss

    own = [] if given is None else study.tune(given)[:1]
    candidates = _tune_all(study, catalog.choosable(dataset))
    if not own and not candidates:
        raise InputError("No built-in model could fit this table. Check it for huge values.")
    subject = own[0] if own else min(candidates, key=lambda each: each.corrected(metric.loss).cv(metric.loss)[0])
    panel = [*own, *candidates, *_tune_all(study, catalog.floor_helpers(dataset))]

    constant = study.constant(plan)
    stack = Stack.of(dataset.target, plan, _side_by_side([*(member.honest for member in panel), constant]))
    stacked = study.scored(stack.predictions, plan)
    reached = min(
        stacked, constant, *(each.corrected(loss) for each in (*own, *candidates)), key=lambda each: each.cv(loss)[0]
    )
    floor = min(reached.cv(loss)[0], stacked.cv(loss)[0] - _variance_in_stack(study, stack, stacked, panel))

    baseline, model = constant.cv(loss)[0], subject.corrected(loss)
    halves, quarters = study.parts(subject, 2), study.parts(subject, 4)
    parts = decompose(model.cv(loss)[0], floor, estimate_variance(subject.chosen, halves, quarters, loss, baseline))

    (of_constant, weights), (of_model, _), (of_best, _) = (each.samples(loss) for each in (constant, model, reached))
    # As a share of each fold's loss, one wild fold cannot drown the evidence of the others.
    excess = 1 - (of_best - (reached.cv(loss)[0] - floor)) / np.maximum(of_model, np.finfo(float).tiny)
    evidence = Evidence(
        baseline,
        parts,
        signal=difference((of_constant - of_best)[:, 0], weights, plan, ONE_SIDED),
        excess_is_measurable=difference(np.clip(excess[:, 0], -1, 1), weights, plan, ONE_SIDED).low > 0,
        variance_is_known=halves is not None or parts.bias2 < parts.variance / 2,
        units=structure.units,
    )
    high = estimate(reached, loss).high
    return Examination(study, subject, candidates, constant, stacked, high, parts, verdict(evidence))


def own_contender(model: Any) -> Contender:
    return Contender(type(model).__name__, model, {})

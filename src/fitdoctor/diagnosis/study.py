"""Running the fits of a diagnosis, all on one plan."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from fitdoctor.analysis.choice import choose_settings
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.analysis.variance import Response
from fitdoctor.data.dataset import Dataset
from fitdoctor.diagnosis.effort import Budget, Effort
from fitdoctor.errors import InputError
from fitdoctor.losses import Metric
from fitdoctor.models.registry import Contender, engine_for
from fitdoctor.models.search import run_search
from fitdoctor.plan import Plan, disjoint_parts, make_plan
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import Engine, Request, Settings, Sweep, Workers, fill, of_predictions

# Repeats steady the estimates of a small table. A large one is steady without them.
REPEATS, MAX_ROWS_FOR_REPEATS = 3, 1_000
# Smaller training sets are scored on folds that hold about this many rows in all, and on at least two.
ROWS_FOR_PARTS = 6_000
# Training losses are taken on a sample of this many rows, which is plenty to show the gap.
TRAINING_ROWS = 2_000
# A sweep with more candidates than this keeps no predictions, and refits its shortlist for them.
MAX_KEPT_CANDIDATES = 32
# A candidate with this many times the leader's loss on the first folds can neither win nor add much to a blend.
RACE_FOLDS, HOPELESS = 2, 1.4


def _plan(dataset: Dataset, cv: Any, seed: int, effort: Effort) -> Plan:
    structure = dataset.structure
    if cv is None:
        cv = min(effort.folds, structure.units if structure.time is None else len(np.unique(structure.time)) - 1)
        if cv < 3:
            what = "groups" if structure.time is None else "moments in time"
            raise InputError(
                f"A diagnosis needs more {what} than this table has, to validate on some and train on others."
            )
    small = structure.units <= MAX_ROWS_FOR_REPEATS and structure.size <= 10 * MAX_ROWS_FOR_REPEATS
    repeats = REPEATS if isinstance(cv, int) and small and effort.repeats else 1
    plan = make_plan(cv, structure, dataset.target.values, stream(seed, "folds"), repeats)
    return plan if plan.batches is None else plan.in_pieces(effort.folds)


class Study:
    def __init__(
        self,
        dataset: Dataset,
        metric: Metric,
        seed: int,
        workers: Workers,
        cv: Any = None,
        effort: Effort | None = None,
        budget: Budget | None = None,
    ) -> None:
        self.dataset, self.metric, self.seed, self.workers = dataset, metric, seed, workers
        self.effort, self.budget = effort or Effort(dataset.structure.size), budget or Budget()
        self.plan = _plan(dataset, cv, seed, self.effort)
        self.task, self.loss = dataset.target.task, dataset.target.task.loss
        self.losses = tuple(dict.fromkeys([self.loss, metric.loss, self.task.headline.loss]))
        self.dropped_early: list[str] = []
        self._parts: dict[tuple[Sweep, int], Sweep] = {}

    def on(self, dataset: Dataset) -> "Study":
        """The same study of another version of the table. The same rows get the same folds."""
        other = Study(dataset, self.metric, self.seed, self.workers, None, self.effort, self.budget)
        own, new = self.dataset.structure, dataset.structure
        if own.size == new.size and own.units == new.units:
            other.plan = self.plan
        return other

    def engine(self, contender: Contender, candidates: Sequence[Settings]) -> Engine:
        dataset = self.dataset.in_own_order if contender.ours else self.dataset
        return engine_for(contender.model, candidates, dataset, self.seed)

    def fit(self, contender: Contender, candidates: Sequence[Settings], plan: Plan, keep: bool = True) -> Sweep:
        request = Request(self.losses, keep, TRAINING_ROWS)
        return fill(self.engine(contender, candidates), plan, request, self.workers, f"Fitting {contender.name}")

    def _search(self, contender: Contender) -> Sweep:
        search = contender.search(self.dataset)
        keep = len(search.first()) <= MAX_KEPT_CANDIDATES
        return run_search(search, lambda each: self.fit(contender, each, self.plan, keep), self.metric.loss)

    def tune(self, contender: Contender) -> Tuned:
        """The contender at its best."""
        return self._choose(contender, self._search(contender))

    def tune_variants(self, contender: Contender) -> list[Tuned]:
        """Each model that one search of a family stands for, at its best."""
        sweep = self._search(contender)
        variants = contender.family.variants(contender, sweep.candidates)
        return [
            self._choose(replace(contender, name=name), sweep.select(None, each)) for name, each in variants.items()
        ]

    def race(self, contender: Contender, leader: Tuned) -> list[Tuned]:
        """As `tune` on a fixed grid, but candidates far behind the leader after two folds go no further."""
        if len(self.plan.splits) <= RACE_FOLDS:
            return [self.tune(contender)]
        candidates, loss = contender.search(self.dataset).first(), self.loss
        opening = self.fit(contender, candidates, self.plan.with_splits(self.plan.splits[:RACE_FOLDS]))
        bar = HOPELESS * leader.chosen.select(range(RACE_FOLDS)).cv(loss)[0]
        hopeful = np.flatnonzero(opening.cv(loss) <= bar).tolist()
        if not hopeful:
            self.dropped_early.append(contender.name)
            return []
        later_folds = self.plan.with_splits(self.plan.splits[RACE_FOLDS:])
        rest = self.fit(contender, [candidates[at] for at in hopeful], later_folds)
        return [self._choose(contender, opening.select(candidates=hopeful).continued(rest))]

    def _choose(self, contender: Contender, sweep: Sweep) -> Tuned:
        loss = self.metric.loss
        choice, choices = choose_settings(sweep, loss, self.constant.cv(loss)[0])
        shortlist = list(dict.fromkeys([choice, *choices]))
        if sweep.outputs is not None:
            refitted = sweep.select(candidates=shortlist)
        else:
            refitted = self.fit(contender, [sweep.candidates[each] for each in shortlist], self.plan)
        honest = refitted.following([shortlist.index(each) for each in choices])
        return Tuned(contender, replace(sweep, outputs=None), choice, refitted.select(candidates=[0]), honest)

    def allows(self, stage: str, tuned: Tuned, fits: int) -> bool:
        """Whether the time budget has room for a stage that fits this model so many times."""
        return self.budget.allows(stage, 0 if tuned.contender.ours else fits * self.effort.fit_seconds)

    def refit(self, tuned: Tuned, plan: Plan) -> Sweep:
        """The choice on other training sets."""
        return tuned.refitted(lambda each: self.fit(each.contender, [each.settings], plan), self.dataset.target)

    @cached_property
    def folds_for_parts(self) -> Plan:
        folds = self.plan.first_repeat()
        enough = max(2, int(np.searchsorted(np.cumsum(folds.validation_sizes), ROWS_FOR_PARTS)) + 1)
        enough = len(folds.splits) if folds.structure.time is not None else enough
        return folds.with_splits(folds.splits[: min(enough, max(self.effort.part_folds or enough, 1))])

    @cached_property
    def _part_plans(self) -> dict[int, Plan | None]:
        rng = stream(self.seed, "parts")
        return {count: disjoint_parts(self.folds_for_parts, count, rng) for count in (2, 4)}

    def parts(self, tuned: Tuned, count: int) -> Sweep | None:
        """The choice refitted on disjoint halves or quarters of each fold. None if they are too small for it."""
        plan = self._part_plans[count] if self.effort.part_folds != 0 or tuned.contender.ours else None
        if plan is None:
            return None

        def fitted(single: Tuned) -> Sweep:
            if (single.chosen, count) not in self._parts:
                self._parts[single.chosen, count] = self.refit(single, plan)
            return self._parts[single.chosen, count]

        sweep = tuned.refitted(fitted, self.dataset.target)
        return None if sweep.failed else sweep

    def response(self, tuned: Tuned) -> Response:
        return Response.of(tuned.chosen, self.parts(tuned, 2), self.parts(tuned, 4), self.loss)

    def held_out(self, sweep: Sweep) -> tuple[np.ndarray, np.ndarray]:
        """The rows that the first repeat holds out, and their predictions."""
        folds = sweep.plan.first_repeat().splits
        rows = np.concatenate([split.validation for split in folds])
        once = np.sort(np.unique(rows, return_index=True)[1])  # a user's splits may overlap
        return rows[once], np.concatenate(sweep.predictions[: len(folds)])[once, 0]

    def row_losses(self, sweep: Sweep) -> np.ndarray:
        """Each row's held-out squared loss. NaN for a row that is never held out."""
        (rows, predicted), losses = self.held_out(sweep), np.full(self.dataset.structure.size, np.nan)
        losses[rows] = self.loss.per_row(self.dataset.target.values[rows], predicted[:, None])[:, 0]
        return losses

    @cached_property
    def constant(self) -> Sweep:
        return self.constant_on(self.plan)

    def constant_on(self, plan: Plan) -> Sweep:
        """The best constant of each split's training rows."""
        constants = [self.dataset.target.best_constant(split.train) for split in plan.splits]
        repeated = [np.broadcast_to(c, (n, 1, *c.shape)) for c, n in zip(constants, plan.validation_sizes, strict=True)]
        return of_predictions(plan, self.dataset.target.values, repeated, self.losses)

"""Running the fits of a diagnosis, all on one plan."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitdoctor.analysis import selection
from fitdoctor.analysis.intervals import Estimate, loss_estimate
from fitdoctor.metrics import SQUARED_LOSS, Metric
from fitdoctor.models.catalog import Contender, penalty_name
from fitdoctor.models.search import run_search, search_for
from fitdoctor.plan import Plan, disjoint_parts
from fitdoctor.sweep import Request, Settings, Sweep, Workers, fill, of_predictions
from fitdoctor.tables.dataset import Dataset
from fitdoctor.workflow.inputs import stream

# Training losses are taken on a sample of this many rows, which is plenty to show the gap.
TRAINING_ROWS = 5_000
# A sweep with more predictions than this keeps none, and refits its shortlist for them.
MAX_KEPT_CANDIDATES = 32


@dataclass(frozen=True, eq=False)
class Tuned:
    """A contender after tuning."""

    contender: Contender
    sweep: Sweep
    choice: int
    chosen: Sweep  # the choice alone, with its predictions
    honest: Sweep  # on each fold, the choice that the other folds would have made

    @property
    def settings(self) -> Settings:
        return self.sweep.candidates[self.choice]

    def corrected(self, loss: str) -> Sweep:
        """The losses to report: free of the winner's curse, and never better than the choice's own."""
        return max(self.chosen, self.honest, key=lambda sweep: sweep.cv(loss)[0])


def estimate(sweep: Sweep, loss: str) -> Estimate:
    """The held-out loss of a sweep's only candidate."""
    samples, weights = sweep.samples(loss)
    return loss_estimate(samples[:, 0], weights, sweep.plan, loss)


class Study:
    def __init__(self, dataset: Dataset, plan: Plan, metric: Metric, seed: int, workers: Workers) -> None:
        self.dataset, self.plan, self.metric, self.seed, self.workers = dataset, plan, metric, seed, workers
        self.loss = SQUARED_LOSS[dataset.target.task]
        shown = ["error"] if dataset.target.classes is not None else []
        self.losses = tuple(dict.fromkeys([self.loss, metric.loss, *shown]))
        self._parts: dict[tuple[Tuned, int], Sweep | None] = {}

    def fit(self, contender: Contender, candidates: Sequence[Settings], plan: Plan, label: str) -> Sweep:
        request = Request(self.losses, keep_predictions=True, training_rows=TRAINING_ROWS)
        return fill(contender.family(self.dataset, self.seed, candidates), plan, request, self.workers, label)

    def tune(self, contender: Contender) -> list[Tuned]:
        """The contender at its best; or, where the search mixes penalties, each kind of penalty at its best."""
        search = search_for(contender.model, contender.grid, self.dataset, to_zero=False)
        request = Request(self.losses, len(search.first()) <= MAX_KEPT_CANDIDATES, TRAINING_ROWS)

        def fit(candidates: list[Settings]) -> Sweep:
            family = contender.family(self.dataset, self.seed, candidates)
            return fill(family, self.plan, request, self.workers, f"Fitting {contender.name}")

        sweep = run_search(search, fit, self.metric.loss)
        if contender.name != "linear" or "l1_ratio" not in contender.grid:
            return [self._choose(contender, sweep)]
        ratios = np.array([settings["l1_ratio"] for settings in sweep.candidates])
        return [
            self._choose(
                replace(contender, name=penalty_name(ratio)),
                sweep.select(None, np.flatnonzero(ratios == ratio).tolist()),
            )
            for ratio in np.unique(ratios)
        ]

    def _choose(self, contender: Contender, sweep: Sweep) -> Tuned:
        choice = selection.best(sweep, self.metric.loss)
        choices = selection.choices_without_each_fold(sweep, self.metric.loss).tolist()
        shortlist = list(dict.fromkeys([choice, *choices]))
        if sweep.predictions is not None:
            refitted = sweep.select(candidates=shortlist)
        else:
            settings = [sweep.candidates[each] for each in shortlist]
            refitted = self.fit(contender, settings, self.plan, f"Fitting {contender.name}")
        honest = refitted.following([shortlist.index(each) for each in choices])
        return Tuned(contender, replace(sweep, predictions=None), choice, refitted.select(candidates=[0]), honest)

    @cached_property
    def _part_plans(self) -> dict[int, Plan | None]:
        rng = stream(self.seed, "parts")
        return {count: disjoint_parts(self.plan.first_repeat(), count, rng) for count in (2, 4)}

    def parts(self, tuned: Tuned, count: int) -> Sweep | None:
        """The choice refitted on disjoint halves or quarters of each fold. None if they are too small for it."""
        if (tuned, count) not in self._parts:
            plan, label = self._part_plans[count], f"Refitting {tuned.contender.name} on fewer rows"
            sweep = None if plan is None else self.fit(tuned.contender, [tuned.settings], plan, label)
            self._parts[tuned, count] = None if sweep is None or sweep.failed else sweep
        return self._parts[tuned, count]

    def constant(self, plan: Plan) -> Sweep:
        """The best constant of each split's training rows."""
        constants = [self.dataset.target.best_constant(split.train) for split in plan.splits]
        repeated = [np.broadcast_to(c, (n, 1, *c.shape)) for c, n in zip(constants, plan.validation_sizes, strict=True)]
        return self.scored(repeated, plan)

    def scored(self, predictions: Sequence[np.ndarray], plan: Plan) -> Sweep:
        return of_predictions(plan, self.dataset.target.values, predictions, self.losses)

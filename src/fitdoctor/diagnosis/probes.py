"""Quick fits that show whether a change to the table changes the error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.diagnosis.effort import Effort
from fitdoctor.diagnosis.study import Study
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.models.boosting import BOOSTING
from fitdoctor.models.linear_family import LINEAR
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import Sweep, Workers

SAMPLE_ROWS = 3_000
TREES = [{"depth": 4, "trees": count} for count in (10, 30, 100)]
ALPHAS = {REGRESSION: (1e-7, 1e-2, 1.0), CLASSIFICATION: (1e-3, 1e-1)}
# One loss is measurably lower if it saves this share, by so many standard errors; or half of the other, which a few
# wild rows may do without being any evidence of the usual kind.
MIN_SAVED, STANDARD_ERRORS, PLAINLY_SAVED = 0.05, 2.5, 0.5


@dataclass(frozen=True, eq=False)
class Probe:
    """One model's held-out predictions on one version of the table."""

    study: Study
    sweep: Sweep

    @property
    def loss(self) -> float:
        return float(self.sweep.cv(self.study.loss)[0])

    @cached_property
    def row_losses(self) -> np.ndarray:
        return self.study.row_losses(self.sweep)

    def beats(self, other: "Probe") -> bool:
        """Measurably, on the same rows."""
        scored = np.isfinite(self.row_losses + other.row_losses)
        saved, before = (other.row_losses - self.row_losses)[scored], other.row_losses[scored].sum()
        if saved.sum() <= MIN_SAVED * before:
            return False
        groups = self.study.dataset.structure.groups
        centred = saved - saved.mean()
        by_unit = centred if groups is None else np.bincount(groups[scored], centred)
        return bool(saved.sum() > min(STANDARD_ERRORS * np.linalg.norm(by_unit), PLAINLY_SAVED * before))


def best_of(probes: Sequence[Probe]) -> Probe:
    return min(probes, key=lambda probe: probe.loss)


def quick_probe(study: Study) -> Probe:
    """The best of a few boosted trees and ridge regressions."""
    plan, probes = study.plan.first_repeat(), []
    lines = [{"alpha": alpha} for alpha in ALPHAS[study.task]]
    for contender, candidates in ((BOOSTING.contender(study.dataset), TREES), (LINEAR.contender(study.dataset), lines)):
        sweep = study.fit(contender, candidates, plan)
        probes += [Probe(study, sweep.select(None, [at])) for at in range(len(candidates)) if at not in sweep.failed]
    if not probes:
        raise InputError("No built-in model could fit this table. Check it for huge values.")
    return best_of(probes)


@dataclass(frozen=True)
class Prober:
    seed: int
    workers: Workers

    def pair(self, first: Dataset, second: Dataset, including: Sequence[int] | np.ndarray = ()) -> tuple[Probe, Probe]:
        """Quick probes of two versions of the same rows, on a sample that holds the rows in `including`."""
        size = first.structure.size
        if size > SAMPLE_ROWS:
            rows = np.union1d(stream(self.seed, "probe").permutation(size)[:SAMPLE_ROWS], including).astype(int)
            first, second = first.take(rows), second.take(rows)
        return self._probe(first), self._probe(second)

    def _probe(self, dataset: Dataset) -> Probe:
        effort = Effort(dataset.structure.size, repeats=False)
        return quick_probe(Study(dataset, dataset.target.task.metric(), self.seed, self.workers, None, effort))

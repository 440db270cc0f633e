"""What `tune`, `compare` and `learning_curve` share: one table's folds, and the scoring of models on them."""

from collections.abc import Sequence
from typing import Any

from fitdoctor.api.inputs import refuse_pointless_auc
from fitdoctor.data.dataset import Dataset
from fitdoctor.losses import Metric
from fitdoctor.models.registry import engine_for
from fitdoctor.plan import make_plan
from fitdoctor.plan.seeds import Seed, seed_of, stream
from fitdoctor.sweep import Request, Settings, Sweep, Workers, fill


class CrossValidation:
    def __init__(self, dataset: Dataset, metric: Metric, cv: Any, repeats: int, seed: Seed, n_jobs: int | None) -> None:
        self.dataset, self.seed, self.request = dataset, seed_of(seed), Request((metric.loss,))
        self.plan = make_plan(cv, dataset.structure, dataset.target.values, stream(self.seed, "folds"), repeats)
        refuse_pointless_auc(metric, self.plan.validation_sizes)
        self.workers = Workers(n_jobs)

    def score(self, model: Any, candidates: Sequence[Settings], label: str) -> Sweep:
        engine = engine_for(model, candidates, self.dataset, self.seed)
        return fill(engine, self.plan, self.request, self.workers, label)

"""`bias_variance`: a model's loss in three parts, from one table."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fitdoctor.analysis.scores import plain
from fitdoctor.api.inputs import prepare
from fitdoctor.audit.checks import require_learnable
from fitdoctor.diagnosis.examination import examine, own_contender
from fitdoctor.diagnosis.panel import tune_panel
from fitdoctor.diagnosis.study import Study
from fitdoctor.plan.seeds import Seed, seed_of
from fitdoctor.sweep import Workers
from fitdoctor.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True)
class BiasVariance:
    """A model's held-out squared loss in three parts that sum to it. `noise` is the floor, an upper bound."""

    bias2: float
    variance: float
    noise: float
    baseline: float
    metric: str

    @property
    def loss(self) -> float:
        return self.bias2 + self.variance + self.noise

    def to_dict(self) -> dict[str, Any]:
        return plain(self) | {"loss": self.loss}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from fitdoctor.report import charts

        return charts.decomposition(self.to_dict(), self.baseline, self.metric, ax)

    def __repr__(self) -> str:
        parts = f"bias² {number(self.bias2)} + variance {number(self.variance)} + noise {number(self.noise)}"
        return f"{self.metric} {number(self.loss)} = {parts}"


def bias_variance(
    model: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> BiasVariance:
    """Estimate from one table how the model's loss splits into bias², variance and noise. Every row is used."""
    dataset, metric = prepare(model, X, y, None, groups, time)
    require_learnable(dataset.target)
    study = Study(dataset, metric, seed_of(random_state), Workers(n_jobs), cv)
    subject = study.tune(own_contender(model))[0]
    found = examine(study, tune_panel(study), subject)
    return BiasVariance(**plain(found.parts), baseline=found.evidence.baseline, metric=metric.name)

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
    """Estimate from one table how the model's loss splits into bias², variance and noise. Every row is used.

    Parameters
    ----------
    model : estimator
        A built-in model, or any that follows scikit-learn's interface. It is copied, and left unfitted.
    X : DataFrame or array of shape (rows, columns)
        The features.
    y : array of shape (rows,)
        The target: numbers, or class labels.
    cv : int, splitter or list of (train, validation), optional
        A number of folds, a scikit-learn splitter, or pairs of row positions. The default suits the table's size.
    groups : str or array of shape (rows,), optional
        Each row's group, or the column of X that holds it. No group is on both sides of a split.
    time : str or array of shape (rows,), optional
        Each row's time, or the column of X that holds it. Held-out rows are then later than the training rows.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the splits and the fits.
    n_jobs : int or None, default=-1
        How many cores to use; -1 is all of them.

    Returns
    -------
    BiasVariance
        `bias2`, `variance` and `noise`, which sum to the held-out `loss`: mean squared error, or the Brier score.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (100, 1))
    >>> y = X[:, 0] ** 2 + rng.normal(size=100)
    >>> line = fd.bias_variance(fd.LinearRegressor(1), X, y, cv=3)
    >>> bool(line.bias2 > line.noise > line.variance)
    True
    """
    dataset, metric = prepare(model, X, y, None, groups, time)
    require_learnable(dataset.target)
    study = Study(dataset, metric, seed_of(random_state), Workers(n_jobs), cv)
    subject = study.tune(own_contender(model))
    found = examine(study, tune_panel(study), subject)
    return BiasVariance(**plain(found.parts), baseline=found.evidence.baseline, metric=metric.name)

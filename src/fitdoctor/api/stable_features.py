"""`stable_features`: which columns are chosen again and again, and what using fewer of them costs."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from fitdoctor.analysis.scores import plain
from fitdoctor.api.inputs import declared_task
from fitdoctor.audit.checks import require_learnable
from fitdoctor.data.dataset import make_dataset
from fitdoctor.diagnosis.stability import sparsity, stability
from fitdoctor.diagnosis.study import Study
from fitdoctor.models.linear_family import LINEAR
from fitdoctor.models.registry import Contender
from fitdoctor.models.search import AUTO
from fitdoctor.plan.seeds import Seed, seed_of
from fitdoctor.sweep import Workers

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class StableFeatures:
    """`table` has a row per column: the `frequency` with which the lasso chose it on half of the rows, the same for it
    or any of its correlated `stand_ins`, and whether that is 75% or more, which makes it `stable`.

    `sparsity` has the loss at each number of features, and `smallest` the fewest that are not measurably worse.
    """

    table: pd.DataFrame
    sparsity: pd.DataFrame
    smallest: list[str]
    metric: str

    @property
    def selected(self) -> list[str]:
        """The most often chosen column of each stable cluster."""
        chosen: list[str] = []
        for row in self.table[self.table.stable].itertuples():
            if set(chosen).isdisjoint(row.stand_ins):
                chosen.append(row.feature)
        return chosen

    def to_dict(self) -> dict[str, Any]:
        tables = {"table": self.table.to_dict("records"), "sparsity": self.sparsity.to_dict("records")}
        return plain({"selected": self.selected, "smallest": self.smallest, "metric": self.metric} | tables)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from fitdoctor.report import charts

        return charts.stability(self.to_dict()["table"], ax)

    def __repr__(self) -> str:
        shown = self.table.head(15).to_string(index=False, float_format="{:.2f}".format, max_colwidth=40)
        enough = f"{len(self.smallest)} of {len(self.table)} columns suffice."
        return f"Stable: {', '.join(self.selected) or 'none'}. {enough}\n{shown}"


def stable_features(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    cv: Any = 5,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> StableFeatures:
    """How often each column is chosen across resamples, and the loss of a tuned ridge model on fewer columns.

    Parameters
    ----------
    X : table of shape (rows, columns)
        A pandas or polars frame, or an array.
    y : array of shape (rows,)
        The target.
    task : {"regression", "classification"}, optional
        By default it is told from the target.
    cv : int, "loo", splitter or list of (train, validation), default=5
        The splits on which fewer columns are scored.
    groups : str or array of shape (rows,), optional
        Each row's group, or the column of X that holds it. No group is on both sides of a split.
    time : str or array of shape (rows,), optional
        Each row's time, or the column of X that holds it. Held-out rows are then later than the training rows.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the resamples and the splits.
    n_jobs : int or None, default=-1
        How many cores to use; -1 is all of them.

    Returns
    -------
    StableFeatures
        The `table` of columns, those `selected`, the `sparsity` table, and the `smallest` set that does as well as all.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> import numpy as np
    >>> import pandas as pd
    >>> rng = np.random.default_rng(0)
    >>> X = pd.DataFrame(rng.normal(size=(200, 4)), columns=["a", "b", "c", "d"])
    >>> fd.stable_features(X, 3 * X.b + rng.normal(size=200)).smallest
    ['b']
    """
    dataset = make_dataset(X, y, declared_task(None, task=task), groups, time)
    require_learnable(dataset.target)
    study = Study(dataset, dataset.target.task.metric(), seed_of(random_state), Workers(n_jobs), cv)
    ridge = Contender("ridge", LINEAR.contender(dataset).model, {"degree": [1], "alpha": AUTO})
    price = sparsity(study, study.tune(ridge))
    return StableFeatures(
        pd.DataFrame(stability(study)), pd.DataFrame(price["table"]), price["smallest"], study.loss.name
    )

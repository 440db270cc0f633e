"""`learning_curve`: the loss at growing numbers of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fitdoctor.analysis.scores import curve_point, plain
from fitdoctor.api.cross_validation import CrossValidation
from fitdoctor.api.inputs import prepare
from fitdoctor.errors import InputError
from fitdoctor.plan import Plan, nested_subsets, smallest_subset
from fitdoctor.plan.seeds import Seed, stream

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_POINTS = 10


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """`table` has the columns `rows`, `train`, `cv`, `low` and `high`. `skipped` says why a size is absent."""

    table: pd.DataFrame
    metric: str
    skipped: dict[int, str]

    def to_dict(self) -> dict[str, Any]:
        return plain({"metric": self.metric, "table": self.table.to_dict("records"), "skipped": self.skipped})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from fitdoctor.report import charts

        return charts.learning_curve(self.to_dict()["table"], self.metric, ax)

    def __repr__(self) -> str:
        lines = [f"Learning curve of {self.metric}", self.table.to_string(index=False, float_format="{:.4g}".format)]
        return "\n".join(lines + [f"Skipped {rows:,} rows: {reason}" for rows, reason in self.skipped.items()])


def _possible_sizes(plan: Plan, sizes: Sequence[float] | None) -> tuple[list[int | None], dict[int, str]]:
    """The sizes that every fold can supply, None standing for all its rows; and why the others cannot be had."""
    least, whole = smallest_subset(plan.structure), int(plan.train_sizes.mean())
    most = int(plan.train_sizes.min())
    if sizes is None:
        first = min(max(least, 5, whole / 30), whole)  # on fewer rows, the errors would dwarf the rest of the chart
        spread = np.geomspace(first, whole, DEFAULT_POINTS).round().astype(int)
        return [*sorted({size for size in spread.tolist() if size < most}), None], {}
    wanted = np.atleast_1d(sizes)
    if not len(wanted) or wanted.dtype.kind not in "iuf" or not (wanted > 0).all():
        raise InputError("sizes must list numbers of rows, or shares of the training rows up to 1.")
    counts = (wanted * whole if wanted.dtype.kind == "f" and wanted.max() <= 1 else wanted).round().astype(int)
    possible: list[int | None] = []
    skipped = {}
    for size in sorted(set(counts.tolist())):
        if size == whole:
            possible.append(None)
        elif size > most:
            skipped[size] = f"the smallest fold has {most:,} training rows"
        elif size < least:
            skipped[size] = f"a fit needs at least {least} rows here"
        else:
            possible.append(size)
    return possible, skipped


def learning_curve(
    model: Any,
    X: Any,
    y: Any,
    sizes: Sequence[float] | None = None,
    *,
    cv: Any = 5,
    metric: str | None = None,
    repeats: int = 1,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> LearningCurve:
    """Fit the model on growing random subsets of each fold's training rows, and score it on the same held-out rows.

    Parameters
    ----------
    model : estimator
        A built-in model, or any that follows scikit-learn's interface. It is copied, and left unfitted.
    X : DataFrame or array of shape (rows, columns)
        The features.
    y : array of shape (rows,)
        The target: numbers, or class labels.
    sizes : list of int or float, optional
        Numbers of rows, or shares of the training rows. The default is ten sizes up to all of them.
    cv : int, "loo", splitter or list of (train, validation), default=5
        A number of folds, leave-one-out, a scikit-learn splitter, or pairs of row positions.
    metric : str, optional
        The name of a function in `fitdoctor.metrics`. The default is "mse" for regression and "brier" for classes.
    repeats : int, default=1
        How many times the rows are dealt into folds. It goes with a number of folds.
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
    LearningCurve
        A `table` of training and held-out scores by number of rows, and the sizes that were `skipped`.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (100, 1))
    >>> y = X[:, 0] ** 2 + rng.normal(size=100)
    >>> curve = fd.learning_curve(fd.LinearRegressor(2), X, y, sizes=[0.1, 0.5, 1.0])
    >>> curve.table[["rows", "train", "cv"]].round(1)
       rows  train   cv
    0     8    1.1  1.6
    1    40    1.2  1.0
    2    80    0.9  1.0
    """
    dataset, chosen_metric = prepare(model, X, y, metric, groups, time)
    folds = CrossValidation(dataset, chosen_metric, cv, repeats, random_state, n_jobs)
    possible, skipped = _possible_sizes(folds.plan, sizes)
    points = []
    if possible:
        folds.plan = nested_subsets(folds.plan, possible, stream(folds.seed, "subsets"))
        sweep = folds.score(model, [{}], "Learning curve")
        for position in range(len(possible)):
            at_size = sweep.select(range(position, len(folds.plan.splits), len(possible)))
            point = curve_point(at_size, chosen_metric, dataset.target.values)
            if at_size.failed:
                skipped[point["rows"]] = at_size.failed[0]
            else:
                points.append(point)
    if not points:
        rows, reason = max(skipped.items())
        raise InputError(f"No size could be fitted. At {rows:,} rows: {reason}.")
    return LearningCurve(pd.DataFrame(points), chosen_metric.name, dict(sorted(skipped.items())))

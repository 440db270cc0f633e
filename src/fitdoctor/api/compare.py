"""`compare`: which of some models is best, if any measurably is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from typing import TYPE_CHECKING, Any

import pandas as pd

from fitdoctor.analysis.comparison import all_pairs
from fitdoctor.analysis.scores import loss_columns, plain, statuses
from fitdoctor.analysis.selection import best
from fitdoctor.api.cross_validation import CrossValidation
from fitdoctor.api.inputs import prepare
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, ERROR_RATE
from fitdoctor.models.estimators import gives_probabilities, task_of
from fitdoctor.plan.seeds import Seed
from fitdoctor.sweep import Sweep

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REPEATS, MAX_ROWS_FOR_REPEATS = 3, 20_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """`winner` is the model that is measurably better than every other, or None.

    `ties` are the best and those not measurably worse. `table` has a row per model. `pairs` has a row per two models:
    the `gap` between their mean losses (squared, for rmse and r2), its simultaneous interval, and Holm's `p`.
    """

    winner: Any
    ties: list[Any]
    table: pd.DataFrame
    pairs: pd.DataFrame
    metric: str

    def to_dict(self) -> dict[str, Any]:
        tables = {"table": self.table.to_dict("records"), "pairs": self.pairs.to_dict("records")}
        return plain({"metric": self.metric, "winner": self.winner, "ties": self.ties} | tables)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from fitdoctor.report import charts

        return charts.comparison([row for row in self.to_dict()["table"] if row["cv"] is not None], self.metric, ax)

    def __repr__(self) -> str:
        if self.winner is not None:
            heading = f"{self.winner} is measurably the best by {self.metric}."
        elif len(self.ties) > 1:
            heading = f"There is no measurable difference in {self.metric} between {', '.join(map(str, self.ties))}."
        else:
            heading = f"Only {self.ties[0]} could be fitted, so nothing was compared."
        return heading + "\n" + self.table.to_string(index=False, float_format="{:.4g}".format)


def compare(
    models: Mapping[Any, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    metric: str | None = None,
    repeats: int | None = None,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Comparison:
    """Score the named models on the same folds, and test their differences.

    Parameters
    ----------
    models : dict of estimators
        Two or more by name, all regressors or all classifiers.
    X : DataFrame or array of shape (rows, columns)
        The features.
    y : array of shape (rows,)
        The target: numbers, or class labels.
    cv : int, "loo", splitter or list of (train, validation), default=5
        A number of folds, leave-one-out, a scikit-learn splitter, or pairs of row positions.
    metric : str, optional
        The name of a function in `fitdoctor.metrics`. The default is "mse" for regression and "brier" for classes.
        It is "error" if one of the classifiers gives no probabilities.
    repeats : int, optional
        How many times the rows are dealt into folds. The default is 3 for a number of folds on up to 20,000 rows,
        and otherwise 1.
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
    Comparison
        The `winner`, or None, the `ties`, a `table` of the models, and the tests of their `pairs`.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (100, 1))
    >>> y = X[:, 0] ** 2 + rng.normal(size=100)
    >>> fd.compare({"line": fd.LinearRegressor(1), "parabola": fd.LinearRegressor(2)}, X, y).winner
    'parabola'
    """
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError('compare takes at least two models by name, as in {"a": model_a, "b": model_b}.')
    if len({task_of(model) for model in models.values()} - {None}) > 1:
        raise InputError("Some of the models are regressors and some are classifiers. Compare one kind.")
    if metric is None and any(task_of(m) is CLASSIFICATION and not gives_probabilities(m) for m in models.values()):
        metric = ERROR_RATE.name  # by the Brier score, a model without probabilities would lose for that alone
    with_task = next((model for model in models.values() if task_of(model)), next(iter(models.values())))
    dataset, chosen_metric = prepare(with_task, X, y, metric, groups, time)
    loss, names = chosen_metric.loss, list(models)
    if repeats is None:
        repeats = REPEATS if isinstance(cv, Integral) and dataset.structure.size <= MAX_ROWS_FOR_REPEATS else 1
    folds = CrossValidation(dataset, chosen_metric, cv, repeats, random_state, n_jobs)
    sweeps = (folds.score(model, [{}], f"Fitting model {count}") for count, model in enumerate(models.values(), 1))
    sweep = reduce(Sweep.joined, sweeps)
    leader = best(sweep, loss)
    fitted = [each for each in range(len(names)) if each not in sweep.failed]
    pairs = all_pairs(*sweep.select(candidates=fitted).samples(loss), folds.plan)
    different = [{fitted[pair.first], fitted[pair.second]} for pair in pairs if pair.measurable]
    ties = [names[each] for each in fitted if {leader, each} not in different]
    columns = loss_columns(sweep, chosen_metric, dataset.target.values)
    tied = [name in ties for name in names]
    table = pd.DataFrame({"name": names, **columns, "tied": tied, "status": statuses(sweep)})
    rows = [(names[fitted[p.first]], names[fitted[p.second]], p.gap.value, p.gap.low, p.gap.high, p.p) for p in pairs]
    pair_table = pd.DataFrame(rows, columns=["first", "second", "gap", "low", "high", "p"])
    return Comparison(names[leader] if len(ties) == 1 and pairs else None, ties, table, pair_table, chosen_metric.name)

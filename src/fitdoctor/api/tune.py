"""`tune`: cross-validate every candidate of a grid."""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fitdoctor.analysis import selection
from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.scores import held_out_variance, loss_columns, plain, statuses, validation_curve
from fitdoctor.api.cross_validation import CrossValidation
from fitdoctor.api.inputs import prepare
from fitdoctor.errors import InputError
from fitdoctor.losses import metric_named
from fitdoctor.models.capacity import complexity
from fitdoctor.models.foreign import configured
from fitdoctor.models.linear_family import LINEAR
from fitdoctor.models.registry import family_of
from fitdoctor.models.search import Grid, run_search
from fitdoctor.models.weight_paths import weight_path
from fitdoctor.plan.seeds import Seed
from fitdoctor.report.wording import settings_text
from fitdoctor.sweep import Settings
from fitdoctor.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Tuning:
    """The result of `tune`.

    `table` has a row per candidate: its settings, `train`, `cv`, the 95% interval `low` to `high`, and `status`.
    `best` has the best `cv`; `simplest` is the least flexible candidate within one paired standard error of it.
    The best `cv` flatters, having been picked as the best. `estimate` is what to expect of `best`, corrected for that.
    For the built-in linear models, `nonzero` is the number of terms in use, averaged over the folds.
    """

    table: pd.DataFrame
    best: Settings
    simplest: Settings
    estimate: Estimate
    metric: str
    _candidates: list[Settings]
    _best: int
    _fit_path: Callable[[], pd.DataFrame] | None

    @cached_property
    def path(self) -> pd.DataFrame:
        """A linear model's standardised weights at each alpha tried, with its other settings at their best.

        They are fitted on all rows or, where `cv` is a single split, on its training rows.
        """
        if self._fit_path is None:
            raise InputError("Only LinearRegressor and LinearClassifier have a path of weights.")
        return self._fit_path()

    def plot_path(self, ax: "Axes | None" = None) -> "Axes":
        """The weights against alpha, with the number that are not zero."""
        from fitdoctor.report import charts

        names = [name if isinstance(name, str) else f"{name[1]} ({name[0]})" for name in self.path.columns]
        return charts.weight_paths(self.path.index.to_numpy(), names, self.path.to_numpy(), self.best.get("alpha"), ax)

    def to_dict(self) -> dict[str, Any]:
        table = self.table.to_dict("records")
        choices = {"best": self.best, "simplest": self.simplest, "estimate": self.estimate}
        return plain({"metric": self.metric, **choices, "table": table})

    def plot(self, ax: "Axes | None" = None, setting: str | None = None) -> "Axes":
        """Training and validation scores along one setting; by default the first that varies."""
        from fitdoctor.report import charts

        varied = [name for name in self.best if len({repr(each.get(name)) for each in self._candidates}) > 1]
        setting = setting or next(iter(varied or self.best), "model")
        curve = validation_curve(self._candidates, self.table, metric_named(self.metric), setting, self._best)
        return charts.validation_curve(curve, self.metric, ax)

    def __repr__(self) -> str:
        value, low, high = map(number, astuple(self.estimate))
        lines = [
            f"Tuning of {len(self.table):,} candidates by {self.metric}",
            f"  best      {settings_text(self.best)}: expect {value} (95% range {low} to {high})",
            f"  simplest  {settings_text(self.simplest)}",
        ]
        troubles = self.table.status[self.table.status != "ok"].value_counts()
        return "\n".join(lines + [f"  {count} of them: {status}" for status, count in troubles.items()])


def tune(
    model: Any,
    X: Any,
    y: Any,
    grid: Grid | None = None,
    *,
    cv: Any = 5,
    metric: str | None = None,
    repeats: int = 1,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Tuning:
    """Cross-validate the model at every combination of the grid's settings.

    Parameters
    ----------
    model : estimator
        A built-in model, or any that follows scikit-learn's interface. It is copied, and left unfitted.
    X : DataFrame or array of shape (rows, columns)
        The features.
    y : array of shape (rows,)
        The target: numbers, or class labels.
    grid : dict of lists, or list of such dicts, optional
        The values to try for each setting. `{}` scores the model as it is. For the built-in linear models, `degree`,
        `l1_ratio` and `alpha` may be "auto": the values then come from the data, and are extended while the best lies
        on an edge. With no grid, that is done for alpha, and for the other two unless the model sets them.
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
    Tuning
        The `table` of candidates, the `best` and the `simplest` settings, and an `estimate` of the best's score.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (100, 1))
    >>> y = X[:, 0] ** 2 + rng.normal(size=100)
    >>> fd.tune(fd.LinearRegressor(), X, y, {"degree": [1, 2, 8]}).simplest
    {'degree': 2}
    """
    dataset, chosen_metric = prepare(model, X, y, metric, groups, time)
    loss = chosen_metric.loss
    folds = CrossValidation(dataset, chosen_metric, cv, repeats, random_state, n_jobs)
    search = family_of(model).search(model, grid, dataset, by_user=True)
    sweep = run_search(search, partial(folds.score, model, label="Tuning"), loss)
    candidates = list(sweep.candidates)
    best = selection.best(sweep, loss)
    simplest = selection.simplest(sweep, loss, complexity(sweep, best, model))
    # None is a setting's value here, such as max_depth=None, and must not turn into NaN.
    with_none = any(value is None for settings in candidates for value in settings.values())
    table = pd.DataFrame(candidates, index=range(len(candidates)), dtype=object if with_none else None)
    table = table.assign(**loss_columns(sweep, chosen_metric, dataset.target.values))
    fit_path = None
    if LINEAR.owns(model):
        table["nonzero"] = sweep.nonzero.mean(axis=0)
        on_path = [each for each in candidates if each | {"alpha": 0} == candidates[best] | {"alpha": 0}]
        rows = folds.plan.splits[0].train if len(folds.plan.splits) == 1 else np.arange(dataset.structure.size)
        alphas = [each.get("alpha", model.alpha) for each in on_path]
        fit_path = partial(weight_path, configured(model, candidates[best]), alphas, dataset, rows)
    table["status"] = statuses(sweep)
    choices = dict(candidates[best]), dict(candidates[simplest])
    variance = held_out_variance(folds.plan, dataset.target.values) if chosen_metric.relative else np.nan
    expected = selection.corrected_loss(sweep, loss).map(lambda value: chosen_metric.from_loss(value, variance))
    return Tuning(table, *choices, expected, chosen_metric.name, candidates, best, fit_path)

"""`simulate`: exact bias and variance, where the true function is known."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.selection import best
from fitdoctor.data.dataset import make_dataset
from fitdoctor.data.features import as_table
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION, SQUARED_ERROR
from fitdoctor.models.estimators import task_of
from fitdoctor.models.registry import engine_for
from fitdoctor.plan import Plan, Split
from fitdoctor.plan.seeds import Seed, seed_of
from fitdoctor.sweep import Request, Workers, fill
from fitdoctor.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Simulation:
    """`predictions` has a row per fit and a column per point. Bias² and variance are means over the points."""

    points: np.ndarray
    truth: np.ndarray
    predictions: np.ndarray

    @property
    def mean(self) -> np.ndarray:
        return self.predictions.mean(axis=0)

    @property
    def bias2(self) -> float:
        return float(np.mean(np.square(self.mean - self.truth)))

    @property
    def variance(self) -> float:
        return float(self.predictions.var(axis=0).mean())

    def to_dict(self) -> dict[str, Any]:
        return plain({"bias2": self.bias2, "variance": self.variance, "repeats": len(self.predictions)})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Every fit, their mean and the truth: along the feature if there is one, and otherwise along the truth."""
        from fitdoctor.report import charts

        along = ("x", self.points[:, 0]) if self.points.shape[1] == 1 else ("true value", self.truth)
        return charts.resampled_fits(*along, self.predictions, self.truth, ax)

    def __repr__(self) -> str:
        return (
            f"Simulation of {len(self.predictions)} fits: bias² {number(self.bias2)}, variance {number(self.variance)}"
        )


def _stacked(tables: list[Any]) -> Any:
    if len({table.shape[1] for table in tables}) > 1:
        raise InputError("points must have the same columns as every X that draw returns.")
    if any(isinstance(table, np.ndarray) for table in tables):
        return np.vstack(tables)
    return nw.concat([nw.from_native(table) for table in tables]).to_native()


def simulate(
    model: Any,
    draw: Callable[[int], tuple[Any, Any]],
    truth: Any,
    points: Any,
    repeats: int = 25,
    *,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Simulation:
    """Fit a regressor on `draw(0)`, `draw(1)`, ..., and compare its predictions at `points` with the truth.

    Parameters
    ----------
    model : estimator
        A built-in regressor, or any that follows scikit-learn's interface.
    draw : callable
        `draw(i)` returns the i-th training set, as (X, y).
    truth : callable or array of shape (points,)
        The noiseless function, or its values at the points.
    points : DataFrame or array of shape (points, columns)
        Where the fits are compared. It has the columns of every X.
    repeats : int, default=25
        How many training sets to draw; at least 2.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the fits.
    n_jobs : int or None, default=-1
        How many cores to use; -1 is all of them.

    Returns
    -------
    Simulation
        `bias2` and `variance`, averaged over the points, and every fit's `predictions`.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> X = np.linspace(-3, 3, 30)[:, None]
    >>> truth = X[:, 0] ** 2
    >>> def draw(i):
    ...     return X, truth + np.random.default_rng(i).normal(size=30)
    >>> line = fd.simulate(fd.LinearRegressor(1), draw, truth, X)
    >>> round(line.bias2, 1), round(line.variance, 1)
    (8.2, 0.1)
    """
    if task_of(model) is CLASSIFICATION:
        raise InputError("simulate compares predicted numbers with a true function, so it takes a regressor.")
    if repeats < 2:
        raise InputError("A variance needs at least 2 repeats.")
    at = as_table(points)
    expected = np.asarray(truth(points) if callable(truth) else truth, dtype=float).ravel()
    if len(expected) != len(at):
        raise InputError(f"truth gives {len(expected):,} values for {len(at):,} points. Give one value per point.")
    drawn = [(as_table(X), np.ravel(y)) for X, y in map(draw, range(repeats))]
    if any(len(X) != len(y) for X, y in drawn):
        raise InputError("draw must return X and y with the same number of rows.")
    # As one table whose splits all predict the points, the draws take the same engines as any sweep.
    tables, targets = zip((at, expected), *drawn, strict=True)
    dataset = make_dataset(_stacked(list(tables)), np.concatenate(targets), REGRESSION)
    held_out, *trains = np.split(np.arange(dataset.structure.size), np.cumsum([len(y) for y in targets[:-1]]))
    plan = Plan(dataset.structure, [Split(held_out, train, repeat) for repeat, train in enumerate(trains)])
    request = Request((SQUARED_ERROR,), keep_predictions=True, training_rows=0)
    sweep = fill(engine_for(model, [{}], dataset, seed_of(random_state)), plan, request, Workers(n_jobs), "Simulating")
    best(sweep, SQUARED_ERROR)  # refuses a model that failed
    return Simulation(np.asarray(at), expected, np.hstack(sweep.predictions).T)

"""A linear model of the target's log, for targets whose causes multiply."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION, Task
from fitdoctor.models.linear import check_settings, check_term_count, fit_one
from fitdoctor.models.linear_search import FIRST_WEIGHTS
from fitdoctor.models.log_target import REACH
from fitdoctor.models.native import NativeRegressor
from fitdoctor.models.registry import Family, Part, register
from fitdoctor.models.search import Grid
from fitdoctor.solvers.terms import term_count
from fitdoctor.solvers.training_set import Polynomials, TrainingSet

MIN_SKEW = 0.75
ALPHAS = (1e-5, 0.003, 0.03, 0.3, 3.0)


def may_take_logs(dataset: Dataset) -> bool:
    """Whether the target is a quantity with a long tail upward, so that its log is worth trying."""
    target, y = dataset.target, dataset.target.values
    if target.task is not REGRESSION or target.form == "date" or y.min() < 0:
        return False
    return bool(np.mean(((y - y.mean()) / y.std()) ** 3) > MIN_SKEW)


@dataclass(frozen=True)
class LogPredictor:
    polynomials: Polynomials
    low: float
    high: float
    factor: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.factor * np.exp(np.clip(self.polynomials.evaluate(x)[:, 0], self.low, self.high))


class LogLinearRegressor(NativeRegressor):
    """Ridge regression of log y on standardised terms, scaled back so that its training predictions have y's mean.

    Every target must be above zero.

    Parameters
    ----------
    degree : int, default=1
        The highest power of the terms, products of columns included.
    alpha : float, default=0.0
        The strength of the penalty.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> fd.LogLinearRegressor().fit([[0], [1], [3]], [1, 10, 1000]).predict([[2]]).round().tolist()
    [100.0]
    """

    def __init__(self, degree: int = 1, alpha: float = 0.0) -> None:
        self.degree = degree
        self.alpha = alpha

    def check_settings(self) -> None:
        check_settings(self.get_params() | {"l1_ratio": 0.0, "scale": True})

    def learn(self, x: np.ndarray, y: np.ndarray, classes: int | None) -> LogPredictor:
        check_term_count(x.shape[1], self.degree)
        if y.min() <= 0:
            raise ArithmeticError("the target has values of zero or less, which have no log")
        logs = np.log(y)
        fitted, _ = fit_one(TrainingSet.whole(x, logs, self.degree), None, self.degree, self.alpha)
        ends = float(logs.min() - np.log(REACH)), float(logs.max() + np.log(REACH))
        return LogPredictor(fitted, *ends, float(y.mean() / LogPredictor(fitted, *ends, 1.0)(x).mean()))


class LogLinear(Family):
    labels = {"log_linear": "linear model of the log"}
    estimators = {REGRESSION: LogLinearRegressor}
    order = 20
    saved = (Part("log_linear", LogPredictor, "polynomials low high factor"),)

    def suits(self, dataset: Dataset) -> bool:
        return may_take_logs(dataset) and dataset.target.values.min() > 0

    def grid(self, dataset: Dataset) -> Grid:
        degrees = [1, *(each for each in (2, 3) if term_count(dataset.encoded_width, each) <= FIRST_WEIGHTS)]
        return {"degree": degrees, "alpha": ALPHAS}

    def refuse_task(self, name: str, task: Task) -> None:
        if task is CLASSIFICATION:
            raise InputError("log_linear predicts a quantity, and this target has classes. Use logistic.")


register(LogLinear())

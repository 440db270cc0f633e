"""A linear model of the target's log, for targets whose causes multiply."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.models.linear import check_settings, check_term_count, fit_path
from fitdoctor.models.log_target import REACH
from fitdoctor.models.native import NativeRegressor
from fitdoctor.solvers.training_set import Polynomials, TrainingSet

MIN_SKEW = 0.75


def is_skewed(y: np.ndarray) -> bool:
    """Whether the target has a long tail upward, so that its log is worth trying."""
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

    `degree` and `alpha` are those of `LinearRegressor`. Every target must be above zero.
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
        logs, alphas = np.log(y), np.array([float(self.alpha)])
        _, fitted, _ = next(fit_path(TrainingSet.whole(x, logs, self.degree), None, self.degree, alphas, 0.0, True))
        ends = float(logs.min() - np.log(REACH)), float(logs.max() + np.log(REACH))
        return LogPredictor(fitted, *ends, float(y.mean() / LogPredictor(fitted, *ends, 1.0)(x).mean()))

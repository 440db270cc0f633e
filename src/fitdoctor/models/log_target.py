"""Any built-in regressor on the log of a skewed target."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.models.native import NativeRegressor, Predictor
from fitdoctor.models.settings import require_flag

# Predictions stay within this factor of the training targets' range, where the exponential would let them explode.
REACH = 3.0


def _shift(y: np.ndarray) -> float:
    """What is added so that a zero has a log: for counts, 1."""
    if y.min() < 0 or y.max() <= 0:
        raise ArithmeticError("the target has negative values, or only zeros, which have no log")
    return float(y[y > 0].min()) if y.min() == 0 else 0.0


@dataclass(frozen=True)
class LogTarget:
    of_logs: Predictor
    shift: float
    low: float
    high: float
    factor: Any  # one per column of outputs, where there are several

    @classmethod
    def around(cls, of_logs: Predictor, x: np.ndarray, y: np.ndarray) -> "LogTarget":
        """Scaled so that the training predictions have the target's mean, which the log's mean falls short of."""
        shifted = y + (shift := _shift(y))
        unscaled = cls(of_logs, 0.0, float(np.log(shifted.min() / REACH)), float(np.log(shifted.max() * REACH)), 1.0)
        return replace(unscaled, shift=shift, factor=shifted.mean() / unscaled(x).mean(axis=0))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.maximum(self.factor * np.exp(np.clip(self.of_logs(x), self.low, self.high)) - self.shift, 0)


class MayTakeLogs(NativeRegressor):
    log_target: bool

    def check_settings(self) -> None:
        require_flag("log_target", self.log_target)
        super().check_settings()

    def learn(self, x: np.ndarray, y: np.ndarray, classes: int | None) -> Predictor:
        if not self.log_target:
            return super().learn(x, y, classes)
        return LogTarget.around(super().learn(x, np.log(y + _shift(y)), classes), x, y)

"""Losses, the metrics that are read from them, and the two tasks. A new loss is one call of `register`.

Every metric is a function of the mean of a per-row loss, which lets folds be pooled and compared row by row.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitdoctor.errors import InputError, unknown_name


@dataclass(frozen=True)
class Loss:
    """What a sweep records. Losses are equal if their names are, so one that went to a worker finds its results.

    `per_row` takes targets (rows), with classes coded 0, 1, ..., and predictions (rows, models) or probabilities
    (rows, models, classes). It returns (rows, models).
    """

    name: str
    per_row: Callable[[np.ndarray, np.ndarray], np.ndarray] = field(compare=False)
    most: float = field(default=np.inf, compare=False)
    reads: str = field(default="predictions", compare=False)  # or a classifier's own "labels", or its "ranking"

    @property
    def ranks(self) -> bool:
        """Whether a row's loss depends on the other rows of its fold."""
        return self.reads == "ranking"

    def ceiling(self, classes: int) -> float:
        """The most that it can be."""
        return self.most


class SquaredLoss(Loss):
    """A loss that splits exactly into noise, bias² and variance around the mean prediction."""

    def ideal(self, y: np.ndarray, classes: int | None) -> np.ndarray:
        """The predictions that would lose nothing: the targets, or each row's indicator of its class."""
        return y if classes is None else np.eye(classes)[y]

    def best_constant(self, y: np.ndarray, classes: int | None) -> np.ndarray:
        """The mean, or the share of each class."""
        return y.mean() if classes is None else np.bincount(y, minlength=classes) / len(y)

    def variance(self, predictions: np.ndarray) -> np.ndarray:
        """Each row's variance across fits, from (rows, fits[, classes])."""
        variance = predictions.var(axis=1, ddof=1)
        return variance if variance.ndim == 1 else variance.sum(axis=1) * brier_scale(variance.shape[1])

    def ceiling(self, classes: int) -> float:
        return self.most * brier_scale(classes)


def brier_scale(class_count: int) -> float:
    """scikit-learn halves the Brier score of two classes, so that it lies in [0, 1]."""
    return 0.5 if class_count == 2 else 1.0


def _of_true_class(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return probabilities[np.arange(len(y)), :, y]


def _brier(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    squares = np.einsum("rmk,rmk->rm", probabilities, probabilities)
    return np.maximum(squares - 2 * _of_true_class(y, probabilities) + 1, 0) * brier_scale(probabilities.shape[2])


def _misranked(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Each row's influence on 1 - AUC (DeLong's placements), averaged over one-against-rest problems."""
    present = np.unique(y)
    if len(present) < 2:
        return np.full(scores.shape[:2], np.nan)
    positives = present[1:] if scores.shape[2] == 2 else present
    total = np.zeros(scores.shape[:2])
    for label in positives:
        for model in range(scores.shape[1]):
            for side, sign in ((y == label, 1.0), (y != label, -1.0)):
                signed = sign * scores[:, model, label]
                own, others = signed[side], np.sort(signed[~side])
                beaten = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
                lost = 1 - beaten / (2 * len(others))
                total[side, model] += lost.mean() + (lost - lost.mean()) / side.mean()
    return total / len(positives)


SQUARED_ERROR = SquaredLoss("mse", lambda y, predicted: np.square(predicted - y[:, None]))
ABSOLUTE_ERROR = Loss("mae", lambda y, predicted: np.abs(predicted - y[:, None]))
BRIER = SquaredLoss("brier", _brier, most=2.0)
LOG_LOSS = Loss("log_loss", lambda y, chances: -np.log(np.maximum(_of_true_class(y, chances), np.finfo(float).eps)))
WRONG_CLASS = Loss("error", lambda y, chances: 1.0 * (chances.argmax(axis=2) != y[:, None]), 1.0, "labels")
MISRANKED = Loss("auc", _misranked, 1.0, "ranking")


@dataclass(frozen=True)
class Metric:
    """A monotone function of a mean loss and, if it is `relative`, of the targets' variance."""

    name: str
    label: str
    loss: Loss
    from_loss: Callable[[Any, float], Any] = lambda loss, _: loss
    to_loss: Callable[[float, float], float] = lambda value, _: value
    limits: tuple[float, float] = (0.0, np.inf)
    unit: str = ""  # "target" if it is in the target's units, or "percent"
    higher_is_better: bool = False
    relative: bool = False
    heading: str = ""  # over a table of scores, if not the label; {units} names the target


@dataclass(frozen=True, eq=False)
class Task:
    """Predicting a quantity, or a class: what is judged, what is shown, and the words for both."""

    name: str
    loss: SquaredLoss  # that the verdict rests on
    headline: Metric  # that people are shown first
    step_metric: Metric  # the most readable form of `loss`, in which steps and forecasts are told
    headline_name: str
    step_name: str
    loss_name: str
    loss_meaning: str
    constant_name: str
    headline_phrase: str  # what a model with the headline score {} does
    is_numeric: bool  # whether targets lie at distances, so that one can be far out and a prediction has an interval
    metrics: dict[str, Metric] = field(default_factory=dict)

    def metric(self, name: str | None = None) -> Metric:
        """The named metric, or that of the task's own loss."""
        if (metric := self.metrics.get(self.loss.name if name is None else name)) is not None:
            return metric
        if (other := task_of_metric(name)) is None:
            raise unknown_name("metric", name, self.metrics)
        suitable = ", ".join(self.metrics)
        raise InputError(f"{name} is a metric for {other.name}, and this is {self.name}. Choose from {suitable}.")

    def __reduce__(self) -> tuple[Any, ...]:
        return task_named, (self.name,)


def _r2(loss: Any, variance: float) -> Any:
    # A constant target has no variance to explain: 1 for a perfect fit and 0 otherwise, as in scikit-learn.
    return 1 - loss / variance if variance > 0 else np.where(np.isnan(loss), np.nan, np.equal(loss, 0))


MSE = Metric("mse", "mean squared error", SQUARED_ERROR)
HALF_MSE = Metric(
    "half_mse", "half mean squared error", SQUARED_ERROR, lambda mse, _: mse / 2, lambda half, _: 2 * half
)
RMSE = Metric(
    "rmse",
    "root mean squared error",
    SQUARED_ERROR,
    lambda mse, _: np.sqrt(mse),
    lambda root, _: root**2,
    unit="target",
    heading="Typical miss{units} (RMSE)",
)
MAE = Metric("mae", "mean absolute error", ABSOLUTE_ERROR, unit="target")
R2 = Metric(
    "r2",
    "R²",
    SQUARED_ERROR,
    _r2,
    lambda r2, total: (1 - r2) * total,
    (-np.inf, 1),
    higher_is_better=True,
    relative=True,
)
ERROR_RATE = Metric(
    "error", "error rate", WRONG_CLASS, limits=(0, 1), unit="percent", heading="Rows put in the wrong class"
)
BRIER_SCORE = Metric("brier", "Brier score", BRIER, limits=(0, 1))
MEAN_LOG_LOSS = Metric("log_loss", "log loss", LOG_LOSS)
AUC = Metric("auc", "AUC", MISRANKED, lambda loss, _: 1 - loss, lambda auc, _: 1 - auc, (0, 1), higher_is_better=True)

REGRESSION = Task(
    "regression",
    SQUARED_ERROR,
    headline=RMSE,
    step_metric=RMSE,
    headline_name="typical miss",
    step_name="typical miss",
    loss_name="squared error",
    loss_meaning="The average of the squared misses. Its square root is the typical miss.",
    constant_name="the average",
    headline_phrase="typically misses by {}",
    is_numeric=True,
)
CLASSIFICATION = Task(
    "classification",
    BRIER,
    headline=ERROR_RATE,
    step_metric=BRIER_SCORE,
    headline_name="error rate",
    step_name="Brier score",
    loss_name="Brier score (squared error of its probabilities)",
    loss_meaning="The squared error of the predicted probabilities.",
    constant_name="the same",
    headline_phrase="puts {} in the wrong class",
    is_numeric=False,
)
TASKS = {task.name: task for task in (REGRESSION, CLASSIFICATION)}


def register(task: Task, *metrics: Metric) -> None:
    """Make metrics, and their losses, available by name."""
    task.metrics.update({metric.name: metric for metric in metrics})


register(REGRESSION, MSE, HALF_MSE, RMSE, MAE, R2)
register(CLASSIFICATION, ERROR_RATE, BRIER_SCORE, MEAN_LOG_LOSS, AUC)


def task_named(name: str) -> Task:
    if name not in TASKS:
        raise unknown_name("task", name, TASKS)
    return TASKS[name]


def task_of_metric(name: str | None) -> Task | None:
    return next((task for task in TASKS.values() if name in task.metrics), None)


def metric_named(name: str) -> Metric:
    return (task_of_metric(name) or REGRESSION).metric(name)


def variance_of_mean(losses: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Of each model's mean of (rows, models), with each row, or else each group, as one draw. Zero for a lone draw."""
    with np.errstate(over="ignore", invalid="ignore"):
        draws = losses - losses.mean(axis=0)
        if groups is not None:
            order = np.argsort(groups, kind="stable")
            draws = np.add.reduceat(draws[order], np.unique(groups[order], return_index=True)[1])
        return np.einsum("dm,dm->m", draws, draws) * len(draws) / max(len(draws) - 1, 1) / len(losses) ** 2

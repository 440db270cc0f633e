"""Metrics, as `NAME(y, predicted)`, and the per-row losses behind them.

Every metric is a function of the mean of a per-row loss, which lets folds be pooled and compared row by row.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor.errors import InputError, unknown_name

__all__ = ["auc", "brier", "error", "half_mse", "log_loss", "mae", "mse", "r2", "rmse"]

# A loss takes targets (rows) and predictions (rows, models) or probabilities (rows, models, classes),
# and returns (rows, models). Classes are coded 0, 1, ...
RowLoss = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _squared(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.square(predicted - y[:, None])


def _absolute(y: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    return np.abs(predicted - y[:, None])


def _of_true_class(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return probabilities[np.arange(len(y)), :, y]


def _brier(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    squares = np.einsum("rmk,rmk->rm", probabilities, probabilities)
    return np.maximum(squares - 2 * _of_true_class(y, probabilities) + 1, 0) * brier_scale(probabilities.shape[2])


def _log(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return -np.log(np.maximum(_of_true_class(y, probabilities), np.finfo(float).eps))


def _wrong(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    return (probabilities.argmax(axis=2) != y[:, None]).astype(float)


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


def brier_scale(class_count: int) -> float:
    """scikit-learn halves the Brier score of two classes, so that it lies in [0, 1]."""
    return 0.5 if class_count == 2 else 1.0


ROW_LOSSES: dict[str, RowLoss] = {
    "mse": _squared,
    "mae": _absolute,
    "brier": _brier,
    "log_loss": _log,
    "error": _wrong,
    "auc": _misranked,
}


def variance_of_mean(losses: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Of each model's mean of (rows, models), with each row, or else each group, as one draw. Zero for a lone draw."""
    with np.errstate(over="ignore", invalid="ignore"):
        draws = losses - losses.mean(axis=0)
        if groups is not None:
            order = np.argsort(groups, kind="stable")
            draws = np.add.reduceat(draws[order], np.unique(groups[order], return_index=True)[1])
        return np.einsum("dm,dm->m", draws, draws) * len(draws) / max(len(draws) - 1, 1) / len(losses) ** 2


@dataclass(frozen=True)
class Metric:
    """A metric as a monotone function of a mean loss and, for R², of the targets' variance."""

    name: str
    label: str
    task: str
    loss: str
    from_loss: Callable[[Any, float], Any] = lambda loss, _: loss
    to_loss: Callable[[float, float], float] = lambda value, _: value
    higher_is_better: bool = False


def _r2(loss: Any, variance: float) -> Any:
    # A constant target has no variance to explain: 1 for a perfect fit and 0 otherwise, as in scikit-learn.
    return 1 - loss / variance if variance > 0 else np.where(np.isnan(loss), np.nan, np.equal(loss, 0))


METRICS = {
    metric.name: metric
    for metric in (
        Metric("mse", "mean squared error", "regression", "mse"),
        Metric(
            "half_mse",
            "half mean squared error",
            "regression",
            "mse",
            lambda loss, _: loss / 2,
            lambda value, _: 2 * value,
        ),
        Metric(
            "rmse",
            "root mean squared error",
            "regression",
            "mse",
            lambda loss, _: np.sqrt(loss),
            lambda value, _: value**2,
        ),
        Metric("mae", "mean absolute error", "regression", "mae"),
        Metric(
            "r2", "R²", "regression", "mse", _r2, lambda value, variance: (1 - value) * variance, higher_is_better=True
        ),
        Metric("error", "error rate", "classification", "error"),
        Metric("brier", "Brier score", "classification", "brier"),
        Metric("log_loss", "log loss", "classification", "log_loss"),
        Metric(
            "auc",
            "AUC",
            "classification",
            "auc",
            lambda loss, _: 1 - loss,
            lambda value, _: 1 - value,
            higher_is_better=True,
        ),
    )
}
SQUARED_LOSS = {"regression": "mse", "classification": "brier"}


def metric_for(name: str | None, task: str) -> Metric:
    """The named metric, or the task's squared loss."""
    suitable = [each.name for each in METRICS.values() if each.task == task]
    if name is not None and name not in METRICS:
        raise unknown_name("metric", name, suitable)
    metric = METRICS[name or SQUARED_LOSS[task]]
    if metric.task != task:
        raise InputError(
            f"{name} is a metric for {metric.task}, and this is {task}. Choose from {', '.join(suitable)}."
        )
    return metric


def _aligned(y: ArrayLike, predicted: ArrayLike, *, matrix: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Both as arrays with equal rows, single columns flattened so that nothing broadcasts."""
    y, predicted = (a[:, 0] if a.ndim == 2 and a.shape[1] == 1 else a for a in map(np.asarray, (y, predicted)))
    if y.ndim != 1 or predicted.ndim not in ((1, 2) if matrix else (1,)) or not 0 < len(y) == len(predicted):
        raise InputError(f"Give one prediction per target: the shapes are {y.shape} and {predicted.shape}.")
    if any(a.dtype.kind == "f" and not np.isfinite(a).all() for a in (y, predicted)):
        raise InputError("Targets and predictions must be finite: drop the rows with missing values first.")
    return y, predicted


def _regression(name: str, y: ArrayLike, predicted: ArrayLike) -> float:
    y, predicted = _aligned(np.asarray(y, dtype=float), np.asarray(predicted, dtype=float))
    metric = METRICS[name]
    return float(metric.from_loss(ROW_LOSSES[metric.loss](y, predicted[:, None]).mean(), float(np.var(y - y[0]))))


def _classification(name: str, y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None) -> float:
    y, scores = _aligned(y, np.asarray(predicted, dtype=float), matrix=True)
    if name in ("brier", "log_loss") and (scores.min() < 0 or scores.max() > 1 + 1e-6):
        raise InputError(f"{name} takes probabilities between 0 and 1, not labels or scores.")
    if scores.ndim == 1:
        scores = np.column_stack([1 - scores, scores])
    classes = np.unique(y) if labels is None else np.asarray(labels)
    columns = np.arange(scores.shape[1])
    if labels is None and len(classes) < len(columns) and y.dtype.kind in "biuf" and np.isin(y, columns).all():
        classes = columns
    matches = y[:, None] == classes
    if len(classes) != len(columns) or not matches.any(axis=1).all():
        raise InputError(
            f"There are probabilities for {len(columns)} classes, and {len(np.unique(y))} labels in y. "
            "Pass labels= with the class of each column."
        )
    loss = ROW_LOSSES[name](matches.argmax(axis=1), scores[:, None, :]).mean()
    if np.isnan(loss):
        raise InputError("auc needs rows of at least two classes.")
    return float(METRICS[name].from_loss(loss, 0.0))


def mse(y: ArrayLike, predicted: ArrayLike) -> float:
    """Mean squared error."""
    return _regression("mse", y, predicted)


def half_mse(y: ArrayLike, predicted: ArrayLike) -> float:
    """Half the mean squared error."""
    return _regression("half_mse", y, predicted)


def rmse(y: ArrayLike, predicted: ArrayLike) -> float:
    """Root mean squared error, in the target's units."""
    return _regression("rmse", y, predicted)


def mae(y: ArrayLike, predicted: ArrayLike) -> float:
    """Mean absolute error."""
    return _regression("mae", y, predicted)


def r2(y: ArrayLike, predicted: ArrayLike) -> float:
    """The share of the target's variance that the predictions explain."""
    return _regression("r2", y, predicted)


def error(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """The share of wrong labels. A matrix of probabilities predicts its largest column."""
    y, predicted = _aligned(y, predicted, matrix=True)
    if predicted.ndim == 2:
        return _classification("error", y, predicted, labels)
    if predicted.dtype.kind == "f" and np.any((predicted % 1 != 0) & ~np.isin(predicted, y)):
        raise InputError("error takes labels, or a column of probabilities per class. Round the predictions first.")
    return float(np.mean(y != predicted))


def brier(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """Brier score, from a column of probabilities per sorted label, or from that of the greater of two labels."""
    return _classification("brier", y, predicted, labels)


def log_loss(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """Mean negative log probability of the true class. Takes probabilities as `brier` does."""
    return _classification("log_loss", y, predicted, labels)


def auc(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """Area under the ROC curve; for several classes, the mean of each against the rest."""
    return _classification("auc", y, predicted, labels)

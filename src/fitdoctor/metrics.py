"""Metrics, as `NAME(y, predicted)`."""

import numpy as np
from numpy.typing import ArrayLike

from fitdoctor import losses
from fitdoctor.errors import InputError
from fitdoctor.losses import Metric

__all__ = ["auc", "brier", "error", "half_mse", "log_loss", "mae", "mse", "r2", "rmse"]


def _aligned(y: ArrayLike, predicted: ArrayLike, *, matrix: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Both as arrays with equal rows, single columns flattened so that nothing broadcasts."""
    y, predicted = (a[:, 0] if a.ndim == 2 and a.shape[1] == 1 else a for a in map(np.asarray, (y, predicted)))
    if y.ndim != 1 or predicted.ndim not in ((1, 2) if matrix else (1,)) or not 0 < len(y) == len(predicted):
        raise InputError(f"Give one prediction per target: the shapes are {y.shape} and {predicted.shape}.")
    if any(a.dtype.kind == "f" and not np.isfinite(a).all() for a in (y, predicted)):
        raise InputError("Targets and predictions must be finite: drop the rows with missing values first.")
    return y, predicted


def _regression(metric: Metric, y: ArrayLike, predicted: ArrayLike) -> float:
    y, predicted = _aligned(np.asarray(y, dtype=float), np.asarray(predicted, dtype=float))
    return float(metric.from_loss(metric.loss.per_row(y, predicted[:, None]).mean(), float(np.var(y - y[0]))))


def _classification(metric: Metric, y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None) -> float:
    y, scores = _aligned(y, np.asarray(predicted, dtype=float), matrix=True)
    if metric.loss.reads == "predictions" and (scores.min() < 0 or scores.max() > 1 + 1e-6):
        raise InputError(f"{metric.name} takes probabilities between 0 and 1, not labels or scores.")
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
    loss = metric.loss.per_row(matches.argmax(axis=1), scores[:, None, :]).mean()
    if np.isnan(loss):
        raise InputError("auc needs rows of at least two classes.")
    return float(metric.from_loss(loss, 0.0))


def mse(y: ArrayLike, predicted: ArrayLike) -> float:
    """Mean squared error.

    Parameters
    ----------
    y : array of shape (rows,)
        The true values.
    predicted : array of shape (rows,)
        The predictions.

    Returns
    -------
    float
        In the square of the target's units. Lower is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.mse([0, 0, 8, 8], [0, 0, 8, 4])
    4.0
    """
    return _regression(losses.MSE, y, predicted)


def half_mse(y: ArrayLike, predicted: ArrayLike) -> float:
    """Half the mean squared error.

    Parameters
    ----------
    y : array of shape (rows,)
        The true values.
    predicted : array of shape (rows,)
        The predictions.

    Returns
    -------
    float
        The cost that many textbooks minimise. Lower is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.half_mse([0, 0, 8, 8], [0, 0, 8, 4])
    2.0
    """
    return _regression(losses.HALF_MSE, y, predicted)


def rmse(y: ArrayLike, predicted: ArrayLike) -> float:
    """Root mean squared error.

    Parameters
    ----------
    y : array of shape (rows,)
        The true values.
    predicted : array of shape (rows,)
        The predictions.

    Returns
    -------
    float
        In the target's units. Lower is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.rmse([0, 0, 8, 8], [0, 0, 8, 4])
    2.0
    """
    return _regression(losses.RMSE, y, predicted)


def mae(y: ArrayLike, predicted: ArrayLike) -> float:
    """Mean absolute error.

    Parameters
    ----------
    y : array of shape (rows,)
        The true values.
    predicted : array of shape (rows,)
        The predictions.

    Returns
    -------
    float
        In the target's units. Lower is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.mae([0, 0, 8, 8], [0, 0, 8, 4])
    1.0
    """
    return _regression(losses.MAE, y, predicted)


def r2(y: ArrayLike, predicted: ArrayLike) -> float:
    """The share of the target's variance that the predictions explain.

    Parameters
    ----------
    y : array of shape (rows,)
        The true values.
    predicted : array of shape (rows,)
        The predictions.

    Returns
    -------
    float
        1 at best, 0 for the mean, and below 0 for worse. A constant target gives 1 if it is hit, and otherwise 0.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.r2([0, 0, 8, 8], [0, 0, 8, 4])
    0.75
    """
    return _regression(losses.R2, y, predicted)


def error(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """The share of wrong labels.

    Parameters
    ----------
    y : array of shape (rows,)
        The true labels.
    predicted : array of shape (rows,) or (rows, classes)
        Labels, or a column of probabilities per class, of which the largest is the prediction.
    labels : array of shape (classes,), optional
        The class of each column. The default is the sorted labels of y.

    Returns
    -------
    float
        From 0 to 1. Lower is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.error(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
    0.25
    """
    y, predicted = _aligned(y, predicted, matrix=True)
    if predicted.ndim == 2:
        return _classification(losses.ERROR_RATE, y, predicted, labels)
    if predicted.dtype.kind == "f" and np.any((predicted % 1 != 0) & ~np.isin(predicted, y)):
        raise InputError("error takes labels, or a column of probabilities per class. Round the predictions first.")
    return float(np.mean(y != predicted))


def brier(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """Brier score: the mean squared error of the probabilities.

    Parameters
    ----------
    y : array of shape (rows,)
        The true labels.
    predicted : array of shape (rows,) or (rows, classes)
        A column of probabilities per class or, for two classes, the probability of the second.
    labels : array of shape (classes,), optional
        The class of each column. The default is the sorted labels of y.

    Returns
    -------
    float
        From 0 to 1 for two classes, and to 2 for more, as in scikit-learn. Lower is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.brier([0, 1], [0.5, 1.0])
    0.125
    """
    return _classification(losses.BRIER_SCORE, y, predicted, labels)


def log_loss(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """Mean negative log probability of the true class.

    Parameters
    ----------
    y : array of shape (rows,)
        The true labels.
    predicted : array of shape (rows,) or (rows, classes)
        A column of probabilities per class or, for two classes, the probability of the second.
    labels : array of shape (classes,), optional
        The class of each column. The default is the sorted labels of y.

    Returns
    -------
    float
        In natural logarithms. Lower is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> round(metrics.log_loss([0, 1], [0.5, 0.5]), 3)
    0.693
    """
    return _classification(losses.MEAN_LOG_LOSS, y, predicted, labels)


def auc(y: ArrayLike, predicted: ArrayLike, labels: ArrayLike | None = None) -> float:
    """Area under the ROC curve; for several classes, the mean of each against the rest.

    Parameters
    ----------
    y : array of shape (rows,)
        The true labels.
    predicted : array of shape (rows,) or (rows, classes)
        A column of probabilities or scores per class or, for two classes, those of the second.
    labels : array of shape (classes,), optional
        The class of each column. The default is the sorted labels of y.

    Returns
    -------
    float
        From 0 to 1, where 0.5 is chance. Higher is better.

    Examples
    --------
    >>> from fitdoctor import metrics
    >>> metrics.auc([0, 0, 1, 1], [0.1, 0.6, 0.4, 0.9])
    0.75
    """
    return _classification(losses.AUC, y, predicted, labels)

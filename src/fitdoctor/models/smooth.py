"""Smooth models with nothing to tune."""

from typing import Any

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.models.log_target import MayTakeLogs
from fitdoctor.models.native import NativeClassifier, NativeModel, Predictor
from fitdoctor.models.registry import Family, Part, register
from fitdoctor.solvers.smoothers import AdditiveBasis, KernelBasis, Smoother, TailScaler, additive_basis, kernel_basis

MAX_ADDITIVE_COLUMNS = 300


class SmoothModel(NativeModel):
    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state


class KernelModel(SmoothModel):
    def learn(self, x: np.ndarray, y: np.ndarray, classes: int | None) -> Predictor:
        return Smoother.fit(x, y, classes, kernel_basis, self._rng())


class AdditiveModel(SmoothModel):
    def learn(self, x: np.ndarray, y: np.ndarray, classes: int | None) -> Predictor:
        if x.shape[1] > MAX_ADDITIVE_COLUMNS:
            raise InputError(f"The additive model takes up to {MAX_ADDITIVE_COLUMNS} columns, not {x.shape[1]:,}.")
        return Smoother.fit(x, y, classes, additive_basis, self._rng())


class SmoothRegressor(MayTakeLogs):
    def __init__(self, random_state: Any = None, log_target: bool = False) -> None:
        self.random_state = random_state
        self.log_target = log_target


class KernelRegressor(SmoothRegressor, KernelModel):
    """A Gaussian process with a length scale per column. It uses up to 40 columns and 20,000 rows.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the fit.
    log_target : bool, default=False
        Fit the log of the target, and scale the predictions to its training mean.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], [x**2 for x in range(100)]
    >>> round(fd.KernelRegressor(random_state=0).fit(X, y).score(X, y), 2)
    1.0
    """


class KernelClassifier(NativeClassifier, KernelModel):
    """`KernelRegressor` on class indicators, calibrated on its leave-one-out predictions.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the fit.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], ["low"] * 50 + ["high"] * 50
    >>> fd.KernelClassifier(random_state=0).fit(X, y).predict([[10], [90]]).tolist()
    ['low', 'high']
    """


class AdditiveRegressor(SmoothRegressor, AdditiveModel):
    """A sum of one smooth curve per column, each as flexible as the data supports. It uses up to 20,000 rows.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the fit.
    log_target : bool, default=False
        Fit the log of the target, and scale the predictions to its training mean.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], [x**2 for x in range(100)]
    >>> round(fd.AdditiveRegressor(random_state=0).fit(X, y).score(X, y), 2)
    1.0
    """


class AdditiveClassifier(NativeClassifier, AdditiveModel):
    """`AdditiveRegressor` on class indicators, calibrated on its leave-one-out predictions.

    Parameters
    ----------
    random_state : int, RandomState or None, default=None
        Seeds the fit.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], ["low"] * 50 + ["high"] * 50
    >>> fd.AdditiveClassifier(random_state=0).fit(X, y).predict([[10], [90]]).tolist()
    ['low', 'high']
    """


class Additive(Family):
    labels = {"additive": "additive model"}
    estimators = {REGRESSION: AdditiveRegressor, CLASSIFICATION: AdditiveClassifier}
    order = 30
    log_trial = {}
    saved = (
        Part("smoother", Smoother, "warp=scaler basis weights intercepts calibration"),
        Part("warp", TailScaler, "centre width skewed=long_tailed low span"),
        Part("additive_basis", AdditiveBasis, "curved waves=cosines scales"),
    )

    def suits(self, dataset: Dataset) -> bool:
        return dataset.encoded_width <= MAX_ADDITIVE_COLUMNS


class Kernel(Family):
    labels = {"kernel": "kernel model"}
    estimators = {REGRESSION: KernelRegressor, CLASSIFICATION: KernelClassifier}
    order = 50
    costly = True
    saved = (Part("kernel_basis", KernelBasis, "columns stretch=inverse_scales heights=variances landmarks whitening"),)


register(Additive())
register(Kernel())

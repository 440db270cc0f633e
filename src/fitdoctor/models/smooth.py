"""Smooth models with nothing to tune."""

from typing import Any

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.models.log_target import MayTakeLogs
from fitdoctor.models.native import NativeClassifier, NativeModel, Predictor
from fitdoctor.models.registry import Family, Part, register
from fitdoctor.solvers.smoothers import AdditiveBasis, KernelBasis, Smoother, Warp, additive_basis, kernel_basis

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
    """A Gaussian process with a length scale per column. It uses up to 40 columns and 20,000 rows."""


class KernelClassifier(NativeClassifier, KernelModel):
    """`KernelRegressor` on class indicators, calibrated on its leave-one-out predictions."""


class AdditiveRegressor(SmoothRegressor, AdditiveModel):
    """A sum of one smooth curve per column, each as flexible as the data supports. It uses up to 20,000 rows."""


class AdditiveClassifier(NativeClassifier, AdditiveModel):
    """`AdditiveRegressor` on class indicators, calibrated on its leave-one-out predictions."""


class Additive(Family):
    labels = {"additive": "additive model"}
    estimators = {REGRESSION: AdditiveRegressor, CLASSIFICATION: AdditiveClassifier}
    order = 30
    log_trial = {}
    saved = (
        Part("smoother", Smoother, "warp basis weights intercepts calibration"),
        Part("warp", Warp, "centre width skewed low span"),
        Part("additive_basis", AdditiveBasis, "curved waves scales"),
    )

    def suits(self, dataset: Dataset) -> bool:
        return dataset.encoded_width <= MAX_ADDITIVE_COLUMNS


class Kernel(Family):
    labels = {"kernel": "kernel model"}
    estimators = {REGRESSION: KernelRegressor, CLASSIFICATION: KernelClassifier}
    order = 50
    costly = True
    saved = (Part("kernel_basis", KernelBasis, "columns stretch heights landmarks whitening"),)


register(Additive())
register(Kernel())

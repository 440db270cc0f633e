"""Any built-in model, fitted to arrays, as plain data that predicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import VotingClassifier, VotingRegressor

from fitdoctor.data.target import Target
from fitdoctor.errors import InputError
from fitdoctor.models.families import is_linear, is_native
from fitdoctor.models.foreign import configured, first_line, fit_to_target
from fitdoctor.models.linear import fit_path
from fitdoctor.models.native import Predictor
from fitdoctor.solvers.logistic import probabilities
from fitdoctor.solvers.training_set import Polynomials, TrainingSet


@dataclass(frozen=True)
class LinearPredictor:
    polynomials: Polynomials

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scores = self.polynomials.evaluate(x)[:, 0]
        return scores if scores.ndim == 1 else probabilities(scores)


@dataclass(frozen=True)
class Blend:
    members: tuple[Predictor, ...]
    weights: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, [member(x) for member in self.members], axes=1)


@dataclass(frozen=True)
class ForeignPredictor:
    """Any other estimator, fitted. No model file can hold it."""

    estimator: Any
    classes: np.ndarray | None

    @classmethod
    def learn(cls, model: Any, x: np.ndarray, target: Target, seed: int) -> "ForeignPredictor":
        try:
            return cls(fit_to_target(configured(model, {}, seed), x, target, np.arange(len(x))), target.classes)
        except Exception as error:  # any kind of refusal
            message = f"{type(model).__name__} failed on the encoded table, an array of numbers. {first_line(error)}"
            raise InputError(message) from error

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if self.classes is None:
            return np.asarray(self.estimator.predict(x), dtype=float).reshape(len(x))
        if not hasattr(self.estimator, "predict_proba"):
            return (np.asarray(self.estimator.predict(x)).reshape(-1, 1) == self.classes).astype(float)
        return self.estimator.predict_proba(x) @ (np.asarray(self.estimator.classes_)[:, None] == self.classes)


def is_built_in(model: Any) -> bool:
    if type(model) is VotingRegressor or (type(model) is VotingClassifier and model.voting == "soft"):
        return all(is_built_in(member) for _, member in model.estimators)
    return is_linear(model) or is_native(model)


def learn(model: Any, x: np.ndarray, y: np.ndarray, classes: int | None, seed: int) -> Predictor:
    if is_native(model):
        return configured(model, {}, seed).learn(x, y, classes)
    if is_linear(model):
        train, alphas = TrainingSet.whole(x, y, model.degree), np.array([float(model.alpha)])
        return LinearPredictor(next(fit_path(train, classes, model.degree, alphas, model.l1_ratio, model.scale))[1])
    weights = np.array(model.weights or [1] * len(model.estimators), dtype=float)
    return Blend(tuple(learn(member, x, y, classes, seed) for _, member in model.estimators), weights / weights.sum())

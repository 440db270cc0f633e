"""A fitted model together with the columns that it reads."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, is_classifier
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.validation import check_is_fitted

from fitdoctor import metrics
from fitdoctor.errors import InputError
from fitdoctor.models.native import Predictor
from fitdoctor.models.predictors import LinearPredictor, is_built_in, learn
from fitdoctor.sweep.workers import single_threaded
from fitdoctor.tables.dataset import Dataset, make_dataset
from fitdoctor.tables.encode import Encoder
from fitdoctor.tables.features import Features
from fitdoctor.tables.schema import Column, Schema, surprises_text
from fitdoctor.tables.target import label_order


class UnfamiliarInputWarning(UserWarning):
    """Some cells are unlike any in training, so their predictions deserve less trust."""


@dataclass(frozen=True)
class Fitted:
    """All that a model file holds."""

    target: str
    labels: tuple[Any, ...] | None  # in the order of the predictor's outputs
    schema: Schema
    encoder: Encoder
    predictor: Predictor
    # The half-width of a prediction interval at each level from 1% to 99%; inf where the rows were too few.
    reach: np.ndarray | None = None
    conventions: Mapping[str, Any] = field(default_factory=dict)  # how the training file was read

    @classmethod
    def learn(cls, model: Any, dataset: Dataset, all_names: list[str], seed: int) -> "Fitted":
        features, target, rows = dataset.features, dataset.target, np.arange(dataset.structure.size)
        encoder = Encoder.learn(features, rows, target, for_new_rows=True)
        labels = None if target.classes is None else tuple(target.classes.tolist())
        with single_threaded():
            predictor = learn(
                model, encoder.encode(features), target.values, None if labels is None else len(labels), seed
            )
        return cls(target.name, labels, Schema.of(features, all_names), encoder.for_other_tables(), predictor)

    @classmethod
    def of_estimator(cls, model: Any) -> "Fitted":
        """From a built-in estimator that was fitted directly. Its training ranges are unknown."""
        if not is_built_in(model) or hasattr(model, "estimators"):
            raise InputError(
                f"A model file holds built-in models only. Store {type(model).__name__} as you like, with joblib say."
            )
        if not hasattr(model, "n_features_in_"):
            raise InputError("The model is not fitted. Call fit first.")
        names = getattr(model, "feature_names_in_", [f"x{at}" for at in range(model.n_features_in_)])
        columns = tuple(Column(str(name), "number", at, (), -1e300, 1e300) for at, name in enumerate(names))
        predictor = model.predictor_ if hasattr(model, "predictor_") else LinearPredictor(model.polynomials_)
        labels = tuple(model.classes_.tolist()) if hasattr(model, "classes_") else None
        return cls("y", labels, Schema(columns, len(columns)), Encoder((), (), ()), predictor)

    def outputs(self, features: Features) -> np.ndarray:
        """Predictions, or probabilities of the sorted labels."""
        if unfilled := sorted({*features.gappy} - {fill[0] for fill in self.encoder.fills}):
            raise InputError(
                f"{features.names[unfilled[0]]!r} has a missing cell, and this model has no way to fill it."
            )
        outputs = self.predictor(self.encoder.encode(features))
        return outputs if self.labels is None else outputs[:, label_order(self.labels)]

    @property
    def classes(self) -> np.ndarray:
        labels = [(self.labels or ())[at] for at in label_order(self.labels or ())]
        return np.array(labels, dtype=object if any(isinstance(label, str) for label in labels) else None)


class TableModel(BaseEstimator):
    """A built-in model with its encoding. It takes raw tables, matches columns by name, and gives the user's labels."""

    fitted_: Fitted

    def __init__(self, estimator: Any = None, random_state: int = 0) -> None:
        self.estimator = estimator
        self.random_state = random_state

    @classmethod
    def of(cls, fitted: Fitted, estimator: Any = None) -> "TableModel":
        model = cls(estimator)
        model.fitted_ = fitted
        return model

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        classifies = self.fitted_.labels is not None if hasattr(self, "fitted_") else is_classifier(self.estimator)
        tags.estimator_type = "classifier" if classifies else "regressor"
        tags.classifier_tags, tags.regressor_tags = (ClassifierTags(), None) if classifies else (None, RegressorTags())
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        if self.estimator is None:
            raise InputError("A loaded model holds no recipe to fit again. Diagnose the new table.")
        dataset = make_dataset(X, y, "classification" if is_classifier(self.estimator) else "regression")
        self.fitted_ = Fitted.learn(self.estimator, dataset, list(dataset.names), self.random_state)
        return self

    @property
    def classes_(self) -> np.ndarray:
        if self.fitted_.labels is None:
            raise AttributeError("A regressor has no classes.")
        return self.fitted_.classes

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        features = self.fitted_.schema.features(X)
        if surprises := self.fitted_.schema.surprises(features):
            warnings.warn(" ".join(surprises_text(surprises)), UnfamiliarInputWarning, stacklevel=3)
        return self.fitted_.outputs(features)

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return outputs if outputs.ndim == 1 else self.classes_[outputs.argmax(axis=1)]

    @property
    def predict_proba(self) -> Any:
        """A column per label of `classes_`."""
        if not is_classifier(self):
            raise AttributeError("A regressor has no probabilities.")
        return self._outputs

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """A column of lows and one of highs, which hold about this share of new rows like those in training."""
        if self.fitted_.reach is None or not 0.01 <= level <= 0.99:
            raise InputError("Intervals come with a finalized regression model, at a level from 0.01 to 0.99.")
        reach = self.fitted_.reach[int(np.ceil(round(100 * level, 6))) - 1]
        return self._outputs(X)[:, None] + np.array([-reach, reach])

    def score(self, X: Any, y: Any) -> float:
        """R², or accuracy, as in scikit-learn."""
        return 1 - metrics.error(y, self.predict(X)) if is_classifier(self) else metrics.r2(y, self.predict(X))


class TableInputs(TransformerMixin, BaseEstimator):
    """The first step of a user's finalized model: the columns that it was diagnosed on, encoded if they were."""

    def __init__(self, schema: Schema, encoder: Encoder | None) -> None:
        self.schema = schema
        self.encoder = encoder

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None) -> Self:
        return self

    def transform(self, X: Any) -> Any:
        return self.schema.select(X) if self.encoder is None else self.encoder.encode(self.schema.features(X))

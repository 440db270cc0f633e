"""A fitted model together with the columns that it reads."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils import ClassifierTags, RegressorTags
from sklearn.utils.validation import check_is_fitted

from fitdoctor import metrics
from fitdoctor.data.dataset import Dataset, make_dataset
from fitdoctor.data.encode import Encoder
from fitdoctor.data.features import Features, Repair
from fitdoctor.data.forms import MAX_DAYS, TimeForm
from fitdoctor.data.schema import Column, Schema
from fitdoctor.data.surprises import Surprises
from fitdoctor.data.target import Target, label_order
from fitdoctor.errors import InputError
from fitdoctor.losses import REGRESSION
from fitdoctor.models.estimators import task_of
from fitdoctor.models.foreign import ForeignEngine, configured, fit_to_target
from fitdoctor.models.native import Predictor
from fitdoctor.models.registry import family_of
from fitdoctor.sweep.workers import single_threaded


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
    half_widths: np.ndarray | None = None
    conventions: Mapping[str, Any] = field(default_factory=dict)  # how the training file was read
    form: TimeForm | None = None  # of a target that is a duration or a date

    @classmethod
    def learn(cls, model: Any, dataset: Dataset, all_names: list[str], seed: int) -> "Fitted":
        target, sample = dataset.target, dataset.sample(np.arange(dataset.structure.size), for_new_rows=True)
        labels = None if target.classes is None else tuple(target.classes.tolist())
        family = family_of(model)
        with single_threaded() if family.built_in else nullcontext():
            predictor = family.learn(model, sample, seed)
        schema, encoder = Schema.of(dataset.features, all_names), sample.encoder.for_other_tables()
        return cls(target.name, labels, schema, encoder, predictor, None, schema.conventions, TimeForm.of(target))

    @classmethod
    def of_estimator(cls, model: Any) -> "Fitted":
        """From a built-in estimator that was fitted directly. Its training ranges are unknown."""
        if not family_of(model).built_in or family_of(model).derived:
            raise InputError(
                f"A model file holds built-in models only. Store {type(model).__name__} as you like, with joblib say."
            )
        if not hasattr(model, "n_features_in_"):
            raise InputError("The model is not fitted. Call fit first.")
        names = getattr(model, "feature_names_in_", [f"x{at}" for at in range(model.n_features_in_)])
        columns = tuple(Column(str(name), "number", at, (), -1e300, 1e300) for at, name in enumerate(names))
        labels = tuple(model.classes_.tolist()) if hasattr(model, "classes_") else None
        return cls("y", labels, Schema(columns, len(columns)), Encoder((), (), ()), model.predictor_)

    def outputs(self, features: Features) -> np.ndarray:
        """Predictions as numbers, or probabilities of the sorted labels."""
        if unfilled := sorted({*features.gappy} - {fill[0] for fill in self.encoder.fills}):
            raise InputError(
                f"{features.names[unfilled[0]]!r} has a missing cell, and this model has no way to fill it."
            )
        copies, origins, weights = self.encoder.alternatives(features)
        with np.errstate(all="ignore"):
            outputs = self.predictor(self.encoder.encode(copies))
            if len(origins) > len(features.values):
                outputs = np.add.reduceat((outputs.T * weights).T, np.unique(origins, return_index=True)[1])
        if len(lost := np.argwhere(~(np.abs(outputs) < (np.inf if self.form is None else MAX_DAYS)))):
            raise self._too_far(features.values[lost[0, 0]])
        return outputs if self.labels is None else outputs[:, label_order(self.labels)]

    def _too_far(self, row: np.ndarray) -> InputError:
        sizes = [1 + max(-column.low, column.high, len(column.levels)) for column in self.schema.columns]
        at = int(np.argmax(np.nan_to_num(np.abs(row), posinf=0) / sizes))
        return InputError(
            f"Column {self.schema.columns[at].name!r} holds {row[at]:.3g}, so far from the training values that the "
            "prediction overflows. Mend such cells."
        )

    def likeliest(self, probabilities: np.ndarray) -> np.ndarray:
        """Each row's place in `classes`. A tie goes by the predictor's own order, which no spelling can change."""
        places = np.argsort(label_order(self.labels or ()))
        return places[probabilities[:, places].argmax(axis=1)]

    def in_own_form(self, values: np.ndarray) -> np.ndarray:
        return values if self.form is None else self.form.values(values)

    @property
    def classes(self) -> np.ndarray:
        labels = [(self.labels or ())[at] for at in label_order(self.labels or ())]
        if labels and isinstance(labels[0], datetime | timedelta):
            return pd.Series(labels).to_numpy()
        return np.array(labels, dtype=object if any(isinstance(label, str) for label in labels) else None)


def _read(schema: Schema, X: Any) -> Features:
    features, surprises = schema.features(X), Surprises(schema)
    surprises.add(features)
    if notes := surprises.notes():
        warnings.warn(" ".join(notes), UnfamiliarInputWarning, stacklevel=4)
    return features


def _as_numbers(y: Any, rows: int) -> np.ndarray:
    """A quantity as models see it."""
    return make_dataset(np.zeros(rows), y, REGRESSION).target.values


class TableModel(BaseEstimator):
    """A model with its encoding. It takes raw tables, matches columns by name, and gives the user's labels.

    Parameters
    ----------
    estimator : estimator, optional
        The model that gets the encoded rows.
    random_state : int, default=0
        Seeds the estimator, unless it has a seed of its own.
    drop : collection of str, default=()
        Columns to leave out.
    missing : mapping of str to collection of float, optional
        By column, the codes that stand for no value.
    clip : mapping of str to (float, float), optional
        By column, the least and the most that a value counts as.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> import pandas as pd
    >>> X = pd.DataFrame({"town": ["Leeds", "York"] * 5})
    >>> model = fd.TableModel(fd.LinearRegressor()).fit(X, [100, 200] * 5)
    >>> model.predict(pd.DataFrame({"town": ["York"]})).round().tolist()
    [200.0]
    """

    fitted_: Fitted

    def __init__(
        self,
        estimator: Any = None,
        random_state: int = 0,
        drop: Collection[str] = (),
        missing: Mapping[str, Collection[float]] | None = None,
        clip: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self.estimator = estimator
        self.random_state = random_state
        self.drop = drop
        self.missing = missing
        self.clip = clip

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
        whole = make_dataset(X, y, task_of(self.estimator), exempt=self.drop)
        codes, bounds = self.missing or {}, self.clip or {}
        repairs = {name: Repair(tuple(codes.get(name, ())), bounds.get(name)) for name in (*codes, *bounds)}
        dataset = whole.without(list(self.drop)).repaired(repairs).with_classes_in_order_of_appearance()
        ordered = dataset.in_own_order if family_of(self.estimator).built_in else dataset
        self.fitted_ = Fitted.learn(self.estimator, ordered, list(whole.names), self.random_state)
        return self

    @property
    def classes_(self) -> np.ndarray:
        if self.fitted_.labels is None:
            raise AttributeError("A regressor has no classes.")
        return self.fitted_.classes

    def _outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.fitted_.outputs(_read(self.fitted_.schema, X))

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        return (
            self.fitted_.in_own_form(outputs) if outputs.ndim == 1 else self.classes_[self.fitted_.likeliest(outputs)]
        )

    @property
    def predict_proba(self) -> Any:
        """A column per label of `classes_`."""
        if not is_classifier(self):
            raise AttributeError("A regressor has no probabilities.")
        if self.estimator is not None and not hasattr(self.estimator, "predict_proba"):
            raise AttributeError(f"{type(self.estimator).__name__} gives no probabilities.")
        return self._outputs

    def predict_interval(self, X: Any, level: float = 0.9) -> np.ndarray:
        """A column of lows and one of highs, which hold about this share of new rows like those in training."""
        if self.fitted_.half_widths is None or not 0.01 <= level <= 0.99:
            raise InputError("Intervals come with a finalized regression model, at a level from 0.01 to 0.99.")
        half_width = self.fitted_.half_widths[int(np.ceil(round(100 * level, 6))) - 1]
        return self.fitted_.in_own_form(self._outputs(X)[:, None] + np.array([-half_width, half_width]))

    def score(self, X: Any, y: Any) -> float:
        """R², or accuracy, as in scikit-learn."""
        if is_classifier(self):
            return 1 - metrics.error(y, self.predict(X))
        return metrics.r2(_as_numbers(y, len(y)), self._outputs(X))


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
        return self.schema.select(X) if self.encoder is None else self.encoder.encode(_read(self.schema, X))


class InOwnForm(RegressorMixin, BaseEstimator):
    """A user's fitted regressor, which works in days, predicting the durations or dates that its target held."""

    def __init__(self, estimator: Any, form: TimeForm) -> None:
        self.estimator = estimator
        self.form = form

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def fit(self, X: Any, y: Any) -> Self:
        self.estimator.fit(X, _as_numbers(y, len(y)))
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.form.values(np.asarray(self.estimator.predict(X), dtype=float))

    def score(self, X: Any, y: Any) -> float:
        return metrics.r2(_as_numbers(y, len(y)), self.estimator.predict(X))


def in_own_form(model: Any, target: Target) -> Any:
    """A user's fitted model, wrapped if its target held durations or dates."""
    return model if (form := TimeForm.of(target)) is None else InOwnForm(model, form)


def fit_own(model: Any, dataset: Dataset, all_names: list[str], seed: int) -> Any:
    """A user's estimator on all rows, as its folds were fitted: itself, behind a first step if it needs one."""
    rows = np.arange(dataset.structure.size)
    sample = dataset.sample(rows, for_new_rows=True) if ForeignEngine(model, [{}], dataset, seed).encoded else None
    inputs = dataset.table if sample is None else sample.x
    own = fit_to_target(configured(model, {}, seed), inputs, dataset.target, rows, dataset.structure.groups)
    own = in_own_form(own, dataset.target)
    if sample is None and list(dataset.names) == all_names and not dataset.is_altered:
        return own
    first = TableInputs(Schema.of(dataset.features, all_names), sample.encoder.for_other_tables() if sample else None)
    return Pipeline([("inputs", first), ("model", own)])

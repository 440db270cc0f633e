"""Built-in models that are fitted cell by cell, straight from arrays and without the GIL."""

from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.sample import Sample
from fitdoctor.errors import InputError
from fitdoctor.models.foreign import cell_seed, configured
from fitdoctor.plan import Plan
from fitdoctor.sweep import Block, Fits, Request, Settings

# From inputs to predictions (rows), or to probabilities (rows, classes).
Predictor = Callable[[np.ndarray], np.ndarray]


class NativeModel(BaseEstimator):
    random_state: Any

    def check_settings(self) -> None:
        """Refuse settings that cannot be used."""

    def learn(self, x: np.ndarray, y: np.ndarray, classes: int | None) -> Predictor:
        """Fit to checked arrays. Classes are coded 0, 1, ..., and some may be absent."""
        raise NotImplementedError

    def _rng(self) -> np.random.Generator:
        if isinstance(self.random_state, Integral):
            return np.random.default_rng(int(self.random_state))
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31))

    def _checked(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, int | None]:
        self.check_settings()
        regression = not isinstance(self, ClassifierMixin)
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=regression)
        if regression:
            return X, y.astype(float), None
        self.classes_, codes = coded_classes(y)
        return X, codes, len(self.classes_)

    def fit(self, X: Any, y: Any) -> Self:
        self.predictor_ = self.learn(*self._checked(X, y))
        return self

    def _predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.predictor_(validate_data(self, X, dtype=np.float64, order="C", reset=False))


class NativeRegressor(RegressorMixin, NativeModel):
    def predict(self, X: Any) -> np.ndarray:
        return self._predict(X)


class NativeClassifier(ClassifierMixin, NativeModel):
    def predict_proba(self, X: Any) -> np.ndarray:
        return np.ascontiguousarray(self._predict(X))

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self._predict(X).argmax(axis=1)
        return self.classes_[likeliest]


def coded_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise InputError("y holds only one class. A classifier needs at least two.")
    return classes, codes


class NativeEngine:
    releases_gil = True

    def __init__(self, model: NativeModel, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> None:
        self.model, self.candidates, self.dataset, self.seed = model, candidates, dataset, seed
        self.y, self.features = dataset.target.values, dataset.features
        for settings in candidates:
            configured(model, settings).check_settings()

    def shared_fits(self) -> list[list[int]]:
        """The candidates that each fit serves. It takes the settings of the last."""
        return [[candidate] for candidate in range(len(self.candidates))]

    def learn(self, model: NativeModel, sample: Sample, candidates: Sequence[int]) -> Predictor:
        """A function from inputs to a column of outputs per candidate."""
        predictor = model.learn(*sample.arrays)
        return lambda x: predictor(x)[:, None]

    def blocks(self, plan: Plan, cores: int) -> list[Block]:
        return [
            Block({at: split}, shared) for shared in self.shared_fits()[::-1] for at, split in enumerate(plan.splits)
        ]

    def fit(self, block: Block, request: Request) -> Iterator[Fits]:
        ((position, split),) = block.splits.items()
        sample = self.dataset.sample(split.train)
        model = configured(self.model, self.candidates[block.candidates[-1]], cell_seed(self.seed, position))
        try:
            predict = self.learn(model, sample, block.candidates)
        except (ArithmeticError, np.linalg.LinAlgError) as error:
            yield Fits(position, block.candidates, failure=str(error))
        else:
            yield Fits(position, block.candidates, lambda rows: predict(sample.encoder.encode(self.features, rows)))

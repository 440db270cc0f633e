"""Any scikit-learn-compatible estimator, refitted cell by cell."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.metaestimators import available_if

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.features import take
from fitdoctor.data.sample import Sample
from fitdoctor.data.target import Target
from fitdoctor.errors import InputError
from fitdoctor.models.inner_groups import splitting_by
from fitdoctor.models.known_settings import WHILE_FITTING
from fitdoctor.models.parts import contents, is_estimator
from fitdoctor.models.selectors import positional_setting
from fitdoctor.plan import Plan, Split
from fitdoctor.sweep import NOT_CONVERGED, Block, Fits, Request, Settings
from fitdoctor.sweep.engine import Predict

PROBE_ROWS = 300


def configured(model: Any, settings: Settings, seed: int | None = None) -> Any:
    """A fresh copy with the settings. With a seed it is ready to fit: it repeats, takes one core and writes no file."""
    model = clone(model)
    if settings:
        model.set_params(**clone(settings, safe=False))
    for part in () if seed is None else list(contents(model)):
        if is_estimator(part):
            _make_ready(part, seed)
        elif hasattr(part, "split") and getattr(part, "shuffle", True) and getattr(part, "random_state", 0) is None:
            part.random_state = seed
    return model


def _make_ready(part: Any, seed: int | None) -> None:
    given = part.get_params(deep=False)
    changes: Settings = {name: seed for name, value in given.items() if name.endswith("random_state") and value is None}
    for setting, value in WHILE_FITTING:
        name = setting.name_in(given)
        if setting.applies_to(part) and setting.meaning(given.get(name)) in (None, np.inf):
            changes[name] = value
    if changes:
        part.set_params(**changes)


def cell_seed(seed: int, split: int) -> int:
    """The same for all candidates on a split, which sharpens their comparison."""
    return (seed * 7_919 + split) % 2**31


def first_line(error: BaseException) -> str:
    return f"{type(error).__name__}: {next(iter(str(error).strip().splitlines()), '')}"


class CodedLabels(ClassifierMixin, BaseEstimator):
    """A classifier that takes only the classes 0, 1, ..., as XGBoost's does, behind the user's own labels."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        self.estimator_ = clone(self.estimator)
        self.estimator_.fit(X, codes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[np.asarray(self.estimator_.predict(X), dtype=int).ravel()]

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        return self.estimator_.decision_function(X)


def fit_to_target(model: Any, X: Any, target: Target, rows: np.ndarray, groups: np.ndarray | None = None) -> Any:
    """The model, fitted. One that rejects the labels, or a gap among them, and takes codes comes back wrapped.

    `groups`, like the target, covers the whole table. It goes to any splitter in the model that takes groups.
    """
    labels = target.labels(rows)
    with splitting_by(None if groups is None else groups[rows], model):
        try:
            model.fit(X, labels)
        except (ValueError, TypeError):
            if target.classes is not None and set(labels) != set(range(len(set(labels)))):
                with suppress(Exception):  # then the labels were not the cause, and the first error says what is
                    return CodedLabels(model).fit(X, labels)
            raise
    return model


def _aligned(model: Any, by_class: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A column for every class of the table, also those that the training rows lacked."""
    known = np.asarray(getattr(model, "classes_", classes))
    return np.asarray(by_class, dtype=float) @ (known[:, None] == classes)


def _labels(model: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """Each row's indicator of the class that is predicted."""
    matches = np.asarray(model.predict(X)).reshape(-1, 1) == classes
    if not matches.any(axis=1).all():
        raise ValueError("it predicts values that are not class labels")
    return matches.astype(float)


def _ranking(model: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    values = np.asarray(model.decision_function(X)).reshape(len(X), -1)
    return _aligned(model, np.hstack([-values, values]) if values.shape[1] == 1 else values, classes)


def _outputs(model: Any, X: Any, classes: np.ndarray | None) -> np.ndarray:
    """Predictions, or a probability per class: 0 or 1 where the model has none."""
    if classes is None:
        return np.asarray(model.predict(X), dtype=float).reshape(len(X))
    if hasattr(model, "predict_proba"):
        return _aligned(model, model.predict_proba(X), classes)
    return _labels(model, X, classes)


@dataclass(frozen=True)
class ForeignPredictor:
    """Any other estimator, fitted. No model file can hold it."""

    estimator: Any
    classes: np.ndarray | None

    @classmethod
    def learn(cls, model: Any, sample: Sample, seed: int) -> "ForeignPredictor":
        x, target = sample.x, sample.target
        try:
            return cls(fit_to_target(configured(model, {}, seed), x, target, np.arange(len(x))), target.classes)
        except Exception as error:  # any kind of refusal
            message = f"{type(model).__name__} failed on the encoded table, an array of numbers. {first_line(error)}"
            raise InputError(message) from error

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _outputs(self.estimator, x, self.classes)


def _kind(settings: Settings) -> str:
    """Candidates that differ only in numbers take the same kinds of columns."""
    return repr({name: value for name, value in settings.items() if not isinstance(value, Real)})


class ForeignEngine:
    releases_gil = False

    def __init__(self, model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> None:
        self.model, self.candidates, self.dataset, self.seed = model, candidates, dataset, seed
        self.y, self.classes = dataset.target.values, dataset.target.classes
        self._kinds = [_kind(settings) for settings in candidates]
        self._failure_if_encoded: dict[int, str] = {}
        self._encodes = {kind: self._needs_encoding(kind) for kind in dict.fromkeys(self._kinds)}
        self.encoded = any(self._encodes.values())

    def _probe_rows(self) -> np.ndarray:
        """A sample that holds every class, and a gap of each column that has one."""
        features = self.dataset.features
        rows = np.random.default_rng(0).permutation(len(self.y))[:PROBE_ROWS]
        gaps = (~np.isfinite(features.values[:, features.gappy + list(features.levels)])).argmax(axis=0)
        classes = rows[:0] if self.classes is None else np.unique(self.y, return_index=True)[1]
        return np.unique(np.concatenate([rows, gaps, classes]).astype(int))

    def _failure(self, candidate: int, rows: np.ndarray, encoded: bool) -> str | None:
        try:
            with warnings.catch_warnings(action="ignore"):
                inputs = self._inputs(rows, encoded)
                self._fitted(candidate, self.seed, inputs, rows).predict(inputs(rows[: PROBE_ROWS * 2]))
        except Exception as error:  # any kind of refusal
            return first_line(error)
        return None

    def _needs_encoding(self, kind: str) -> bool:
        """Whether these candidates reject the user's table, and take it once encoded."""
        if self.dataset.is_plain_numbers:
            return False
        sample, candidates = self._probe_rows(), [at for at, each in enumerate(self._kinds) if each == kind]
        # From Arrow or polars, dates reach a model as ticks. So it is tried on them as numpy holds them.
        plain, settings = self.dataset.with_numpy_times(), [self.candidates[at] for at in candidates]
        if plain is not self.dataset and ForeignEngine(self.model, settings, plain, self.seed).encoded:
            return True
        # A candidate that fails both ways settles nothing: its settings may be wrong, or call for more rows.
        for rows in [sample] if len(sample) == len(self.y) else [sample, np.arange(len(self.y))]:
            for candidate in candidates:
                if (raw := self._failure(candidate, rows, encoded=False)) is None:
                    return False
                if (encoded := self._failure(candidate, rows, encoded=True)) is None:
                    self._refuse_moving_columns(raw)
                    return True
                if encoded != raw and len(rows) == len(self.y):
                    self._failure_if_encoded[candidate] = encoded
        return False

    def _refuse_moving_columns(self, failure: str) -> None:
        features, names = self.dataset.features, self.dataset.names
        in_place = self.dataset.encoder().sources(features)[: len(names)].tolist() == list(range(len(names)))
        if not in_place and (setting := positional_setting(self.model, names)):
            raise InputError(
                f"The model rejects this table ({failure}), and encoding it would move the columns that its "
                f"setting {setting!r} counts. Encode the categories yourself."
            )

    def _fitted(self, candidate: int, seed: int, inputs: Callable[[np.ndarray], Any], rows: np.ndarray) -> Any:
        model = configured(self.model, self.candidates[candidate], seed)
        return fit_to_target(model, inputs(rows), self.dataset.target, rows, self.dataset.structure.groups)

    def _inputs(self, train: np.ndarray, encoded: bool) -> Callable[[np.ndarray], Any]:
        if not encoded:
            return partial(take, self.dataset.table)
        return partial(self.dataset.encoder(train).encode, self.dataset.features)

    def blocks(self, plan: Plan, cores: int) -> list[Block]:
        candidates = range(len(self.candidates))
        return [Block({at: split}, [candidate]) for at, split in enumerate(plan.splits) for candidate in candidates]

    def fit(self, block: Block, request: Request) -> Iterator[Fits]:
        ((position, split),) = block.splits.items()
        # Warnings from predicting, which happens at the yield, are silenced here too.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                fits = self._fit_cell(position, split, block.candidates, caught)
            except Exception as error:  # one candidate's failure must not end the sweep
                other = self._failure_if_encoded.get(block.candidates[-1])
                failure = first_line(error) + (f" (with the table encoded, {other})" if other else "")
                fits = Fits(position, block.candidates, failure=failure)
            yield fits

    def _fit_cell(
        self, position: int, split: Split, candidates: Sequence[int], caught: list[warnings.WarningMessage]
    ) -> Fits:
        train = split.train
        if self.classes is not None and np.ptp(self.y[train]) == 0:
            only = self.dataset.target.best_constant(train)
            return Fits(position, candidates, lambda rows: np.tile(only, (len(rows), len(candidates), 1)))
        inputs = self._inputs(train, self._encodes[self._kinds[candidates[-1]]])
        model = self._fitted(candidates[-1], cell_seed(self.seed, position), inputs, train)
        slow = any(warning.category.__name__ == "ConvergenceWarning" for warning in caught)
        cautions = dict.fromkeys(candidates, NOT_CONVERGED) if slow else {}

        def reader(read: Callable[..., np.ndarray]) -> Predict:
            return lambda rows: read(model, inputs(rows), self.classes)[:, None]

        outputs = {}
        if hasattr(model, "predict_proba"):
            outputs["labels"] = reader(_labels)
        elif hasattr(model, "decision_function"):
            outputs["ranking"] = reader(_ranking)
        return Fits(position, candidates, reader(_outputs), outputs=outputs, cautions=cautions)

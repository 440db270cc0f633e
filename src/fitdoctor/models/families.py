"""Choosing the engine for a model."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor

from fitdoctor.errors import InputError, unknown_name
from fitdoctor.models.boosting import BoostingFamily, BoostingModel
from fitdoctor.models.foreign import ForeignFamily, first_line
from fitdoctor.models.linear import LinearClassifier, LinearRegressor
from fitdoctor.models.linear_family import LinearFamily
from fitdoctor.models.native import NativeFamily, NativeModel
from fitdoctor.sweep import Family, Settings
from fitdoctor.tables.dataset import Dataset

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def task_of(model: Any) -> str | None:
    """The task that the model declares, if any. Refuses what is no estimator."""
    if isinstance(model, type):
        raise InputError(f"The model is a class. Pass an instance: {model.__name__}().")
    if not all(hasattr(model, method) for method in ("fit", "get_params")):
        raise InputError(f"{type(model).__name__} is no scikit-learn estimator: it needs fit, predict and get_params.")
    try:
        copied = clone(model).get_params()
    except (TypeError, RuntimeError, AttributeError) as error:
        raise InputError(f"The model cannot be cloned, so it cannot be refitted. {first_line(error)}") from error
    # Keras's wrappers drop fit_kwargs, so every refit would silently train for one epoch.
    given = model.get_params()
    if lost := [name for name, value in copied.items() if value is None and given.get(name) is not None]:
        raise InputError(
            f"Cloning the model loses its setting {lost[0]!r}, so another model would be scored. "
            "Subclass it, with __sklearn_clone__ = sklearn.base.BaseEstimator.__sklearn_clone__."
        )
    if not hasattr(model, "__sklearn_tags__"):
        return "classification" if hasattr(model, "predict_proba") else None
    return "classification" if is_classifier(model) else "regression" if is_regressor(model) else None


def expand_grid(model: Any, grid: Grid) -> list[Settings]:
    """Every combination of the grid's values, the last setting varying fastest. A list of grids is joined."""
    if not isinstance(grid, Mapping):
        return [settings for part in grid for settings in expand_grid(model, part)]
    known = model.get_params()
    options = []
    for name, values in grid.items():
        if name not in known:
            raise unknown_name(f"setting of {type(model).__name__}", name, known)
        values = [values] if isinstance(values, str) or not np.iterable(values) else list(values)
        if not values:
            raise InputError(f"The grid lists no value for {name!r}.")
        options.append([value.item() if isinstance(value, np.generic) else value for value in values])
    return [dict(zip(grid, combination, strict=True)) for combination in product(*options)]


def is_linear(model: Any) -> bool:
    # A subclass may fit differently, so only the built-in classes themselves take the fast engine.
    return type(model) in (LinearRegressor, LinearClassifier)


def gives_probabilities(model: Any) -> bool:
    return hasattr(model, "predict_proba")


def is_native(model: Any) -> bool:
    return isinstance(model, NativeModel) and type(model).__module__.startswith("fitdoctor.")


def family_for(model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Family:
    if is_linear(model):
        return LinearFamily(model, candidates, dataset)
    if is_native(model):
        return (BoostingFamily if isinstance(model, BoostingModel) else NativeFamily)(model, candidates, dataset, seed)
    return ForeignFamily(model, candidates, dataset, seed)

"""Choosing the engine for a model."""

import inspect
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from itertools import product
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV

from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError, unknown_name
from fitdoctor.losses import CLASSIFICATION, REGRESSION, Task
from fitdoctor.models.boosting import BoostingEngine, BoostingModel
from fitdoctor.models.foreign import ForeignEngine
from fitdoctor.models.known_settings import CLASS_WEIGHTS, SETTINGS, accepted_names
from fitdoctor.models.linear import LinearClassifier, LinearRegressor
from fitdoctor.models.linear_engine import LinearEngine
from fitdoctor.models.native import NativeEngine, NativeModel
from fitdoctor.models.parts import named_parts, refuse_fitted_parts
from fitdoctor.models.searched import searched_settings
from fitdoctor.sweep import Engine, Settings

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]
# An unknown name at least this similar to a known one is taken for a slip.
MISSPELT = 0.85


def task_of(model: Any) -> Task | None:
    """The task that the model declares, if any. Refuses what is no estimator, or cannot be refitted."""
    if isinstance(model, type):
        raise InputError(f"The model is a class. Pass an instance: {model.__name__}().")
    if not all(hasattr(model, method) for method in ("fit", "get_params")):
        raise InputError(f"{type(model).__name__} is no scikit-learn estimator: it needs fit, predict and get_params.")
    try:
        copied = clone(model).get_params()
    except (TypeError, RuntimeError, AttributeError, KeyError) as error:
        # CatBoost copies a list that it is given, which scikit-learn takes for a change.
        remedy = " If that is a list, give a tuple." if "modifies parameter" in str(error) else ""
        cause = " ".join(str(error).split()).rpartition(", as ")[2].rstrip(".")
        raise InputError(f"The model cannot be cloned, so it cannot be refitted: {cause}.{remedy}") from error
    refuse_fitted_parts(model)
    # Keras's wrappers drop fit_kwargs, so every refit would silently train for one epoch.
    given = model.get_params()
    if lost := [name for name, value in copied.items() if value is None and given.get(name) is not None]:
        raise InputError(
            f"Cloning the model loses its setting {lost[0]!r}, so another model would be scored. "
            "Subclass it, with __sklearn_clone__ = sklearn.base.BaseEstimator.__sklearn_clone__."
        )
    if not hasattr(model, "__sklearn_tags__"):
        regresses = getattr(model, "_estimator_type", None) == "regressor"  # as CatBoost 1.2.8 declares it
        return CLASSIFICATION if hasattr(model, "predict_proba") else REGRESSION if regresses else None
    return CLASSIFICATION if is_classifier(model) else REGRESSION if is_regressor(model) else None


def _check_name(model: Any, path: str) -> None:
    """Refuses a setting that the model lacks, or that it holds under another name which would override this one."""
    parts = named_parts(model)
    prefix, separator, name = path.rpartition("__")
    part = parts.get(prefix + separator)
    for setting in SETTINGS:
        if name in setting.names and part is not None and setting.applies_to(part):
            winner = setting.name_in(part.get_params(deep=False) | {name: True})
            if winner != name:
                raise InputError(f"The model's {winner} overrides {name}. Tune {prefix + separator + winner} instead.")
            return
    known = [*model.get_params(), *(start + each for start in parts for each in sorted(accepted_names(parts[start])))]
    # LightGBM and XGBoost take any of their libraries' settings as further keywords.
    takes_any = part is not None and inspect.getfullargspec(type(part).__init__).varkw is not None
    if path not in known and (not takes_any or get_close_matches(path, known, cutoff=MISSPELT)):
        raise unknown_name(f"setting of {type(model).__name__}", path, dict.fromkeys(known))


def expand_grid(model: Any, grid: Grid) -> list[Settings]:
    """Every combination of the grid's values, the last setting varying fastest. A list of grids is joined."""
    if not isinstance(grid, Mapping):
        return [settings for part in grid for settings in expand_grid(model, part)]
    options = []
    for name, values in grid.items():
        _check_name(model, name)
        values = [values] if isinstance(values, str) or not np.iterable(values) else list(values)
        if not values:
            raise InputError(f"The grid lists no value for {name!r}.")
        refuse_fitted_parts(values)
        options.append([value.item() if isinstance(value, np.generic) else value for value in values])
    return [dict(zip(grid, combination, strict=True)) for combination in product(*options)]


def is_linear(model: Any) -> bool:
    # A subclass may fit differently, so only the built-in classes themselves take the fast engine.
    return type(model) in (LinearRegressor, LinearClassifier)


def gives_probabilities(model: Any) -> bool:
    return hasattr(model, "predict_proba")


def class_weighting(model: Any) -> Settings:
    """The settings that favour some classes, each with the value that undoes that."""
    parts, searched, neutral = named_parts(model), searched_settings(model), {}
    calibrated = tuple(prefix for prefix, part in parts.items() if isinstance(part, CalibratedClassifierCV))
    for prefix, part in parts.items():
        if prefix.startswith(calibrated):
            continue
        if prefix and hasattr(part, "fit_resample"):
            neutral[prefix.removesuffix("__")] = "passthrough"
        given = part.get_params(deep=False)
        for setting in CLASS_WEIGHTS:
            for name in setting.names:
                search = searched.get(prefix + name)
                for value in search.values if search else [given.get(name)]:
                    for undoing in setting.actions["equal_class_weights"](value):
                        neutral[prefix + name] = undoing
    return neutral


def shifts_probabilities(model: Any) -> bool:
    """Whether it weighs or resamples the classes, at any depth, and does not calibrate afterwards."""
    return bool(class_weighting(model))


def is_native(model: Any) -> bool:
    return isinstance(model, NativeModel) and type(model).__module__.startswith("fitdoctor.")


def engine_for(model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Engine:
    if is_linear(model):
        return LinearEngine(model, candidates, dataset)
    if is_native(model):
        return (BoostingEngine if isinstance(model, BoostingModel) else NativeEngine)(model, candidates, dataset, seed)
    return ForeignEngine(model, candidates, dataset, seed)

"""What any estimator declares of itself."""

from typing import Any

from sklearn.base import clone, is_classifier, is_regressor
from sklearn.calibration import CalibratedClassifierCV

from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION, Task
from fitdoctor.models.known_settings import CLASS_WEIGHTS
from fitdoctor.models.parts import named_parts, refuse_fitted_parts
from fitdoctor.models.searched import searched_settings
from fitdoctor.sweep import Settings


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

"""What a user's estimator is made of, at any depth."""

import inspect
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from fitdoctor.errors import InputError


def is_estimator(value: Any) -> bool:
    return hasattr(value, "get_params") and not isinstance(value, type)


def package_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def is_a(part: Any, classes: Collection[str]) -> bool:
    """Classes are named as `package.Class`, so that no package need be imported, or installed."""
    return any(f"{package_of(kind)}.{kind.__name__}" in classes for kind in type(part).__mro__)


def named_parts(model: Any) -> dict[str, Any]:
    """The model and the estimators inside it, by the prefix of their settings."""
    return {"": model} | {f"{name}__": value for name, value in model.get_params().items() if is_estimator(value)}


def contents(value: Any) -> Iterator[Any]:
    """The value and all that it holds, also where settings cannot be named: in a search's grid, say."""
    yield value
    if is_estimator(value):
        value = value.get_params(deep=False)
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from contents(item)


def estimators_in(model: Any) -> list[Any]:
    return [each for each in contents(model) if is_estimator(each)]


def _used_by(function: Any) -> list[Any]:
    """The objects that a function carries along, which cloning leaves as they are."""
    if isinstance(function, partial):
        return [*function.args, *function.keywords.values(), *_used_by(function.func)]
    if inspect.ismethod(function):
        return [function.__self__]
    if inspect.isfunction(function):
        outside = inspect.getclosurevars(function)
        return [*outside.nonlocals.values(), *outside.globals.values(), *(function.__defaults__ or ())]
    return []


def _passes_for_fitted(part: Any) -> bool:
    try:
        check_is_fitted(part)
    except (NotFittedError, TypeError, AttributeError):
        return False
    return True


def has_learned(part: Any) -> bool:
    """A step with nothing to learn passes for fitted even when it is new."""
    return _passes_for_fitted(part) and not _passes_for_fitted(type(part)(**part.get_params(deep=False)))


def refuse_fitted_parts(model: Any) -> None:
    """A part that is not refitted in each fold may have seen the rows that it is scored on."""
    held = list(contents(clone(model, safe=False)))
    carried = [each for function in held for each in _used_by(function) if is_estimator(each)]
    for part in (*filter(is_estimator, held), *estimators_in(carried)):
        if isinstance(part, FrozenEstimator):
            cause = f"a frozen {type(part.estimator).__name__}"
        elif isinstance(cv := getattr(part, "cv", None), str) and cv == "prefit":
            cause = f'a {type(part).__name__} with cv="prefit"'
        elif has_learned(part):
            cause = f"a {type(part).__name__} that stays fitted when the model is cloned"
        else:
            continue
        raise InputError(
            f"The model holds {cause}, which cannot be refitted in each fold and may have seen the rows that it "
            "would be scored on. Pass that part unfitted, as a step or an estimator of the model."
        )

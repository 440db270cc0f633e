"""Models named in text: `ridge`, `linear:degree=8`, or `package.module:name`."""

import ast
import importlib
import re
import sys
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError, unknown_name
from fitdoctor.models import catalog
from fitdoctor.models.catalog import Contender
from fitdoctor.models.families import expand_grid, is_linear, is_native
from fitdoctor.models.foreign import configured, first_line
from fitdoctor.models.linear_search import AUTO, is_auto
from fitdoctor.sweep import Settings
from fitdoctor.text import listed

CONTENDERS = dict.fromkeys(("linear", "ridge", "lasso", "elastic_net", "logistic"), catalog.linear) | {
    "log_linear": catalog.log_linear,
    "additive": catalog.additive,
    "boosting": catalog.boosting,
    "kernel": catalog.kernel,
    "mlp": catalog.networks,
}
BUILT_IN = (*CONTENDERS, "blend")


def _value(text: str) -> Any:
    if re.fullmatch(r"\d+(x\d+)+", text):
        return tuple(map(int, text.split("x")))
    try:
        return ast.literal_eval({"true": "True", "false": "False", "none": "None"}.get(text.lower(), text))
    except (ValueError, SyntaxError):
        return text


def _settings(text: str) -> Settings:
    pairs = [item.partition("=") for item in text.split(",") if item.strip()]
    if not all(equals for _, equals, _ in pairs):
        raise InputError(f"Cannot read the settings {text!r}. Write them as in ridge:degree=3,alpha=0.1.")
    return {name.strip(): _value(value.strip()) for name, _, value in pairs}


def _name(spec: str) -> str:
    return spec.partition(":")[0].replace("-", "_").replace("elasticnet", "elastic_net")


def is_built_in(spec: str) -> bool:
    return _name(spec) in BUILT_IN


def _tuned_values(contender: Contender) -> dict[str, Any]:
    """For each setting that the contender tunes, its values."""
    if isinstance(contender.grid, Mapping):
        return dict(contender.grid)
    candidates = expand_grid(contender.model, contender.grid)
    return {name: list(dict.fromkeys(each[name] for each in candidates)) for name in candidates[0]}


def _linear_settings(name: str, given: Settings) -> Settings:
    mixes = is_auto(given.get("l1_ratio"))
    if mixes and given.get("alpha") == 0:
        raise InputError("With alpha=0 there is no penalty for l1_ratio=auto to mix. Give alpha=auto too.")
    mix = {"lasso": 1.0, "elastic_net": 0.5}.get(name, 0.0)
    return {"degree": 1, "l1_ratio": mix, "alpha": 0.0 if name == "linear" and not mixes else AUTO} | given


def built_in(spec: str, dataset: Dataset) -> Contender:
    """A built-in model. Its penalty or size is tuned unless the text gives it, and so is any setting given as auto."""
    name, text = _name(spec), spec.partition(":")[2]
    if name == "blend":
        raise InputError(f"blend takes no settings, since its members are tuned. Write blend in place of {spec}.")
    if name == "logistic" and dataset.target.classes is None:
        raise InputError("logistic predicts classes, and this target is a quantity. Use linear or ridge.")
    if name == "log_linear" and dataset.target.classes is not None:
        raise InputError("log_linear predicts a quantity, and this target has classes. Use logistic.")
    contender = CONTENDERS[name](dataset)
    settings = _settings(text)
    expand_grid(contender.model, {setting: [value] for setting, value in settings.items()})
    tuned, automatic = _tuned_values(contender), [setting for setting, value in settings.items() if is_auto(value)]
    if untuned := [setting for setting in automatic if setting not in tuned]:
        others = f"; auto goes with {listed(tuned)}" if tuned else ""
        raise InputError(f"{name} cannot tune {untuned[0]}. Give it a value{others}.")
    if is_linear(contender.model):
        settings = _linear_settings(name, settings)
        name = "elastic_net" if "l1_ratio" in automatic else name  # of which ridge and lasso are the ends
    fixed = {setting: value for setting, value in settings.items() if not is_auto(value)}
    if name == "mlp" and fixed:
        # A network that the user describes is diagnosed as described, not as the panel would train it.
        # It does not stop early, so it may need more penalty than the panel's.
        tuned["l2"].append(10 * max(tuned["l2"]))
        return Contender(name, configured(type(contender.model)(), fixed), {each: tuned[each] for each in automatic})
    grid = contender.grid
    if isinstance(grid, Mapping):
        grid = {setting: values for setting, values in grid.items() if setting not in fixed}
    return replace(contender, name=name, model=configured(contender.model, fixed), grid=grid)


def imported(spec: str, folder: Path | None = None) -> Any:
    """The estimator that `package.module:name` is, or that it returns when called."""
    module, colon, name = spec.partition(":")
    if not colon or "=" in name:
        raise unknown_name("built-in model", module, BUILT_IN)
    # As with `python -m`, the user's own file in the working folder can be found.
    if str(folder or Path.cwd()) not in sys.path:
        sys.path.append(str(folder or Path.cwd()))
    try:
        found = getattr(importlib.import_module(module), name)
        if isinstance(found, type) or (callable(found) and not hasattr(found, "fit")):
            found = found()
    except Exception as error:  # the user's module may raise anything
        raise InputError(f"Cannot load the model {spec}. {first_line(error)}") from error
    if found is None:
        raise InputError(f"The model {spec} is None. Make it an estimator, or a function that returns one.")
    return found


def changed_settings(model: Any) -> Settings:
    """The model's own settings that differ from its defaults."""
    try:
        defaults = type(model)().get_params(deep=False)
    except TypeError:  # it has required arguments
        defaults = {}
    own = model.get_params(deep=False)
    return {name: value for name, value in own.items() if name not in defaults or repr(value) != repr(defaults[name])}


def _rounded(settings: Settings) -> Settings:
    return {name: float(f"{value:.4g}") if name == "alpha" else value for name, value in settings.items()}


def as_spec(model: Any) -> str | None:
    """The text for --model that gives this model, if it is built in."""
    if not (is_linear(model) or is_native(model)):
        return None
    name = re.sub("Regressor|Classifier", "", type(model).__name__).replace("LogL", "log_l").lower()
    settings = {setting: value for setting, value in model.get_params().items() if setting != "random_state"}
    if name not in ("boosting", "log_linear"):  # their open settings would be tuned
        settings = changed_settings(model) or ({"hidden": model.hidden} if name == "mlp" else {})
    settings = _rounded(settings)
    texts = [f"{key}={'x'.join(map(str, v)) if isinstance(v, tuple | list) else v}" for key, v in settings.items()]
    return f"{name}:{','.join(texts)}" if texts else name


def as_code(model: Any) -> str:
    """The expression for a built-in model, or a blend of them."""
    if hasattr(model, "estimators"):
        members = ", ".join(f'("{name}", {as_code(member)})' for name, member in model.estimators)
        soft = ', voting="soft"' if hasattr(model, "voting") else ""
        return f"{type(model).__name__}([{members}], weights={model.weights}{soft})"
    settings = ", ".join(f"{name}={value!r}" for name, value in _rounded(changed_settings(model)).items())
    return f"fd.{type(model).__name__}({settings})"

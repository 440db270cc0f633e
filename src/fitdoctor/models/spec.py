"""Models named in text: `ridge`, `linear:degree=8`, or `package.module:name`."""

import ast
import importlib
import re
import sys
from pathlib import Path
from typing import Any

from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError, unknown_name
from fitdoctor.models.foreign import first_line
from fitdoctor.models.registry import FAMILIES, Contender, Family, family_named
from fitdoctor.models.search import expand_grid, is_auto, values_in
from fitdoctor.sweep import Settings
from fitdoctor.text import listed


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


def family_in(spec: str) -> Family:
    return family_named(_name(spec))


def built_in(spec: str, dataset: Dataset) -> Contender:
    """A built-in model. Its penalty or size is tuned unless the text gives it, and so is any setting given as auto."""
    name, family, settings = _name(spec), family_in(spec), _settings(spec.partition(":")[2])
    if family.derived:
        raise InputError(f"{name} takes no settings, since its members are tuned. Write {name} in place of {spec}.")
    family.refuse_task(name, dataset.target.task)
    whole = family.contender(dataset)
    expand_grid(whole.model, {setting: [value] for setting, value in settings.items()})  # refuses unknown names
    tuned = values_in(whole.model, whole.grid)
    if untuned := [setting for setting, value in settings.items() if is_auto(value) and setting not in tuned]:
        others = f"; auto goes with {listed(tuned)}" if tuned else ""
        raise InputError(f"{name} cannot tune {untuned[0]}. Give it a value{others}.")
    return family.described(name, settings, dataset)


def imported(spec: str, folder: Path | None = None) -> Any:
    """The estimator that `package.module:name` is, or that it returns when called."""
    module, colon, name = spec.partition(":")
    if not colon or "=" in name:
        raise unknown_name("built-in model", module, [name for family in FAMILIES for name in family.labels])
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

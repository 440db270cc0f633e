"""Changes worth trying on a model: its own capacity settings, and steps around it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from keyword import iskeyword
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor.data.dataset import Dataset
from fitdoctor.losses import REGRESSION
from fitdoctor.models.estimators import class_weighting
from fitdoctor.models.foreign import configured
from fitdoctor.models.known_settings import NEEDS_SCALING, SCALERS, SETTINGS, Setting
from fitdoctor.models.log_linear import LogLinearRegressor, may_take_logs
from fitdoctor.models.parts import is_a, named_parts
from fitdoctor.models.searched import Searched, searched_settings
from fitdoctor.models.selectors import refers_to_columns
from fitdoctor.solvers.terms import term_count
from fitdoctor.sweep import Settings

MIN_COLUMNS_TO_THIN = 6
MAX_TRIED_TERMS = 2_000


@dataclass(frozen=True)
class Remedy:
    """A model and candidate settings for it. `setup` is the code that makes that model of the user's `model`."""

    action: str
    model: Any
    candidates: Sequence[Settings]
    setup: str = ""
    changed: Settings = field(default_factory=dict)  # the settings that the setup changes


def setting_code(expressions: Mapping[str, str]) -> str:
    """The line that gives `model` these settings."""
    arguments = [
        f"{name}={text}" if name.isidentifier() and not iskeyword(name) else f"**{{{name!r}: {text}}}"
        for name, text in expressions.items()
    ]
    return f"model.set_params({', '.join(arguments)})" if arguments else ""


def _regridded(remedy: Remedy, path: str, values: list[Any]) -> Remedy:
    """With other values for a setting that a search in the model sets."""
    search = searched_settings(remedy.model)[path]
    grid, code = search.with_values(values)
    imports = "from math import inf" if np.inf in values else ""
    setup = "\n".join(filter(None, [imports, remedy.setup, setting_code({search.path: code})]))
    changed = remedy.changed | {search.path: {search.name: values}}
    return Remedy(remedy.action, configured(remedy.model, {search.path: grid}), remedy.candidates, setup, changed)


def _new_values(setting: Setting, present: Sequence[Any], dataset: Dataset) -> dict[str, list[Any]]:
    """By action, the values to try that lie beyond the present ones."""
    present = [setting.meaning(value) for value in present]
    numbers = [value for value in present if isinstance(value, Real)]
    found = {}
    for action, values_for in setting.actions.items():
        ends = (min(numbers), max(numbers)) if numbers else (*present[:1], *present[-1:])
        values = [value for end in ends for value in values_for(end) if value not in present]
        if len(numbers) > 1:
            values = [value for value in values if not min(numbers) < value < max(numbers) < np.inf]
        if setting.name == "degree":
            values = [degree for degree in values if term_count(dataset.encoded_width, degree) <= MAX_TRIED_TERMS]
        if values:
            found[action] = list(dict.fromkeys(values))
    return found


def _turning(
    model: Any, prefix: str, part: Any, setting: Setting, searched: Mapping[str, Searched], dataset: Dataset
) -> Iterator[Remedy]:
    given = part.get_params(deep=False)
    name = setting.name_in(given | {name: True for name in setting.names if prefix + name in searched})
    if search := searched.get(prefix + name):
        for values in _new_values(setting, search.values, dataset).values():
            yield _regridded(Remedy("wider_grid", model, [{}]), prefix + name, [*search.values, *values])
        return
    # With penalty=None, a logistic regression ignores C.
    unpenalised = name == "C" and given.get("penalty", "") is None
    also = {f"{prefix}penalty": "l2"} if unpenalised else {}
    for action, values in _new_values(setting, [np.inf if unpenalised else given.get(name)], dataset).items():
        yield Remedy(action, model, [{prefix + name: value} | also for value in values])


def setting_remedies(model: Any, dataset: Dataset) -> Iterator[Remedy]:
    searched = searched_settings(model)
    for prefix, part in named_parts(model).items():
        if not any(prefix.startswith(f"{path}__") for path in searched):  # or the search replaces the whole part
            for setting in SETTINGS:
                if setting.actions and setting.applies_to(part):
                    yield from _turning(model, prefix, part, setting, searched, dataset)
    if neutral := class_weighting(model):
        remedy = Remedy(
            "equal_class_weights", model, [{path: neutral[path] for path in neutral if path not in searched}]
        )
        for path in filter(searched.__contains__, neutral):
            remedy = _regridded(remedy, path, [neutral[path]])
        yield remedy


def _with_step(model: Any, step: Any, imports: str, code: str) -> tuple[Any, str, str]:
    """The model with a step just before its last, the code for that, and the step's name."""
    name = type(step).__name__.lower()
    if not isinstance(model, Pipeline):
        setup = f"from sklearn.pipeline import make_pipeline\n{imports}\nmodel = make_pipeline({code}, model)"
        return make_pipeline(step, clone(model)), setup, name
    while name in model.named_steps:
        name += "_2"
    changed = clone(model)
    changed.steps.insert(-1, (name, step))
    return changed, f'{imports}\nmodel.steps.insert(-1, ("{name}", {code}))', name


def structural_remedies(model: Any, dataset: Dataset) -> Iterator[Remedy]:
    *before, last = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    if is_a(last, NEEDS_SCALING) and not (before and is_a(before[-1], SCALERS)):
        imports = "from sklearn.preprocessing import StandardScaler"
        changed, setup, name = _with_step(model, StandardScaler(), imports, "StandardScaler()")
        # An earlier step may give a sparse matrix, which cannot be centred.
        yield Remedy("scale", changed, [{}, {f"{name}__with_mean": False}] if before else [{}], setup)
    # Thinning would move the columns that the last step refers to.
    if (width := dataset.encoded_width) >= MIN_COLUMNS_TO_THIN and not refers_to_columns(last, dataset.names):
        score = f_regression if dataset.target.task is REGRESSION else f_classif
        imports = f"from sklearn.feature_selection import SelectKBest, {score.__name__}"
        changed, setup, name = _with_step(model, SelectKBest(score), imports, f"SelectKBest({score.__name__})")
        counts = dict.fromkeys([width // 2, max(2, min(width // 6, 10))])
        yield Remedy("fewer_features", changed, [{f"{name}__k": count} for count in counts], setup)


def target_remedies(model: Any, dataset: Dataset) -> Iterator[Remedy]:
    y = dataset.target.values
    parts = named_parts(model).values()
    transformed = any(
        isinstance(part, TransformedTargetRegressor | LogLinearRegressor) or getattr(part, "log_target", False)
        for part in parts
    )
    if may_take_logs(dataset) and not transformed:
        forward, back = (np.log, np.exp) if y.min() > 0 else (np.log1p, np.expm1)
        setup = (
            "import numpy as np\nfrom sklearn.compose import TransformedTargetRegressor\n"
            f"model = TransformedTargetRegressor(model, func=np.{forward.__name__}, inverse_func=np.{back.__name__})"
        )
        yield Remedy(
            "log_target", TransformedTargetRegressor(clone(model), func=forward, inverse_func=back), [{}], setup
        )

"""Which columns a user's model picks out for itself, and so must still get."""

import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from fitdoctor.data.features import take
from fitdoctor.models.known_settings import COLUMN_SETTINGS, PER_COLUMN_SETTINGS, WORDS_FOR_NO_COLUMN
from fitdoctor.models.parts import contents, estimators_in, is_estimator, package_of
from fitdoctor.models.searched import searched_settings

TRIAL_ROWS = 40


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple | set | pd.Index | pd.Series) or (isinstance(value, np.ndarray) and value.ndim):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def _settings(model: Any) -> Iterator[tuple[str, Any]]:
    """Of every part, with those that a search gives it. Steps are left out, since their names are not columns."""
    for part in estimators_in(model):
        for name, value in part.get_params(deep=False).items():
            if name == "transformers":
                yield from ((name, columns) for _, _, columns in value)
            elif name != "steps":
                yield name, value
    for path, search in searched_settings(model).items():
        yield from ((path.rpartition("__")[2], value) for value in search.values)


def _is_positional(setting: str, value: Any, names: Sequence[str]) -> bool:
    if value is None or callable(value) or (isinstance(value, str) and value in WORDS_FOR_NO_COLUMN):
        return False
    references = list(_leaves(list(value) if isinstance(value, Mapping) else value))
    if setting == "transformers":
        return not all(isinstance(each, str) for each in references)
    by_name = all(isinstance(each, str) and each in names for each in references)
    return setting in PER_COLUMN_SETTINGS or (setting in COLUMN_SETTINGS and not by_name)


def positional_setting(model: Any, names: Sequence[str]) -> str | None:
    """A setting that refers to columns by their place, which leaving one out would shift."""
    return next((setting for setting, value in _settings(model) if _is_positional(setting, value, names)), None)


def _named_columns(model: Any, names: Sequence[str]) -> set[str]:
    texts = {leaf for _, value in _settings(model) for leaf in _leaves(value) if isinstance(leaf, str)}
    return texts.intersection(names)


def refers_to_columns(model: Any, names: Sequence[str]) -> bool:
    return bool(positional_setting(model, names) or _named_columns(model, names))


def _is_users_code(value: Any) -> bool:
    if is_estimator(value):
        return package_of(type(value)) not in ("sklearn", "fitdoctor")
    return isinstance(value, partial) or (
        inspect.isfunction(value) and not str(value.__module__).startswith("sklearn.")
    )


def _users_steps(model: Any) -> Pipeline | None:
    """The preprocessing up to its last step of the user's own code, whose columns no setting need name."""
    for part in estimators_in(model):
        if isinstance(part, Pipeline):
            own = [at for at, step in enumerate(part.steps[:-1]) if any(map(_is_users_code, contents(step)))]
            if own:
                return Pipeline(part.steps[: own[-1] + 1])
    return None


def _made_up(table: Any, names: Sequence[str]) -> Any:
    """A few rows like the table's, with other numbers: its own may belong to the test set."""
    numbers = np.random.default_rng(0).integers(1, 100, (TRIAL_ROWS, len(names)))
    if isinstance(table, np.ndarray):
        return numbers.astype(float)
    frame = nw.from_native(take(table, np.arange(TRIAL_ROWS) % len(table)))
    columns = [
        nw.new_series(name, numbers[:, at], backend=frame.implementation).cast(dtype)
        for at, (name, dtype) in enumerate(frame.schema.items())
        if dtype.is_numeric()
    ]
    return frame.with_columns(*columns).to_native()


def _outputs(steps: Pipeline, table: Any, columns: list[int]) -> list[str] | None:
    """What the steps make of these columns, as text per column in no particular order. None if they fail."""
    try:
        with warnings.catch_warnings(action="ignore"):
            made = clone(steps).fit_transform(take(table, columns=columns), np.arange(TRIAL_ROWS) % 2)
        frame = pd.DataFrame(np.asarray(made.toarray() if sparse.issparse(made) else made)).infer_objects()
    except Exception:  # the user's code may raise anything
        return None
    return sorted(repr(cells.tolist()) for _, cells in frame.round(6).items())


def _indispensable(columns: list[int], works_without: Callable[[list[int]], bool]) -> list[int]:
    """Found by halving, so that a wide table takes few trials."""
    if not columns or works_without(columns):
        return []
    if len(columns) == 1:
        return columns
    half = len(columns) // 2
    return _indispensable(columns[:half], works_without) + _indispensable(columns[half:], works_without)


def _needed_by(steps: Pipeline, table: Any) -> list[int]:
    """The columns without which the steps fail; or all, if their order matters to the steps."""
    everything = list(range(table.shape[1]))
    usual = _outputs(steps, table, everything)
    if usual is None:
        return []
    if _outputs(steps, table, [*everything[1:], 0]) != usual:
        return everything

    def works_without(columns: list[int]) -> bool:
        rest = sorted({*everything} - {*columns})
        return bool(rest) and _outputs(steps, table, rest) is not None

    return _indispensable(everything, works_without)


def columns_selected_by(model: Any, names: Sequence[str], table: Any) -> set[str]:
    """The columns that its settings name or its own code needs; or all of them if it goes by position.

    `table` gives the kinds of columns on which that code is tried.
    """
    if not is_estimator(model):  # it is refused, with the cause, once its task is asked for
        return set()
    if positional_setting(model, names):
        return set(names)
    steps = _users_steps(model)
    needed = [] if steps is None or len(set(names)) < len(names) else _needed_by(steps, _made_up(table, names))
    return _named_columns(model, names) | {names[at] for at in needed}

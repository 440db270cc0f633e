"""Filling a sweep from a grid that may grow."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import product
from typing import Any, Protocol

import numpy as np

from fitdoctor.errors import InputError, unknown_name
from fitdoctor.losses import Loss
from fitdoctor.models.known_settings import SETTINGS, accepted_names
from fitdoctor.models.parts import named_parts, refuse_fitted_parts
from fitdoctor.sweep import Settings, Sweep

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]
# An unknown name at least this similar to a known one is taken for a slip.
MISSPELT = 0.85
AUTO = "auto"


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == AUTO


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


def values_in(model: Any, grid: Grid) -> dict[str, list[Any]]:
    """For each setting of the grid, its values."""
    candidates = expand_grid(model, grid)
    return {name: list(dict.fromkeys(each[name] for each in candidates)) for name in candidates[0]}


class Search(Protocol):
    def first(self) -> list[Settings]: ...

    def more(self, candidates: Sequence[Settings], losses: np.ndarray) -> list[Settings]: ...


@dataclass(frozen=True)
class FixedSearch:
    candidates: list[Settings]

    def first(self) -> list[Settings]:
        return self.candidates

    def more(self, candidates: Sequence[Settings], losses: np.ndarray) -> list[Settings]:
        return []


def run_search(search: Search, fit: Callable[[list[Settings]], Sweep], loss: Loss) -> Sweep:
    sweep = fit(first := search.first())
    while more := search.more(sweep.candidates, sweep.cv(loss)):
        sweep = sweep.joined(fit(more))
    if len(sweep.candidates) == len(first):
        return sweep
    return sweep.select(candidates=sorted(range(len(sweep.candidates)), key=lambda c: [*sweep.candidates[c].values()]))

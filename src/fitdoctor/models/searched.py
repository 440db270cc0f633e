"""The settings that a search inside a user's model, such as `GridSearchCV`, sets for itself."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitdoctor.models.parts import named_parts, package_of

# A distribution is stood in for by its values at these shares.
QUANTILES = np.linspace(0.01, 0.99, 7)


def _listed(values: Any) -> list[Any]:
    if not hasattr(values, "rvs"):
        return [value.item() if isinstance(value, np.generic) else value for value in values]
    if not hasattr(values, "ppf"):
        return []
    kind = int if hasattr(values, "pmf") else lambda value: float(f"{value:.3g}")
    return list(dict.fromkeys(map(kind, values.ppf(QUANTILES))))


@dataclass(frozen=True)
class Searched:
    path: str  # of the setting that holds the grid, in the whole model
    grid: Any  # a dict, or a list of them
    name: str  # in the grid

    @property
    def _grids(self) -> list[Mapping[str, Any]]:
        return [self.grid] if isinstance(self.grid, Mapping) else list(self.grid)

    @property
    def values(self) -> list[Any]:
        return [value for grid in self._grids if self.name in grid for value in _listed(grid[self.name])]

    def with_values(self, values: list[Any]) -> tuple[Any, str]:
        """The grid with other values for this setting, and code that makes it from `model`."""
        change = {self.name: values}
        present = f"model.get_params()[{self.path!r}]" if "__" in self.path else f"model.{self.path}"
        if isinstance(self.grid, Mapping):
            return {**self.grid, **change}, f"{present} | {change!r}"
        grids = [{**grid, **change} if self.name in grid else grid for grid in self.grid]
        return grids, f"[grid | {change!r} if {self.name!r} in grid else grid for grid in {present}]"


def _searches(model: Any) -> Iterator[tuple[str, str, Any]]:
    for prefix, part in named_parts(model).items():
        for holder, grid in part.get_params(deep=False).items():
            if holder in ("param_grid", "param_distributions"):
                yield prefix, holder, grid


def has_unknown_search(model: Any) -> bool:
    """Whether another library's part cross-validates inside it, and so may set what no grid here shows."""
    return any(hasattr(part, "cv") and package_of(type(part)) != "sklearn" for part in named_parts(model).values())


def searched_settings(model: Any) -> dict[str, Searched]:
    """By each setting's name in the whole model."""
    return {
        f"{prefix}estimator__{name}": Searched(prefix + holder, grid, name)
        for prefix, holder, grid in _searches(model)
        for each in ([grid] if isinstance(grid, Mapping) else grid)
        for name in each
    }

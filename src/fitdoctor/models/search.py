"""Filling a sweep from a grid that may grow."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.losses import Loss
from fitdoctor.models.families import Grid, expand_grid, is_linear
from fitdoctor.models.linear_search import LinearSearch, default_grid, is_auto
from fitdoctor.sweep import Settings, Sweep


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


def search_for(model: Any, grid: Grid | None, dataset: Dataset, *, to_zero: bool = True) -> Search:
    """`to_zero` lets a penalty that keeps falling end at none at all."""
    if is_linear(model):
        grid = default_grid(model) if grid is None else grid
        if isinstance(grid, Mapping) and any(map(is_auto, grid.values())):
            return LinearSearch(model, grid, dataset, to_zero=to_zero)
    return FixedSearch(expand_grid(model, grid or {}))


def run_search(search: Search, fit: Callable[[list[Settings]], Sweep], loss: Loss) -> Sweep:
    sweep = fit(first := search.first())
    while more := search.more(sweep.candidates, sweep.cv(loss)):
        sweep = sweep.joined(fit(more))
    if len(sweep.candidates) == len(first):
        return sweep
    return sweep.select(candidates=sorted(range(len(sweep.candidates)), key=lambda c: [*sweep.candidates[c].values()]))

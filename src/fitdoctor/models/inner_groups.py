"""Giving the groups to a splitter inside a user's model, such as the `GroupKFold` of a search."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fitdoctor.models.parts import estimators_in, package_of


class SplitterWithGroups:
    """It carries the groups itself, since many estimators that take a splitter take no groups in `fit`."""

    def __init__(self, splitter: Any, groups: np.ndarray) -> None:
        self.splitter, self.groups = splitter, groups

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.splitter.get_n_splits(X, y, self.groups)

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        if np.shape(X)[0] != len(self.groups):
            name = type(self.splitter).__name__
            raise ValueError(f"its {name} lies inside a step that takes part of the rows, so it cannot get the groups")
        return self.splitter.split(X, y, self.groups)


def _takes_groups(cv: Any) -> bool:
    if isinstance(cv, str) or not hasattr(cv, "split"):
        return False
    return package_of(type(cv)) != "sklearn" or bool(cv.get_metadata_routing().consumes("split", ["groups"]))


def group_splitting_parts(model: Any) -> list[Any]:
    return [each for each in estimators_in(model) if _takes_groups(vars(each).get("cv"))]


@contextmanager
def splitting_by(groups: np.ndarray | None, model: Any) -> Iterator[None]:
    """Inside, the model's splitters have the groups of the rows that it is fitted on."""
    holders = [] if groups is None else group_splitting_parts(model)
    for holder in holders:
        holder.cv = SplitterWithGroups(holder.cv, np.asarray(groups))
    try:
        yield
    finally:
        for holder in holders:
            holder.cv = holder.cv.splitter

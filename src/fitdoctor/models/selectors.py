"""Which columns a user's model picks out for itself, and so must still get."""

from collections.abc import Iterator, Sequence
from numbers import Integral
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, FunctionType):  # one that selects columns holds their names as constants
        value = value.__code__.co_consts
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list | tuple | set | pd.Index) or (isinstance(value, np.ndarray) and value.ndim == 1):
        for item in value:
            yield from _leaves(item)
    else:
        yield value


def columns_selected_by(model: Any, names: Sequence[str]) -> set[str]:
    """The columns that its settings name; or all of them if it selects by position, which a gap would shift."""
    selected = set()
    for setting, value in model.get_params().items():
        plain = setting.rpartition("__")[2]
        if plain == "transformers":
            value = [columns for _, _, columns in value]
        elif plain == "steps":
            continue
        leaves = list(_leaves(value))
        positional = any(isinstance(leaf, Integral | slice | np.bool_) for leaf in leaves)
        if positional and plain in ("transformers", "categorical_features", "monotonic_cst", "interaction_cst"):
            return set(names)
        selected |= {leaf for leaf in leaves if isinstance(leaf, str)}
    return selected.intersection(names)

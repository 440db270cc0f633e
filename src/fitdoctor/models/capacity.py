"""Which way each common setting moves a model's flexibility."""

from collections.abc import Sequence
from numbers import Real
from typing import Any

from fitdoctor.sweep import Settings

# +1 where a larger value is more flexible, -1 where it is less. Earlier settings count first.
FLEXIBILITY = {
    "degree": 1,
    "n_components": 1,
    "n_knots": 1,
    "hidden": 1,
    "hidden_layer_sizes": 1,
    "max_depth": 1,
    "max_leaf_nodes": 1,
    "num_leaves": 1,
    "min_samples_leaf": -1,
    "min_samples_split": -1,
    "n_neighbors": -1,
    "alpha": -1,
    "l2": -1,
    "ccp_alpha": -1,
    "l2_regularization": -1,
    "reg_lambda": -1,
    "reg_alpha": -1,
    "C": 1,
    "l1_ratio": -1,
    "n_estimators": 1,
    "max_iter": 1,
    "epochs": 1,
}


def direction(setting: str) -> int:
    """Also for a setting inside a Pipeline; 0 where it is not known."""
    return FLEXIBILITY.get(setting.rpartition("__")[2], 0)


def _amount(value: Any) -> float:
    if isinstance(value, tuple | list):  # layer widths
        return float(sum(value))
    return float(value) if isinstance(value, Real) else float("inf")  # None is "no limit"


def complexity(candidates: Sequence[Settings], best: int) -> list[tuple[float, ...]]:
    """A key per candidate that sorts from simple to flexible.

    Settings of unknown direction say nothing of simplicity, so candidates that differ in them from the best sort last.
    """
    names = list(dict.fromkeys(name for settings in candidates for name in settings))
    known = [name for plain in FLEXIBILITY for name in names if name.rpartition("__")[2] == plain]

    def key(settings: Settings) -> tuple[float, ...]:
        other = settings.keys() != candidates[best].keys() or any(
            repr(value) != repr(candidates[best][name]) for name, value in settings.items() if name not in known
        )
        return (other, *(direction(name) * _amount(settings[name]) for name in known if name in settings))

    return [key(settings) for settings in candidates]

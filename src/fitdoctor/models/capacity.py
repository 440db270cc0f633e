"""Which way each common setting moves a model's flexibility."""

from numbers import Real
from typing import Any

import numpy as np

from fitdoctor.sweep import Settings, Sweep

# +1 where a larger value is more flexible, -1 where it is less. Earlier settings count first.
FLEXIBILITY = {
    "degree": 1,
    "n_components": 1,
    "n_knots": 1,
    "hidden": 1,
    "hidden_layer_sizes": 1,
    "depth": 1,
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
    "trees": 1,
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


def complexity(sweep: Sweep, best: int) -> list[tuple[float, ...]]:
    """A key per candidate that sorts from simple to flexible: the degree, the terms in use, then the other settings.

    Settings of unknown direction say nothing of simplicity, so candidates that differ in them from the best sort last,
    and so do those that use more terms than it does.
    """
    candidates, terms = sweep.candidates, np.nan_to_num(sweep.nonzero.mean(axis=0))
    names = list(dict.fromkeys(name for settings in candidates for name in settings))
    known = [name for plain in FLEXIBILITY for name in names if name.rpartition("__")[2] == plain]

    def key(settings: Settings, used: float) -> tuple[float, ...]:
        other = settings.keys() != candidates[best].keys() or any(
            repr(value) != repr(candidates[best][name]) for name, value in settings.items() if name not in known
        )
        amounts = [direction(name) * _amount(settings[name]) for name in known if name in settings]
        return (other or used > terms[best], _amount(settings.get("degree", 0)), used, *amounts)

    return [key(settings, used) for settings, used in zip(candidates, terms.tolist(), strict=True)]

"""Ordering a grid's candidates from simple to flexible."""

from numbers import Real
from typing import Any

import numpy as np

from fitdoctor.models.known_settings import SETTINGS, known_setting
from fitdoctor.sweep import Settings, Sweep


def direction(setting: str) -> int:
    """+1 where a larger value is more flexible, -1 where it is less, and 0 where that is not known."""
    known = known_setting(setting)
    return 0 if known is None else known.direction


def _amount(value: Any) -> float:
    if isinstance(value, tuple | list):  # layer widths
        return float(sum(value))
    return float(value) if isinstance(value, Real) else np.inf


def complexity(sweep: Sweep, best: int, model: Any = None) -> list[tuple[float, ...]]:
    """A key per candidate that sorts from simple to flexible: the degree, the terms in use, then the other settings.

    Settings of unknown direction say nothing of simplicity, so candidates that differ in them from the best sort last,
    and so do those that use more terms than it does.
    """
    candidates, terms = sweep.candidates, np.nan_to_num(sweep.nonzero.mean(axis=0))
    found = {name: known_setting(name, model) for name in dict.fromkeys(name for each in candidates for name in each)}
    known = {name: each for each in SETTINGS for name in found if found[name] is each and each.direction}

    def key(settings: Settings, used: float) -> tuple[float, ...]:
        other = settings.keys() != candidates[best].keys() or any(
            repr(value) != repr(candidates[best][name])
            for name, value in settings.items()
            if name not in known or isinstance(value, str)
        )
        amounts = [
            each.direction * _amount(each.meaning(settings[name])) for name, each in known.items() if name in settings
        ]
        return (other or used > terms[best], _amount(settings.get("degree", 0)), used, *amounts)

    return [key(settings, used) for settings, used in zip(candidates, terms.tolist(), strict=True)]

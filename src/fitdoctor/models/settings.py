"""Checks on a built-in model's settings."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from fitdoctor.errors import InputError


def require_whole(name: str, value: Any, least: int, most: float = np.inf) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        span = f"of at least {least}" if most == np.inf else f"from {least} to {most}"
        raise InputError(f"{name} must be a whole number {span}, not {value!r}.")


def require_number(name: str, value: Any, least: float, most: float = np.inf, *, above: bool = False) -> None:
    if (
        not isinstance(value, Real)
        or not least <= float(value) <= most
        or value == np.inf
        or (above and value == least)
    ):
        span = f"{'above' if above else 'of at least'} {least}" + (f" and at most {most}" if most < np.inf else "")
        raise InputError(f"{name} must be a number {span}, not {value!r}.")


def require_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")

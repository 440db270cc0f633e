"""Seeds, and a stream of random numbers for each purpose."""

from numbers import Integral

import numpy as np

from fitdoctor.errors import InputError

Seed = int | np.random.Generator | np.random.RandomState | None


def seed_of(random_state: Seed) -> int:
    if isinstance(random_state, Integral):
        if int(random_state) < 0:
            raise InputError(f"The seed must not be negative, and it is {random_state}.")
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(4)) >> 1
    raise InputError(f"random_state must be a whole number, not {random_state!r}.")


def stream(seed: int, purpose: str) -> np.random.Generator:
    """An independent generator per purpose, so that no step's draws shift another's."""
    return np.random.default_rng([seed, *purpose.encode()])

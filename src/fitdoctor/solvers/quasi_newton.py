"""L-BFGS on top of a Hessian that may be out of date, or of its diagonal alone."""

from typing import NamedTuple

import numpy as np

from fitdoctor.solvers.active_set import ActiveSet, solve
from fitdoctor.solvers.kernels import add_multiple, allocating_part, dot, kernel_part

MEMORY = 10  # pairs kept, as in SciPy's L-BFGS-B


class History(NamedTuple):
    """The latest steps and the changes of gradient that they caused, by position in the active set."""

    recorded: np.ndarray  # one element: the number of pairs so far
    steps: np.ndarray
    changes: np.ndarray

    @classmethod
    def empty(cls, weights: int) -> "History":
        return cls(np.zeros(1, dtype=np.intp), np.zeros((MEMORY, weights)), np.zeros((MEMORY, weights)))


@kernel_part
def make_room(history: History, position: int) -> None:
    """A new member has taken no step yet."""
    for pair in range(MEMORY):
        history.steps[pair, position] = history.changes[pair, position] = 0.0


@kernel_part
def forget(history: History, position: int, size: int) -> None:
    """Close the gap that a dropped member leaves; `size` members remain."""
    for pair in range(min(history.recorded[0], MEMORY)):
        for later in range(position, size):
            history.steps[pair, later] = history.steps[pair, later + 1]
            history.changes[pair, later] = history.changes[pair, later + 1]


@allocating_part
def to_direction(history: History, active: ActiveSet, factored: bool, diagonal: np.ndarray, vector: np.ndarray) -> None:
    """Turn the negative gradient into a step, in place, by the two-loop recursion."""
    size, count = active.size[0], history.recorded[0]
    pairs = min(count, MEMORY)
    alpha, rho = np.zeros(MEMORY), np.zeros(MEMORY)
    for age in range(pairs):
        step, change = history.steps[(count - 1 - age) % MEMORY], history.changes[(count - 1 - age) % MEMORY]
        curvature = dot(step, change, 0, size)
        if curvature > 1e-8 * np.sqrt(dot(step, step, 0, size) * dot(change, change, 0, size)):
            rho[age] = 1 / curvature
            alpha[age] = dot(step, vector, 0, size) / curvature
            add_multiple(vector, -alpha[age], change, 0, size)
    if factored:
        solve(active, vector)
    else:
        scale = 1.0
        if rho[0] > 0:  # the last step shows how far the diagonal is off overall
            change, scaled_norm = history.changes[(count - 1) % MEMORY], 0.0
            for position in range(size):
                scaled_norm += change[position] ** 2 / diagonal[active.members[position]]
            scale = 1 / (rho[0] * scaled_norm)
        for position in range(size):
            vector[position] *= scale / diagonal[active.members[position]]
    for age in range(pairs - 1, -1, -1):
        step, change = history.steps[(count - 1 - age) % MEMORY], history.changes[(count - 1 - age) % MEMORY]
        add_multiple(vector, alpha[age] - rho[age] * dot(change, vector, 0, size), step, 0, size)

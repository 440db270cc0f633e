"""The non-zero weights of a sparse fit, with a Cholesky factor of their Hessian that follows each change.

A Newton step on this set reaches the exact solution however collinear the columns are, which coordinate
descent cannot. Adding or dropping a weight costs a triangular solve, not a new factorisation.
"""

from typing import NamedTuple

import numpy as np

from fitdoctor.solvers.kernels import LOWER, PLAIN, TRANSPOSED, allocating_part, dot, fortran_routine, kernel_part

# Raising the Hessian's diagonal by this share keeps it positive through rounding. Steps start from the true
# gradient, so solutions are not changed.
DAMPING = 1e-13
# A column that adds less than this share of its own variance depends on the others.
DEPENDENT = 1e-11

_cholesky = fortran_routine("lapack", "dpotrf")
_triangular_solve = fortran_routine("blas", "dtrsv")


class ActiveSet(NamedTuple):
    size: np.ndarray  # one element, so that kernels can change it
    members: np.ndarray
    signs: np.ndarray  # the side of zero that each member must stay on; 0 for either
    is_member: np.ndarray  # by weight
    upper: np.ndarray  # U, with UᵀU the Hessian of the members

    @classmethod
    def empty(cls, weights: int, capacity: int) -> "ActiveSet":
        size, members = np.zeros(1, dtype=np.intp), np.zeros(weights, dtype=np.intp)
        upper = np.empty((capacity, capacity | 1))  # rows of odd length do not all fall on the same cache lines
        return cls(size, members, np.zeros(weights), np.zeros(weights, dtype=bool), upper)


@kernel_part
def _solve_half(active: ActiveSet, vector: np.ndarray, transposition: int) -> None:
    # Fortran reads U as its transpose, a lower triangle.
    _triangular_solve((LOWER, transposition, PLAIN, active.size[0], active.upper, active.upper.shape[1], vector, 1))


@kernel_part
def solve(active: ActiveSet, vector: np.ndarray) -> None:
    """Multiply the vector by the inverse Hessian, in place."""
    _solve_half(active, vector, PLAIN)
    _solve_half(active, vector, TRANSPOSED)


@allocating_part
def factorise(active: ActiveSet) -> bool:
    """Replace the Hessian that `upper` holds in its upper triangle by its factor."""
    failed = np.zeros(1, dtype=np.int32)
    _cholesky((LOWER, active.size[0], active.upper, active.upper.shape[1], failed))
    return failed[0] == 0


@kernel_part
def enlist(active: ActiveSet, weight: int, sign: float) -> None:
    """Add a member without extending the factor."""
    active.members[active.size[0]], active.signs[active.size[0]] = weight, sign
    active.is_member[weight] = True
    active.size[0] += 1


@kernel_part
def extend(active: ActiveSet, weight: int, sign: float, products: np.ndarray, own: float, forced: bool) -> None:
    """Add a member, given its Hessian entries with the others and itself. A dependent one joins only if forced.

    Its tiny pivot then sends the next step along the dependency, until it has displaced another member.
    """
    size = active.size[0]
    _solve_half(active, products, PLAIN)
    pivot = own * (1 + DAMPING) - dot(products, products, 0, size)
    if pivot > DEPENDENT * own or forced:
        for row in range(size):
            active.upper[row, size] = products[row]
        active.upper[size, size] = np.sqrt(max(pivot, DAMPING * own))
        enlist(active, weight, sign)


@kernel_part
def drop(active: ActiveSet, position: int, factored: bool) -> None:
    """Remove a member, and rotate the factor's rows back into a triangle."""
    size = active.size[0] - 1
    active.size[0] = size
    active.is_member[active.members[position]] = False
    for later in range(position, size):
        active.members[later], active.signs[later] = active.members[later + 1], active.signs[later + 1]
    if not factored:
        return
    upper = active.upper
    for row in range(size + 1):
        values = upper[row, max(position, row - 1) : size + 1]
        for column in range(len(values) - 1):
            values[column] = values[column + 1]
    for row in range(position, size):
        top, bottom = upper[row, row:size], upper[row + 1, row:size]
        length = np.sqrt(top[0] ** 2 + bottom[0] ** 2)
        cosine, sine = top[0] / length, bottom[0] / length
        for column in range(len(top)):
            above, below = top[column], bottom[column]
            top[column] = cosine * above + sine * below
            bottom[column] = cosine * below - sine * above


@kernel_part
def newton_step(active: ActiveSet, weights: np.ndarray, descent: np.ndarray, step: np.ndarray) -> None:
    """Move the weights to the minimum of the quadratic, dropping each member that reaches zero on the way.

    `descent` is minus the gradient, by member. It and `step` are overwritten.
    """
    while active.size[0]:
        size = active.size[0]
        for position in range(size):
            step[position] = descent[position]
        solve(active, step)
        length, blocker = 1.0, -1
        for position in range(size):
            weight = weights[active.members[position]]
            if step[position] * active.signs[position] < 0 and -weight / step[position] <= length:
                length, blocker = abs(weight / step[position]), position
        for position in range(size):
            weights[active.members[position]] += length * step[position]
        if blocker < 0:
            return
        weights[active.members[blocker]] = 0.0
        drop(active, blocker, True)
        for position in range(size - 1):
            descent[position] = (1 - length) * descent[position + (position >= blocker)]


@kernel_part
def worst_violators(active: ActiveSet, neg_gradient: np.ndarray, threshold: float, found: np.ndarray) -> int:
    """Fill `found` with non-members whose gradient exceeds the threshold in size, largest first. Returns how many.

    The set grows by about half at a time: more entrants would mostly be dropped again, each at the cost of a solve.
    """
    count, most = 0, 4 + active.size[0] // 2
    for weight in range(len(neg_gradient)):
        violation = abs(neg_gradient[weight])
        if violation > threshold and not active.is_member[weight]:
            position = count
            count = min(count + 1, most)
            while position and abs(neg_gradient[found[position - 1]]) < violation:
                if position < most:
                    found[position] = found[position - 1]
                position -= 1
            if position < most:
                found[position] = weight
    return count

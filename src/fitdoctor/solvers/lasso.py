"""Lasso and elastic-net paths, by an active-set method that stops on the duality gap.

Tall problems are solved from their Gram matrix, and wide ones from their columns, with screening.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fitdoctor.solvers.active_set import DAMPING, ActiveSet, extend, factorise, newton_step, strongest_violators
from fitdoctor.solvers.kernels import LOWER, add_multiple, dot, fortran_routine, kernel, kernel_part
from fitdoctor.solvers.screening import Screen, update_pulls
from fitdoctor.solvers.training_set import Polynomials, TrainingSet

# Both as shares of the target's variance: the gap at which a fit stops, and the gap past which it did not converge.
TARGET_GAP, ACCEPTED_GAP = 1e-13, 1e-7
# A pull must exceed the penalty by this share to count, so that rounding admits no copy of a member.
PULL_MARGIN = 1e-10
MAX_STEPS = 2_000
# An elastic net with more non-zero weights than this, and than twice the rows, is solved in the rows' space.
MAX_PRIMAL_WEIGHTS = 400
# The dual first tries the terms whose pull is this close to the penalty.
WORKING_SET_PULL = 0.8

_symmetric_product = fortran_routine("blas", "dsymv")


@kernel_part
def duality_gap(weights: np.ndarray, pull: np.ndarray, squared_error: float, l1: float, l2: float) -> float:
    """An upper bound on how far the objective is above its minimum. `pull` is Zᵀ(y − Zw)/n."""
    largest, size, squares, aligned = l1, 0.0, 0.0, 0.0
    for term in range(len(weights)):
        net = pull[term] - l2 * weights[term]
        largest = max(largest, abs(net))
        size += abs(weights[term])
        squares += weights[term] ** 2
        aligned += net * weights[term]
    shrink = l1 / largest
    return 0.5 * (1 - shrink) ** 2 * (squared_error + l2 * squares) + l1 * size - shrink * aligned


@kernel_part
def _product(matrix: np.ndarray, is_gram: bool, first: int, second: int) -> float:
    return matrix[first, second] if is_gram else dot(matrix[first], matrix[second], 0, matrix.shape[1])


@kernel_part
def _update_products(
    products: np.ndarray, listed: np.ndarray, count: int, active: ActiveSet, matrix: np.ndarray, is_gram: bool
) -> None:
    """Turn the upper triangle of products among the first `count` of `listed` into that among the members.

    Members keep their order, so the products of those that stayed only move up and left.
    """
    size, members, stayed = active.size[0], active.members, 0
    for place in range(count):
        if stayed < size and listed[place] == members[stayed]:
            listed[stayed] = place
            stayed += 1
    for row in range(size):
        into = products[row]
        if row < stayed and listed[stayed - 1] >= stayed:
            source = products[listed[row]]
            for column in range(np.uintp(row), np.uintp(stayed)):
                into[column] = source[np.uintp(listed[column])]
        for column in range(max(row, stayed), size):
            into[column] = _product(matrix, is_gram, members[row], members[column])
    for row in range(size):
        listed[row] = members[row]


@kernel_part
def _refactorise(active: ActiveSet, products: np.ndarray, l2: float) -> None:
    damping = DAMPING
    while True:
        for row in range(active.size[0]):
            into, source = active.upper[row], products[row]
            for column in range(np.uintp(row), np.uintp(active.size[0])):
                into[column] = source[column]
            into[row] = source[row] * (1 + damping) + l2
        if factorise(active) or damping > 1:
            return
        damping *= 100


@kernel
def _walk_path(
    matrix: np.ndarray,
    target: np.ndarray,
    is_gram: bool,
    variance: float,
    l1s: np.ndarray,
    l2s: np.ndarray,
    active: ActiveSet,
    screen: Screen,
    path: np.ndarray,
    gaps: np.ndarray,
) -> int:
    """Fill `path` and `gaps` for falling penalties, until the active set is full. Returns how many were solved.

    `matrix` and `target` are ZᵀZ/n and Zᵀy/n if `is_gram`, and otherwise Zᵀ/√n and y/√n.
    """
    terms, length = matrix.shape
    weights, pull, scratch, step = np.zeros(terms), np.zeros(terms), np.zeros(terms), np.zeros(terms)
    residuals, found = np.zeros((1, length)), np.zeros(terms, dtype=np.intp)
    left, members, earlier = residuals[0], active.members, np.zeros(terms)
    room = len(active.upper) if l2s[0] > 0 else 0
    products, listed, listed_count = np.empty((room, room | 1)), np.zeros(room, dtype=np.intp), 0
    for point in range(len(l1s)):
        l1, l2 = l1s[point], l2s[point]
        if l2 > 0:  # it shifts the Hessian's diagonal, which no update of the factor can follow
            _update_products(products, listed, listed_count, active, matrix, is_gram)
            listed_count = active.size[0]
            _refactorise(active, products, l2)
        settled = 0  # steps since the set last changed
        for steps in range(MAX_STEPS):
            size = active.size[0]
            if point and not steps:
                # The last solution's pulls still hold. Carrying on their trend foresees most entrants.
                fall = (l1s[point - 1] - l1) / max(l1s[max(point - 2, 0)] - l1s[point - 1], 1e-300)
                for term in range(terms):
                    trend = min(fall, 1.0) * (pull[term] - earlier[term]) if point > 1 else 0.0
                    scratch[term] = pull[term] + trend if earlier[term] != 0 and pull[term] != 0 else 0.0
                    earlier[term] = pull[term]
                count = strongest_violators(active, scratch, l1 * (1 + PULL_MARGIN), found, 4 + size // 2)
            else:
                for row in range(length):
                    left[row] = target[row]
                halved = is_gram and 2 * size > terms  # one triangle is then less to read than the members' rows
                if halved:
                    _symmetric_product((LOWER, terms, -1.0, matrix, terms, weights, 1, 1.0, left, 1))
                for position in range(0 if halved else size):
                    add_multiple(left, -weights[members[position]], matrix[members[position]], 0, length)
                if is_gram:
                    pull = left
                    error = variance - dot(weights, target, 0, terms) - dot(weights, pull, 0, terms)
                else:
                    for position in range(size):
                        pull[members[position]] = dot(matrix[members[position]], left, 0, length)
                    update_pulls(screen, matrix, residuals, l1, active.is_member, pull)
                    error = dot(left, left, 0, length)
                count = strongest_violators(active, pull, l1 * (1 + PULL_MARGIN), found, 4 + size // 2)
                if count == 0 or settled > 2:  # past that, only rounding is left
                    gaps[point] = duality_gap(weights, pull, error, l1, l2)
                    if gaps[point] <= TARGET_GAP * variance or settled > 2:
                        break
            for entrant in range(count):
                term = found[entrant]
                if active.size[0] == len(active.upper):
                    return point
                for position in range(active.size[0]):
                    scratch[position] = _product(matrix, is_gram, term, members[position])
                # At the members' own optimum, the strongest violator is sure to enter.
                forced = entrant == 0 and (steps > 0 or point == 0)
                extend(active, term, np.sign(pull[term]), scratch, _product(matrix, is_gram, term, term) + l2, forced)
            support = 0
            for position in range(active.size[0]):
                term = members[position]
                scratch[position] = pull[term] - l2 * weights[term] - l1 * active.signs[position]
                support += (weights[term] != 0) * (term + 1) ** 2
            newton_step(active, weights, scratch, step)
            for position in range(active.size[0]):
                support -= (members[position] + 1) ** 2
            settled = settled + 1 if support == 0 else 0
        for position in range(active.size[0]):
            path[point, members[position]] = weights[members[position]]
    return len(l1s)


def _in_row_space(
    columns: np.ndarray, target: np.ndarray, l1: float, l2: float, residuals: np.ndarray
) -> tuple[np.ndarray, float]:
    """The elastic net by Newton's method on its dual, whose variables are the residuals: n of them, however wide."""

    def at(residuals: np.ndarray, pull: np.ndarray) -> tuple[np.ndarray, float]:
        weights = (pull - np.clip(pull, -l1, l1)) / l2
        return weights, (residuals @ residuals + l2 * (weights @ weights)) / 2 - target @ residuals

    pull = columns @ residuals
    weights, value = at(residuals, pull)
    for _ in range(MAX_STEPS):
        chosen = columns[weights != 0]
        descent = target - residuals - weights[weights != 0] @ chosen
        hessian = chosen.T @ chosen + l2 * np.eye(len(target))
        step = l2 * cho_solve(cho_factor(hessian, check_finite=False), descent, check_finite=False)
        change, length, signs = columns @ step, 1.0, np.sign(weights)
        while (trial := at(residuals + length * step, pull + length * change))[1] > value and length > 1e-9:
            length /= 2
        residuals, pull, (weights, value) = residuals + length * step, pull + length * change, trial
        if length <= 1e-9 or (length == 1 and np.array_equal(signs, np.sign(weights))):
            break
    missed = target - weights[weights != 0] @ columns[weights != 0]
    # The gradient of the dual is how far these residuals are from the weights' own, and its square is the gap.
    return weights, float(np.sum(np.square(missed - residuals)) / 2)


def _finish_in_row_space(
    columns: np.ndarray,
    target: np.ndarray,
    l1s: np.ndarray,
    l2s: np.ndarray,
    solved: int,
    path: np.ndarray,
    gaps: np.ndarray,
) -> None:
    residuals = target - path[max(solved - 1, 0)] @ columns
    pull = np.abs(columns @ residuals)
    for point in range(solved, len(l1s)):
        working = np.zeros(len(columns), dtype=bool)
        while not working.any() or np.any(pull[~working] > l1s[point]):
            working |= pull >= min(WORKING_SET_PULL * l1s[point], pull.max())
            some = columns[working]
            path[point, working], gaps[point] = _in_row_space(some, target, l1s[point], l2s[point], residuals)
            residuals = target - path[point, working] @ some
            pull = np.abs(columns @ residuals)


def lasso(
    train: TrainingSet, degree: int, alphas: np.ndarray, l1_ratio: float, scaled: bool
) -> tuple[Polynomials, np.ndarray]:
    """Minimise RSS/(2n) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²) for falling alphas > 0.

    Returns the fits, and whether each converged.
    """
    if is_gram := train.is_tall(degree):
        tall = train.gram_form(degree, scaled)
        scaling, y_mean, variance = tall.scaling, tall.y_mean, tall.y_variance
        matrix, target = tall.gram, tall.cross
    else:
        wide = train.root_form(degree, scaled)
        scaling, y_mean, variance = wide.scaling, wide.y_mean, float(wide.target @ wide.target)
        matrix, target = np.ascontiguousarray(wide.root.T), wide.target
    terms, l1s, l2s = len(matrix), alphas * l1_ratio, alphas * (1 - l1_ratio)
    path, gaps = np.zeros((len(alphas), terms)), np.full(len(alphas), np.inf if terms else 0.0)
    if terms:
        active = ActiveSet.empty(terms, min(terms, max(2 * len(train.rows), MAX_PRIMAL_WEIGHTS)))
        screen = Screen.of(matrix[:1] if is_gram else matrix, 1)
        solved = _walk_path(matrix, target, is_gram, variance, l1s, l2s, active, screen, path, gaps)
        if solved < len(alphas) and l1_ratio < 1:
            _finish_in_row_space(matrix, target, l1s, l2s, solved, path, gaps)
    return scaling.polynomials(degree, path.T, y_mean), gaps <= ACCEPTED_GAP * variance

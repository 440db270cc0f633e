"""Lasso and elastic-net paths, by an active-set method that stops on the duality gap.

Tall problems are solved from their Gram matrix, and wide ones from their columns, with screening.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fitdoctor.solvers.active_set import DAMPING, ActiveSet, extend, factorise, newton_step, worst_violators
from fitdoctor.solvers.kernels import LOWER, add_multiple, allocating_kernel, dot, fortran_routine, kernel_part
from fitdoctor.solvers.screening import Screen, update_gradient
from fitdoctor.solvers.training_set import Polynomials, TrainingSet

# Both as shares of the target's variance: the gap at which a fit stops, and the gap past which it did not converge.
TARGET_GAP, ACCEPTED_GAP = 1e-13, 1e-7
# A gradient must exceed the penalty by this share to count, so that rounding admits no copy of a member.
ENTRY_MARGIN = 1e-10
MAX_STEPS, MIN_STEP = 2_000, 1e-9
# An elastic net with more non-zero weights than this, and than twice the rows, is solved in the rows' space.
MAX_PRIMAL_WEIGHTS = 400
# The dual first tries the terms whose gradient is this close to the penalty.
WORKING_SET_SHARE = 0.8

_symmetric_product = fortran_routine("blas", "dsymv")


@kernel_part
def _duality_gap(weights: np.ndarray, neg_gradient: np.ndarray, squared_error: float, l1: float, l2: float) -> float:
    """An upper bound on how far the objective is above its minimum. The negative gradient is Zᵀ(y − Zw)/n."""
    largest, l1_norm, squares, aligned = l1, 0.0, 0.0, 0.0
    for term in range(len(weights)):
        penalised = neg_gradient[term] - l2 * weights[term]
        largest = max(largest, abs(penalised))
        l1_norm += abs(weights[term])
        squares += weights[term] ** 2
        aligned += penalised * weights[term]
    shrink = l1 / largest
    return 0.5 * (1 - shrink) ** 2 * (squared_error + l2 * squares) + l1 * l1_norm - shrink * aligned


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


@allocating_kernel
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
    weights, neg_gradient, earlier = np.zeros(terms), np.zeros(terms), np.zeros(terms)
    scratch, step, found = np.zeros(terms), np.zeros(terms), np.zeros(terms, dtype=np.intp)
    residuals = np.zeros((1, length))  # of the rows or, with a Gram matrix, of the normal equations
    residual, members = residuals[0], active.members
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
                # The last solution's gradient still holds. Carrying on its trend foresees most entrants.
                fall = (l1s[point - 1] - l1) / max(l1s[max(point - 2, 0)] - l1s[point - 1], 1e-300)
                for term in range(terms):
                    trend = min(fall, 1.0) * (neg_gradient[term] - earlier[term]) if point > 1 else 0.0
                    screened_out = earlier[term] == 0 or neg_gradient[term] == 0
                    scratch[term] = 0.0 if screened_out else neg_gradient[term] + trend
                    earlier[term] = neg_gradient[term]
                count = worst_violators(active, scratch, l1 * (1 + ENTRY_MARGIN), found)
            else:
                for row in range(length):
                    residual[row] = target[row]
                by_triangle = is_gram and 2 * size > terms  # one triangle is then less to read than the members' rows
                if by_triangle:
                    _symmetric_product((LOWER, terms, -1.0, matrix, terms, weights, 1, 1.0, residual, 1))
                for position in range(0 if by_triangle else size):
                    add_multiple(residual, -weights[members[position]], matrix[members[position]], 0, length)
                if is_gram:
                    neg_gradient = residual
                    error = variance - dot(weights, target, 0, terms) - dot(weights, neg_gradient, 0, terms)
                else:
                    for position in range(size):
                        neg_gradient[members[position]] = dot(matrix[members[position]], residual, 0, length)
                    update_gradient(screen, matrix, residuals, l1, active.is_member, neg_gradient)
                    error = dot(residual, residual, 0, length)
                count = worst_violators(active, neg_gradient, l1 * (1 + ENTRY_MARGIN), found)
                if count == 0 or settled > 2:  # past that, only rounding is left
                    gaps[point] = _duality_gap(weights, neg_gradient, error, l1, l2)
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
                own = _product(matrix, is_gram, term, term) + l2
                extend(active, term, np.sign(neg_gradient[term]), scratch, own, forced)
            checksum = 0  # of the non-zero terms before the step, less those after it
            for position in range(active.size[0]):
                term = members[position]
                scratch[position] = neg_gradient[term] - l2 * weights[term] - l1 * active.signs[position]
                checksum += (weights[term] != 0) * (term + 1) ** 2
            newton_step(active, weights, scratch, step)
            for position in range(active.size[0]):
                checksum -= (members[position] + 1) ** 2
            settled = settled + 1 if checksum == 0 else 0
        for position in range(active.size[0]):
            path[point, members[position]] = weights[members[position]]
    return len(l1s)


def _solve_dual(
    columns: np.ndarray, target: np.ndarray, l1: float, l2: float, residuals: np.ndarray
) -> tuple[np.ndarray, float]:
    """The elastic net by Newton's method on its dual, whose variables are the residuals: n of them, however wide."""

    def at(residuals: np.ndarray, neg_gradient: np.ndarray) -> tuple[np.ndarray, float]:
        weights = (neg_gradient - np.clip(neg_gradient, -l1, l1)) / l2
        return weights, (residuals @ residuals + l2 * (weights @ weights)) / 2 - target @ residuals

    neg_gradient = columns @ residuals
    weights, value = at(residuals, neg_gradient)
    for _ in range(MAX_STEPS):
        chosen = columns[weights != 0]
        descent = target - residuals - weights[weights != 0] @ chosen
        hessian = chosen.T @ chosen + l2 * np.eye(len(target))
        step = l2 * cho_solve(cho_factor(hessian, check_finite=False), descent, check_finite=False)
        change, length, signs = columns @ step, 1.0, np.sign(weights)
        while True:  # backtracking line search
            trial_residuals, trial_gradient = residuals + length * step, neg_gradient + length * change
            weights, trial_value = at(trial_residuals, trial_gradient)
            if not trial_value > value or length <= MIN_STEP:
                break
            length /= 2
        residuals, neg_gradient, value = trial_residuals, trial_gradient, trial_value
        if length <= MIN_STEP or (length == 1 and np.array_equal(signs, np.sign(weights))):
            break
    primal_residuals = target - weights[weights != 0] @ columns[weights != 0]
    # The gradient of the dual is how far these residuals are from the weights' own, and its square is the gap.
    return weights, float(np.sum(np.square(primal_residuals - residuals)) / 2)


def _on_working_set(
    columns: np.ndarray, target: np.ndarray, l1: float, l2: float, residuals: np.ndarray
) -> tuple[np.ndarray, float, np.ndarray]:
    """Solve the dual on the likeliest terms, adding others until none should enter. Returns weights, gap, residuals."""
    gradient = np.abs(columns @ residuals)
    weights, working = np.zeros(len(columns)), np.zeros(len(columns), dtype=bool)
    while not working.any() or np.any(gradient[~working] > l1):
        working |= gradient >= min(WORKING_SET_SHARE * l1, gradient.max())
        some = columns[working]
        weights[working], gap = _solve_dual(some, target, l1, l2, residuals)
        residuals = target - weights[working] @ some
        gradient = np.abs(columns @ residuals)
    return weights, gap, residuals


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
            residuals = target - path[max(solved - 1, 0)] @ matrix
            for point in range(solved, len(alphas)):
                path[point], gaps[point], residuals = _on_working_set(matrix, target, l1s[point], l2s[point], residuals)
    return scaling.polynomials(degree, path.T, y_mean), gaps <= ACCEPTED_GAP * variance

"""Penalised logistic paths, binary and multinomial.

Each penalty starts from an extrapolation of the last solutions, and takes quasi-Newton steps on the non-zero
weights. The Hessian is recomputed only once slow steps have cost as much as that would, so large problems that
never earn one run on its diagonal.
"""

from typing import NamedTuple

import numpy as np

from fitdoctor.solvers.active_set import ActiveSet, drop, enlist, extend, factorise, newton_step, worst_violators
from fitdoctor.solvers.kernels import MIN_EXPONENT, allocating_part, dot, kernel, kernel_part
from fitdoctor.solvers.quasi_newton import MEMORY, History, forget, make_room, to_direction
from fitdoctor.solvers.screening import Screen, update_gradient
from fitdoctor.solvers.softmax import evaluate, fill_diagonal, fill_hessian, hessian_entries
from fitdoctor.solvers.training_set import Polynomials, TrainingSet

# A fit stops when the next step would gain less than this, and no gradient is larger than the second.
TARGET_GAIN, TARGET_GRADIENT = 1e-12, 3e-6
# A gradient must exceed the penalty by this much to count, so that rounding admits no copy of a member.
ENTRY_MARGIN = 2e-7
MAX_STEPS = 3_000
# A factor of more weights would take over 128 MB. One of few is so cheap that a path starts with it.
MAX_FACTORED_WEIGHTS, FEW_WEIGHTS = 4_000, 32
# Shifting all classes' scores together changes nothing, so the Hessian needs a little damping.
DAMPING = 1e-10
# How many times faster arithmetic runs in a matrix product than in a pass over the columns.
PRODUCT_SPEEDUP = 4
FREE_STEPS = 2  # so many are needed even with a fresh Hessian, and do not count as slow
SOFTMAX_COST = 40  # of one row and output, in arithmetic operations


class State(NamedTuple):
    """A problem, and the solver's state on it. Vectors are by weight."""

    columns: np.ndarray  # (1 + terms, rows)
    one_hot: np.ndarray  # (outputs, rows), 0 or 1
    penalised: np.ndarray  # 0 for intercepts, else 1
    weights: np.ndarray
    neg_gradient: np.ndarray  # of the log loss
    residuals: np.ndarray
    probabilities: np.ndarray  # where the Hessian was last computed
    diagonal: np.ndarray
    active: ActiveSet
    history: History
    screen: Screen


@kernel_part
def _objective(fit: State, l1: float, l2: float) -> float:
    total = evaluate(fit.columns, fit.one_hot, fit.active, fit.weights, fit.residuals, fit.neg_gradient)
    for position in range(fit.active.size[0]):
        member = fit.active.members[position]
        total += fit.penalised[member] * (l1 * abs(fit.weights[member]) + l2 / 2 * fit.weights[member] ** 2)
    return total


@kernel_part
def _renew_hessian(fit: State, l2: float, factored: bool) -> bool:
    """Compute the Hessian, or its diagonal, at the current weights. Returns whether there is a factor."""
    active, rows = fit.active, fit.columns.shape[1]
    for output in range(len(fit.one_hot)):
        for row in range(rows):
            probability = fit.one_hot[output, row] - rows * fit.residuals[output, row]
            fit.probabilities[output, row] = min(max(probability, 1e-15), 1 - 1e-15)
    fit.history.recorded[0] = 0
    damping = DAMPING
    while factored and damping < 1:
        fill_hessian(fit.columns, fit.probabilities, active)
        for position in range(active.size[0]):
            own = active.upper[position, position]
            active.upper[position, position] = own * (1 + damping) + l2 * fit.penalised[active.members[position]]
        if factorise(active):
            return True
        damping *= 1000
    fill_diagonal(fit.columns, fit.probabilities, active, fit.diagonal)
    for position in range(active.size[0]):
        fit.diagonal[active.members[position]] += l2 * fit.penalised[active.members[position]]
    return False


@kernel_part
def _admit(fit: State, l1: float, l2: float, factored: bool, found: np.ndarray, entries: np.ndarray) -> int:
    """Add the zero weights whose gradient exceeds the penalty. Returns how many, or -1 if the factor has no room."""
    active, (width, rows) = fit.active, fit.columns.shape
    update_gradient(fit.screen, fit.columns, fit.residuals, l1, active.is_member, fit.neg_gradient)
    count = worst_violators(active, fit.neg_gradient, l1 + min(ENTRY_MARGIN, 1e-3 * l1), found)
    if factored and active.size[0] + count > len(active.upper):
        return -1
    for entrant in range(count):
        weight, sign = found[entrant], np.sign(fit.neg_gradient[found[entrant]])
        make_room(fit.history, active.size[0])
        if factored:
            own = hessian_entries(fit.columns, fit.probabilities, active, weight, entries)
            extend(active, weight, sign, entries, own * (1 + DAMPING) + l2, True)
        else:
            typical = fit.diagonal[weight - weight % width]
            fit.diagonal[weight] = typical * fit.screen.norms[weight % width] ** 2 / rows + l2
            enlist(active, weight, sign)
    return count


@kernel_part
def _drop_zeros(fit: State, factored: bool) -> None:
    active = fit.active
    for position in range(active.size[0] - 1, -1, -1):
        if active.signs[position] != 0 and fit.weights[active.members[position]] == 0:
            drop(active, position, factored)
            forget(fit.history, position, active.size[0])


@allocating_part
def _solve(fit: State, l1: float, l2: float, value: float, factored: bool, waste: float) -> tuple[bool, bool, float]:
    """Minimise from the current weights, whose objective is `value`.

    Returns whether it converged, whether a factor is held, and the work that slow steps have cost since the last one.
    """
    active, history, weights, members = fit.active, fit.history, fit.weights, fit.active.members
    total, rows = len(weights), fit.columns.shape[1]
    descent, step, start, old_neg_gradient = np.empty(total), np.empty(total), np.empty(total), np.empty(total)
    found, moved = np.empty(total, dtype=np.intp), np.empty(total, dtype=np.intp)
    stalls = 0
    for steps in range(MAX_STEPS):
        size = active.size[0]
        gradient_cost = 2.0 * size * rows + SOFTMAX_COST * len(fit.one_hot) * rows
        direction_cost = factored * size**2 + 4 * MEMORY * size
        hessian_cost = (size**2 * (rows / 2 + size / 6)) / PRODUCT_SPEEDUP + size * rows  # to form and to factorise
        if steps > FREE_STEPS:
            waste += gradient_cost + direction_cost
        if stalls or waste > hessian_cost:
            factored = _renew_hessian(fit, l2, size <= len(active.upper) and (waste > 0 or factored))
            waste = 0.0

        steepest = 0.0
        for position in range(size):
            member = members[position]
            smooth_part = fit.neg_gradient[member] - l2 * fit.penalised[member] * weights[member]
            descent[position] = smooth_part - l1 * active.signs[position]
            steepest = max(steepest, abs(descent[position]))
        entrants = 0
        # Looking at the zero weights can wait while the others are still far from their optimum.
        if l1 > 0 and (steps == 0 or steepest < max(0.02 * l1, TARGET_GRADIENT)):
            entrants = _admit(fit, l1, l2, factored, found, step)
            if entrants < 0:
                factored = _renew_hessian(fit, l2, False)
                continue
            for position in range(size, active.size[0]):
                descent[position] = fit.neg_gradient[members[position]] - l1 * active.signs[position]
            size = active.size[0]

        for position in range(size):
            moved[position], step[position] = members[position], descent[position]
            start[position], old_neg_gradient[position] = weights[moved[position]], fit.neg_gradient[moved[position]]
        to_direction(history, active, factored, fit.diagonal, step)
        gain, crossing = dot(step, descent, 0, size), False
        for position in range(size):
            if (start[position] + step[position]) * active.signs[position] < 0:
                crossing = True
        if crossing and factored:
            newton_step(active, weights, descent, step)
            history.recorded[0] = 0
            for position in range(size):
                step[position] = weights[moved[position]] - start[position]
        elif crossing:
            for position in range(size):
                if (start[position] + step[position]) * active.signs[position] < 0:
                    step[position] = -start[position]

        tolerance = TARGET_GRADIENT * (1 if factored else 0.1)  # a diagonal Hessian predicts the gain poorly
        if entrants == 0 and gain < TARGET_GAIN and steepest < tolerance:
            for position in range(size):
                weights[moved[position]] = start[position] + step[position]
            _drop_zeros(fit, factored)
            return True, factored, waste

        length, last = 1.0, value
        while True:  # backtracking line search
            for position in range(size):
                weights[moved[position]] = start[position] + length * step[position]
            value = _objective(fit, l1, l2)
            if value <= last + 1e-15 or length == 0:
                break
            if length == 1:  # a shorter step leaves no weight at zero, so those that were dropped come back
                for position in range(size):
                    if not active.is_member[moved[position]] and start[position] != 0:
                        enlist(active, moved[position], np.sign(start[position]))
            length = length / 4 if length > 1e-6 else 0.0
        if active.size[0] == size and length == 1:
            pair = history.recorded[0] % MEMORY
            for position in range(size):
                member = members[position]
                history.steps[pair, position] = step[position]
                of_loss = old_neg_gradient[position] - fit.neg_gradient[member]
                history.changes[pair, position] = of_loss + l2 * fit.penalised[member] * step[position]
            history.recorded[0] += 1
        stalls = stalls + 1 if length == 0 else int(length < 1)  # only steps that get nowhere add up
        _drop_zeros(fit, factored and stalls == 0)
        if stalls > 3:
            return steepest < TARGET_GRADIENT and entrants == 0, _renew_hessian(fit, l2, factored), waste
    return False, factored, waste


@kernel
def _walk_path(fit: State, alphas: np.ndarray, l1_ratio: float, path: np.ndarray, converged: np.ndarray) -> None:
    active, weights = fit.active, fit.weights
    factored, waste = False, 0.0
    for point in range(len(alphas)):
        l1, l2 = alphas[point] * l1_ratio, alphas[point] * (1 - l1_ratio)
        ratio = 0.0  # of this step to the last, in log alpha; a long one is too far to extrapolate
        if point > 1 and alphas[point] > 0 and alphas[point - 2] > alphas[point - 1]:
            ratio = np.log(alphas[point - 1] / alphas[point]) / np.log(alphas[point - 2] / alphas[point - 1])
        if 0 < ratio < 1.5 and alphas[point - 1] < 4 * alphas[point]:
            geometric = False  # equal steps allow a quadratic extrapolation
            if point > 2:
                geometric = abs(alphas[point - 3] * alphas[point] / alphas[point - 2] / alphas[point - 1] - 1) < 1e-6
            for position in range(active.size[0]):
                member = active.members[position]
                latest, before = path[point - 1, member], path[point - 2, member]
                guess = latest + ratio * (latest - before)
                if geometric and l1 == 0:
                    guess += latest - 2 * before + path[point - 3, member]
                if guess * active.signs[position] >= 0:
                    weights[member] = guess
        value = _objective(fit, l1, l2)
        if point == 0:
            factored = _renew_hessian(fit, l2, active.size[0] <= FEW_WEIGHTS)
        converged[point], factored, waste = _solve(fit, l1, l2, value, factored, waste)
        for position in range(active.size[0]):
            path[point, active.members[position]] = weights[active.members[position]]


def _solve_path(
    columns: np.ndarray, one_hot: np.ndarray, alphas: np.ndarray, l1_ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (alphas, outputs, columns) for falling alphas, and whether each converged."""
    outputs, width = len(one_hot), len(columns)
    total, shares = outputs * width, one_hot.mean(axis=1)
    weights, penalised = np.zeros((outputs, width)), np.ones((outputs, width))
    weights[:, 0] = log_odds(shares)
    penalised[:, 0] = 0
    # A lasso keeps about as many weights as it has targets. Twice that leaves room for those on their way out.
    most_nonzero = total if l1_ratio < 1 else 2 * one_hot.size + FEW_WEIGHTS
    active = ActiveSet.empty(total, min(total, MAX_FACTORED_WEIGHTS, most_nonzero))
    intercepts_first = np.arange(total).reshape(outputs, width).T.ravel()
    free = intercepts_first[:outputs] if l1_ratio else intercepts_first
    active.members[: len(free)], active.is_member[free], active.size[0] = free, True, len(free)
    fit = State(
        columns,
        one_hot,
        penalised.ravel(),
        weights.ravel(),
        neg_gradient=np.zeros(total),
        residuals=np.empty_like(one_hot),
        probabilities=np.empty_like(one_hot),
        diagonal=np.ones(total),
        active=active,
        history=History.empty(total),
        screen=Screen.of(columns if l1_ratio else columns[:1], outputs),
    )
    path, converged = np.zeros((len(alphas), total)), np.zeros(len(alphas), dtype=bool)
    _walk_path(fit, alphas, l1_ratio, path, converged)
    return path.reshape(len(alphas), outputs, width), converged


def logistic(
    train: TrainingSet, classes: int, degree: int, alphas: np.ndarray, l1_ratio: float, scaled: bool
) -> tuple[Polynomials, np.ndarray]:
    """Minimise mean log loss + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²) for falling alphas.

    With l1_ratio above zero, so must every alpha be. Returns the scores' polynomials, and whether each converged.
    """
    scaling, columns = train.columns(degree, scaled)
    labels = train.design.y[train.rows]
    present = np.flatnonzero(np.bincount(labels))
    outputs = present[scored_classes(len(present))]
    path, converged = np.zeros((len(alphas), len(outputs), len(columns))), np.ones(len(alphas), dtype=bool)
    if len(present) > 1:
        one_hot = (labels == outputs[:, None]).astype(float)
        if l1_ratio == 0 and len(columns) > len(labels):
            # Ridge weights lie in the span of the rows, so a wide problem shrinks to as many columns as rows.
            values, vectors = np.linalg.eigh(columns[1:].T @ columns[1:])
            kept = values > 1e-13 * values[-1]
            vectors, lengths = vectors[:, kept], np.sqrt(values[kept])
            rotated, converged = _solve_path(np.vstack([columns[:1], (vectors * lengths).T]), one_hot, alphas, 0.0)
            duals = (rotated[:, :, 1:] / lengths).reshape(-1, len(lengths)) @ vectors.T
            path[:, :, 0] = rotated[:, :, 0]
            path[:, :, 1:] = (duals @ columns[1:].T).reshape(len(alphas), len(outputs), -1)
        else:
            path, converged = _solve_path(columns, one_hot, alphas, float(l1_ratio))
    if len(outputs) > 1:
        path[:, :, 0] -= path[:, :, 0].mean(axis=1, keepdims=True)
    if len(present) < classes:  # a class that the training rows lack has no chance
        scores = np.zeros((len(alphas), classes, len(columns)))
        scores[:, np.setdiff1d(np.arange(classes), present), 0] = -1e3
        scores[:, outputs] = path
        path = scores[:, 1:] - scores[:, :1] if classes == 2 else scores
    return scaling.polynomials(degree, path[:, :, 1:].transpose(2, 0, 1), path[:, :, 0]), converged


def scored_classes(classes: int) -> np.ndarray:
    """Those that get a score of their own: of two, only the second."""
    return np.arange(1 if classes == 2 else 0, classes)


def log_odds(shares: np.ndarray) -> np.ndarray:
    """The scores whose `probabilities` are these shares."""
    return np.log(shares / (1 - shares) if len(shares) == 1 else shares)


def probabilities(scores: np.ndarray) -> np.ndarray:
    """Softmax over the last axis. A single score is that of the second of two classes."""
    # Classes first in memory, so that every operation runs along long rows.
    if scores.shape[-1] == 1:
        by_class = np.ones((2, *scores.shape[:-1]))
        np.exp(-np.maximum(scores[..., 0], MIN_EXPONENT), out=by_class[0], dtype=float)
    else:
        by_class = np.moveaxis(scores, -1, 0).astype(float, order="C")
        by_class -= by_class.max(axis=0)
        np.exp(by_class, out=by_class)
    by_class /= by_class.sum(axis=0)
    return np.moveaxis(by_class, 0, -1)

"""Log loss, its gradient and its Hessian, over the active weights of a linear classifier.

Weight number `output * width + column` multiplies that column in that output. Two classes need one output, whose
rival is fixed at zero; more classes have an output each. Column 0 holds ones, for the intercepts.
"""

import numpy as np

from fitdoctor.solvers.active_set import ActiveSet
from fitdoctor.solvers.kernels import (
    LOWER,
    TRANSPOSED,
    add_multiple,
    dot,
    exp_of_negative,
    gram_update,
    kernel_part,
)

# Rows handled at a time, so that the gradient finds their columns still in the cache.
CHUNK = 512
# This many softmax denominators can be multiplied without overflow, and share one logarithm.
PRODUCT_RUN = 128


@kernel_part
def _to_residuals(
    scores: np.ndarray, truth: np.ndarray, start: int, stop: int, top: np.ndarray, total: np.ndarray
) -> float:
    """Turn the rows' scores into (truth − probability)/n in place, and return their summed log loss."""
    count, rival, share = stop - start, len(scores) == 1, 1 / scores.shape[1]
    for row in range(count):
        top[row] = 0.0 if rival else -np.inf
    for output in range(len(scores)):
        values = scores[output, start:stop]
        for row in range(count):
            top[row] = max(top[row], values[row])
    loss = 0.0
    for row in range(count):
        total[row] = exp_of_negative(-top[row]) if rival else 0.0
        loss += top[row]
    for output in range(len(scores)):
        values, hits = scores[output, start:stop], truth[output, start:stop]
        for row in range(count):
            loss -= hits[row] * values[row]
            values[row] = exp_of_negative(values[row] - top[row])
            total[row] += values[row]
    for first in range(0, count, PRODUCT_RUN):
        run, product = total[first : min(first + PRODUCT_RUN, count)], 1.0
        for row in range(len(run)):
            product *= run[row]
        loss += np.log(product)
    for output in range(len(scores)):
        values, hits = scores[output, start:stop], truth[output, start:stop]
        for row in range(count):
            values[row] = (hits[row] - values[row] / total[row]) * share
    return loss


@kernel_part
def evaluate(
    columns: np.ndarray,
    truth: np.ndarray,
    active: ActiveSet,
    weights: np.ndarray,
    residuals: np.ndarray,
    pull: np.ndarray,
) -> float:
    """The mean log loss. Sets `residuals`, and `pull`, minus the gradient, for the members."""
    width, rows = columns.shape
    size, members = active.size[0], active.members
    top, total = np.empty(CHUNK), np.empty(CHUNK)
    output_of, column_of = np.empty(size, dtype=np.intp), np.empty(size, dtype=np.intp)
    for position in range(size):
        output_of[position], column_of[position] = divmod(members[position], width)
        pull[members[position]] = 0.0
    loss = 0.0
    for start in range(0, rows, CHUNK):
        stop = min(start + CHUNK, rows)
        for output in range(len(truth)):
            for row in range(np.uintp(start), np.uintp(stop)):
                residuals[output, row] = 0.0
        for position in range(size):
            add_multiple(
                residuals[output_of[position]], weights[members[position]], columns[column_of[position]], start, stop
            )
        loss += _to_residuals(residuals, truth, start, stop, top, total)
        for position in range(size):
            pull[members[position]] += dot(columns[column_of[position]], residuals[output_of[position]], start, stop)
    return loss / rows


@kernel_part
def hessian_entries(
    columns: np.ndarray, probabilities: np.ndarray, active: ActiveSet, weight: int, entries: np.ndarray
) -> float:
    """Set `entries` to one weight's Hessian entries with the members, and return its own."""
    width, rows = columns.shape
    own_output, own_column = divmod(weight, width)
    weighted = np.empty_like(probabilities)
    for output in range(len(probabilities)):
        same = 1.0 if output == own_output else 0.0
        for row in range(rows):
            curvature = probabilities[own_output, row] * (same - probabilities[output, row])
            weighted[output, row] = curvature * columns[own_column, row] / rows
    for position in range(active.size[0]):
        output, column = divmod(active.members[position], width)
        entries[position] = dot(weighted[output], columns[column], 0, rows)
    return dot(weighted[own_output], columns[own_column], 0, rows)


@kernel_part
def fill_hessian(columns: np.ndarray, probabilities: np.ndarray, active: ActiveSet) -> None:
    """Write the members' Hessian into the upper triangle of `active.upper`."""
    width, rows = columns.shape
    size, upper, outputs = active.size[0], active.upper, len(probabilities)
    scaled, factors = np.empty((size, CHUNK)), np.empty((outputs, CHUNK))
    # Between outputs, the entries are those of -(p·z)ᵀ(p·z). Within one, they are rewritten with p·(1 − p).
    for output in range(-1 if outputs > 1 else 0, outputs):
        chosen, count = np.empty(size, dtype=np.intp), 0
        for position in range(size):
            if output < 0 or active.members[position] // width == output:
                chosen[count] = position
                count += 1
        block = upper if count == size else np.empty((count, count + 1))
        for start in range(0, rows, CHUNK):
            length = min(CHUNK, rows - start)
            for each in range(outputs):
                chance, factor = probabilities[each, start:], factors[each]
                if output < 0 or each == output:
                    for row in range(length):
                        factor[row] = chance[row] if output < 0 else np.sqrt(chance[row] * (1 - chance[row]))
            for slot in range(count):
                each, column = divmod(active.members[chosen[slot]], width)
                values, factor, into = columns[column, start:], factors[each], scaled[slot]
                for row in range(length):
                    into[row] = values[row] * factor[row]
            sign, kept = -1.0 if output < 0 else 1.0, 1.0 if start else 0.0
            gram_update((LOWER, TRANSPOSED, count, length, sign / rows, scaled, CHUNK, kept, block, block.shape[1]))
        if count < size:
            for first in range(count):
                for second in range(first, count):
                    upper[chosen[first], chosen[second]] = block[first, second]


@kernel_part
def fill_diagonal(columns: np.ndarray, probabilities: np.ndarray, active: ActiveSet, diagonal: np.ndarray) -> None:
    """Set the members' own Hessian entries, by weight."""
    width, rows = columns.shape
    for position in range(active.size[0]):
        output, column = divmod(active.members[position], width)
        total = 0.0
        for row in range(rows):
            total += probabilities[output, row] * (1 - probabilities[output, row]) * columns[column, row] ** 2
        diagonal[active.members[position]] = total / rows

"""Log loss, its gradient and its Hessian, over the active weights of a linear classifier.

Weight number `output * width + column` multiplies that column in that output. Two classes need one output, as the
other is fixed at zero; more classes have an output each. Column 0 holds ones, for the intercepts.
"""

import numpy as np

from fitdoctor.solvers.active_set import ActiveSet
from fitdoctor.solvers.kernels import (
    LOWER,
    TRANSPOSED,
    add_multiple,
    allocating_part,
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
    scores: np.ndarray, one_hot: np.ndarray, start: int, stop: int, largest: np.ndarray, total: np.ndarray
) -> float:
    """Turn the rows' scores into (indicator − probability)/n in place, and return their summed log loss."""
    count, binary, share = stop - start, len(scores) == 1, 1 / scores.shape[1]
    for row in range(count):
        largest[row] = 0.0 if binary else -np.inf
    for output in range(len(scores)):
        values = scores[output, start:stop]
        for row in range(count):
            largest[row] = max(largest[row], values[row])
    loss = 0.0
    for row in range(count):
        total[row] = exp_of_negative(-largest[row]) if binary else 0.0
        loss += largest[row]
    for output in range(len(scores)):
        values, indicators = scores[output, start:stop], one_hot[output, start:stop]
        for row in range(count):
            loss -= indicators[row] * values[row]
            values[row] = exp_of_negative(values[row] - largest[row])
            total[row] += values[row]
    for first in range(0, count, PRODUCT_RUN):
        run, product = total[first : min(first + PRODUCT_RUN, count)], 1.0
        for row in range(len(run)):
            product *= run[row]
        loss += np.log(product)
    for output in range(len(scores)):
        values, indicators = scores[output, start:stop], one_hot[output, start:stop]
        for row in range(count):
            values[row] = (indicators[row] - values[row] / total[row]) * share
    return loss


@kernel_part
def _combine(
    columns: np.ndarray, chosen: np.ndarray, weights: np.ndarray, scores: np.ndarray, start: int, stop: int
) -> None:
    """Set the rows' scores from the chosen columns. Four at a time, the scores are read and written far less."""
    whole = len(chosen) - len(chosen) % 4
    for row in range(np.uintp(start), np.uintp(stop)):
        scores[row] = 0.0
    for at in range(0, whole, 4):
        i, j, k, m = chosen[at], chosen[at + 1], chosen[at + 2], chosen[at + 3]
        a, b, c, d = columns[i], columns[j], columns[k], columns[m]
        of_a, of_b, of_c, of_d = weights[i], weights[j], weights[k], weights[m]
        for row in range(np.uintp(start), np.uintp(stop)):
            scores[row] += of_a * a[row] + of_b * b[row] + of_c * c[row] + of_d * d[row]
    for at in range(whole, len(chosen)):
        add_multiple(scores, weights[chosen[at]], columns[chosen[at]], start, stop)


@kernel_part
def _add_products(
    columns: np.ndarray, chosen: np.ndarray, residuals: np.ndarray, sums: np.ndarray, start: int, stop: int
) -> None:
    """Add each chosen column's product with the rows' residuals, likewise four at a time."""
    whole = len(chosen) - len(chosen) % 4
    for at in range(0, whole, 4):
        i, j, k, m = chosen[at], chosen[at + 1], chosen[at + 2], chosen[at + 3]
        a, b, c, d = columns[i], columns[j], columns[k], columns[m]
        on_a, on_b, on_c, on_d = sums[i], sums[j], sums[k], sums[m]
        for row in range(np.uintp(start), np.uintp(stop)):
            on_a += a[row] * residuals[row]
            on_b += b[row] * residuals[row]
            on_c += c[row] * residuals[row]
            on_d += d[row] * residuals[row]
        sums[i], sums[j], sums[k], sums[m] = on_a, on_b, on_c, on_d
    for at in range(whole, len(chosen)):
        sums[chosen[at]] += dot(columns[chosen[at]], residuals, start, stop)


@allocating_part
def evaluate(
    columns: np.ndarray,
    one_hot: np.ndarray,
    active: ActiveSet,
    weights: np.ndarray,
    residuals: np.ndarray,
    neg_gradient: np.ndarray,
) -> float:
    """The mean log loss. Sets `residuals`, and `neg_gradient` for the members."""
    (width, rows), outputs = columns.shape, len(one_hot)
    largest, total = np.empty(CHUNK), np.empty(CHUNK)
    used, ends = np.empty(active.size[0], dtype=np.intp), np.zeros(outputs + 1, dtype=np.intp)
    for output in range(outputs):
        count = ends[output]
        for position in range(active.size[0]):
            column = active.members[position] - output * width
            if 0 <= column < width:
                used[count] = column
                neg_gradient[active.members[position]] = 0.0
                count += 1
        ends[output + 1] = count
    loss = 0.0
    for start in range(0, rows, CHUNK):
        stop = min(start + CHUNK, rows)
        for output in range(outputs):
            chosen = used[ends[output] : ends[output + 1]]
            _combine(columns, chosen, weights[output * width :], residuals[output], start, stop)
        loss += _to_residuals(residuals, one_hot, start, stop, largest, total)
        for output in range(outputs):
            chosen = used[ends[output] : ends[output + 1]]
            _add_products(columns, chosen, residuals[output], neg_gradient[output * width :], start, stop)
    return loss / rows


@allocating_part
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


@allocating_part
def fill_hessian(columns: np.ndarray, probabilities: np.ndarray, active: ActiveSet) -> None:
    """Write the members' Hessian into the upper triangle of `active.upper`."""
    width, rows = columns.shape
    size, upper, outputs = active.size[0], active.upper, len(probabilities)
    scaled, factors = np.empty((size, CHUNK)), np.empty((outputs, CHUNK))
    # Pass -1 writes -(p·z)ᵀ(p·z), which holds between outputs. Each output then rewrites its own with p·(1 − p).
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
                p, factor = probabilities[each, start:], factors[each]
                if output < 0 or each == output:
                    for row in range(length):
                        factor[row] = p[row] if output < 0 else np.sqrt(p[row] * (1 - p[row]))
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

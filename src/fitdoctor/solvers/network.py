"""A ReLU network's forward pass, gradient and Adam step, in float32.

All weights lie in one vector. A layer is a matrix with a row per unit and its bias as the first column, and
activations have a row of ones and then a row per unit, so that biases need no passes of their own.

Many ReLU units fall silent in training. Kept in order of activity, they gather at the end of their layer, and the
products leave out whichever of those are zero on the whole batch. That changes no result.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fitdoctor.solvers.kernels import PLAIN, TRANSPOSED, exp_of_negative, fortran_routine, kernel, kernel_part

# Keras's defaults.
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7
# A penalty drives unused weights towards denormal numbers, on which processors crawl. Below this they become zero.
NEGLIGIBLE = 1e-12
# This many softmax denominators can be multiplied without overflow, and share one logarithm.
PRODUCT_RUN = 64

_product = fortran_routine("blas", "sgemm")


class Network(NamedTuple):
    widths: np.ndarray  # inputs, hidden layers, outputs
    starts: np.ndarray  # of each layer in the weights
    weights: np.ndarray

    @classmethod
    def glorot(cls, widths: Sequence[int], rng: np.random.Generator) -> "Network":
        starts = np.cumsum([0, *((inputs + 1) * units for inputs, units in pairwise(widths))])
        network = cls(np.array(widths), starts, _aligned(starts[-1]))
        for matrix, _ in network.layers():
            matrix[:] = rng.uniform(-1, 1, matrix.shape) * np.sqrt(6 / sum(matrix.shape))
        return network

    def layers(self, vector: np.ndarray | None = None) -> list[tuple[np.ndarray, np.ndarray]]:
        """Views of each layer's matrix (inputs, units) and bias, in the weights or in a vector laid out like them."""
        return [(layer[:, 1:].T, layer[:, 0]) for layer in self._blocks(self.weights if vector is None else vector)]

    def _blocks(self, vector: np.ndarray) -> list[np.ndarray]:
        parts = np.split(vector, self.starts[1:-1])
        return [part.reshape(units, -1) for part, units in zip(parts, self.widths[1:], strict=True)]

    def sort_by_activity(self, x: np.ndarray, alike: Sequence[np.ndarray]) -> None:
        """Put each layer's busiest units first, in the weights and in vectors laid out like them."""
        for layer, (matrix, bias) in enumerate(self.layers()[:-1]):
            x = np.maximum(x @ matrix + bias, 0)
            order = np.argsort(-np.count_nonzero(x, axis=0), kind="stable")
            x = x[:, order]
            for vector in (self.weights, *alike):
                own, following = self._blocks(vector)[layer : layer + 2]
                own[:], following[:, 1:] = own[order], following[:, 1 + order]

    def outputs(self, x: np.ndarray) -> np.ndarray:
        """In float64, so that a row's prediction does not depend on which rows come with it."""
        *hidden, (matrix, bias) = self.layers(self.weights.astype(float))
        for inner, inner_bias in hidden:
            x = x @ inner
            x += inner_bias
            np.maximum(x, 0, out=x)
        return x @ matrix + bias


class Workspace(NamedTuple):
    """Adam's state, and room for one batch."""

    steps: np.ndarray  # one element
    decay: np.ndarray  # the penalty's gradient per unit of weight
    gradient: np.ndarray
    mean: np.ndarray  # Adam's first moment
    square: np.ndarray  # and its second
    starts: np.ndarray  # of each layer in the activations and deltas
    activations: np.ndarray
    deltas: np.ndarray
    by_row: np.ndarray  # (2, batch)
    live: np.ndarray  # by layer: the units up to the last that is not zero on this batch

    @classmethod
    def of(cls, network: Network, batch: int, l2: float) -> "Workspace":
        decay, gradient, mean, square = (_aligned(len(network.weights)) for _ in range(4))
        for matrix, _ in network.layers(decay)[:-1]:
            matrix[:] = 2 * l2
        starts = np.cumsum([0, *(network.widths + 1) * batch])
        activations, deltas = _aligned(starts[-1]), _aligned(starts[-1])
        by_row = np.zeros((2, batch), dtype=np.float32)
        steps = np.zeros(1, dtype=np.int64)
        return cls(steps, decay, gradient, mean, square, starts, activations, deltas, by_row, network.widths.copy())


def _aligned(size: int) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector load spans two."""
    room = np.zeros(size + 16, dtype=np.float32)
    bytes_to_line = -room.ctypes.data % 64
    return room[bytes_to_line // room.itemsize :][:size]


@kernel_part
def _forward(network: Network, space: Workspace, x: np.ndarray, rows: np.ndarray) -> None:
    count, widths, live = len(rows), network.widths, space.live
    inputs = space.activations[count:]
    for row in range(count):
        source = x[rows[row]]
        for column in range(len(source)):
            inputs[np.uintp(column * count + row)] = source[column]
    for layer in range(len(widths) - 1):
        inputs, outputs = space.activations[space.starts[layer] :], space.activations[space.starts[layer + 1] + count :]
        for row in range(count):
            inputs[row] = 1
        matrix, units, stride = network.weights[network.starts[layer] :], widths[layer + 1], widths[layer] + 1
        _product((PLAIN, PLAIN, count, units, live[layer] + 1, 1.0, inputs, count, matrix, stride, 0.0, outputs, count))
        if layer < len(widths) - 2:
            while units > 1 and not _any_positive(outputs[(units - 1) * count : units * count]):
                units -= 1
            live[layer + 1] = units
            for cell in range(units * count):
                outputs[cell] = np.float32(0) if outputs[cell] < 0 else outputs[cell]


@kernel_part
def _any_positive(values: np.ndarray) -> bool:
    found = np.int32(0)
    for cell in range(len(values)):
        found = np.int32(found | np.int32(values[cell] > 0))
    return found != 0


@kernel_part
def _squared_loss(outputs: np.ndarray, y: np.ndarray, rows: np.ndarray, deltas: np.ndarray) -> float:
    loss = 0.0
    for row in range(len(rows)):
        residual = outputs[row] - y[rows[row]]
        deltas[row] = residual * np.float32(2 / len(rows))
        loss += np.float64(residual) ** 2
    return loss


@kernel_part
def _cross_entropy(
    outputs: np.ndarray, classes: int, y: np.ndarray, rows: np.ndarray, deltas: np.ndarray, by_row: np.ndarray
) -> float:
    count, largest, total = len(rows), by_row[0], by_row[1]
    share, loss, product = np.float32(1 / count), 0.0, 1.0
    for row in range(count):
        largest[row], total[row] = outputs[row], 0
    for label in range(1, classes):
        scores = outputs[label * count :]
        for row in range(count):
            largest[row] = scores[row] if scores[row] > largest[row] else largest[row]
    for label in range(classes):
        scores, probabilities = outputs[label * count :], deltas[label * count :]
        for row in range(count):
            probability = exp_of_negative(np.float64(scores[row] - largest[row]))
            probabilities[row] = probability if probability > NEGLIGIBLE else 0.0
            total[row] += probabilities[row]
    for label in range(classes):
        probabilities = deltas[label * count :]
        for row in range(count):
            probabilities[row] *= share / total[row]
    for row in range(count):
        cell = int(y[rows[row]]) * count + row
        deltas[cell] -= share
        loss += largest[row] - outputs[cell]
        product *= total[row]
        if row % PRODUCT_RUN == PRODUCT_RUN - 1:
            loss, product = loss + np.log(product), 1.0
    return loss + np.log(product)


@kernel_part
def _backward(network: Network, space: Workspace, count: int) -> None:
    for layer in range(len(network.widths) - 2, -1, -1):
        fed, units, stride = space.live[layer], space.live[layer + 1], network.widths[layer] + 1
        inputs, after = space.activations[space.starts[layer] :], space.deltas[space.starts[layer + 1] :]
        gradient = space.gradient[network.starts[layer] :]  # zero since the last step
        _product((TRANSPOSED, PLAIN, fed + 1, units, count, 1.0, inputs, count, after, count, 1.0, gradient, stride))
        if layer:
            matrix, before = network.weights[network.starts[layer] + 1 :], space.deltas[space.starts[layer] :]
            _product((PLAIN, TRANSPOSED, count, fed, units, 1.0, after, count, matrix, stride, 0.0, before, count))
            outputs = inputs[count:]
            for cell in range(fed * count):
                before[cell] = before[cell] if outputs[cell] > 0 else np.float32(0)


@kernel_part
def _adam(weights: np.ndarray, space: Workspace, learning_rate: float) -> None:
    space.steps[0] += 1
    steps = float(space.steps[0])
    rate = np.float32(learning_rate * np.sqrt(1 - BETA_2**steps) / (1 - BETA_1**steps))
    zero, tiny = np.float32(0), np.float32(NEGLIGIBLE)
    gradients, decay, means, squares = space.gradient, space.decay, space.mean, space.square
    for each in range(len(weights)):
        gradient = gradients[each] + decay[each] * weights[each]
        gradients[each] = zero  # silent units get no gradient written
        gradient = zero if abs(gradient) < tiny else gradient
        mean = means[each] + (gradient - means[each]) * np.float32(1 - BETA_1)
        square = squares[each] + (gradient * gradient + tiny * tiny - squares[each]) * np.float32(1 - BETA_2)
        mean = zero if abs(mean) < tiny else mean
        weight = weights[each] - rate * mean / (np.sqrt(square) + np.float32(EPSILON))
        means[each], squares[each] = mean, square
        weights[each] = zero if abs(weight) < tiny else weight


@kernel
def run_batches(
    network: Network,
    space: Workspace,
    x: np.ndarray,
    y: np.ndarray,
    orders: np.ndarray,
    learning_rate: float,
    losses: np.ndarray,
) -> None:
    """Take a step per batch of each row of `orders`, and add that row's summed loss, without the penalty, to `losses`.

    One output means squared error, and more mean cross-entropy. A learning rate of zero only measures the loss.
    """
    batch, last = space.by_row.shape[1], space.starts[len(network.widths) - 1]
    deltas = space.deltas[last:]
    for epoch in range(len(orders)):
        for start in range(0, orders.shape[1], batch):
            rows = orders[epoch, start : start + batch]
            _forward(network, space, x, rows)
            outputs = space.activations[last + len(rows) :]
            if network.widths[-1] == 1:
                losses[epoch] += _squared_loss(outputs, y, rows, deltas)
            else:
                losses[epoch] += _cross_entropy(outputs, network.widths[-1], y, rows, deltas, space.by_row)
            if learning_rate > 0:
                _backward(network, space, len(rows))
                _adam(network.weights, space, learning_rate)

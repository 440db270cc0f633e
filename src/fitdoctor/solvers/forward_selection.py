"""Picking columns one at a time, each for what it adds to those before it."""

import numpy as np


def forward_selection(x: np.ndarray, targets: np.ndarray, steps: int) -> list[int]:
    """Up to `steps` columns of x, in the order in which they lower the squared error of (rows, outputs) targets."""
    x, missed = x - x.mean(axis=0), targets - targets.mean(axis=0)
    sizes = np.einsum("rc,rc->c", x, x)
    unexplained, directions = sizes.copy(), np.empty((0, len(x)))
    chosen: list[int] = []
    for _ in range(min(steps, x.shape[1])):
        gains = np.square(missed.T @ x).sum(axis=0) / np.where(unexplained > 1e-10 * sizes, unexplained, np.inf)
        if not gains.max() > 0:
            break
        chosen.append(int(gains.argmax()))
        direction = x[:, chosen[-1]] - (directions @ x[:, chosen[-1]]) @ directions
        direction /= np.linalg.norm(direction)
        directions, missed = np.vstack([directions, direction]), missed - np.outer(direction, direction @ missed)
        unexplained -= np.square(direction @ x)
    return chosen

"""Picking columns one at a time, each for what it adds to those before it."""

import numpy as np


def forward_selection(x: np.ndarray, targets: np.ndarray, steps: int) -> list[int]:
    """Up to `steps` columns of x, in the order in which they lower the squared error of (rows, outputs) targets."""
    x, residuals = x - x.mean(axis=0), targets - targets.mean(axis=0)
    squares = np.einsum("rc,rc->c", x, x)
    unexplained, directions = squares.copy(), np.empty((0, len(x)))
    chosen: list[int] = []
    for _ in range(min(steps, x.shape[1])):
        independent = unexplained > 1e-10 * squares  # of the others, only rounding error is left
        gains = np.square(residuals.T @ x).sum(axis=0) / np.where(independent, unexplained, np.inf)
        if not gains.max() > 0:
            break
        chosen.append(int(gains.argmax()))
        direction = x[:, chosen[-1]] - (directions @ x[:, chosen[-1]]) @ directions
        direction /= np.linalg.norm(direction)
        directions = np.vstack([directions, direction])
        residuals = residuals - np.outer(direction, direction @ residuals)
        unexplained -= np.square(direction @ x)
    return chosen

"""Training a network epoch by epoch, in calls short enough to be interrupted."""

from dataclasses import dataclass

import numpy as np

from fitdoctor.solvers.interrupts import stop_if_asked
from fitdoctor.solvers.network import Network, Workspace, run_batches

# Rows × weights per compiled call: about a hundredth of a second.
WORK_PER_CALL = 1.5e8
ROW_OVERHEAD = 500  # what a row costs beyond its weights, in the same unit
# A final loss this many times the untrained network's has diverged, though it may be finite.
DIVERGED_RATIO = 10
DIVERGED = "diverged: lower the learning rate, or use scale=True"
SAMPLE_ROWS = 1_000  # enough to tell that
MEASURING_BATCH = 256

Rows = tuple[np.ndarray, np.ndarray]  # inputs and targets, float32


@dataclass(frozen=True)
class Schedule:
    l2: float
    learning_rate: float
    epochs: int
    batch_size: int
    # Stop after this many epochs with no lower validation loss, and go back to the best weights.
    patience: int | None = None


def _per_call(network: Network, rows: int) -> int:
    """How many batches, or epochs, of so many rows make one compiled call."""
    return max(1, int(WORK_PER_CALL / (len(network.weights) + ROW_OVERHEAD) / rows))


def _summed_losses(network: Network, space: Workspace, rows: Rows, orders: np.ndarray, rate: float) -> np.ndarray:
    batch = space.by_row.shape[1]
    step = batch * _per_call(network, batch)
    losses = np.zeros(len(orders))
    for start in range(0, orders.shape[1], step):
        stop_if_asked()
        run_batches(network, space, *rows, np.ascontiguousarray(orders[:, start : start + step]), rate, losses)
    return losses


def train(
    network: Network, rows: Rows, validation: Rows | None, schedule: Schedule, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Train in place. Returns each epoch's mean loss over its batches, and its validation loss or NaN."""
    count = len(rows[1])
    space = Workspace.of(network, min(schedule.batch_size, count), schedule.l2)
    measuring = Workspace.of(network, MEASURING_BATCH, 0)

    def mean_loss(on: Rows, stride: int = 1) -> float:
        order = np.arange(0, len(on[1]), stride)
        return _summed_losses(network, measuring, on, order[None], 0.0)[0] / len(order)

    stride = max(1, count // SAMPLE_ROWS)
    untrained = mean_loss(rows, stride)
    sort_every, unsorted = _per_call(network, count), 0
    training, held_out = np.full((2, schedule.epochs), np.nan)
    done, best, best_weights = 0, 0, network.weights
    while done < schedule.epochs and (schedule.patience is None or done - best <= schedule.patience):
        epochs = min(sort_every if validation is None else 1, schedule.epochs - done)
        orders = rng.permuted(np.tile(np.arange(count), (epochs, 1)), axis=1)
        training[done : done + epochs] = _summed_losses(network, space, rows, orders, schedule.learning_rate) / count
        if not np.isfinite(training[done + epochs - 1]):
            raise ArithmeticError(DIVERGED)
        # Units fall silent early, so their order is renewed less and less often.
        if (unsorted := unsorted + epochs) >= max(sort_every, done // 3):
            with np.errstate(over="ignore", invalid="ignore"):  # reported as divergence
                network.sort_by_activity(rows[0][orders[-1, :MEASURING_BATCH]], [space.mean, space.square])
            unsorted = 0
        if validation is not None:
            held_out[done] = mean_loss(validation)
            if schedule.patience is not None and (done == 0 or held_out[done] < held_out[best]):
                best, best_weights = done, network.weights.copy()
        done += epochs
    network.weights[:] = best_weights
    if not np.isfinite(space.square).all() or not mean_loss(rows, stride) <= DIVERGED_RATIO * max(untrained, 1e-2):
        raise ArithmeticError(DIVERGED)
    return training[:done], held_out[:done]

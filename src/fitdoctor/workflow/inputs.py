"""From a caller's arguments to a dataset, a metric and seeds."""

from numbers import Integral
from typing import Any

import numpy as np

from fitdoctor.errors import InputError
from fitdoctor.metrics import METRICS, Metric, metric_for
from fitdoctor.models.families import task_of
from fitdoctor.tables.dataset import Dataset, make_dataset

Seed = int | np.random.Generator | np.random.RandomState | None


def seed_of(random_state: Seed) -> int:
    if isinstance(random_state, Integral):
        if int(random_state) < 0:
            raise InputError(f"The seed must not be negative, and it is {random_state}.")
        return int(random_state)
    if random_state is None or isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes((random_state or np.random.default_rng()).bytes(4)) >> 1
    raise InputError(f"random_state must be a whole number, not {random_state!r}.")


def stream(seed: int, purpose: str) -> np.random.Generator:
    """An independent generator per purpose, so that no step's draws shift another's."""
    return np.random.default_rng([seed, *purpose.encode()])


def declared_task(model: Any, metric: str | None, task: str | None = None) -> str | None:
    """The task that the caller, the model or the metric sets, if any does."""
    of_model = None if model is None else task_of(model)
    if task is not None and of_model is not None and task != of_model:
        raise InputError(f"The task is {task}, and the model is for {of_model}. Change one of them.")
    return task or of_model or (METRICS[metric].task if metric in METRICS else None)


def prepare(model: Any, X: Any, y: Any, metric: str | None, groups: Any, time: Any) -> tuple[Dataset, Metric]:
    task_of(model)
    dataset = make_dataset(X, y, declared_task(model, metric), groups, time)
    if dataset.target.classes is not None and len(dataset.target.classes) < 2:
        raise InputError(f"The target {dataset.target.name!r} has a single class. A classifier needs two.")
    return dataset, metric_for(metric, dataset.target.task)


def refuse_pointless_auc(metric: Metric, validation_sizes: np.ndarray) -> None:
    if metric.name == "auc" and validation_sizes.max() == 1:
        raise InputError("auc ranks the rows of each fold, so it cannot go with leave-one-out. Use a number of folds.")

"""From a caller's arguments to a dataset and a metric."""

from typing import Any

import numpy as np

from fitdoctor.data.dataset import Dataset, make_dataset
from fitdoctor.errors import InputError
from fitdoctor.losses import Metric, Task, task_named, task_of_metric
from fitdoctor.models.estimators import task_of


def declared_task(model: Any, metric: str | None = None, task: str | None = None) -> Task | None:
    """The task that the caller, the model or the metric sets, if any does."""
    named, of_model = task and task_named(task), None if model is None else task_of(model)
    if named and of_model and named is not of_model:
        raise InputError(f"The task is {task}, and the model is for {of_model.name}. Change one of them.")
    return named or of_model or task_of_metric(metric)


def prepare(model: Any, X: Any, y: Any, metric: str | None, groups: Any, time: Any) -> tuple[Dataset, Metric]:
    task_of(model)
    dataset = make_dataset(X, y, declared_task(model, metric), groups, time)
    if dataset.target.classes is not None and len(dataset.target.classes) < 2:
        raise InputError(f"The target {dataset.target.name!r} has a single class. A classifier needs two.")
    return dataset, dataset.target.task.metric(metric)


def refuse_pointless_auc(metric: Metric, validation_sizes: np.ndarray) -> None:
    if metric.loss.ranks and validation_sizes.max() == 1:
        raise InputError(
            f"{metric.name} ranks the rows of each fold, so it cannot go with leave-one-out. Use a number of folds."
        )

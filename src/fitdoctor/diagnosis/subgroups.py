"""A model's held-out loss by subgroup and by class."""

from collections.abc import Sequence

import numpy as np

from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.subgroups import confusion, loss_by_slice
from fitdoctor.data.features import Features
from fitdoctor.data.target import label_order
from fitdoctor.diagnosis.study import Study
from fitdoctor.record import Data
from fitdoctor.sweep import Sweep


def loss_by_subgroup(study: Study, model: Sweep, audited: Features | None, rivals: Sequence[Sweep] = ()) -> Data:
    """The plain data of a `Subgroups`, from a model's held-out predictions."""
    dataset, losses = study.dataset, study.row_losses(model)
    tables = [dataset.features] if audited is None else [audited, dataset.features]
    floor_losses = np.column_stack([study.row_losses(each) for each in rivals]) if rivals else None
    slices = loss_by_slice(tables, dataset.target.values, dataset.structure, study.loss, losses, floor_losses)
    data = {"metric": study.loss.name, "overall": np.nanmean(losses), "table": slices}
    if (classes := dataset.target.classes) is None:
        return plain(data | {"classes": None, "confusion": None})
    rows, predicted = study.held_out(model)
    order = label_order(classes.tolist())
    counts = confusion(dataset.target.values[rows], predicted)[np.ix_(order, order)]
    recall = np.where(counts.sum(axis=1) > 0, counts.diagonal() / np.maximum(counts.sum(axis=1), 1), np.nan)
    return plain(data | {"classes": classes[order], "confusion": counts, "recall": recall})

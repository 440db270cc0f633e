"""`learning_curve`: the loss at growing numbers of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fitdoctor.analysis.scores import curve_point, plain
from fitdoctor.api.inputs import prepare, refuse_pointless_auc
from fitdoctor.errors import InputError
from fitdoctor.models.families import engine_for
from fitdoctor.plan import Plan, make_plan, nested_subsets, smallest_subset
from fitdoctor.plan.seeds import Seed, seed_of, stream
from fitdoctor.sweep import Request, Workers, fill

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_POINTS = 10


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """`table` has the columns `rows`, `train`, `cv`, `low` and `high`. `skipped` says why a size is absent."""

    table: pd.DataFrame
    metric: str
    skipped: dict[int, str]

    def to_dict(self) -> dict[str, Any]:
        return plain({"metric": self.metric, "table": self.table.to_dict("records"), "skipped": self.skipped})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from fitdoctor.report import charts

        return charts.learning_curve(self.to_dict()["table"], self.metric, ax)

    def __repr__(self) -> str:
        lines = [f"Learning curve of {self.metric}", self.table.to_string(index=False, float_format="{:.4g}".format)]
        return "\n".join(lines + [f"Skipped {rows:,} rows: {reason}" for rows, reason in self.skipped.items()])


def _possible_sizes(plan: Plan, sizes: Sequence[float] | None) -> tuple[list[int | None], dict[int, str]]:
    """The sizes that every fold can supply, None standing for all its rows; and why the others cannot be had."""
    least, whole = smallest_subset(plan.structure), int(plan.train_sizes.mean())
    most = int(plan.train_sizes.min())
    if sizes is None:
        spread = np.geomspace(min(max(least, 5, whole / 30), whole), whole, DEFAULT_POINTS).round().astype(int)
        return [*sorted({size for size in spread.tolist() if size < most}), None], {}
    wanted = np.atleast_1d(sizes)
    if not len(wanted) or wanted.dtype.kind not in "iuf" or not (wanted > 0).all():
        raise InputError("sizes must list numbers of rows, or shares of the training rows up to 1.")
    counts = (wanted * whole if wanted.dtype.kind == "f" and wanted.max() <= 1 else wanted).round().astype(int)
    possible: list[int | None] = []
    skipped = {}
    for size in sorted(set(counts.tolist())):
        if size == whole:
            possible.append(None)
        elif size > most:
            skipped[size] = f"the smallest fold has {most:,} training rows"
        elif size < least:
            skipped[size] = f"a fit needs at least {least} rows here"
        else:
            possible.append(size)
    return possible, skipped


def learning_curve(
    model: Any,
    X: Any,
    y: Any,
    sizes: Sequence[float] | None = None,
    *,
    cv: Any = 5,
    metric: str | None = None,
    repeats: int = 1,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> LearningCurve:
    """Fit the model on growing random subsets of each fold's training rows, and score it on the same held-out rows.

    `sizes` are numbers of rows, or shares of the training rows. The default is ten sizes up to all of them.
    """
    dataset, chosen_metric = prepare(model, X, y, metric, groups, time)
    seed = seed_of(random_state)
    folds = make_plan(cv, dataset.structure, dataset.target.values, stream(seed, "folds"), repeats)
    refuse_pointless_auc(chosen_metric, folds.validation_sizes)
    possible, skipped = _possible_sizes(folds, sizes)
    points = []
    if possible:
        plan = nested_subsets(folds, possible, stream(seed, "subsets"))
        family = engine_for(model, [{}], dataset, seed)
        sweep = fill(family, plan, Request((chosen_metric.loss,)), Workers(n_jobs), "Learning curve")
        for position in range(len(possible)):
            at_size = sweep.select(range(position, len(plan.splits), len(possible)))
            point = curve_point(at_size, chosen_metric, dataset.target.values)
            if at_size.failed:
                skipped[point["rows"]] = at_size.failed[0]
            else:
                points.append(point)
    if not points:
        rows, reason = max(skipped.items())
        raise InputError(f"No size could be fitted. At {rows:,} rows: {reason}.")
    return LearningCurve(pd.DataFrame(points), chosen_metric.name, dict(sorted(skipped.items())))

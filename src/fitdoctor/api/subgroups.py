"""`subgroups`: is the error spread evenly?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.selection import best
from fitdoctor.analysis.subgroups import confusion, loss_by_slice
from fitdoctor.api.inputs import prepare
from fitdoctor.data.dataset import column_position
from fitdoctor.data.features import Features, as_table, column_names, take
from fitdoctor.data.target import label_order
from fitdoctor.diagnosis.examination import own_contender
from fitdoctor.diagnosis.study import Study
from fitdoctor.plan.seeds import Seed, seed_of
from fitdoctor.sweep import Sweep, Workers
from fitdoctor.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ["column", "slice", "rows", "loss", "low", "high", "others", "p", "worse"]


def evenness(study: Study, model: Sweep, audited: Features | None, rivals: Sequence[Sweep] = ()) -> dict[str, Any]:
    """The plain data of a `Subgroups`, from a model's held-out predictions."""
    dataset, losses = study.dataset, study.row_losses(model)
    tables = [dataset.features] if audited is None else [audited, dataset.features]
    floor_losses = np.column_stack([study.row_losses(each) for each in rivals]) if rivals else None
    slices = loss_by_slice(tables, dataset.target.values, dataset.structure, study.loss, losses, floor_losses)
    data = {
        "metric": study.loss.name,
        "overall": np.nanmean(losses),
        "table": slices,
        "classes": None,
        "confusion": None,
    }
    if (classes := dataset.target.classes) is not None:
        rows, predicted = study.held_out(model)
        order = label_order(classes.tolist())
        counts = confusion(dataset.target.values[rows], predicted)[np.ix_(order, order)]
        recall = np.where(counts.sum(axis=1) > 0, counts.diagonal() / np.maximum(counts.sum(axis=1), 1), np.nan)
        data |= {"classes": classes[order], "confusion": counts, "recall": recall}
    return plain(data)


@dataclass(frozen=True, eq=False)
class Subgroups:
    """`table` has a row per category or range: its held-out `loss` (mse or brier) with a 95% interval, the loss of the
    `others`, and whether it is measurably `worse`, with false discoveries held to 5%. Only a slice of at most half of
    the rows, with enough events on both sides, is tested; any other has a `p` of 1.
    """

    _data: dict[str, Any]

    @property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self._data["table"], columns=COLUMNS)

    @property
    def flagged(self) -> pd.DataFrame:
        """The slices that are measurably worse, worst first."""
        return self.table[self.table.worse.astype(bool)].sort_values("loss", ascending=False)

    @property
    def confusion(self) -> pd.DataFrame | None:
        """For classes: a row per true class and a column per predicted one."""
        classes = self._data["classes"]
        return classes and pd.DataFrame(self._data["confusion"], pd.Index(classes, name="true"), classes)

    @property
    def recall(self) -> pd.Series | None:
        return self._data["classes"] and pd.Series(self._data["recall"], self._data["classes"], name="recall")

    def to_dict(self) -> dict[str, Any]:
        return plain(self._data)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from fitdoctor.report import charts

        return charts.subgroups(self._data, ax)

    def __repr__(self) -> str:
        flagged, overall = self.flagged, f"{self._data['metric']} {number(self._data['overall'])} overall"
        if flagged.empty:
            return f"None of {len(self.table)} subgroups is measurably worse than the other rows ({overall})."
        shown = flagged[COLUMNS[:7]].head(10).to_string(index=False, float_format="{:.3g}".format)
        return f"{len(flagged)} of {len(self.table)} subgroups are measurably worse ({overall}):\n{shown}"


def subgroups(
    model: Any,
    X: Any,
    y: Any,
    *,
    audit: Collection[str] = (),
    cv: Any = 5,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Subgroups:
    """The model's held-out loss in each category and range of each column. Columns named in `audit` are no features."""
    dataset, metric = prepare(model, X, y, None, groups, time)
    names, table = [audit] if isinstance(audit, str) else list(audit), as_table(X)
    audited = (
        Features.of(take(table, columns=[column_position(column_names(table), name) for name in names]))
        if names
        else None
    )
    study = Study(dataset.without(names), metric, seed_of(random_state), Workers(n_jobs), cv)
    sweep = study.fit(own_contender(model), [{}], study.plan.first_repeat())
    best(sweep, study.loss)  # refuses a model that failed
    return Subgroups(evenness(study, sweep, audited))

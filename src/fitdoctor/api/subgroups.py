"""`subgroups`: is the error spread evenly?"""

from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.selection import best
from fitdoctor.api.inputs import prepare
from fitdoctor.data.dataset import column_position
from fitdoctor.data.features import Features, as_table, column_names, take
from fitdoctor.diagnosis.examination import own_contender
from fitdoctor.diagnosis.study import Study
from fitdoctor.diagnosis.subgroups import loss_by_subgroup
from fitdoctor.plan.seeds import Seed, seed_of
from fitdoctor.sweep import Workers
from fitdoctor.text import number

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMNS = ["column", "slice", "rows", "loss", "low", "high", "others", "p", "worse"]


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
    """The model's held-out loss in each category and range of each column.

    Parameters
    ----------
    model : estimator
        A built-in estimator, or your own.
    X : array or DataFrame of shape (rows, columns)
        A numpy array, or a pandas or polars frame. Text, dates and missing cells are allowed.
    y : array-like of shape (rows,)
        The target, matched to the rows by position.
    audit : list of str, optional
        Columns that are no features, but across which the loss is checked.
    cv : int, "loo", splitter or list of (train, validation) positions, default 5
        The folds.
    groups, time : str or array-like, optional
        A column name, or one value per row. Equal groups stay on one side of every split, and later times are
        predicted from earlier ones.
    random_state : int, default 0
        The seed of every split and model.
    n_jobs : int, default -1
        How many cores to use; -1 for all.

    Returns
    -------
    Subgroups
        Its `table` has every subgroup, and `flagged` those that are measurably worse. For classes, it also has
        `confusion` and `recall`.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> rng = np.random.default_rng(0)
    >>> import pandas as pd
    >>> X = pd.DataFrame({"size": rng.normal(size=300), "site": ["east", "north", "west"] * 100})
    >>> y = X["size"] + rng.normal(0, np.where(X["site"] == "west", 3, 1))
    >>> result = fd.subgroups(fd.LinearRegressor(), X, y, audit=["site"])
    >>> result.flagged["slice"].tolist()
    ['west']
    """
    dataset, metric = prepare(model, X, y, None, groups, time)
    names, table = [audit] if isinstance(audit, str) else list(audit), as_table(X)
    positions = [column_position(column_names(table), name) for name in names]
    audited = Features.of(take(table, columns=positions)) if names else None
    study = Study(dataset.without(names), metric, seed_of(random_state), Workers(n_jobs), cv)
    sweep = study.fit(own_contender(model), [{}], study.plan.first_repeat())
    best(sweep, study.loss)  # refuses a model that failed
    return Subgroups(loss_by_subgroup(study, sweep, audited))

"""`tune`: cross-validate every candidate of a grid."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from fitdoctor.analysis import selection
from fitdoctor.models.capacity import complexity
from fitdoctor.models.families import Grid, expand_grid, family_for
from fitdoctor.plan import make_plan
from fitdoctor.report.wording import number, settings_text
from fitdoctor.sweep import Request, Settings, Workers, fill
from fitdoctor.workflow.inputs import Seed, prepare, refuse_pointless_auc, seed_of, stream
from fitdoctor.workflow.results import loss_columns, plain, statuses, validation_curve

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False)
class Tuning:
    """The result of `tune`.

    `table` has a row per candidate: its settings, `train`, `cv`, the 95% interval `low` to `high`, and `status`.
    `best` has the best `cv`; `simplest` is the least flexible candidate within one paired standard error of it.
    """

    table: pd.DataFrame
    best: Settings
    simplest: Settings
    metric: str
    _candidates: list[Settings]
    _best: int

    def to_dict(self) -> dict[str, Any]:
        table = self.table.to_dict("records")
        return plain({"metric": self.metric, "best": self.best, "simplest": self.simplest, "table": table})

    def plot(self, ax: "Axes | None" = None, setting: str | None = None) -> "Axes":
        """Training and validation scores along one setting; by default the first that varies."""
        from fitdoctor.report import charts

        varied = [name for name in self.best if len({repr(each.get(name)) for each in self._candidates}) > 1]
        setting = setting or next(iter(varied or self.best), "model")
        curve = validation_curve(self._candidates, self.table, self.metric, setting, self._best)
        return charts.validation_curve(curve, self.metric, ax)

    def __repr__(self) -> str:
        row = self.table.iloc[self._best]
        lines = [
            f"Tuning of {len(self.table):,} candidates by {self.metric}",
            f"  best      {settings_text(self.best)}: cv {number(row.cv)} ({number(row.low)} to {number(row.high)})",
            f"  simplest  {settings_text(self.simplest)}",
        ]
        troubles = self.table.status[self.table.status != "ok"].value_counts()
        return "\n".join(lines + [f"  {count} of them: {status}" for status, count in troubles.items()])


def tune(
    model: Any,
    X: Any,
    y: Any,
    grid: Grid | None = None,
    *,
    cv: Any = 5,
    metric: str | None = None,
    repeats: int = 1,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Tuning:
    """Cross-validate the model at every combination of the grid's settings.

    `cv` is a number of folds, "loo", a scikit-learn splitter, or a list of (train, validation) row positions.
    `metric` defaults to mse for regression and to brier for classes.
    """
    dataset, chosen_metric = prepare(model, X, y, metric, groups, time)
    seed, loss = seed_of(random_state), chosen_metric.loss
    candidates = expand_grid(model, grid or {})
    plan = make_plan(cv, dataset.structure, dataset.target.values, stream(seed, "folds"), repeats)
    refuse_pointless_auc(chosen_metric, plan.validation_sizes)
    sweep = fill(family_for(model, candidates, dataset, seed), plan, Request((loss,)), Workers(n_jobs), "Tuning")
    best = selection.best(sweep, loss)
    simplest = selection.simplest(sweep, loss, complexity(candidates, best))
    # None is a setting's value here, such as max_depth=None, and must not turn into NaN.
    with_none = any(value is None for settings in candidates for value in settings.values())
    table = pd.DataFrame(candidates, index=range(len(candidates)), dtype=object if with_none else None)
    table = table.assign(**loss_columns(sweep, chosen_metric, dataset.target.values), status=statuses(sweep))
    return Tuning(table, dict(candidates[best]), dict(candidates[simplest]), chosen_metric.name, candidates, best)

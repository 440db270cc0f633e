"""`compare`: which of some models is best, if any measurably is."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from numbers import Integral
from typing import TYPE_CHECKING, Any

import pandas as pd

from fitdoctor.analysis.comparison import all_pairs
from fitdoctor.analysis.scores import loss_columns, plain, statuses
from fitdoctor.analysis.selection import best
from fitdoctor.api.inputs import prepare, refuse_pointless_auc
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, ERROR_RATE
from fitdoctor.models.families import engine_for, gives_probabilities, task_of
from fitdoctor.plan import make_plan
from fitdoctor.plan.seeds import Seed, seed_of, stream
from fitdoctor.sweep import Request, Sweep, Workers, fill

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REPEATS, MAX_ROWS_FOR_REPEATS = 3, 20_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """`winner` is the model that is measurably better than every other, or None.

    `ties` are the best and those not measurably worse. `table` has a row per model. `pairs` has a row per two models:
    the `gap` between their mean losses (squared, for rmse and r2), its simultaneous interval, and Holm's `p`.
    """

    winner: Any
    ties: list[Any]
    table: pd.DataFrame
    pairs: pd.DataFrame
    metric: str

    def to_dict(self) -> dict[str, Any]:
        tables = {"table": self.table.to_dict("records"), "pairs": self.pairs.to_dict("records")}
        return plain({"metric": self.metric, "winner": self.winner, "ties": self.ties} | tables)

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        from fitdoctor.report import charts

        return charts.comparison([row for row in self.to_dict()["table"] if row["cv"] is not None], self.metric, ax)

    def __repr__(self) -> str:
        if self.winner is not None:
            heading = f"{self.winner} is measurably the best by {self.metric}."
        elif len(self.ties) > 1:
            heading = f"There is no measurable difference in {self.metric} between {', '.join(map(str, self.ties))}."
        else:
            heading = f"Only {self.ties[0]} could be fitted, so nothing was compared."
        return heading + "\n" + self.table.to_string(index=False, float_format="{:.4g}".format)


def compare(
    models: Mapping[Any, Any],
    X: Any,
    y: Any,
    *,
    cv: Any = 5,
    metric: str | None = None,
    repeats: int | None = None,
    groups: Any = None,
    time: Any = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Comparison:
    """Score the named models on the same folds, and test their differences. Folds are repeated 3 times by default."""
    if not isinstance(models, Mapping) or len(models) < 2:
        raise InputError('compare takes at least two models by name, as in {"a": model_a, "b": model_b}.')
    if len({task_of(model) for model in models.values()} - {None}) > 1:
        raise InputError("Some of the models are regressors and some are classifiers. Compare one kind.")
    if metric is None and any(task_of(m) is CLASSIFICATION and not gives_probabilities(m) for m in models.values()):
        metric = ERROR_RATE.name  # by the Brier score, a model without probabilities would lose for that alone
    dataset, chosen_metric = prepare(max(models.values(), key=lambda m: bool(task_of(m))), X, y, metric, groups, time)
    seed, loss, names, workers = seed_of(random_state), chosen_metric.loss, list(models), Workers(n_jobs)
    if repeats is None:
        repeats = REPEATS if isinstance(cv, Integral) and dataset.structure.size <= MAX_ROWS_FOR_REPEATS else 1
    plan = make_plan(cv, dataset.structure, dataset.target.values, stream(seed, "folds"), repeats)
    refuse_pointless_auc(chosen_metric, plan.validation_sizes)
    sweeps = (
        fill(engine_for(model, [{}], dataset, seed), plan, Request((loss,)), workers, f"Fitting model {count}")
        for count, model in enumerate(models.values(), start=1)
    )
    sweep = reduce(Sweep.joined, sweeps)
    leader, fitted = best(sweep, loss), [each for each in range(len(names)) if each not in sweep.failed]
    pairs = all_pairs(*sweep.select(candidates=fitted).samples(loss), plan)
    beaten = {
        fitted[each]
        for pair in pairs
        if pair.measurable and leader in (fitted[pair.first], fitted[pair.second])
        for each in (pair.first, pair.second)
    } - {leader}
    ties = [names[each] for each in fitted if each not in beaten]
    columns = loss_columns(sweep, chosen_metric, dataset.target.values)
    table = pd.DataFrame(
        {"name": names, **columns, "tied": [name in ties for name in names], "status": statuses(sweep)}
    )
    rows = [(names[fitted[p.first]], names[fitted[p.second]], p.gap.value, p.gap.low, p.gap.high, p.p) for p in pairs]
    pair_table = pd.DataFrame(rows, columns=["first", "second", "gap", "low", "high", "p"])
    return Comparison(names[leader] if len(ties) == 1 and pairs else None, ties, table, pair_table, chosen_metric.name)

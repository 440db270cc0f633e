"""Opening the test set: the only place that reads its rows."""

import copy
import hashlib
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.pipeline import Pipeline

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.errors import InputError
from fitdoctor.metrics import METRICS, SQUARED_LOSS
from fitdoctor.models import boosting, linear, network, smooth
from fitdoctor.models.families import family_for
from fitdoctor.models.foreign import ForeignFamily, configured, fit_to_target
from fitdoctor.models.predictors import is_built_in
from fitdoctor.models.table_model import Fitted, TableInputs, TableModel
from fitdoctor.plan import make_plan
from fitdoctor.report.summary import final_summary
from fitdoctor.sweep import Request, Workers, fill
from fitdoctor.tables.dataset import Dataset, make_dataset
from fitdoctor.tables.encode import Encoder
from fitdoctor.tables.features import as_table, column_names, take, to_pandas
from fitdoctor.tables.schema import Schema
from fitdoctor.tables.target import as_column
from fitdoctor.workflow.holdout import Intake
from fitdoctor.workflow.inputs import stream
from fitdoctor.workflow.results import loss_columns, plain
from fitdoctor.workflow.study import Study, Tuned

ESTIMATORS = {
    name: kind
    for module in (boosting, linear, network, smooth)
    for name, kind in vars(module).items()
    if name.endswith(("Regressor", "Classifier")) and not name.startswith("Native")
}


def digest(X: Any, y: Any) -> str:
    """Of a table's names and values."""
    table = as_table(X)
    frame, total = to_pandas(table), hashlib.sha256(repr(column_names(table)).encode())
    for cells in (*(cells for _, cells in frame.items()), as_column(y, "y", len(frame))):
        cells = cells if pd.api.types.is_numeric_dtype(cells) else cells.astype(str)
        total.update(pd.util.hash_array(cells.to_numpy()).tobytes())
    return total.hexdigest()


def describe(model: Any) -> dict[str, Any] | None:
    """A built-in model as plain data."""
    if not is_built_in(model):
        return None
    if hasattr(model, "estimators"):
        return {"members": [describe(member) for _, member in model.estimators], "weights": model.weights}
    return {"estimator": type(model).__name__, "params": plain(model.get_params())}


def rebuild(description: dict[str, Any]) -> Any:
    if "members" not in description:
        params = {
            name: tuple(value) if isinstance(value, list) else value for name, value in description["params"].items()
        }
        return ESTIMATORS[description["estimator"]](**params)
    members = [(f"member{at}", rebuild(each)) for at, each in enumerate(description["members"])]
    if description["members"][0]["estimator"].endswith("Regressor"):
        return VotingRegressor(members, weights=description["weights"])
    return VotingClassifier(members, voting="soft", weights=description["weights"])


def _interval_reach(study: Study, tuned: Tuned) -> list[float | None] | None:
    """Conformal half-widths at each percent, from the sizes of the held-out misses."""
    if study.dataset.target.classes is not None:
        return None
    rows, predicted = study.held_out(tuned.corrected(study.loss))
    misses = np.append(np.sort(np.abs(predicted - study.dataset.target.values[rows])), np.inf)
    return plain(misses[np.ceil(np.arange(1, 100) * len(misses) / 100).astype(int) - 1])


def make_recipe(
    intake: Intake, study: Study, subject: Tuned, lean: tuple[Tuned, dict[str, Any]] | None
) -> dict[str, Any]:
    """What finalizing needs besides the table. Rows are listed, so that no later audit can move them."""

    def option(tuned: Tuned, names: Any, cv: Any, inflation: float = 1.0) -> dict[str, Any]:
        ordered = study.dataset.in_own_order.names if tuned.contender.built_in else study.dataset.names
        reach = _interval_reach(study, tuned)
        return {
            "name": tuned.name,
            "model": describe(tuned.model),
            "features": [name for name in ordered if name in names],
            "cv": cv,
            "reach": reach and [each and each * inflation for each in reach],
        }

    options = {"diagnosed": option(subject, set(study.dataset.names), None)}
    if lean is not None:
        tuned, price = lean
        row, full = (
            next(each for each in price["table"] if each["features"] == len(price["smallest"])),
            price["table"][-1],
        )
        cv = {end: row[end] for end in ("value", "low", "high")}
        options["smallest"] = option(
            tuned, set(price["smallest"]), cv, np.sqrt(row["value"] / full["value"]) if full["value"] else 1.0
        )
    return plain(
        {
            "test_rows": intake.test_rows,
            "test_groups": intake.test_groups,
            "unused_rows": intake.unused_rows,
            "options": options,
        }
    )


@dataclass(frozen=True, eq=False)
class Final:
    """`test` is the sealed rows' squared loss under a fit on the others, or None. `model` is refitted on all rows."""

    model: Any
    _data: dict[str, Any]

    @property
    def test(self) -> Estimate | None:
        return self._data["test"] and Estimate(**self._data["test"])

    @property
    def cv(self) -> Estimate:
        return Estimate(**self._data["cv"])

    @property
    def untouched(self) -> bool:
        """False if the table's test rows had been opened before, for another model."""
        return self._data["untouched"]

    def to_dict(self) -> dict[str, Any]:
        return copy.deepcopy(self._data)

    def __repr__(self) -> str:
        return final_summary(self._data)


@dataclass(frozen=True, eq=False)
class Finalizer:
    X: Any
    y: Any
    record: dict[str, Any]
    recipe: dict[str, Any]
    smallest: bool
    estimator: Any = None  # the user's own, which a recipe cannot hold

    @property
    def option(self) -> dict[str, Any]:
        if self.smallest and "smallest" not in self.recipe["options"]:
            raise InputError("This diagnosis tried no smaller model. Finalize the diagnosed one.")
        return self.recipe["options"]["smallest" if self.smallest else "diagnosed"]

    @property
    def _model(self) -> Any:
        return self.estimator if self.option["model"] is None else rebuild(self.option["model"])

    def _dataset(self) -> tuple[Dataset, np.ndarray]:
        """All used rows, and which of them are test rows."""
        table = as_table(self.X)
        rows, names = np.delete(np.arange(len(table)), self.recipe["unused_rows"]), column_names(table)
        place = {name: at for at, name in enumerate(names)}
        dataset = make_dataset(
            take(table, columns=[place[name] for name in self.option["features"]]),
            self.y,
            self.record["task"],
            rows=rows,
        )
        dataset = replace(dataset, names=self.option["features"]).with_classes_in_order_of_appearance()
        return dataset, np.isin(rows, self.recipe["test_rows"])

    def score(self, untouched: bool) -> dict[str, Any]:
        record, loss = self.record, SQUARED_LOSS[self.record["task"]]
        dataset, is_test = self._dataset()
        scores = {}
        if is_test.any():
            structure, seed, metrics = (
                dataset.structure,
                record["plan"]["seed"],
                [METRICS[name] for name in (loss, *record["scores"])],
            )
            if self.recipe["test_groups"] is not None:
                groups = np.full(structure.size, -1)
                groups[is_test] = self.recipe["test_groups"]
                structure = replace(structure, groups=groups)
            plan = make_plan([(~is_test, is_test)], structure, dataset.target.values, stream(seed, "batches"))
            request = Request(tuple(dict.fromkeys(metric.loss for metric in metrics)), training_rows=0)
            sweep = fill(
                family_for(self._model, [{}], dataset, seed), plan, request, Workers(1), "Scoring the test rows"
            )
            if sweep.failed:
                raise InputError(f"The model failed on the test rows: {sweep.failed[0]}")
            for metric in metrics:
                columns = loss_columns(sweep, metric, dataset.target.values)
                scores[metric.name] = Estimate(*(columns[name][0] for name in ("cv", "low", "high")))
        own = {} if self.smallest else {name: each["cv"] for name, each in record["scores"].items()}
        return plain(
            {
                "format": 1,
                "task": record["task"],
                "loss": loss,
                "target": record["target"],
                "model": self.option["name"],
                "features": self.option["features"],
                "rows": {
                    "fitted_for_test": int((~is_test).sum()),
                    "test": int(is_test.sum()),
                    "refitted": len(is_test),
                },
                "test": scores.get(loss),
                "cv": self.option["cv"] or record["model"]["cv"],
                "scores": {name: {"test": scores.get(name), "cv": own.get(name)} for name in record["scores"]},
                "untouched": untouched,
            }
        )

    def refit(self) -> Any:
        """On all rows. The user's own estimator comes back as itself, behind a first step if it needs one."""
        dataset, names, seed = self._dataset()[0], column_names(as_table(self.X)), self.record["plan"]["seed"]
        model, rows = self._model, np.arange(dataset.structure.size)
        if is_built_in(model):
            reach = self.option["reach"] and np.nan_to_num(np.array(self.option["reach"], dtype=float), nan=np.inf)
            return TableModel.of(replace(Fitted.learn(model, dataset, names, seed), reach=reach), model)
        encoder = None
        if ForeignFamily(model, [{}], dataset, seed).encoded:
            encoder = Encoder.learn(dataset.features, rows, dataset.target, for_new_rows=True)
        inputs = dataset.table if encoder is None else encoder.encode(dataset.features)
        fitted = fit_to_target(configured(model, {}, seed), inputs, dataset.target, rows)
        if encoder is None and list(dataset.names) == names:
            return fitted
        first = TableInputs(Schema.of(dataset.features, names), encoder and encoder.for_other_tables())
        return Pipeline([("inputs", first), ("model", fitted)])

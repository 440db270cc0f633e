"""Opening the test set: the only place that reads its rows."""

import copy
import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.scores import loss_columns, plain
from fitdoctor.audit.odd_values import far_beyond, wild_cells
from fitdoctor.data.dataset import Dataset, make_dataset
from fitdoctor.data.encode import Encoder
from fitdoctor.data.features import Repair, as_table, column_names, to_pandas
from fitdoctor.data.schema import Schema
from fitdoctor.data.target import as_column
from fitdoctor.diagnosis.probes import Prober
from fitdoctor.diagnosis.recipe import conformal_reach, rebuild
from fitdoctor.diagnosis.screening import pulled_in
from fitdoctor.errors import InputError
from fitdoctor.losses import Metric, metric_named, task_named
from fitdoctor.models.families import engine_for
from fitdoctor.models.foreign import ForeignEngine, configured, fit_to_target
from fitdoctor.models.predictors import is_built_in
from fitdoctor.models.table_model import Fitted, TableInputs, TableModel, in_own_form
from fitdoctor.plan import make_plan
from fitdoctor.plan.seeds import stream
from fitdoctor.report.summary import encodable, final_summary
from fitdoctor.sweep import Request, Workers, fill

# Room for the last digits, so that a value on an interval's end stays inside it.
ROUNDING = 1e-9


def digest(X: Any, y: Any) -> str:
    """Of a table's names and values."""
    table = as_table(X)
    frame, total = to_pandas(table), hashlib.sha256(repr(column_names(table)).encode())
    for cells in (*(cells for _, cells in frame.items()), as_column(y, "y", len(frame))):
        cells = cells if pd.api.types.is_numeric_dtype(cells) else cells.astype(str)
        total.update(pd.util.hash_array(cells.to_numpy()).tobytes())
    return total.hexdigest()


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
        return encodable(final_summary(self._data))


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

    @cached_property
    def _rows(self) -> np.ndarray:
        """All that the model may learn from. A recipe of format 1 lists only those that its diagnosis left out."""
        return np.delete(np.arange(len(as_table(self.X))), self.recipe.get("invalid_rows", self.recipe["unused_rows"]))

    @cached_property
    def _is_test(self) -> np.ndarray:
        return np.isin(self._rows, self.recipe["test_rows"])

    @cached_property
    def _is_open(self) -> np.ndarray:
        return ~self._is_test & ~np.isin(self._rows, self.recipe["unused_rows"])

    @cached_property
    def _prepared(self) -> tuple[Dataset, np.ndarray]:
        """The model's columns, repaired as in the diagnosis; and the test rows that hold a wild value."""
        raw, options = self.recipe.get("raw", ()), self.record["options"]
        features = self.option["features"]
        exempt = {*column_names(as_table(self.X))}.difference(features).union(options.get("keep", ()))
        dataset = make_dataset(
            self.X, self.y, task_named(self.record["task"]), rows=self._rows, selected=raw, exempt=exempt
        )
        repairs = {
            name: Repair(tuple(repair["missing"]), repair["bounds"] and tuple(repair["bounds"]))
            for name, repair in self.recipe.get("repairs", {}).items()
        }
        dataset = dataset.only(features).with_classes_in_order_of_appearance().repaired(repairs, raw)
        if self.recipe.get("groups") is not None:  # for a splitter inside the user's model
            dataset = replace(dataset, structure=replace(dataset.structure, groups=np.array(self.recipe["groups"])))
        keep, wild = options.get("keep", ()), wild_cells(dataset, options.get("keep", ()))[0]
        if self._is_test[wild].any():
            dataset = pulled_in(dataset, keep, raw, Prober(self.record["plan"]["seed"], Workers(1)))[0]
        if dataset.target.classes is None:
            wild = np.union1d(wild, far_beyond(dataset.target.values))
        return dataset, wild[self._is_test[wild]]

    def _test_scores(self, metrics: list[Metric]) -> dict[str, Estimate]:
        dataset, is_test, seed = self._prepared[0], self._is_test, self.record["plan"]["seed"]
        structure = dataset.structure
        if self.recipe["test_groups"] is not None and structure.groups is None:
            groups = np.full(structure.size, -1)
            groups[is_test] = self.recipe["test_groups"]
            structure = replace(structure, groups=groups)
        plan = make_plan([(self._is_open, is_test)], structure, dataset.target.values, stream(seed, "batches"))
        request = Request(tuple(dict.fromkeys(metric.loss for metric in metrics)), training_rows=0)
        sweep = fill(engine_for(self._model, [{}], dataset, seed), plan, request, Workers(1), "Scoring the test rows")
        if sweep.failed:
            raise InputError(f"The model failed on the test rows: {sweep.failed[0]}")
        columns = {metric.name: loss_columns(sweep, metric, dataset.target.values) for metric in metrics}
        return {name: Estimate(of["cv"][0], of["low"][0], of["high"][0]) for name, of in columns.items()}

    def score(self, untouched: bool) -> dict[str, Any]:
        record, loss, is_test = self.record, self.record["loss"], self._is_test
        scores = self._test_scores([metric_named(name) for name in (loss, *record["scores"])]) if is_test.any() else {}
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
                    "fitted_for_test": int(self._is_open.sum()),
                    "test": int(is_test.sum()),
                    "refitted": len(is_test),
                },
                "entry_errors": self._rows[self._prepared[1]],
                "test": scores.get(loss),
                "cv": self.option["cv"] or record["model"]["cv"],
                "scores": {name: {"test": scores.get(name), "cv": own.get(name)} for name in record["scores"]},
                "untouched": untouched,
            }
        )

    def _reach(self, fitted: Fitted, dataset: Dataset) -> np.ndarray | None:
        """The validation misses' half-widths, and never less than the refit needs for the rows that it has seen.

        Where many targets are equal, such as zeros, their misses all lie at the bound, and the refit moves it.
        """
        if self.option["reach"] is None:
            return None
        held_out = np.nan_to_num(np.array(self.option["reach"], dtype=float), nan=np.inf, posinf=np.inf)
        seen = conformal_reach(fitted.outputs(dataset.features) - dataset.target.values)
        return np.maximum(held_out, seen * (1 + ROUNDING))

    def refit(self) -> Any:
        """On all rows. The user's own estimator comes back as itself, behind a first step if it needs one."""
        dataset, names, seed = self._prepared[0], column_names(as_table(self.X)), self.record["plan"]["seed"]
        model, rows = self._model, np.arange(dataset.structure.size)
        if is_built_in(model):
            fitted = Fitted.learn(model, dataset, names, seed)
            return TableModel.of(replace(fitted, reach=self._reach(fitted, dataset)), model)
        encoder = None
        if ForeignEngine(model, [{}], dataset, seed).encoded:
            encoder = Encoder.learn(dataset.features, rows, dataset.target, for_new_rows=True)
        inputs = dataset.table if encoder is None else encoder.encode(dataset.features)
        own = fit_to_target(configured(model, {}, seed), inputs, dataset.target, rows, dataset.structure.groups)
        own = in_own_form(own, dataset.target)
        if encoder is None and list(dataset.names) == names and not dataset.is_altered:
            return own
        first = TableInputs(Schema.of(dataset.features, names), encoder and encoder.for_other_tables())
        return Pipeline([("inputs", first), ("model", own)])

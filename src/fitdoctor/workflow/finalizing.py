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
from fitdoctor.errors import InputError
from fitdoctor.metrics import METRICS, Metric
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
from fitdoctor.tables.odd_values import entry_errors
from fitdoctor.tables.schema import Schema
from fitdoctor.tables.target import as_column
from fitdoctor.workflow.inputs import stream
from fitdoctor.workflow.recipe import rebuild
from fitdoctor.workflow.results import loss_columns, plain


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

    @cached_property
    def _rows(self) -> np.ndarray:
        return np.delete(np.arange(len(as_table(self.X))), self.recipe["unused_rows"])

    @cached_property
    def _is_test(self) -> np.ndarray:
        return np.isin(self._rows, self.recipe["test_rows"])

    @cached_property
    def _dataset(self) -> Dataset:
        """The used rows, with the model's columns."""
        table, features = as_table(self.X), self.option["features"]
        place = {name: at for at, name in enumerate(column_names(table))}
        table = take(table, columns=[place[name] for name in features])
        dataset = make_dataset(table, self.y, self.record["task"], rows=self._rows)
        return replace(dataset, names=features).with_classes_in_order_of_appearance()

    @cached_property
    def _slips(self) -> np.ndarray:
        """Test rows with an entry error, which the audit could not see. They are scored, but would spoil the refit."""
        rows, _ = entry_errors(self._dataset, self.record["options"].get("keep", ()))
        return rows[self._is_test[rows]]

    def _test_scores(self, metrics: list[Metric]) -> dict[str, Estimate]:
        dataset, is_test, seed = self._dataset, self._is_test, self.record["plan"]["seed"]
        structure = dataset.structure
        if self.recipe["test_groups"] is not None:
            groups = np.full(structure.size, -1)
            groups[is_test] = self.recipe["test_groups"]
            structure = replace(structure, groups=groups)
        plan = make_plan([(~is_test, is_test)], structure, dataset.target.values, stream(seed, "batches"))
        request = Request(tuple(dict.fromkeys(metric.loss for metric in metrics)), training_rows=0)
        sweep = fill(family_for(self._model, [{}], dataset, seed), plan, request, Workers(1), "Scoring the test rows")
        if sweep.failed:
            raise InputError(f"The model failed on the test rows: {sweep.failed[0]}")
        columns = {metric.name: loss_columns(sweep, metric, dataset.target.values) for metric in metrics}
        return {name: Estimate(of["cv"][0], of["low"][0], of["high"][0]) for name, of in columns.items()}

    def score(self, untouched: bool) -> dict[str, Any]:
        record, loss, is_test = self.record, self.record["loss"], self._is_test
        scores = self._test_scores([METRICS[name] for name in (loss, *record["scores"])]) if is_test.any() else {}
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
                    "refitted": len(is_test) - len(self._slips),
                },
                "entry_errors": self._rows[self._slips],
                "test": scores.get(loss),
                "cv": self.option["cv"] or record["model"]["cv"],
                "scores": {name: {"test": scores.get(name), "cv": own.get(name)} for name in record["scores"]},
                "untouched": untouched,
            }
        )

    def refit(self) -> Any:
        """On all rows. The user's own estimator comes back as itself, behind a first step if it needs one."""
        dataset, names, seed = self._dataset, column_names(as_table(self.X)), self.record["plan"]["seed"]
        if len(self._slips):
            dataset = dataset.take(np.delete(np.arange(len(self._rows)), self._slips))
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

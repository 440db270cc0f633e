"""Opening the test set: the only place that reads its rows."""

import hashlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.scores import score_in
from fitdoctor.audit.odd_values import far_beyond, wild_cells
from fitdoctor.data.dataset import Dataset, make_dataset
from fitdoctor.data.features import as_table, column_names, to_pandas
from fitdoctor.data.target import as_column
from fitdoctor.diagnosis.probes import Prober
from fitdoctor.diagnosis.recipe import ModelOption, Recipe, conformal_half_widths
from fitdoctor.diagnosis.screening import pulled_in
from fitdoctor.errors import InputError
from fitdoctor.losses import Metric, metric_named
from fitdoctor.models.registry import engine_for, family_of, from_recipe
from fitdoctor.models.table_model import Fitted, TableModel, fit_own
from fitdoctor.plan import make_plan
from fitdoctor.plan.seeds import stream
from fitdoctor.record import Data, FinalResult, FinalRowCounts, FinalScores, Record, Stored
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
    result: FinalResult

    @property
    def test(self) -> Estimate | None:
        return self.result.test

    @property
    def cv(self) -> Estimate:
        return self.result.cv

    @property
    def untouched(self) -> bool:
        """False if the table's test rows had been opened before, for another model."""
        return self.result.untouched

    def to_dict(self) -> Data:
        return self.result.to_dict()

    def __repr__(self) -> str:
        return encodable(final_summary(self.result))


@dataclass
class Opening(Stored):
    """One look at a table's test rows. A run folder keeps a list of these, and so does a Python process."""

    key: str  # of the model
    table: list[str | None]  # all that the table is known by, such as its digest and its path
    result: Data  # a FinalResult, as it was recorded
    model_digest: str | None = None  # of the file that was written for it

    def saw(self, table: list[str | None]) -> bool:
        return self.result["test"] is not None and any(name in table for name in self.table if name)


@dataclass(frozen=True, eq=False)
class Finalizer:
    X: Any
    y: Any
    record: Record
    recipe: Recipe
    smallest: bool
    estimator: Any = None  # the user's own, which a recipe cannot hold

    @property
    def option(self) -> ModelOption:
        if self.smallest and "smallest" not in self.recipe.options:
            raise InputError("This diagnosis tried no smaller model. Finalize the diagnosed one.")
        return self.recipe.options["smallest" if self.smallest else "diagnosed"]

    @property
    def _model(self) -> Any:
        return self.estimator if self.option.model is None else from_recipe(self.option.model)

    @cached_property
    def _rows(self) -> np.ndarray:
        """All that the model may learn from."""
        invalid = self.recipe.unused_rows if self.recipe.invalid_rows is None else self.recipe.invalid_rows
        return np.delete(np.arange(len(as_table(self.X))), invalid)

    @cached_property
    def _is_test(self) -> np.ndarray:
        return np.isin(self._rows, self.recipe.test_rows)

    @cached_property
    def _is_open(self) -> np.ndarray:
        return ~self._is_test & ~np.isin(self._rows, self.recipe.unused_rows)

    @cached_property
    def _prepared(self) -> tuple[Dataset, np.ndarray]:
        """The model's columns, repaired as in the diagnosis; and the test rows that hold a wild value."""
        raw, keep, features = self.recipe.raw, self.record.options.get("keep", ()), self.option.features
        exempt = {*column_names(as_table(self.X))}.difference(features).union(keep)
        dataset = make_dataset(self.X, self.y, self.record.task, rows=self._rows, selected=raw, exempt=exempt)
        dataset = dataset.only(features).with_classes_in_order_of_appearance().repaired(self.recipe.repairs, raw)
        if self.recipe.groups is not None:
            dataset = replace(dataset, structure=replace(dataset.structure, groups=np.array(self.recipe.groups)))
        wild = wild_cells(dataset, keep)[0]
        if self._is_test[wild].any():
            dataset = pulled_in(dataset, keep, raw, Prober(self.record.plan.seed, Workers(1)))[0]
        if self.record.task.is_numeric:
            wild = np.union1d(wild, far_beyond(dataset.target.values))
        return dataset, wild[self._is_test[wild]]

    def _test_scores(self, metrics: list[Metric]) -> dict[str, Estimate]:
        dataset, is_test, seed = self._prepared[0], self._is_test, self.record.plan.seed
        structure = dataset.structure
        if self.recipe.test_groups is not None and structure.groups is None:
            groups = np.full(structure.size, -1)
            groups[is_test] = self.recipe.test_groups
            structure = replace(structure, groups=groups)
        plan = make_plan([(self._is_open, is_test)], structure, dataset.target.values, stream(seed, "batches"))
        request = Request(tuple(dict.fromkeys(metric.loss for metric in metrics)), training_rows=0)
        sweep = fill(engine_for(self._model, [{}], dataset, seed), plan, request, Workers(1), "Scoring the test rows")
        if sweep.failed:
            raise InputError(f"The model failed on the test rows: {sweep.failed[0]}")
        return {metric.name: score_in(metric, sweep, dataset.target.values) for metric in metrics}

    def open_test_rows(self, openings: list[Opening], key: str, table: list[str | None]) -> Opening:
        """Score the model, and add that to `openings`. The rows are untouched for the first model to see them."""
        record, is_test = self.record, self._is_test
        scores = self._test_scores([record.loss, *map(metric_named, record.scores)]) if is_test.any() else {}
        own = {} if self.smallest else {name: each.cv for name, each in record.scores.items()}
        first = next((each.key for each in openings if each.saw(table)), key)
        result = FinalResult(
            task=record.task,
            loss=record.loss,
            target=record.target,
            model=self.option.name,
            features=self.option.features,
            rows=FinalRowCounts(int(self._is_open.sum()), int(is_test.sum()), refitted=len(is_test)),
            entry_errors=self._rows[self._prepared[1]].tolist(),
            test=scores.get(record.loss.name),
            cv=self.option.cv or record.model.cv,
            scores={name: FinalScores(scores.get(name), own.get(name)) for name in record.scores},
            untouched=first == key or not is_test.any(),
        )
        openings.append(Opening(key, table, result.to_dict()))
        return openings[-1]

    def _half_widths(self, fitted: Fitted, dataset: Dataset) -> np.ndarray | None:
        """The validation misses' half-widths, and never less than the refit needs for the rows that it has seen.

        Where many targets are equal, such as zeros, their misses all lie at the bound, and the refit moves it.
        """
        if self.option.reach is None:
            return None
        held_out = np.nan_to_num(np.array(self.option.reach), nan=np.inf, posinf=np.inf)
        seen = conformal_half_widths(fitted.outputs(dataset.features) - dataset.target.values)
        return np.maximum(held_out, seen * (1 + ROUNDING))

    def refit(self) -> Any:
        """On all rows. The user's own estimator comes back as itself, behind a first step if it needs one."""
        dataset, names, seed = self._prepared[0], column_names(as_table(self.X)), self.record.plan.seed
        model = self._model
        if not family_of(model).built_in:
            return fit_own(model, dataset, names, seed)
        fitted = Fitted.learn(model, dataset, names, seed)
        return TableModel.of(replace(fitted, half_widths=self._half_widths(fitted, dataset)), model)

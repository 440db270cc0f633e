"""A filled sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fitdoctor.losses import Loss
from fitdoctor.plan import Plan
from fitdoctor.sweep.engine import Settings

# The fields that hold an array of cells for each loss, and those that hold a message for some cells.
BY_LOSS = ("train", "validation", "row_variance")
MESSAGES = ("failures", "cautions")


@dataclass(frozen=True, eq=False)
class Sweep:
    """Mean losses per cell. A candidate that failed on any split is NaN wherever it failed."""

    plan: Plan
    candidates: Sequence[Settings]
    train: dict[Loss, np.ndarray]  # by loss: (splits, candidates)
    validation: dict[Loss, np.ndarray]  # by loss: (splits, candidates, batches)
    # By loss: (splits, candidates), the variance of a split's held-out loss that its own rows show. Not for mse.
    row_variance: dict[Loss, np.ndarray]
    nonzero: np.ndarray  # (splits, candidates); NaN for models without weights
    # Per split, (rows, candidates[, classes]): the validation rows, and then any sample of the training rows.
    outputs: Sequence[np.ndarray] | None
    failures: dict[tuple[int, int], str]  # by (split, candidate)
    cautions: dict[tuple[int, int], str]

    @classmethod
    def blank(cls, plan: Plan, candidates: Sequence[Settings], losses: Sequence[Loss]) -> "Sweep":
        """With NaN in every cell, to be filled in place."""
        cells = (len(plan.splits), len(candidates))
        batches = 1 if plan.batches is None else plan.batches.max() + 1
        train, validation, row_variance = (
            {loss: np.full(shape, np.nan) for loss in losses} for shape in (cells, (*cells, batches), cells)
        )
        return cls(plan, candidates, train, validation, row_variance, np.full(cells, np.nan), None, {}, {})

    @cached_property
    def predictions(self) -> list[np.ndarray]:
        """Per split, those of the validation rows."""
        assert self.outputs is not None
        return [outputs[:rows] for outputs, rows in zip(self.outputs, self.plan.validation_sizes, strict=True)]

    def without_training_outputs(self) -> "Sweep":
        return replace(self, outputs=self.predictions)

    def _taken(self, splits: Sequence[int], columns: np.ndarray, **changes: Any) -> "Sweep":
        """The cells of some splits. `columns` has a row for each of those, with the candidates that it keeps."""
        cells = np.array(splits, dtype=int)[:, None], columns
        row_of = {split: row for row, split in enumerate(splits)}
        for name in BY_LOSS:
            changes[name] = {loss: values[cells] for loss, values in getattr(self, name).items()}
        for name in MESSAGES:
            changes[name] = {
                (row_of[split], column): text
                for (split, candidate), text in getattr(self, name).items()
                if split in row_of
                for column in np.flatnonzero(columns[row_of[split]] == candidate).tolist()
            }
        if self.outputs is not None:
            changes["outputs"] = [self.outputs[split][:, kept] for split, kept in zip(splits, columns, strict=True)]
        return replace(self, nonzero=self.nonzero[cells], **changes)

    def _stacked(self, other: "Sweep", axis: int, **changes: Any) -> "Sweep":
        """With the other's cells after its own: along the splits (axis 0), or along the candidates (axis 1)."""
        down, across = (len(self.plan.splits), 0) if axis == 0 else (0, len(self.candidates))
        for name in BY_LOSS:
            own, more = getattr(self, name), getattr(other, name)
            changes[name] = {loss: np.concatenate([own[loss], more[loss]], axis) for loss in own}
        for name in MESSAGES:
            moved = {(row + down, column + across): text for (row, column), text in getattr(other, name).items()}
            changes[name] = getattr(self, name) | moved
        return replace(self, nonzero=np.concatenate([self.nonzero, other.nonzero], axis), **changes)

    def select(self, splits: Sequence[int] | None = None, candidates: Sequence[int] | None = None) -> "Sweep":
        rows = range(len(self.plan.splits)) if splits is None else splits
        columns = np.array(range(len(self.candidates)) if candidates is None else candidates, dtype=int)
        plan = self.plan.with_splits([self.plan.splits[row] for row in rows])
        settings = [self.candidates[column] for column in columns]
        return self._taken(rows, np.broadcast_to(columns, (len(rows), len(columns))), plan=plan, candidates=settings)

    def following(self, choices: Sequence[int]) -> "Sweep":
        """The sweep of one candidate that is, on each split, the given one."""
        return replace(self._taken(range(len(choices)), np.array(choices)[:, None]), candidates=[{}], cautions={})

    def joined(self, other: "Sweep") -> "Sweep":
        """With another sweep's candidates, on the same plan, after its own."""
        outputs = [np.hstack(pair) for pair in zip(self.outputs or [], other.outputs or [], strict=False)]
        return self._stacked(other, 1, candidates=[*self.candidates, *other.candidates], outputs=outputs or None)

    def continued(self, other: "Sweep") -> "Sweep":
        """With the same candidates on more splits."""
        plan = self.plan.with_splits([*self.plan.splits, *other.plan.splits])
        outputs = None if self.outputs is None or other.outputs is None else [*self.outputs, *other.outputs]
        return self._stacked(other, 0, plan=plan, outputs=outputs)

    @property
    def failed(self) -> dict[int, str]:
        """The first failure of each candidate that has one."""
        return {candidate: text for (_, candidate), text in sorted(self.failures.items(), reverse=True)}

    def samples(self, loss: Loss) -> tuple[np.ndarray, np.ndarray]:
        """Held-out losses (samples, candidates) and their weights. A sample is a fold, or a batch of a lone split."""
        values = self.validation[loss].transpose(0, 2, 1).reshape(-1, len(self.candidates)).copy()
        weights: np.ndarray
        if self.plan.batches is not None:
            weights = np.tile(np.bincount(self.plan.batches), len(self.plan.splits))
        else:
            weights = np.ones(len(values)) if loss.ranks else self.plan.validation_sizes
        # A fold with a single class has no AUC.
        scored = ~np.isnan(values).all(axis=1) if not np.isnan(values).all() else slice(None)
        values[:, list(self.failed)] = np.nan
        return values[scored], weights[scored] / weights[scored].sum()

    def cv(self, loss: Loss) -> np.ndarray:
        """Each candidate's loss over all held-out rows."""
        values, weights = self.samples(loss)
        return weights @ values

    def training(self, loss: Loss) -> np.ndarray:
        return np.average(self.train[loss], axis=0, weights=self.plan.train_sizes)

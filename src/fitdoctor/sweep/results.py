"""A filled sweep."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fitdoctor.losses import Loss
from fitdoctor.plan import Plan
from fitdoctor.sweep.engine import Settings


@dataclass(frozen=True, eq=False)
class Sweep:
    """Mean losses per cell. A candidate that failed on any split is NaN wherever it failed."""

    plan: Plan
    candidates: Sequence[Settings]
    train: Mapping[Loss, np.ndarray]  # by loss: (splits, candidates)
    validation: Mapping[Loss, np.ndarray]  # by loss: (splits, candidates, batches)
    # By loss: (splits, candidates), the variance of a split's held-out loss that its own rows show. Not for mse.
    row_variance: Mapping[Loss, np.ndarray]
    nonzero: np.ndarray  # (splits, candidates); NaN for models without weights
    # Per split, (rows, candidates[, classes]): the validation rows, and then any sample of the training rows.
    outputs: Sequence[np.ndarray] | None
    failures: Mapping[tuple[int, int], str]  # by (split, candidate)
    cautions: Mapping[tuple[int, int], str]

    @cached_property
    def predictions(self) -> list[np.ndarray]:
        """Per split, those of the validation rows."""
        assert self.outputs is not None
        return [outputs[:rows] for outputs, rows in zip(self.outputs, self.plan.validation_sizes, strict=True)]

    def without_training_outputs(self) -> "Sweep":
        return replace(self, outputs=self.predictions)

    def select(self, splits: Sequence[int] | None = None, candidates: Sequence[int] | None = None) -> "Sweep":
        rows = range(len(self.plan.splits)) if splits is None else splits
        columns = range(len(self.candidates)) if candidates is None else candidates
        cells = np.ix_(rows, columns)
        row_of, column_of = ({old: new for new, old in enumerate(kept)} for kept in (rows, columns))

        def renumbered(messages: Mapping[tuple[int, int], str]) -> dict[tuple[int, int], str]:
            return {
                (row_of[s], column_of[c]): text for (s, c), text in messages.items() if s in row_of and c in column_of
            }

        return Sweep(
            self.plan.with_splits([self.plan.splits[row] for row in rows]),
            [self.candidates[column] for column in columns],
            {loss: values[cells] for loss, values in self.train.items()},
            {loss: values[cells] for loss, values in self.validation.items()},
            {loss: values[cells] for loss, values in self.row_variance.items()},
            self.nonzero[cells],
            None if self.outputs is None else [self.outputs[row][:, list(columns)] for row in rows],
            renumbered(self.failures),
            renumbered(self.cautions),
        )

    def joined(self, other: "Sweep") -> "Sweep":
        """With another sweep's candidates, on the same plan, after its own."""
        offset = len(self.candidates)
        pairs = zip(self.outputs or [], other.outputs or [], strict=False)
        return Sweep(
            self.plan,
            [*self.candidates, *other.candidates],
            {loss: np.hstack([values, other.train[loss]]) for loss, values in self.train.items()},
            {loss: np.hstack([values, other.validation[loss]]) for loss, values in self.validation.items()},
            {loss: np.hstack([values, other.row_variance[loss]]) for loss, values in self.row_variance.items()},
            np.hstack([self.nonzero, other.nonzero]),
            [np.hstack(pair) for pair in pairs] or None,
            {**self.failures, **{(s, c + offset): text for (s, c), text in other.failures.items()}},
            {**self.cautions, **{(s, c + offset): text for (s, c), text in other.cautions.items()}},
        )

    def continued(self, other: "Sweep") -> "Sweep":
        """With the same candidates on more splits."""
        offset = len(self.plan.splits)
        return Sweep(
            self.plan.with_splits([*self.plan.splits, *other.plan.splits]),
            self.candidates,
            {loss: np.vstack([values, other.train[loss]]) for loss, values in self.train.items()},
            {loss: np.vstack([values, other.validation[loss]]) for loss, values in self.validation.items()},
            {loss: np.vstack([values, other.row_variance[loss]]) for loss, values in self.row_variance.items()},
            np.vstack([self.nonzero, other.nonzero]),
            None if self.outputs is None or other.outputs is None else [*self.outputs, *other.outputs],
            {**self.failures, **{(s + offset, c): text for (s, c), text in other.failures.items()}},
            {**self.cautions, **{(s + offset, c): text for (s, c), text in other.cautions.items()}},
        )

    def following(self, choices: Sequence[int]) -> "Sweep":
        """The sweep of one candidate that is, on each split, the given one."""
        cells = np.arange(len(choices))[:, None], np.array(choices)[:, None]
        return Sweep(
            self.plan,
            [{}],
            {loss: values[cells] for loss, values in self.train.items()},
            {loss: values[cells] for loss, values in self.validation.items()},
            {loss: values[cells] for loss, values in self.row_variance.items()},
            self.nonzero[cells],
            None if self.outputs is None else [p[:, [c]] for p, c in zip(self.outputs, choices, strict=True)],
            {(split, 0): text for (split, candidate), text in self.failures.items() if candidate == choices[split]},
            {},
        )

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

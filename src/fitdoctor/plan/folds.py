"""Cross-validation plans."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from fitdoctor.errors import InputError
from fitdoctor.plan.dealing import Structure, deal, periods, separate

# A single split's validation rows are cut into at most this many batches, whose losses give its intervals.
MAX_BATCHES = 200
TIME_BATCHES = 20  # fewer and longer, since rows close in time err alike


@dataclass(frozen=True, eq=False)
class Split:
    """One training set and the rows that it predicts."""

    validation: np.ndarray
    # A row count stands for "all rows but the validation rows", so leave-one-out needs no n × n table.
    training: np.ndarray | int
    repeat: int = 0

    @property
    def train(self) -> np.ndarray:
        if isinstance(self.training, np.ndarray):
            return self.training
        return np.delete(np.arange(self.training), self.validation)

    @property
    def train_size(self) -> int:
        return len(self.training) if isinstance(self.training, np.ndarray) else self.training - len(self.validation)

    @property
    def leaves_one_out(self) -> bool:
        return not isinstance(self.training, np.ndarray) and len(self.validation) == 1


@dataclass(frozen=True, eq=False)
class Plan:
    """Splits of one table. Every family gets the same plan, so all comparisons are paired."""

    structure: Structure
    splits: Sequence[Split]
    # Set where all splits predict the same rows: the batch of each of those rows.
    batches: np.ndarray | None = None

    def with_splits(self, splits: Sequence[Split]) -> "Plan":
        return replace(self, splits=splits)

    def first_repeat(self) -> "Plan":
        return self.with_splits([split for split in self.splits if split.repeat == 0])

    def in_pieces(self, count: int) -> "Plan":
        """A lone split as several that share its training rows, so that one piece can check another's choices."""
        assert self.batches is not None
        (lone,) = self.splits
        pieces = [lone.validation[self.batches % count == piece] for piece in range(min(count, self.batches.max() + 1))]
        if len(pieces) < 2:
            raise InputError("The split has too few validation rows. Give it more, or give cv a number of folds.")
        return Plan(self.structure, [Split(piece, lone.train) for piece in pieces])

    def other_folds(self) -> np.ndarray:
        """For each split, a mask of the other splits of its repeat. They hold out other rows, unless they overlap."""
        repeats = np.array([split.repeat for split in self.splits])
        return (repeats[:, None] == repeats) & ~np.eye(len(repeats), dtype=bool)

    def freedom(self, samples: int) -> int:
        """Degrees of freedom of a mean over so many folds or batches. Repeats cannot add to those of a few groups."""
        return max(min(samples, self.structure.units) - 1, 1)

    @cached_property
    def train_sizes(self) -> np.ndarray:
        return np.array([split.train_size for split in self.splits])

    @cached_property
    def validation_sizes(self) -> np.ndarray:
        return np.array([len(split.validation) for split in self.splits])

    @cached_property
    def times_held_out(self) -> np.ndarray:
        """For each row, the number of splits that predict it."""
        return np.bincount(np.concatenate([split.validation for split in self.splits]), minlength=self.structure.size)

    @cached_property
    def held_out(self) -> Structure:
        """Of the rows that any split predicts."""
        return self.structure.take(np.flatnonzero(self.times_held_out))

    @cached_property
    def reuse(self) -> float:
        """How often a held-out row is predicted, on average over predictions: with repeats, their number."""
        return float(self.times_held_out @ self.times_held_out / self.times_held_out.sum())


def k_fold(structure: Structure, folds: int, rng: np.random.Generator, repeats: int = 1) -> Plan:
    """Shuffled folds. With time, the later half of the rows in `folds` periods, each predicted from its past."""
    if folds < 2:
        raise InputError(f"cv={folds} leaves nothing to validate on. Use at least 2 folds.")
    splits = []
    if structure.time is not None:
        period = periods(structure.time, [folds] + [1] * folds)
        for fold in range(1, folds + 1):
            past, next_period = np.flatnonzero(period < fold), np.flatnonzero(period == fold)
            train, validation = separate(past, next_period, structure.groups, rng)
            splits.append(Split(validation, train))
        return Plan(structure, splits)
    # With one group or row in each fold, a repeat could only deal the same folds again.
    for repeat in range(repeats if structure.units > folds else 1):
        fold_of_row = deal(structure, [1] * folds, rng)
        splits += [Split(np.flatnonzero(fold_of_row == fold), structure.size, repeat) for fold in range(folds)]
    return Plan(structure, splits)


def _leave_one_out(structure: Structure) -> Plan:
    if structure.time is not None:
        raise InputError("Leave-one-out would train on the future. With time=, give a number of folds.")
    if structure.units < 2:
        raise InputError("Leave-one-out needs at least two rows, or two groups.")
    if structure.groups is None:
        return Plan(structure, [Split(row, structure.size) for row in np.arange(structure.size)[:, None]])
    members = [np.flatnonzero(structure.groups == group) for group in np.unique(structure.groups)]
    return Plan(structure, [Split(rows, structure.size) for rows in members])


def _positions(rows: Any, size: int) -> np.ndarray:
    rows = np.asarray(rows)
    if rows.dtype == bool and rows.shape == (size,):
        rows = np.flatnonzero(rows)
    if rows.ndim != 1 or not len(rows) or rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= size:
        raise InputError(f"Each side of a split in cv must list row positions from 0 to {size - 1}, at least one.")
    return rows.astype(np.intp)


def _given_split(pair: Any, structure: Structure) -> Split:
    if len(pair) != 2:
        raise InputError("cv as a list must hold (train, validation) pairs, such as [(train, validation)].")
    train, validation = (_positions(rows, structure.size) for rows in pair)
    uses = np.bincount(train, minlength=structure.size)
    if uses[validation].any():
        raise InputError("A split in cv validates on rows that it trains on. Keep the two sides apart.")
    if structure.groups is not None and np.isin(structure.groups[validation], structure.groups[train]).any():
        raise InputError("A split in cv has a group on both sides. Give cv a number, or a splitter that uses groups.")
    if structure.time is not None and structure.time[train].max() > structure.time[validation].min():
        raise InputError("A split in cv trains on rows later than those it validates. Give cv a number instead.")
    in_order = all((np.diff(rows) > 0).all() for rows in (train, validation))
    is_complement = in_order and len(train) + len(validation) == structure.size
    return Split(validation, structure.size if is_complement else train)


def _in_repeats(splits: list[Split], size: int) -> list[Split]:
    """Numbered by repeat, if they hold out every row once, and then again. Other overlaps make no repeats."""
    held_out = np.concatenate([split.validation for split in splits])
    if len(held_out) % size or (np.sort(held_out.reshape(-1, size)) != np.arange(size)).any():
        return splits
    ends = np.cumsum([len(split.validation) for split in splits])
    if np.count_nonzero(ends % size == 0) < len(held_out) // size:
        return splits
    return [replace(split, repeat=int(end - 1) // size) for split, end in zip(splits, ends, strict=True)]


def _batches(structure: Structure, rng: np.random.Generator) -> np.ndarray:
    if structure.time is not None:
        return periods(structure.time, [1] * min(TIME_BATCHES, len(np.unique(structure.time))))
    return deal(replace(structure, classes=None), [1] * min(MAX_BATCHES, structure.units), rng)


def make_plan(cv: Any, structure: Structure, y: np.ndarray, rng: np.random.Generator, repeats: int = 1) -> Plan:
    """The plan for a number of folds, "loo", a scikit-learn splitter, or (train, validation) pairs."""
    if repeats < 1 or (repeats > 1 and not isinstance(cv, Integral)):
        raise InputError("repeats must be at least 1, and goes with a number of folds.")
    if isinstance(cv, Integral):
        return k_fold(structure, int(cv), rng, repeats)
    if isinstance(cv, str) and cv == "loo":
        return _leave_one_out(structure)
    if isinstance(cv, str) or not (hasattr(cv, "split") or hasattr(cv, "__iter__")):
        raise InputError(f"cv={cv!r} is not a number of folds, 'loo', a splitter or a list of (train, validation).")
    if hasattr(cv, "split"):
        try:
            cv = list(cv.split(np.empty((structure.size, 1)), y, structure.groups))
        except ValueError as error:
            raise InputError(f"{type(cv).__name__} cannot split this table: {error}") from error
    splits = [_given_split(pair, structure) for pair in cv]
    if not splits:
        raise InputError("cv holds no split. Give at least one (train, validation) pair.")
    if len(splits) == 1:
        return Plan(structure, splits, _batches(structure.take(splits[0].validation), rng))
    return Plan(structure, _in_repeats(splits, structure.size))

"""Smaller training sets inside each fold, for learning curves and variance."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fitdoctor.plan.dealing import Structure, deal
from fitdoctor.plan.folds import Plan

MIN_TRAINING_ROWS = 2


def _joining_order(structure: Structure, rng: np.random.Generator) -> np.ndarray:
    """A rank for each row, such that the first rows are whole groups, or else hold the classes in proportion."""
    shuffled = rng.permutation(structure.size)
    if structure.groups is not None:
        group_rank = rng.permutation(structure.groups.max() + 1)[structure.groups]
        return np.argsort(np.lexsort((shuffled, group_rank)))
    if structure.classes is None:
        return shuffled
    progress = np.empty(structure.size)
    for label in np.unique(structure.classes):
        members = shuffled[structure.classes[shuffled] == label]
        progress[members] = (np.arange(len(members)) + 0.5) / len(members)
    return np.argsort(np.lexsort((shuffled, progress)))


def smallest_subset(structure: Structure) -> int:
    return MIN_TRAINING_ROWS if structure.classes is None else max(MIN_TRAINING_ROWS, len(np.unique(structure.classes)))


def nested_subsets(plan: Plan, sizes: Sequence[int | None], rng: np.random.Generator) -> Plan:
    """For each split in turn, a split per size (None for all its rows). Every subset holds every class it can."""
    classes = plan.structure.classes
    order = np.argsort(_joining_order(plan.structure, rng))
    subsets = []
    for split in plan.splits:
        rows = np.repeat(order, np.bincount(split.train, minlength=len(order))[order])
        if classes is not None:
            first_of_class = np.sort(np.unique(classes[rows], return_index=True)[1])
            rows = np.concatenate([rows[first_of_class], np.delete(rows, first_of_class)])
        subsets += [split if size is None else replace(split, training=rows[:size]) for size in sizes]
    return plan.with_splits(subsets)


def disjoint_parts(plan: Plan, count: int, rng: np.random.Generator) -> Plan | None:
    """For each split in turn, `count` splits on disjoint parts of its rows. None if a part could not be fitted."""
    parts = []
    for split in plan.splits:
        train = split.train
        structure = plan.structure.take(train)
        if structure.units < count:
            return None
        part_of_row = deal(structure, [1] * count, rng)
        for part in range(count):
            chosen = part_of_row == part
            one_class = structure.classes is not None and np.ptp(structure.classes[chosen]) == 0
            if chosen.sum() < MIN_TRAINING_ROWS or one_class:
                return None
            parts.append(replace(split, training=train[chosen]))
    return plan.with_splits(parts)

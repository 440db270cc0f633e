"""Dealing rows into parts that respect classes, groups and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fitdoctor.errors import InputError

# With this many groups, or none above this share of the rows, dealing by count balances the rows too.
MANY_GROUPS, SMALL_GROUP = 5_000, 0.005
# Of the groups with rows on both sides of a cut in time, the share that goes to the later side.
LATER_SHARE = 0.25


@dataclass(frozen=True)
class Structure:
    """What shapes a split. Each array holds one integer code per row; time codes rise with time."""

    size: int
    classes: np.ndarray | None = None
    groups: np.ndarray | None = None
    time: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Structure":
        return Structure(len(rows), *(a if a is None else a[rows] for a in (self.classes, self.groups, self.time)))

    @cached_property
    def units(self) -> int:
        """How many pieces the rows can be dealt in."""
        return self.size if self.groups is None else len(np.unique(self.groups))


def _counts(total: int, shares: np.ndarray) -> np.ndarray:
    """Whole numbers in proportion to the shares, none of them zero."""
    counts = np.diff(np.round(np.cumsum(shares) * total).astype(int), prepend=0)
    for empty in np.flatnonzero(counts == 0):
        counts[counts.argmax()] -= 1
        counts[empty] = 1
    return counts


def _interleaved(total: int, shares: np.ndarray) -> np.ndarray:
    """Part numbers spread so evenly that every run of them is close to the shares."""
    counts = _counts(total, shares)
    positions = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    return np.repeat(np.arange(len(counts)), counts)[np.argsort(positions, kind="stable")]


def _balanced(sizes: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Part numbers that give each next group to the part furthest below its share."""
    loads = np.zeros(len(shares))
    parts = np.empty(len(sizes), dtype=int)
    for position, size in enumerate(sizes):
        parts[position] = part = np.lexsort((-shares, loads / shares))[0]
        loads[part] += size
    return parts


def deal(structure: Structure, shares: Sequence[float], rng: np.random.Generator) -> np.ndarray:
    """A part number for each row: shuffled, with classes spread evenly and groups kept whole."""
    weights = np.asarray(shares, dtype=float) / np.sum(shares)
    unit_of_row = np.arange(structure.size)
    if structure.groups is not None:
        unit_of_row = np.unique(structure.groups, return_inverse=True)[1]
    sizes = np.bincount(unit_of_row)
    if len(sizes) < len(weights):
        kind = "rows" if structure.groups is None else "groups"
        raise InputError(f"{len(sizes)} {kind} cannot be split into {len(weights)} parts. Ask for fewer parts.")
    order = rng.permutation(len(sizes))
    if structure.classes is not None:
        # A group counts as its rarest class. Ties go by first row, so that renaming the labels changes nothing.
        _, first, codes, counts = np.unique(structure.classes, True, True, True)
        rarity = np.argsort(np.lexsort((first, counts)))[codes]
        stratum = np.full(len(sizes), len(counts))
        np.minimum.at(stratum, unit_of_row, rarity)
        order = order[np.argsort(stratum[order], kind="stable")]
    by_count = structure.groups is None or len(sizes) > MANY_GROUPS or sizes.max() < SMALL_GROUP * structure.size
    parts = np.empty(len(sizes), dtype=int)
    parts[order] = _interleaved(len(sizes), weights) if by_count else _balanced(sizes[order], weights)
    return parts[unit_of_row]


def periods(time: np.ndarray, shares: Sequence[float]) -> np.ndarray:
    """A part number for each row, rising with time. Rows of one moment stay together."""
    _, moment_of_row, counts = np.unique(time, return_inverse=True, return_counts=True)
    if len(counts) < len(shares):
        raise InputError(
            f"The time column has {len(counts)} distinct values, too few for {len(shares)} periods. "
            "Use a finer time column, or ask for fewer parts."
        )
    rows_so_far = np.cumsum(counts)
    cuts = [0]
    for part, wanted in enumerate(np.cumsum(shares)[:-1] / np.sum(shares) * len(time), start=1):
        nearest = int(np.abs(rows_so_far - wanted).argmin()) + 1
        cuts.append(min(max(nearest, cuts[-1] + 1), len(counts) - len(shares) + part))
    return np.searchsorted(cuts[1:], moment_of_row, side="right")


def separate(
    earlier: np.ndarray, later: np.ndarray, groups: np.ndarray | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Give each group that spans a cut in time to one side, and drop its rows from the other."""
    if groups is None:
        return earlier, later
    spanning = rng.permutation(np.intersect1d(groups[earlier], groups[later]))
    to_later, to_earlier = np.split(spanning, [int(np.ceil(LATER_SHARE * len(spanning)))])
    earlier, later = earlier[~np.isin(groups[earlier], to_later)], later[~np.isin(groups[later], to_earlier)]
    if not len(earlier) or not len(later):
        raise InputError("There are too few groups to split by both group and time. Use one of the two.")
    return earlier, later


def partition(structure: Structure, shares: Sequence[float], rng: np.random.Generator) -> list[np.ndarray]:
    """The rows of each part. With time, later parts hold later rows."""
    if structure.time is None:
        numbers = deal(structure, shares, rng)
        return [np.flatnonzero(numbers == part) for part in range(len(shares))]
    numbers = periods(structure.time, shares)
    remaining, parts = np.arange(structure.size), []
    for part in range(len(shares) - 1, 0, -1):
        last = numbers[remaining] == part
        remaining, later = separate(remaining[~last], remaining[last], structure.groups, rng)
        parts.append(later)
    return [remaining, *reversed(parts)]

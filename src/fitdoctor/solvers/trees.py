"""Gradient-boosted trees on binned columns.

A diagnosis fits thousands of small trees, where a general library's overhead per tree is most of the cost.
Trees are complete and stored level by level, so a row reaches its leaf without a branch.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fitdoctor.solvers.interrupts import stop_if_asked
from fitdoctor.solvers.kernels import allocating_kernel, allocating_part, kernel, kernel_part, read_only
from fitdoctor.solvers.logistic import log_odds, probabilities, scored_classes

MAX_BINS, MIN_BINS, ROWS_PER_BIN = 255, 48, 8  # a bin's number fits in a byte
BINNING_ROWS = 50_000
# Each tree sees a random share of the rows and columns, which steadies the sum.
ROW_SHARE, COLUMN_SHARE = 0.7, 0.8
MAX_TREE_ROWS, MAX_TREE_COLUMNS = 50_000, 60
# Added to a leaf's Hessian, by whether it is regression: a squared error has 1 per row, a log loss at most a quarter.
LEAF_PENALTY = {True: 3.0, False: 1.0}
CELLS_PER_CALL = 3e7  # few enough that Ctrl-C is soon noticed
NO_SPLIT = 255  # no bin is above it, so every row goes left
# A cut must beat the best so far by this factor, so that rounding breaks no tie.
TIE_MARGIN = 1 + 1e-9


def bin_edges(x: np.ndarray) -> list[np.ndarray]:
    """For each column, values between which about equally many rows lie."""
    bins = int(np.clip(len(x) // ROWS_PER_BIN, MIN_BINS, MAX_BINS))
    edges = []
    for ordered in np.sort(x[:: 1 + len(x) // BINNING_ROWS].T, axis=1):
        rises = np.flatnonzero(ordered[1:] > ordered[:-1])
        if len(rises) >= bins:
            wanted = np.searchsorted(rises, np.linspace(0, len(ordered) - 1, bins + 1)[1:-1])
            rises = rises[np.unique(np.minimum(wanted, len(rises) - 1))]
        edges.append(ordered[rises] / 2 + ordered[rises + 1] / 2)
    return edges


def to_bins(x: np.ndarray, edges: Sequence[np.ndarray]) -> np.ndarray:
    if x.shape[1] != len(edges):
        raise ValueError(f"the trees read {len(edges)} columns, not {x.shape[1]}")
    binned = np.empty(x.shape, dtype=np.uint8)
    _fill_bins(read_only(x), np.concatenate(edges), np.cumsum([0, *map(len, edges)]), binned)
    return binned


@kernel
def _fill_bins(x: np.ndarray, edges: np.ndarray, starts: np.ndarray, binned: np.ndarray) -> None:
    for row in range(len(x)):
        for column in range(x.shape[1]):
            low, count = starts[column], starts[column + 1] - starts[column]
            while count > 1:  # a binary search without branches
                half = count // 2
                low += half * (edges[low + half - 1] < x[row, column])
                count -= half
            binned[row, column] = low - starts[column] + (count > 0 and edges[low] < x[row, column])


@allocating_part
def _add_tree(
    binned: np.ndarray, columns: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, scores: np.ndarray
) -> None:
    inner, one = np.uintp(len(cuts)), np.uintp(1)
    nodes = np.empty(64, dtype=np.uintp)
    for start in range(0, len(binned), 64):  # many rows at once, so that their reads overlap
        block, into = binned[start : start + 64], scores[start : start + 64]
        for row in range(len(block)):
            nodes[row] = 0
        while nodes[0] < inner:
            for row in range(len(block)):
                node = nodes[row]
                nodes[row] = node + node + one + np.uintp(block[row, columns[node]] > cuts[node])
        for row in range(len(block)):
            into[row] += leaves[nodes[row] - inner]


@kernel
def _add_rounds(
    binned: np.ndarray, columns: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, scores: np.ndarray
) -> None:
    for round_ in range(len(cuts)):
        for output in range(len(scores)):
            _add_tree(binned, columns[round_, output], cuts[round_, output], leaves[round_, output], scores[output])


@kernel_part
def _fill_histogram(
    binned: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    starts: np.ndarray,
    derivatives: np.ndarray,
    histogram: np.ndarray,
) -> None:
    for cell in range(starts[-1]):
        histogram[cell] = 0
    for position in range(len(rows)):
        values, derivative = binned[rows[position]], derivatives[rows[position]]
        for slot in range(len(chosen)):
            histogram[starts[slot] + values[chosen[slot]]] += derivative


@kernel_part
def _best_cut(
    histogram: np.ndarray, starts: np.ndarray, total: complex, min_hessian: float, penalty: float
) -> tuple[int, int, complex]:
    """The slot and bin of the cut that lowers the loss most, with the sums to its left. Slot -1 if none does."""
    best = total.real**2 / (total.imag + penalty) * TIE_MARGIN + 1e-12  # the gain of not cutting
    best_slot, best_bin, best_left = -1, 0, 0j
    for slot in range(len(starts) - 1):
        bins, left = histogram[starts[slot] : starts[slot + 1]], 0j
        for index in range(len(bins) - 1):
            left += bins[index]
            right = total - left
            lower, upper = left.imag + penalty, right.imag + penalty
            gain = left.real * left.real * upper + right.real * right.real * lower  # over lower·upper
            if gain > best * lower * upper and left.imag >= min_hessian and right.imag >= min_hessian:
                best = gain / (lower * upper) * TIE_MARGIN
                best_slot, best_bin, best_left = slot, index, left
    return best_slot, best_bin, best_left


@allocating_part
def _grow_tree(
    binned: np.ndarray,
    rows: np.ndarray,
    chosen: np.ndarray,
    starts: np.ndarray,
    derivatives: np.ndarray,
    histograms: np.ndarray,
    limits: tuple[float, float, float],
    tree: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Depth first. A row's negative gradient and Hessian are one complex number, so one addition sums both."""
    (rate, min_hessian, penalty), (columns, cuts, leaves) = limits, tree
    # A stack of (node, first row, last row). Entry i owns histogram i.
    pending, totals = np.empty((len(histograms), 3), dtype=np.intp), np.empty(len(histograms), dtype=np.complex128)
    pending[0, 0], pending[0, 1], pending[0, 2], totals[0] = 0, 0, len(rows), 0
    _fill_histogram(binned, rows, chosen, starts, derivatives, histograms[0])
    for index in range(starts[1]):
        totals[0] += histograms[0, index]
    top = 0
    while top >= 0:
        node, first, last, total = pending[top, 0], pending[top, 1], pending[top, 2], totals[top]
        slot, cut, left = -1, 0, 0j
        if node < len(cuts) and total.imag >= 2 * min_hessian:
            slot, cut, left = _best_cut(histograms[top], starts, total, min_hessian, penalty)
        if slot < 0:
            while node < len(cuts):  # rows pass an unsplit node to the left
                node = 2 * node + 1
            leaves[node - len(cuts)] = rate * total.real / (total.imag + penalty)
            top -= 1
            continue
        columns[node], cuts[node] = chosen[slot], cut
        middle, last_level = first, 2 * node + 1 >= len(cuts)
        if not last_level:
            for position in range(first, last):
                row = rows[position]
                rows[position], rows[middle] = rows[middle], row
                middle += binned[row, chosen[slot]] <= cut
        # The smaller child is summed from its rows, and the larger is what remains.
        on_left, on_right = (top + 1, top) if middle - first <= last - middle else (top, top + 1)
        pending[on_left, 0], pending[on_left, 1], pending[on_left, 2] = 2 * node + 1, first, middle
        pending[on_right, 0], pending[on_right, 1], pending[on_right, 2] = 2 * node + 2, middle, last
        totals[on_left], totals[on_right] = left, total - left
        top += 1
        if not last_level:
            smaller, larger = histograms[top], histograms[top - 1]
            _fill_histogram(binned, rows[pending[top, 1] : pending[top, 2]], chosen, starts, derivatives, smaller)
            for cell in range(starts[-1]):
                larger[cell] -= smaller[cell]


@kernel_part
def _uniform(state: np.ndarray) -> float:
    """Marsaglia's xorshift, which is ample for subsampling."""
    bits = state[0]
    bits ^= bits << np.uint64(13)
    bits ^= bits >> np.uint64(7)
    bits ^= bits << np.uint64(17)
    state[0] = bits
    return (bits >> np.uint64(11)) * 2.0**-53


@kernel_part
def _derivatives(scores: np.ndarray, targets: np.ndarray, regression: bool, rows: np.ndarray, out: np.ndarray) -> None:
    for position in range(len(rows)):
        row = rows[position]
        if regression:
            out[0, row] = complex(targets[0, row] - scores[0, row], 1.0)
            continue
        total = 1.0 if len(scores) == 1 else 0.0
        for output in range(len(scores)):
            out[output, row] = np.exp(min(max(scores[output, row], -50.0), 50.0))
            total += out[output, row].real
        for output in range(len(scores)):
            probability = out[output, row].real / total
            out[output, row] = complex(targets[output, row] - probability, probability * (1 - probability))


@allocating_kernel
def _boost(
    binned: np.ndarray,
    bins: np.ndarray,
    targets: np.ndarray,
    regression: bool,
    scores: np.ndarray,
    limits: tuple[float, float, float],
    state: np.ndarray,
    trees: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> None:
    (count, width), (columns, cuts, leaves) = binned.shape, trees
    share = min(ROW_SHARE, MAX_TREE_ROWS / count)
    taken = width if width < 5 else min(int(COLUMN_SHARE * width + 0.5), MAX_TREE_COLUMNS)
    rows, order = np.empty(count, dtype=np.uintp), np.empty(width, dtype=np.uintp)
    starts = np.zeros(taken + 1, dtype=np.uintp)  # of each chosen column's bins in a histogram
    derivatives = np.empty(scores.shape, dtype=np.complex128)
    histograms = np.empty((int(np.log2(leaves.shape[2])) + 2, taken * MAX_BINS), dtype=np.complex128)
    for round_ in range(len(cuts)):
        sampled = 0
        for row in range(count):
            rows[sampled] = row
            sampled += _uniform(state) < share
        _derivatives(scores, targets, regression, rows[:sampled], derivatives)
        for output in range(len(scores)):
            for column in range(width):
                order[column] = column
            for slot in range(taken):  # a partial Fisher–Yates shuffle
                other = slot + int(_uniform(state) * (width - slot))
                order[slot], order[other] = order[other], order[slot]
                starts[slot + 1] = starts[slot] + bins[order[slot]]
            tree = columns[round_, output], cuts[round_, output], leaves[round_, output]
            _grow_tree(binned, rows[:sampled], order[:taken], starts, derivatives[output], histograms, limits, tree)
            _add_tree(binned, tree[0], tree[1], tree[2], scores[output])


@dataclass(frozen=True)
class BoostedTrees:
    """Arrays are (rounds, outputs, nodes). A row goes right where its bin in `columns` exceeds `cuts`."""

    edges: Sequence[np.ndarray]
    start: np.ndarray
    columns: np.ndarray
    cuts: np.ndarray
    leaves: np.ndarray
    regression: bool

    def __post_init__(self) -> None:
        # The kernels do not check bounds, and these arrays may come from a file.
        rounds, outputs, leaves = self.leaves.shape
        complete = self.columns.shape == self.cuts.shape == (rounds, outputs, leaves - 1) and leaves.bit_count() == 1
        in_bounds = self.columns.dtype == np.uint32 and self.columns.max() < len(self.edges)
        if not (complete and in_bounds and len(self.start) == outputs):
            raise ValueError("the trees' arrays do not fit together")

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        classes: int | None,
        depth: int,
        rounds: int,
        rate: float,
        rng: np.random.Generator,
    ) -> "BoostedTrees":
        regression, edges = classes is None, bin_edges(x)
        if classes is None:
            mean, unit = np.array([y.mean()]), float(y.std()) or 1.0
            # Rounding makes the trees the same in any units of the target.
            targets, start = ((y - mean) / unit).astype(np.float32).astype(float)[None], np.zeros(1)
        else:
            targets = (y == scored_classes(classes)[:, None]).astype(float)
            start = log_odds(np.clip(targets.mean(axis=1), 1e-9, 1 - 1e-9))  # a fold may lack a class
            mean, unit = start, 1.0
        shape = (rounds, len(targets))
        columns = np.zeros((*shape, 2**depth - 1), np.uint32)
        cuts = np.full(columns.shape, NO_SPLIT, np.uint8)
        leaves = np.zeros((*shape, 2**depth))
        scores = np.repeat(start[:, None], len(y), axis=1)
        # A leaf needs a few rows or, for classes, some whose class is still in doubt.
        min_hessian = float(np.clip(len(y) // 50, 2, 8)) if regression else 0.1
        limits = (float(rate), min_hessian, LEAF_PENALTY[regression])
        binned, bins = to_bins(x, edges), np.array([len(each) + 1 for each in edges], dtype=np.uintp)
        state = rng.integers(1, 2**63, 1, dtype=np.uint64)
        step = max(1, int(CELLS_PER_CALL / (targets.size * depth * min(len(bins), MAX_TREE_COLUMNS))))
        for first in range(0, rounds, step):
            stop_if_asked()
            trees = tuple(each[first : first + step] for each in (columns, cuts, leaves))
            _boost(binned, bins, targets, regression, scores, limits, state, trees)
        return cls(edges, mean, columns, cuts, leaves * unit, regression)

    def staged(self, x: np.ndarray, rounds: list[int]) -> np.ndarray:
        """Predictions (rows, stages[, classes]) after each of the rising numbers of rounds."""
        binned, scores = to_bins(x, self.edges), np.repeat(self.start[:, None], len(x), axis=1)
        stages = np.empty((len(x), len(rounds), len(scores)))
        for stage, (first, last) in enumerate(zip([0, *rounds], rounds, strict=False)):
            _add_rounds(binned, self.columns[first:last], self.cuts[first:last], self.leaves[first:last], scores)
            stages[:, stage] = scores.T
        return stages[:, :, 0] if self.regression else probabilities(stages)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.staged(x, [len(self.cuts)])[:, 0]

"""Summaries of row sets that can be merged, so that overlapping training sets read each row once."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import qr

from fitdoctor.solvers.kernels import PLAIN, UPPER, allocating_kernel, gram_update, kernel

# Cells read at a time: enough to keep BLAS busy, few enough to stay in the cache.
CHUNK_CELLS = 400_000
SHIFT_SAMPLE = 5  # rows whose median is a typical value, even if one or two are outliers

# From row positions to a matrix that holds their terms, their places in it, and their targets.
Reader = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Moments:
    """Count, means and centred cross-products of the terms, with the target as the last column.

    When `rooted`, `scatter` is a matrix R with RᵀR equal to the cross-products, which keeps twice the digits.
    """

    count: int
    mean: np.ndarray
    scatter: np.ndarray
    rooted: bool
    atoms: np.ndarray | None = None  # which atoms the rows make up

    def squared_error(self, weights: np.ndarray, intercepts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Mean squared error of each column of weights, and the size of the sums that cancelled in it."""
        terms = len(weights)
        spread = np.einsum("tc,tc->c", weights, self.scatter[:terms, :terms] @ weights)
        spread += self.scatter[-1, -1] - 2 * (self.scatter[-1, :terms] @ weights)
        offset = self.mean[:terms] @ weights + intercepts - self.mean[-1]
        magnitude = self.scatter.diagonal()[:terms] @ np.square(weights) + self.scatter[-1, -1]
        return spread / self.count + offset**2, magnitude / self.count


def _triangle(matrix: np.ndarray) -> np.ndarray:
    return qr(matrix, mode="r", overwrite_a=True, check_finite=False)[0][: matrix.shape[1]]


@allocating_kernel
def _shifted(terms: np.ndarray, places: np.ndarray, y: np.ndarray, shift: np.ndarray) -> np.ndarray:
    """Rows of a one, the terms and the target, less the shift."""
    chunk = np.empty((len(y), len(shift) + 1))
    for row in range(len(y)):
        source, into = terms[places[row]], chunk[row, 1:]
        for term in range(len(source)):
            into[term] = source[term] - shift[term]
        chunk[row, 0], into[-1] = 1.0, y[row] - shift[-1]
    return chunk


@kernel
def _add_products(chunk: np.ndarray, products: np.ndarray) -> None:
    """To the lower triangle, which OpenBLAS fills a third faster than the upper."""
    rows, width = chunk.shape
    gram_update((UPPER, PLAIN, width, rows, 1.0, chunk, width, 1.0, products, width))


@allocating_kernel
def _centred(products: np.ndarray) -> np.ndarray:
    """Cross-products about the mean, from the lower triangle of those of a one and the columns."""
    sums = np.empty(len(products) - 1)
    scatter = np.empty((len(sums), len(sums)))
    for row in range(len(sums)):
        sums[row] = products[row + 1, 0]
        source, mean = products[row + 1, 1:], sums[row] / products[0, 0]
        for column in range(row + 1):
            scatter[row, column] = scatter[column, row] = source[column] - mean * sums[column]
    return scatter


def summarise(read: Reader, rows: np.ndarray, width: int, rooted: bool = False) -> Moments:
    """The moments of the rows, read in chunks."""
    step = max(CHUNK_CELLS // 4 // width, 8 * width if rooted else 512)
    total, shift = np.zeros((0 if rooted else width + 2, width + 2)), np.empty(0)
    for start in range(0, len(rows), step):
        terms, places, y = read(rows[start : start + step])
        if not start:
            # Shifting by a typical value avoids cancellation, and leaves a constant column exactly zero.
            sample = np.column_stack([terms[places[:SHIFT_SAMPLE]], y[:SHIFT_SAMPLE]])
            sample.sort(axis=0)
            shift = sample[len(sample) // 2]
        chunk = _shifted(terms, places, y, shift)
        if rooted:
            total = _triangle(np.vstack([total, chunk]))
        else:
            _add_products(chunk, total)
    sums = total[0] if rooted else total[:, 0]
    return Moments(len(rows), shift + sums[1:] / sums[0], total[1:, 1:] if rooted else _centred(total), rooted)


def merge(parts: Sequence[Moments]) -> Moments:
    """The moments of the union. Nothing is subtracted, so an outlier in another fold costs no digits."""
    if len(parts) == 1:
        return parts[0]
    counts = np.array([part.count for part in parts])
    offsets = np.array([part.mean for part in parts]) - parts[0].mean
    offset = counts @ offsets / counts.sum()
    between = np.sqrt(counts)[:, None] * (offsets - offset)
    if parts[0].rooted:
        scatter = _triangle(np.vstack([between, *(part.scatter for part in parts)]))
    else:
        scatter = between.T @ between
        for part in parts:
            scatter += part.scatter
    return Moments(int(counts.sum()), parts[0].mean + offset, scatter, parts[0].rooted)


class Atoms:
    """The coarsest partition of the rows in which each of the given row sets is a union of parts."""

    def __init__(self, size: int, row_sets: Iterable[np.ndarray]) -> None:
        rng = np.random.default_rng(0)
        signature = np.zeros(size, dtype=np.uint64)
        for rows in row_sets:
            signature[rows] += rng.integers(2**64, dtype=np.uint64)
        _, self.of_row, self.sizes = np.unique(signature, return_inverse=True, return_counts=True)
        self._ordered = np.argsort(self.of_row.astype(np.min_scalar_type(len(self.sizes))), kind="stable")
        self._ends = np.cumsum(self.sizes)

    def rows(self, atom: int) -> np.ndarray:
        return self._ordered[self._ends[atom] - self.sizes[atom] : self._ends[atom]]


class SharedMoments:
    """Moments of the row sets that the atoms were made from, built from the atoms' own."""

    def __init__(self, read: Reader, width: int, atoms: Atoms, rooted: bool) -> None:
        self._read, self._width, self._atoms, self._rooted = read, width, atoms, rooted
        # A smaller atom's summary would outweigh its rows.
        self._worth_keeping = atoms.sizes >= max(width * (2 if rooted else 0.5), 16)
        self._kept: dict[int, Moments] = {}

    def _of_atom(self, atom: int) -> Moments:
        if atom not in self._kept:
            self._kept[atom] = summarise(self._read, self._atoms.rows(atom), self._width, self._rooted)
        return self._kept[atom]

    def of(self, rows: np.ndarray, smaller: Moments | None = None) -> Moments:
        """The moments of the rows. Those of a `smaller` set are extended if it lies inside, as in a learning curve."""
        atom_of_row = self._atoms.of_row[rows]
        counts = np.bincount(atom_of_row, minlength=len(self._atoms.sizes))
        wanted = counts > 0
        if not np.array_equal(counts[wanted], self._atoms.sizes[wanted]):  # a bootstrap repeats rows
            return summarise(self._read, rows, self._width, self._rooted)
        parts, missing = [], wanted
        if smaller is not None and smaller.atoms is not None and wanted[smaller.atoms].all():
            parts, missing = [smaller], wanted & ~smaller.atoms
        parts += [self._of_atom(atom) for atom in np.flatnonzero(missing & self._worth_keeping).tolist()]
        loose = missing & ~self._worth_keeping
        if loose.any():
            parts.append(summarise(self._read, rows[loose[atom_of_row]], self._width, self._rooted))
        return replace(merge(parts), atoms=wanted)

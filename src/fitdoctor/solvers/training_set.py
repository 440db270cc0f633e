"""A table's polynomial terms, and each training set's standardised view of them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from fitdoctor.solvers.kernels import allocating_kernel, kernel, read_only
from fitdoctor.solvers.moments import CHUNK_CELLS, Atoms, Moments, SharedMoments
from fitdoctor.solvers.terms import Chebyshev, monomials, term_count

EPS = float(np.finfo(float).eps)
# Values that differ by no more than a few roundings are one value.
CONSTANT_TOLERANCE = 8 * EPS
# A squared error taken from cross-products is kept if cancellation left it about ten digits.
MAX_CANCELLATION = 1e5
MANY_TERMS = 200  # with fewer, skipping the unused ones saves too little
MAX_CELLS = 500_000_000  # 4 GB
TOO_LARGE = "the polynomial terms are too large to compute; rescale the features or lower the degree"


@dataclass(frozen=True)
class Polynomials:
    """Fitted polynomials of one degree, a column of weights for each."""

    degree: int
    weights: np.ndarray  # (terms, models), or (terms, models, classes)
    intercepts: np.ndarray
    basis: Chebyshev | None = None  # None for monomials in the user's units

    @cached_property
    def _used_terms(self) -> np.ndarray | slice:
        """The terms that any model uses, where picking them out is worth a copy."""
        if len(self.weights) < MANY_TERMS:
            return slice(None)
        used = np.flatnonzero(self.weights.any(axis=tuple(range(1, self.weights.ndim))))
        return used if len(used) < len(self.weights) / 2 else slice(None)

    def in_monomials(self) -> tuple[np.ndarray, np.ndarray]:
        """Weights and intercepts in the user's units."""
        if self.basis is None:
            return self.weights, self.intercepts
        weights, constant = self.basis.to_monomials(self.weights[:, 0], self.degree)
        return weights[:, None], self.intercepts + constant

    @property
    def nonzero(self) -> np.ndarray:
        """How many terms each model uses."""
        used = self.weights[self._used_terms] != 0
        return np.sum(used if used.ndim == 2 else reduce(np.logical_or, np.moveaxis(used, 2, 0)), axis=0)

    def evaluate(self, x: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        count = len(x) if rows is None else len(rows)
        weights = self.weights.reshape(len(self.weights), self.intercepts.size)
        values = np.empty((count, weights.shape[1]))
        used = self._used_terms
        weights = weights[used]
        step = max(CHUNK_CELLS // max(len(self.weights), 1), 256)
        for start in range(0, count, step):
            part = slice(start, start + step)
            chunk = x[part] if rows is None else x[rows[part]]
            terms = monomials(chunk, self.degree) if self.basis is None else self.basis.expand(chunk, self.degree)
            np.matmul(terms[:, used], weights, out=values[part])
        values += self.intercepts.ravel()
        return values.reshape(count, *self.intercepts.shape)


@dataclass(frozen=True)
class Scaling:
    """Means and standard deviations on the training rows, and which terms vary there."""

    mean: np.ndarray
    deviation: np.ndarray
    scaled: bool

    def __post_init__(self) -> None:
        if not np.isfinite(self.deviation).all():
            raise OverflowError(TOO_LARGE)

    @cached_property
    def varying(self) -> np.ndarray:
        return np.flatnonzero(self.deviation > CONSTANT_TOLERANCE * np.abs(self.mean))

    @cached_property
    def divisor(self) -> np.ndarray:
        return self.deviation[self.varying] if self.scaled else np.ones(len(self.varying))

    def polynomials(
        self, degree: int, weights: np.ndarray, level: float | np.ndarray, basis: Chebyshev | None = None
    ) -> Polynomials:
        """Weights of the standardised terms, with the prediction at the mean, back in the terms' own units."""
        unscaled = np.multiply(weights, (1 / self.divisor).reshape(-1, *[1] * (weights.ndim - 1)), order="C")
        if len(self.varying) < len(self.mean):
            unscaled, of_varying = np.zeros((len(self.mean), *weights.shape[1:])), unscaled
            unscaled[self.varying] = of_varying
        at_mean = self.mean @ unscaled.reshape(len(unscaled), int(np.prod(weights.shape[1:])))
        return Polynomials(degree, unscaled, level - at_mean.reshape(weights.shape[1:]), basis)


@allocating_kernel
def _standardise(terms: np.ndarray, scaled: bool) -> tuple[np.ndarray, np.ndarray]:
    """Centre and perhaps scale each row in place, moving those that vary to the front. Returns means and deviations."""
    width, count = terms.shape
    means, deviations = np.empty(width), np.empty(width)
    kept = 0
    for term in range(width):
        values, into = terms[term], terms[kept]
        first, offset, squares = values[0], 0.0, 0.0
        for row in range(count):
            values[row] -= first
        for row in range(count):
            offset += values[row]
        offset /= count
        for row in range(count):
            squares += (values[row] - offset) ** 2
        means[term], deviations[term] = first + offset, np.sqrt(squares / count)
        if deviations[term] > CONSTANT_TOLERANCE * abs(means[term]):
            factor = 1 / deviations[term] if scaled else 1.0
            for row in range(count):
                values[row] = (values[row] - offset) * factor
            if kept < term:
                for row in range(count):
                    into[row] = values[row]
            kept += 1
    return means, deviations


@kernel
def _gather_transposed(terms: np.ndarray, rows: np.ndarray, columns: np.ndarray, offset: int) -> None:
    for start in range(0, len(rows), 16):  # a tile's rows stay in the cache
        for term in range(np.uintp(len(columns))):
            for row in range(np.uintp(start), np.uintp(min(start + 16, len(rows)))):
                columns[term, np.uintp(offset) + row] = terms[np.uintp(rows[row]), term]


@allocating_kernel
def _scaled_block(matrix: np.ndarray, kept: np.ndarray, factors: np.ndarray) -> np.ndarray:
    block = np.empty((len(kept), len(kept)))
    for row in range(len(kept)):
        source, factor = matrix[kept[row]], factors[row]
        for column in range(len(kept)):
            block[row, column] = source[np.uintp(kept[column])] * factor * factors[column]
    return block


@dataclass(frozen=True)
class GramForm:
    """Least squares as ZᵀZ/n and Zᵀy/n, for centred Z and y."""

    scaling: Scaling
    y_mean: float
    y_variance: float
    gram: np.ndarray
    cross: np.ndarray


@dataclass(frozen=True)
class RootForm:
    """Least squares as ‖root·w − target‖², which is the mean squared error. The rows themselves are one such form."""

    scaling: Scaling
    y_mean: float
    root: np.ndarray
    target: np.ndarray
    rows: int

    @classmethod
    def from_rows(cls, terms: np.ndarray, y: np.ndarray, scaled: bool) -> "RootForm":
        columns = np.array(terms.T, order="C")
        mean, deviation = _standardise(columns, scaled)
        scaling = Scaling(mean, deviation, scaled)
        return cls.from_columns(scaling, columns[: len(scaling.varying)], y)

    @classmethod
    def from_columns(cls, scaling: Scaling, columns: np.ndarray, y: np.ndarray) -> "RootForm":
        columns *= 1 / np.sqrt(len(y))
        y_mean = y[0] + (y - y[0]).mean()
        return cls(scaling, y_mean, columns.T, (y - y_mean) / np.sqrt(len(y)), len(y))


class Design:
    """A table expanded to `degree`, whose moments the given training and validation sets share."""

    def __init__(self, x: np.ndarray, y: np.ndarray, degree: int, row_sets: Iterable[np.ndarray]) -> None:
        # Kernels are compiled anew for each layout, so they get one: contiguous and read-only.
        self.x, self.y, self.degree = read_only(x), y, degree
        self._row_sets = row_sets
        self._shared: dict[bool, SharedMoments] = {}

    @cached_property
    def _atoms(self) -> Atoms:
        return Atoms(len(self.y), self._row_sets)

    def read(self, rows: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
        """A matrix that holds the rows' terms, and where in it they are. Degree 1 needs no copy."""
        if degree == 1:
            return self.x, rows
        return read_only(monomials(self.x[rows], degree)), np.arange(len(rows))

    def _read(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return *self.read(rows, self.degree), self.y[rows]

    def moments(self, rooted: bool) -> SharedMoments:
        if rooted not in self._shared:
            width = term_count(self.x.shape[1], self.degree)
            self._shared[rooted] = SharedMoments(self._read, width, self._atoms, rooted)
        return self._shared[rooted]


class Fold:
    """Validation rows of a design, and the latest training moments, which the fold's next subset may extend."""

    def __init__(self, design: Design, validation: np.ndarray) -> None:
        self.design, self.validation = design, validation
        self._latest: dict[bool, Moments] = {}

    @cached_property
    def held_out_moments(self) -> Moments:
        return self.design.moments(rooted=False).of(self.validation)

    def training_moments(self, rows: np.ndarray, rooted: bool) -> Moments:
        self._latest[rooted] = self.design.moments(rooted).of(rows, self._latest.get(rooted))
        return self._latest[rooted]


class TrainingSet:
    """Some training rows of a fold. Its forms are built on demand, and all degrees share them."""

    def __init__(self, fold: Fold, rows: np.ndarray) -> None:
        self.fold, self.design, self.rows = fold, fold.design, rows

    @classmethod
    def whole(cls, x: np.ndarray, y: np.ndarray, degree: int) -> "TrainingSet":
        rows = np.arange(len(y))
        return cls(Fold(Design(x, y, degree, []), rows[:0]), rows)

    @cached_property
    def _moments(self) -> Moments:
        return self.fold.training_moments(self.rows, rooted=False)

    @cached_property
    def _rooted_moments(self) -> Moments:
        return self.fold.training_moments(self.rows, rooted=True)

    def terms(self, degree: int) -> int:
        return term_count(self.design.x.shape[1], degree)

    def is_tall(self, degree: int) -> bool:
        """Whether the shared moments serve this degree. Otherwise the rows are the smaller description."""
        return degree <= self.design.degree and self.terms(degree) < len(self.rows)

    def deviations(self, degree: int) -> np.ndarray:
        if not self.is_tall(degree):
            return monomials(self.design.x[self.rows], degree).std(axis=0)
        return np.sqrt(np.maximum(self._moments.scatter.diagonal()[: self.terms(degree)], 0) / len(self.rows))

    def gram_form(self, degree: int, scaled: bool) -> GramForm:
        moments, terms = self._moments, self.terms(degree)
        variances = np.maximum(moments.scatter.diagonal(), 0) / moments.count
        scaling = Scaling(moments.mean[:terms], np.sqrt(variances[:terms]), scaled)
        unit = 1 / (scaling.divisor * np.sqrt(moments.count))
        gram = _scaled_block(moments.scatter, scaling.varying, unit)
        cross = moments.scatter[-1, scaling.varying] * unit / np.sqrt(moments.count)
        return GramForm(scaling, moments.mean[-1], variances[-1], gram, cross)

    def columns(self, degree: int, scaled: bool) -> tuple[Scaling, np.ndarray]:
        """A row of ones, then each varying term as a contiguous row, centred and perhaps scaled."""
        if degree > 1 and self.terms(degree) * len(self.rows) > MAX_CELLS:
            raise OverflowError(f"{self.terms(degree):,} terms on {len(self.rows):,} rows is over {MAX_CELLS:,} cells")
        columns = np.empty((1 + self.terms(degree), len(self.rows)))
        columns[0] = 1
        step = len(self.rows) if degree == 1 else max(CHUNK_CELLS // len(columns), 64)
        for start in range(0, len(self.rows), step):
            _gather_transposed(*self.design.read(self.rows[start : start + step], degree), columns[1:], start)
        mean, deviation = _standardise(columns[1:], scaled)
        scaling = Scaling(mean, deviation, scaled)
        return scaling, columns[: 1 + len(scaling.varying)]

    def root_form(self, degree: int, scaled: bool) -> RootForm:
        if not self.is_tall(degree):
            scaling, columns = self.columns(degree, scaled)
            return RootForm.from_columns(scaling, columns[1:], self.design.y[self.rows])
        moments, terms = self._rooted_moments, self.terms(degree)
        root = moments.scatter[:terms] / np.sqrt(moments.count)
        scaling = Scaling(moments.mean[:terms], np.linalg.norm(root[:, :terms], axis=0), scaled)
        standardised = root[:, scaling.varying] / scaling.divisor
        return RootForm(scaling, moments.mean[-1], standardised, root[:, -1], moments.count)

    def squared_errors(self, fitted: Polynomials) -> tuple[np.ndarray, np.ndarray]:
        """Training and validation mean squared error, from the moments wherever they keep enough digits."""
        shared = fitted.basis is None and self.is_tall(fitted.degree)
        train = self._squared_error(fitted, self.rows, self._moments if shared else None)
        shared &= len(self.fold.validation) > len(fitted.weights)
        return train, self._squared_error(fitted, self.fold.validation, self.fold.held_out_moments if shared else None)

    def _squared_error(self, fitted: Polynomials, rows: np.ndarray, moments: Moments | None) -> np.ndarray:
        errors = np.empty(len(fitted.intercepts))
        redo = np.ones(len(errors), dtype=bool)
        if moments is not None:
            errors, magnitude = moments.squared_error(fitted.weights, fitted.intercepts)
            redo = ~(errors * MAX_CANCELLATION > magnitude)
        if redo.any():
            errors[redo] = 0
            some = fitted
            if not redo.all():
                some = Polynomials(fitted.degree, fitted.weights[:, redo], fitted.intercepts[redo], fitted.basis)
            for chunk in np.array_split(rows, 1 + len(rows) * redo.sum() // CHUNK_CELLS):
                residuals = some.evaluate(self.design.x, chunk) - self.design.y[chunk, None]
                errors[redo] += np.einsum("rc,rc->c", residuals, residuals) / len(rows)
        return errors

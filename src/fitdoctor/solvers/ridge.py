"""Ridge and least squares for many penalties from one factorisation.

A Gram matrix squares the condition number, so it serves only the penalties for which that leaves about ten
digits. The others are solved from a QR factor of the rows, and least squares in a Chebyshev basis if need be.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack, qr_multiply, solve_triangular

from fitdoctor.solvers.terms import Chebyshev
from fitdoctor.solvers.training_set import EPS, Polynomials, RootForm, TrainingSet

MAX_CONDITION = 1e7
# Up to this many penalties, a Cholesky factor for each costs less than one eigendecomposition.
FEW_PENALTIES = 8
# Below this many cells, least squares costs so little that it always takes the most exact route.
SMALL_PROBLEM = 5_000


def solve_gram(gram: np.ndarray, right: np.ndarray, alphas: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Solutions of (gram + alpha·I)·w = right, and which of them can be trusted."""
    solutions, trusted = np.zeros((len(right), len(alphas))), np.ones(len(alphas), dtype=bool)
    if not len(right):
        return solutions, trusted
    if len(alphas) > FEW_PENALTIES:
        values, vectors = np.linalg.eigh(gram)
        trusted = (values[0] + alphas) * MAX_CONDITION > values[-1] + alphas
        solutions[:, trusted] = vectors @ ((right @ vectors)[:, None] / (values[:, None] + alphas[trusted]))
        return solutions, trusted
    largest = np.linalg.norm(gram)  # no eigenvalue is above it
    for column, alpha in enumerate(alphas):
        shifted = gram.copy().T
        shifted.flat[:: len(shifted) + 1] += alpha
        factor, failed = lapack.dpotrf(shifted, lower=True, overwrite_a=True, clean=False)
        if failed or alpha * MAX_CONDITION <= largest:
            norm = lapack.dlange("1", gram.T) + alpha
            trusted[column] = not failed and lapack.dpocon(factor, norm, uplo="L")[0] * MAX_CONDITION > 1
        if trusted[column]:
            solutions[:, column] = lapack.dpotrs(factor, right, lower=True)[0]
    return solutions, trusted


def _solve_by_qr(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    projected, triangle = qr_multiply(matrix, target)
    return solve_triangular(triangle, projected, check_finite=False)


@dataclass(frozen=True)
class Spectrum:
    """The SVD of a root form, less the directions that are only rounding error."""

    form: RootForm
    left: np.ndarray
    values: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, form: RootForm) -> "Spectrum":
        left, values, right = np.linalg.svd(form.root, full_matrices=False)
        scaling = form.scaling
        # Values far from zero carry their rounding into the centred terms.
        rounding = np.linalg.norm(scaling.mean[scaling.varying] / scaling.divisor)
        noise = EPS * (np.sqrt(form.rows + len(right.T)) * values[:1] + rounding)
        rank = np.count_nonzero(values > 4 * noise)
        kept = slice(min(int(rank), form.rows - 1))  # centring takes one direction
        return cls(form, left[:, kept], values[kept], right[kept].T)

    @property
    def rank(self) -> int:
        return len(self.values)

    def is_accurate(self, alpha: float) -> bool:
        """Whether the small directions, kept or dropped, leave this penalty's solution its digits."""
        complete = self.rank == min(self.form.root.shape[1], self.form.rows - 1)
        smallest = self.values[-1] if complete and self.rank else 0.0
        return not self.rank or self.values[0] <= MAX_CONDITION * np.sqrt(smallest**2 + alpha)

    def solve(self, alphas: np.ndarray) -> np.ndarray:
        values = self.values[:, None]
        return self.right @ ((self.form.target @ self.left)[:, None] * values / (values**2 + alphas))


def _penalised_from_root(form: RootForm, alphas: np.ndarray) -> np.ndarray:
    spectrum = Spectrum.of(form)
    weights = spectrum.solve(alphas)
    terms = len(weights)
    for column, alpha in enumerate(alphas):
        # Unscaled terms differ in size by more than an SVD can resolve. QR is blind to the size of columns.
        if not form.scaling.scaled and not spectrum.is_accurate(alpha):
            stacked = np.vstack([form.root, np.sqrt(alpha) * np.eye(terms)])
            weights[:, column] = _solve_by_qr(stacked, np.append(form.target, np.zeros(terms)))
    return weights


def conditioned_spectrum(x: np.ndarray, y: np.ndarray, degree: int) -> tuple[Spectrum, Chebyshev]:
    basis = Chebyshev.over(x)
    return Spectrum.of(RootForm.from_rows(basis.expand(x, degree), y, scaled=True)), basis


def _least_squares(train: TrainingSet, degree: int, scaled: bool) -> Polynomials:
    """Least squares. Among equally good fits, the one that ridge tends to as its penalty vanishes."""
    try:
        plain = Spectrum.of(train.root_form(degree, scaled=True))
    except OverflowError:
        if degree == 1:
            raise
        plain = None
    spectrum, basis = plain, None
    if plain is None or (degree > 1 and not plain.is_accurate(0.0)):
        spectrum, basis = conditioned_spectrum(train.design.x[train.rows], train.design.y[train.rows], degree)
        # Equal ranks show that the monomials were truly dependent, as those of a yes/no column are.
        if plain is not None and plain.rank >= spectrum.rank and plain.values[0] < MAX_CONDITION * plain.values[-1]:
            spectrum, basis = plain, None
    assert spectrum is not None
    form = spectrum.form
    if 0 < spectrum.rank == form.root.shape[1]:
        weights = _solve_by_qr(form.root, form.target)[:, None]
    else:
        weights = spectrum.solve(np.zeros(1))
        if not scaled and basis is None and spectrum.rank:
            # The smallest weights in the user's units lie in the span of the rows in those units.
            size = form.scaling.divisor[:, None]
            span = np.linalg.qr(spectrum.right * size)[0]
            weights = size * (span @ (span.T @ (weights / size)))
    return form.scaling.polynomials(degree, weights, form.y_mean, basis)


def ridge(
    train: TrainingSet, degree: int, alphas: np.ndarray, scaled: bool
) -> Iterator[tuple[np.ndarray, Polynomials]]:
    """Minimise RSS/(2n) + alpha/2·‖w‖² for each alpha. Yields positions in `alphas` with their fits."""
    small = len(train.rows) * train.terms(degree) <= SMALL_PROBLEM
    quick = np.flatnonzero((alphas > 0) | (degree == 1 and not small))
    form = None
    pending = np.ones(len(alphas), dtype=bool)
    if len(quick):
        if train.is_tall(degree):
            tall = train.gram_form(degree, scaled)
            weights, trusted = solve_gram(tall.gram, tall.cross, alphas[quick])
            fitted = tall.scaling.polynomials(degree, weights[:, trusted], tall.y_mean)
        else:
            form = train.root_form(degree, scaled)
            kernel = form.root @ form.root.T
            # Centring leaves one direction empty. The target has no part in it, so filling it changes no solution.
            kernel += kernel.trace() / len(kernel) ** 2
            duals, trusted = solve_gram(kernel, form.target, alphas[quick])
            fitted = form.scaling.polynomials(degree, form.root.T @ duals[:, trusted], form.y_mean)
        if trusted.any():
            pending[quick[trusted]] = False
            yield quick[trusted], fitted
    if len(slight := np.flatnonzero(pending & (alphas > 0))):
        form = form or train.root_form(degree, scaled)
        yield slight, form.scaling.polynomials(degree, _penalised_from_root(form, alphas[slight]), form.y_mean)
    for position in np.flatnonzero(pending & (alphas == 0)):
        yield np.array([position]), _least_squares(train, degree, scaled)

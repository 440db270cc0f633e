"""Smooth models that set their own flexibility by marginal likelihood: a kernel model, and an additive one.

Both are ridge regression on a basis. For classes they regress on 0/1 indicators, and a logistic model of their
leave-one-out predictions turns those into probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from fitdoctor.solvers.interrupts import stop_if_asked
from fitdoctor.solvers.kernels import LOWER, allocating_kernel, exp_of_negative, fortran_routine, kernel
from fitdoctor.solvers.logistic import logistic, probabilities, scored_classes
from fitdoctor.solvers.training_set import Polynomials, TrainingSet

# A column has long tails if its third absolute moment, standardised, is above this. A normal one has 1.6.
LONG_TAILED = 3.0
CHUNK_ROWS = 512
MAX_ROWS = 20_000
# The kernel's settings are learned on a sample, for the columns most related to the target.
LIKELIHOOD_ROWS, LIKELIHOOD_STEPS, MAX_KERNEL_COLUMNS = 380, 25, 40
LANDMARKS = 500  # rows of the Nyström approximation
# The fine kernel is the broad one to this power, which costs three products and no second exp.
FINE_POWER = 8
MIN_LOG_RBF = -40.0  # below this a cell is negligible, and its power would head for the slow denormal numbers
# Of the normal priors on the logs of the kernel's settings.
PRIOR_WIDTH = 2.5
MAX_FREQUENCIES, MAX_ADDITIVE_TERMS, ADDITIVE_ROUNDS = 14, 400, 12
# How strongly each column's prior variance is drawn to the mean of all, in degrees of freedom.
POOLING = 0.05

_cholesky, _invert = fortran_routine("lapack", "dpotrf"), fortran_routine("lapack", "dpotri")


@allocating_kernel
def _invert_in_place(matrix: np.ndarray) -> float:
    """Of a positive definite matrix. Returns the log of its determinant, or NaN if it is not one."""
    size, failed, log_determinant = len(matrix), np.zeros(1, dtype=np.int32), 0.0
    _cholesky((LOWER, size, matrix, size, failed))
    if failed[0]:
        return np.nan
    for row in range(size):
        log_determinant += 2 * np.log(matrix[row, row])
    _invert((LOWER, size, matrix, size, failed))
    for row in range(size):
        for column in range(row):
            matrix[row, column] = matrix[column, row]
    return log_determinant


@dataclass(frozen=True)
class TailScaler:
    """A min-max scaler that first compresses long tails with arcsinh, and holds new values near the training range."""

    centre: np.ndarray
    width: np.ndarray
    long_tailed: np.ndarray
    low: np.ndarray
    span: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "TailScaler":
        centre = np.median(x, axis=0)
        distances = np.abs(x - centre)
        typical = np.median(distances, axis=0)
        fallback = np.where(distances.any(axis=0), distances.mean(axis=0), np.inf)  # where most values are equal
        width = np.where(typical > 0, typical, fallback)
        deviation = x.std(axis=0)
        standardised = np.abs(x - x.mean(axis=0)) / np.where(deviation > 0, deviation, 1)
        long_tailed = np.mean(standardised**3, axis=0) > LONG_TAILED
        compressed = cls(centre, width, long_tailed, centre, centre)._compressed(x)
        span = np.ptp(compressed, axis=0)
        return cls(centre, width, long_tailed, compressed.min(axis=0), np.where(span > 0, span, np.inf))

    def _compressed(self, x: np.ndarray) -> np.ndarray:
        z = (x - self.centre) / self.width
        z[:, self.long_tailed] = np.arcsinh(z[:, self.long_tailed])
        return z

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The training range becomes [0, 1], and values may go a quarter of that beyond it."""
        return np.clip((self._compressed(x) - self.low) / self.span, -0.25, 1.25)


@kernel
def _add_rbf(total: np.ndarray, broad: np.ndarray, down: np.ndarray, across: np.ndarray, variances: np.ndarray) -> None:
    """`broad` comes in as the points' inner products. `down` and `across` are their squared norms."""
    broad_variance, fine_variance = variances[0], variances[1]
    for row in range(len(down)):
        sums, cells, own = total[row], broad[row], down[row]
        for column in range(len(across)):
            rbf = exp_of_negative(max(cells[column] - (own + across[column]) / 2, MIN_LOG_RBF))
            sums[column] += broad_variance * rbf + fine_variance * rbf**FINE_POWER
            cells[column] = rbf


def _add_kernels(total: np.ndarray, broad: np.ndarray, a: np.ndarray, b: np.ndarray, variances: np.ndarray) -> None:
    """Add two RBF kernels between the rows of a and b to `total`: a broad one for shape, and a fine one for detail.

    The broad one, at unit variance, is left in `broad`.
    """
    np.matmul(a, b.T.copy(), out=broad)  # without the copy, numpy takes a slower route where a is b
    _add_rbf(total, broad, np.einsum("rc,rc->r", a, a), np.einsum("rc,rc->r", b, b), variances)


@kernel
def _backpropagate_rbf(gradient: np.ndarray, broad: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
    """Turn a gradient by the kernel's cells into one by their exponents. Returns that by the variances' logs."""
    broad_variance, fine_variance = variances[0], variances[1]
    by_broad, by_fine = 0.0, 0.0
    for row in range(len(gradient)):
        cells, rbf = gradient[row], broad[row]
        for column in range(len(cells)):
            of_broad = cells[column] * broad_variance * rbf[column]
            of_fine = cells[column] * fine_variance * rbf[column] ** FINE_POWER
            by_broad, by_fine = by_broad + of_broad, by_fine + of_fine
            cells[column] = of_broad + FINE_POWER * of_fine
    return by_broad, by_fine


@dataclass(frozen=True)
class KernelBasis:
    """Nyström features of the RBF kernels, and then the columns themselves."""

    columns: np.ndarray
    inverse_scales: np.ndarray  # one over the length scale of each column
    variances: np.ndarray  # prior variances of the broad kernel, the fine one and the linear terms
    landmarks: np.ndarray
    whitening: np.ndarray

    def kernel(self, u: np.ndarray) -> np.ndarray:
        total = np.zeros((len(u), len(self.landmarks)))
        points = (u[:, self.columns] - 0.5) * self.inverse_scales
        _add_kernels(total, np.empty_like(total), points, self.landmarks, self.variances)
        return total

    def __call__(self, u: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The terms or, at a fraction of their cost, their product with the weights."""
        linear, count = np.sqrt(self.variances[2]) * (u[:, self.columns] - 0.5), len(self.whitening)
        if weights is None:
            return np.hstack([self.kernel(u) @ self.whitening, linear])
        return self.kernel(u) @ (self.whitening @ weights[:count]) + linear @ weights[count:]


def _negative_evidence(
    logs: np.ndarray, prior: np.ndarray, u: np.ndarray, targets: np.ndarray, scratch: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus the log posterior of a Gaussian process's settings, with its gradient.

    `logs` are those of the broad, fine, linear and noise variances, and then of the inverse length scales.
    `scratch` is (2, rows, rows). Fresh memory for each call would cost a third more.
    """
    stop_if_asked()
    variances, (linear_variance, noise) = np.exp(logs[:2]), np.exp(logs[2:4])
    z = u * np.exp(logs[4:])
    inverse, broad = np.matmul(linear_variance * u, u.T, out=scratch[0]), scratch[1]
    _add_kernels(inverse, broad, z, z, variances)
    inverse.flat[:: len(u) + 1] += noise
    log_determinant = _invert_in_place(inverse)
    if np.isnan(log_determinant):
        return 1e12, np.zeros_like(logs)  # a finite value makes the optimiser step back
    duals, outputs = inverse @ targets, targets.shape[1]
    by_cell = blas.dgemm(-1.0, duals, duals, outputs, inverse.T, trans_b=True, overwrite_c=True).T
    by_linear, by_noise = linear_variance * np.vdot(u, by_cell @ u), noise * by_cell.trace()
    by_variance = np.array([*_backpropagate_rbf(by_cell, broad, variances), by_linear, by_noise]) / 2
    by_scale = np.einsum("rc,rc->c", z, by_cell @ z) - by_cell.sum(axis=1) @ (z * z)
    z_score = (logs - prior) / PRIOR_WIDTH
    value = (np.vdot(targets, duals) + outputs * log_determinant + z_score @ z_score) / 2
    return float(value), np.concatenate([by_variance, by_scale]) + z_score / PRIOR_WIDTH


def kernel_basis(u: np.ndarray, targets: np.ndarray) -> tuple[KernelBasis, float]:
    """The basis, and the noise variance as its ridge penalty. Rows must be in random order."""
    deviation = u.std(axis=0)
    relation = np.linalg.norm(u.T @ targets, axis=1) / np.where(deviation > 0, deviation, np.inf)
    columns = np.sort(np.argsort(-relation, kind="stable")[:MAX_KERNEL_COLUMNS])
    centred = u[:, columns] - 0.5
    # The prior expects mostly broad shape, with distances between rows near 1 however many columns there are.
    # The least deviation keeps a rare yes/no column from setting its few rows far apart.
    inverse_scales = 1 / (np.maximum(deviation[columns], 0.15) * np.sqrt(len(columns)))
    prior = np.log(np.concatenate([[1, 0.02, 1 / len(columns), 0.2], 0.7 * inverse_scales]))
    # In logs: wide enough to switch any part off, with enough noise left to keep the matrix invertible.
    bounds = [(-14, 7), (-14, 4), (-14, 7), (-11, 1), *((each - 7, each + 4) for each in prior[4:])]
    rows = min(len(u), LIKELIHOOD_ROWS)
    sample = (prior, centred[:rows], targets[:rows], np.empty((2, rows, rows)))
    options = {"maxfun": LIKELIHOOD_STEPS, "ftol": 1e-4}
    settings = np.exp(minimize(_negative_evidence, prior, sample, "L-BFGS-B", True, bounds=bounds, options=options).x)
    variances, noise, inverse_scales = settings[:3], settings[3], settings[4:]
    basis = KernelBasis(columns, inverse_scales, variances, centred[:LANDMARKS] * inverse_scales, np.empty(0))
    between = basis.kernel(u[:LANDMARKS])
    between.flat[:: len(between) + 1] += 1e-8 * variances[:2].sum()  # jitter, since landmarks may coincide
    return replace(basis, whitening=lapack.dtrtri(np.linalg.cholesky(between).T)[0]), noise


@dataclass(frozen=True)
class AdditiveBasis:
    """Each column, and cosines of those that are `curved`, with higher frequencies damped so that curves are smooth."""

    curved: np.ndarray
    cosines: int  # per curved column
    scales: np.ndarray

    def __call__(self, u: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        frequencies = np.arange(1, self.cosines + 1)
        cosines = np.cos(np.pi * np.clip(u[:, self.curved, None], 0, 1) * frequencies) / frequencies**1.5
        terms = np.hstack([u - 0.5, cosines.reshape(len(u), -1)]) * self.scales
        return terms if weights is None else terms @ weights


def additive_basis(u: np.ndarray, targets: np.ndarray) -> tuple[AdditiveBasis, float]:
    """The basis and its ridge penalty. MacKay's updates find how much line and how much curve each column needs."""
    curved = np.flatnonzero(np.any((u > 0) & (u < 1), axis=0))
    frequencies = int(np.clip((MAX_ADDITIVE_TERMS - u.shape[1]) // max(len(curved), 1), 2, MAX_FREQUENCIES))
    group = np.concatenate([np.arange(u.shape[1]), np.repeat(u.shape[1] + np.arange(len(curved)), frequencies)])
    terms = AdditiveBasis(curved, frequencies, np.ones(len(group)))(u)
    terms -= terms.mean(axis=0)
    gram, cross, (rows, outputs) = terms.T @ terms, terms.T @ targets, targets.shape
    variances, noise = np.full(group[-1] + 1, 1 / u.shape[1]), 0.5
    for _ in range(ADDITIVE_ROUNDS):
        inverse = gram + np.diag(noise / variances[group])
        _invert_in_place(inverse)
        weights = inverse @ cross
        freedom = np.bincount(group, np.maximum(1 - inverse.diagonal() * noise / variances[group], 1e-12))
        squared_weights = np.bincount(group, np.mean(weights**2, axis=1))
        variances = np.clip((squared_weights + POOLING * np.median(variances)) / (freedom + POOLING), 1e-8, 1e3)
        squared_error = np.vdot(targets, targets) + np.vdot(weights, gram @ weights - 2 * cross)
        noise = max(squared_error / outputs / max(rows - 1 - freedom.sum(), 1), 1e-6)
    return AdditiveBasis(curved, frequencies, np.sqrt(variances[group])), noise


@dataclass(frozen=True)
class Smoother:
    scaler: TailScaler
    basis: KernelBasis | AdditiveBasis
    weights: np.ndarray
    intercepts: np.ndarray
    calibration: Polynomials | None

    @classmethod
    def fit(
        cls,
        x: np.ndarray,
        y: np.ndarray,
        classes: int | None,
        learn_basis: Callable[[np.ndarray, np.ndarray], tuple[KernelBasis | AdditiveBasis, float]],
        rng: np.random.Generator,
    ) -> "Smoother":
        rows = rng.permutation(len(y))[:MAX_ROWS]
        x, y = x[rows], y[rows]
        raw = y[:, None] if classes is None else (y[:, None] == scored_classes(classes)).astype(float)
        level, unit = raw.mean(axis=0), np.sqrt(raw.var(axis=0).mean()) or 1.0
        # Rounding makes the fit the same in any units of the target.
        targets = ((raw - level) / unit).astype(np.float32).astype(float)
        scaler = TailScaler.of(x)
        u = scaler(x)
        basis, penalty = learn_basis(u, targets)
        terms = np.vstack([basis(chunk) for chunk in np.array_split(u, 1 + len(u) // CHUNK_ROWS)])
        centre = terms.mean(axis=0)
        terms -= centre
        inverse = terms.T @ terms + penalty * np.eye(len(centre))
        if np.isnan(_invert_in_place(inverse)):
            raise ArithmeticError("the columns are too collinear for a smooth fit")
        weights = inverse @ (terms.T @ targets)
        if classes is None:
            return cls(scaler, basis, weights * unit, level - centre @ weights * unit, None)
        one_less_leverage = 1 - 1 / len(y) - np.einsum("rt,rt->r", terms @ inverse, terms)
        left_out_residuals = (targets - terms @ weights) / np.maximum(one_less_leverage, 1e-6)[:, None]
        # Leaving a row out moves the mean against it. Undone here, that cannot pass for signal.
        left_out = targets - left_out_residuals + targets / max(len(y) - 1, 1)
        train = TrainingSet.whole(left_out, y, 1)
        calibration, _ = logistic(train, classes, 1, np.array([0.1 / len(y)]), 0.0, scaled=False)
        return cls(scaler, basis, weights, -centre @ weights, calibration)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        chunks = np.array_split(x, 1 + len(x) // CHUNK_ROWS)
        values = np.vstack([self.basis(self.scaler(chunk), self.weights) for chunk in chunks]) + self.intercepts
        return values[:, 0] if self.calibration is None else probabilities(self.calibration.evaluate(values)[:, 0])

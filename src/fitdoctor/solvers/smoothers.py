"""Smooth models that set their own flexibility by marginal likelihood: a kernel model, and an additive one.

Both are ridge regression on a basis. For classes they regress on 0/1 indicators, and a logistic model of their
leave-one-out predictions turns those into probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from fitdoctor.solvers.interrupts import stop_if_asked
from fitdoctor.solvers.kernels import LOWER, exp_of_negative, fortran_routine, kernel
from fitdoctor.solvers.logistic import logistic, probabilities
from fitdoctor.solvers.training_set import Polynomials, TrainingSet

MAX_SKEW = 2.0
CHUNK_ROWS = 512
MAX_ROWS = 20_000
# The kernel's settings are learned on a sample, for the columns most related to the target.
LIKELIHOOD_ROWS, LIKELIHOOD_STEPS, MAX_KERNEL_COLUMNS = 380, 25, 40
LANDMARKS = 500
# Of the normal priors on the logs of the kernel's settings.
PRIOR_WIDTH = 2.5
MAX_WAVES, MAX_ADDITIVE_TERMS, ADDITIVE_ROUNDS = 14, 400, 12
# How strongly each column's prior variance is drawn to the mean of all, in degrees of freedom.
POOLING = 0.05

_cholesky, _invert = fortran_routine("lapack", "dpotrf"), fortran_routine("lapack", "dpotri")


@kernel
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
class Warp:
    """Columns on one scale, with long tails pulled in, and new values held near the training range."""

    centre: np.ndarray
    width: np.ndarray
    skewed: np.ndarray
    low: np.ndarray
    span: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray) -> "Warp":
        centre = np.median(x, axis=0)
        away = np.abs(x - centre)
        width, deviation = np.median(away, axis=0), x.std(axis=0)
        width = np.where(width > 0, width, np.where(away.any(axis=0), away.mean(axis=0), np.inf))
        skewed = (
            np.mean((np.abs(x - x.mean(axis=0)) / np.where(deviation > 0, deviation, 1)) ** 3, axis=0) > 1 + MAX_SKEW
        )
        pulled = cls(centre, width, skewed, centre, centre)._pulled_in(x)
        span = np.ptp(pulled, axis=0)
        return cls(centre, width, skewed, pulled.min(axis=0), np.where(span > 0, span, np.inf))

    def _pulled_in(self, x: np.ndarray) -> np.ndarray:
        z = (x - self.centre) / self.width
        z[:, self.skewed] = np.arcsinh(z[:, self.skewed])
        return z

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """The training range becomes [0, 1]."""
        return np.clip((self._pulled_in(x) - self.low) / self.span, -0.25, 1.25)


@kernel
def _add_bells(
    total: np.ndarray, products: np.ndarray, down: np.ndarray, across: np.ndarray, heights: np.ndarray
) -> None:
    """Add Gaussian kernels at two widths, for broad shape and for detail. `products` becomes the broad one."""
    broad_height, fine_height = heights[0], heights[1]
    for row in range(len(down)):
        sums, bells, own = total[row], products[row], down[row]
        for column in range(len(across)):
            bell = exp_of_negative(max(bells[column] - (own + across[column]) / 2, -40.0))
            sums[column] += broad_height * bell + fine_height * bell**8
            bells[column] = bell


def _with_bells(total: np.ndarray, broad: np.ndarray, a: np.ndarray, b: np.ndarray, heights: np.ndarray) -> None:
    """Add the kernels between the rows of a and b to `total`, and leave the broad one, at height 1, in `broad`."""
    np.matmul(a, b.T.copy(), out=broad)  # without the copy, numpy takes a slower route where a is b
    _add_bells(total, broad, np.einsum("rc,rc->r", a, a), np.einsum("rc,rc->r", b, b), heights)


@kernel
def _through_bells(slope: np.ndarray, broad: np.ndarray, heights: np.ndarray) -> tuple[float, float]:
    """Turn a slope by the kernel's cells into one by their exponents. Returns the slopes by the heights' logs."""
    broad_height, fine_height, by_broad, by_fine = heights[0], heights[1], 0.0, 0.0
    for row in range(len(slope)):
        slopes, bells = slope[row], broad[row]
        for column in range(len(slopes)):
            wide, narrow = (
                slopes[column] * broad_height * bells[column],
                slopes[column] * fine_height * bells[column] ** 8,
            )
            by_broad, by_fine, slopes[column] = by_broad + wide, by_fine + narrow, wide + 8 * narrow
    return by_broad, by_fine


@dataclass(frozen=True)
class KernelBasis:
    columns: np.ndarray
    stretch: np.ndarray  # by column
    heights: np.ndarray  # of the broad kernel, the fine one and the linear terms
    landmarks: np.ndarray
    whitening: np.ndarray

    def kernel(self, u: np.ndarray) -> np.ndarray:
        total = np.zeros((len(u), len(self.landmarks)))
        _with_bells(
            total, np.empty_like(total), (u[:, self.columns] - 0.5) * self.stretch, self.landmarks, self.heights
        )
        return total

    def __call__(self, u: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """The terms or, at a fraction of their cost, their product with the weights."""
        straight, count = np.sqrt(self.heights[2]) * (u[:, self.columns] - 0.5), len(self.whitening)
        if weights is None:
            return np.hstack([self.kernel(u) @ self.whitening, straight])
        return self.kernel(u) @ (self.whitening @ weights[:count]) + straight @ weights[count:]


def _negative_evidence(
    logs: np.ndarray, prior: np.ndarray, u: np.ndarray, targets: np.ndarray, scratch: np.ndarray
) -> tuple[float, np.ndarray]:
    """Minus the log posterior of a Gaussian process's settings, with its gradient.

    `scratch` is (2, rows, rows). Fresh memory for each call would cost a third more.
    """
    stop_if_asked()
    heights, (linear_height, noise), z = np.exp(logs[:2]), np.exp(logs[2:4]), u * np.exp(logs[4:])
    inverse, broad = np.matmul(linear_height * u, u.T, out=scratch[0]), scratch[1]
    _with_bells(inverse, broad, z, z, heights)
    inverse.flat[:: len(u) + 1] += noise
    log_determinant = _invert_in_place(inverse)
    if np.isnan(log_determinant):
        return 1e12, np.zeros_like(logs)
    duals, outputs = inverse @ targets, targets.shape[1]
    slope = blas.dgemm(-1.0, duals, duals, outputs, inverse.T, trans_b=True, overwrite_c=True).T
    by_linear, by_noise = linear_height * np.vdot(u, slope @ u), noise * slope.trace()
    by_height = np.array([*_through_bells(slope, broad, heights), by_linear, by_noise]) / 2
    by_stretch = np.einsum("rc,rc->c", z, slope @ z) - slope.sum(axis=1) @ (z * z)
    surprise = (logs - prior) / PRIOR_WIDTH
    value = (np.vdot(targets, duals) + outputs * log_determinant + surprise @ surprise) / 2
    return float(value), np.concatenate([by_height, by_stretch]) + surprise / PRIOR_WIDTH


def kernel_basis(u: np.ndarray, targets: np.ndarray) -> tuple[KernelBasis, float]:
    """The basis, and the noise variance as its ridge penalty. Rows must be in random order."""
    deviation = u.std(axis=0)
    relation = np.linalg.norm(u.T @ targets, axis=1) / np.where(deviation > 0, deviation, np.inf)
    columns = np.sort(np.argsort(-relation, kind="stable")[:MAX_KERNEL_COLUMNS])
    centred = u[:, columns] - 0.5
    stretch = 1 / (np.maximum(deviation[columns], 0.15) * np.sqrt(len(columns)))
    prior = np.log(np.concatenate([[1, 0.02, 1 / len(columns), 0.2], 0.7 * stretch]))
    bounds = [(-14, 7), (-14, 4), (-14, 7), (-11, 1), *((each - 7, each + 4) for each in prior[4:])]
    rows = min(len(u), LIKELIHOOD_ROWS)
    sample = (prior, centred[:rows], targets[:rows], np.empty((2, rows, rows)))
    options = {"maxfun": LIKELIHOOD_STEPS, "ftol": 1e-4}
    settings = np.exp(minimize(_negative_evidence, prior, sample, "L-BFGS-B", True, bounds=bounds, options=options).x)
    landmarks = centred[:LANDMARKS] * settings[4:]
    between = KernelBasis(columns, settings[4:], settings[:3], landmarks, np.empty(0)).kernel(u[:LANDMARKS])
    between.flat[:: len(between) + 1] += 1e-8 * settings[:2].sum()
    whitening = lapack.dtrtri(np.linalg.cholesky(between).T)[0]
    return KernelBasis(columns, settings[4:], settings[:3], landmarks, whitening), settings[3]


@dataclass(frozen=True)
class AdditiveBasis:
    """Each column, and cosines of those that are `curved`, with the faster waves damped."""

    curved: np.ndarray
    waves: int
    scales: np.ndarray

    def __call__(self, u: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        speeds = np.arange(1, self.waves + 1)
        cosines = np.cos(np.pi * np.clip(u[:, self.curved, None], 0, 1) * speeds) / speeds**1.5
        terms = np.hstack([u - 0.5, cosines.reshape(len(u), -1)]) * self.scales
        return terms if weights is None else terms @ weights


def additive_basis(u: np.ndarray, targets: np.ndarray) -> tuple[AdditiveBasis, float]:
    """The basis and its ridge penalty. MacKay's updates find how much line and how much curve each column needs."""
    curved = np.flatnonzero(np.any((u > 0) & (u < 1), axis=0))
    waves = int(np.clip((MAX_ADDITIVE_TERMS - u.shape[1]) // max(len(curved), 1), 2, MAX_WAVES))
    group = np.concatenate([np.arange(u.shape[1]), np.repeat(u.shape[1] + np.arange(len(curved)), waves)])
    terms = AdditiveBasis(curved, waves, np.ones(len(group)))(u)
    terms -= terms.mean(axis=0)
    gram, cross, (rows, outputs) = terms.T @ terms, terms.T @ targets, targets.shape
    variances, noise = np.full(group[-1] + 1, 1 / u.shape[1]), 0.5
    for _ in range(ADDITIVE_ROUNDS):
        inverse = gram + np.diag(noise / variances[group])
        _invert_in_place(inverse)
        weights = inverse @ cross
        freedom = np.bincount(group, np.maximum(1 - inverse.diagonal() * noise / variances[group], 1e-12))
        sizes = np.bincount(group, np.mean(weights**2, axis=1))
        variances = np.clip((sizes + POOLING * np.median(variances)) / (freedom + POOLING), 1e-8, 1e3)
        missed = np.vdot(targets, targets) + np.vdot(weights, gram @ weights - 2 * cross)
        noise = max(missed / outputs / max(rows - 1 - freedom.sum(), 1), 1e-6)
    return AdditiveBasis(curved, waves, np.sqrt(variances[group])), noise


@dataclass(frozen=True)
class Smoother:
    warp: Warp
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
        raw = y[:, None] if classes is None else (y[:, None] == np.arange(classes == 2, classes)).astype(float)
        level, unit = raw.mean(axis=0), np.sqrt(raw.var(axis=0).mean()) or 1.0
        # Rounding makes the fit the same in any units of the target.
        targets, warp = ((raw - level) / unit).astype(np.float32).astype(float), Warp.of(x)
        basis, penalty = learn_basis(u := warp(x), targets)
        terms = np.vstack([basis(chunk) for chunk in np.array_split(u, 1 + len(u) // CHUNK_ROWS)])
        terms -= (centre := terms.mean(axis=0))
        inverse = terms.T @ terms + penalty * np.eye(len(centre))
        if np.isnan(_invert_in_place(inverse)):
            raise ArithmeticError("the columns are too collinear for a smooth fit")
        weights = inverse @ (terms.T @ targets)
        if classes is None:
            return cls(warp, basis, weights * unit, level - centre @ weights * unit, None)
        slack = 1 - 1 / len(y) - np.einsum("rt,rt->r", terms @ inverse, terms)
        # Leaving a row out moves the mean against it. Undone here, that cannot pass for signal.
        left_out = (
            targets - (targets - terms @ weights) / np.maximum(slack, 1e-6)[:, None] + targets / max(len(y) - 1, 1)
        )
        train = TrainingSet.whole(left_out, y, 1)
        calibration, _ = logistic(train, classes, 1, np.array([0.1 / len(y)]), 0.0, scaled=False)
        return cls(warp, basis, weights, -centre @ weights, calibration)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        chunks = np.array_split(x, 1 + len(x) // CHUNK_ROWS)
        values = np.vstack([self.basis(self.warp(chunk), self.weights) for chunk in chunks]) + self.intercepts
        return values[:, 0] if self.calibration is None else probabilities(self.calibration.evaluate(values)[:, 0])

"""Leave-one-out errors of ridge and least squares from one factorisation.

Leaving a row out changes the scaler too, and with it the penalty on each weight, so the familiar
e / (1 − h) is exact only without scaling or without a penalty. The change is small, and a few rounds of
fixed-point iteration add it. Rows on which that fails, such as those of leverage 1, come back as NaN to be refitted.
"""

import numpy as np

from fitdoctor.solvers.moments import CHUNK_CELLS
from fitdoctor.solvers.ridge import Spectrum, conditioned_spectrum
from fitdoctor.solvers.terms import monomials
from fitdoctor.solvers.training_set import RootForm

MIN_COMPLEMENT = 1e-5  # the least 1 − leverage, below which the division loses too many digits
MAX_SHARE = 0.5  # of one term's variance in one row; it bounds the error's shrinking per round
TOLERANCE = 1e-11
MAX_ROUNDS = 50


def _least_squares(x: np.ndarray, y: np.ndarray, degree: int) -> tuple[np.ndarray, np.ndarray]:
    rows = len(y)
    spectrum, _ = conditioned_spectrum(x, y, degree)
    target = spectrum.form.target * np.sqrt(rows)
    residuals = target - spectrum.left @ (target @ spectrum.left)
    complement = 1 - 1 / rows - np.einsum("rk,rk->r", spectrum.left, spectrum.left)
    held_out = residuals / np.where(complement > MIN_COMPLEMENT, complement, np.nan)
    total = residuals @ residuals
    remaining = total - residuals * held_out
    held_out[remaining < MIN_COMPLEMENT * total] = np.nan
    return remaining / (rows - 1), held_out**2


def _ridge(spectrum: Spectrum, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    form, values, right = spectrum.form, spectrum.values, spectrum.right
    rows, scaled = form.rows, form.scaling.scaled
    # Without row i, the centred cross-products lose u·uᵀ, where u is that row times this factor.
    inflation = np.sqrt(rows / (rows - 1))
    penalty = alpha if scaled else alpha * (rows - 1) / rows
    inverse = 1 / (values**2 + penalty)
    projected = form.target @ spectrum.left
    unexplained = np.sum(np.square(form.target - spectrum.left @ projected))
    whole = inverse * values * projected
    train, validation = np.empty(rows), np.empty(rows)
    step = max(CHUNK_CELLS // (8 * max(len(right), 1)), 64)
    for start in range(0, rows, step):
        part = slice(start, start + step)
        row, row_target = inflation * spectrum.left[part] * values, inflation * form.target[part]
        solved = row * inverse
        complement = 1 - np.einsum("rk,rk->r", row, solved)  # of the leverage
        complement[complement < MIN_COMPLEMENT] = np.nan
        share = np.square(inflation * form.root[part]) if scaled else np.zeros((len(row), 0))
        complement[share.max(axis=1, initial=0) > MAX_SHARE] = np.nan
        # Weights lie in two parts: along the singular vectors, and across them where terms are dependent.
        base, across = np.tile(whole, (len(row), 1)), 0.0
        previous = np.zeros_like(base)
        for _ in range(MAX_ROUNDS):
            held_out = (row_target - np.einsum("rk,rk->r", row, base)) / complement
            along = base - solved * held_out[:, None]
            if not scaled or not (np.abs(along - previous) > TOLERANCE * np.abs(whole).max(initial=0)).any():
                break
            lost_penalty = share * (along @ right.T + across)
            lost_along = lost_penalty @ right
            across = lost_penalty - lost_along @ right.T if spectrum.rank < len(right) else 0.0
            base, previous = whole + penalty * inverse * lost_along, along
        remaining = unexplained + np.sum(np.square(along * values - projected), axis=1)
        # A row that holds nearly all of the error leaves too few digits for the others.
        held_out[remaining - held_out**2 < MIN_COMPLEMENT * remaining] = np.nan
        train[part] = (remaining - held_out**2) * rows / (rows - 1)
        validation[part] = rows * np.square(inflation * held_out)
    return train, validation


def leave_one_out(
    x: np.ndarray, y: np.ndarray, degree: int, alphas: np.ndarray, scaled: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Training mean squared error and held-out squared error, each (rows, alphas)."""
    errors = np.full((2, len(y), len(alphas)), np.nan)
    spectrum = Spectrum.of(RootForm.from_rows(monomials(x, degree), y, scaled)) if alphas.any() else None
    for column, alpha in enumerate(alphas):
        if alpha == 0:
            errors[:, :, column] = _least_squares(x, y, degree)
        elif spectrum is not None and spectrum.is_accurate(alpha):
            errors[:, :, column] = _ridge(spectrum, alpha)
    return errors[0], errors[1]

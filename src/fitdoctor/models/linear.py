"""Polynomial regression with an optional penalty."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from fitdoctor.errors import InputError
from fitdoctor.solvers.ridge import ridge
from fitdoctor.solvers.terms import term_count, term_names
from fitdoctor.solvers.training_set import TrainingSet
from fitdoctor.sweep import Settings

MAX_TERMS = 10_000
MAX_DEGREE = 100


def check_settings(settings: Settings) -> None:
    degree, alpha, l1_ratio, scale = (settings[name] for name in ("degree", "alpha", "l1_ratio", "scale"))
    if not isinstance(degree, Integral) or not 1 <= int(degree) <= MAX_DEGREE:
        raise InputError(f"degree must be a whole number from 1 to {MAX_DEGREE}, not {degree!r}.")
    if not isinstance(alpha, Real) or not 0 <= float(alpha) < np.inf:
        raise InputError(f"alpha must be a number of at least 0, not {alpha!r}.")
    if not isinstance(l1_ratio, Real) or not 0 <= float(l1_ratio) <= 1:
        raise InputError(f"l1_ratio must be a number from 0 to 1, not {l1_ratio!r}.")
    if not isinstance(scale, bool | np.bool_):
        raise InputError(f"scale must be True or False, not {scale!r}.")
    if l1_ratio and alpha:
        raise InputError("Only ridge is available: set l1_ratio to 0.")


def check_term_count(features: int, degree: int) -> None:
    if degree > 1 and (terms := term_count(features, degree)) > MAX_TERMS:
        raise InputError(
            f"Degree {degree} in {features:,} columns has {terms:,} terms, and the limit is {MAX_TERMS:,}. "
            "Lower the degree, or use fewer columns."
        )


class LinearRegressor(RegressorMixin, BaseEstimator):
    """Minimises RSS/(2n) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²) over polynomial terms.

    Terms up to `degree` are expanded first and, with `scale`, standardised on the training rows.
    The intercept is never penalised. scikit-learn's `Ridge(a)` is `alpha = a / n`.

    After `fit`, `coef_` and `intercept_` are in the user's units, `standardised_coef_` is per standard
    deviation of each term, and `coefficients()` shows both by term name.
    """

    def __init__(self, degree: int = 1, alpha: float = 0.0, l1_ratio: float = 0.0, scale: bool = True) -> None:
        self.degree = degree
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.scale = scale

    def fit(self, X: Any, y: Any) -> Self:
        check_settings(self.get_params())
        X, y = validate_data(self, X, y, dtype=np.float64, order="C", y_numeric=True)
        check_term_count(X.shape[1], self.degree)
        train = TrainingSet.whole(X, y.astype(float), self.degree)
        with np.errstate(over="ignore", invalid="ignore"):
            ((_, fitted),) = ridge(train, self.degree, np.array([float(self.alpha)]), self.scale)
            self.coef_, self.intercept_ = fitted.weights[:, 0], float(fitted.intercepts[0])
            if fitted.basis is not None:
                self.coef_, constant = fitted.basis.to_monomials(self.coef_, self.degree)
                self.intercept_ += constant
            self.standardised_coef_ = self.coef_ * train.deviations(self.degree)
        self.polynomials_ = fitted
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self.polynomials_.evaluate(validate_data(self, X, dtype=np.float64, reset=False))[:, 0]

    def coefficients(self) -> pd.DataFrame:
        """A row per term: its `weight` in the user's units, and `standardised`."""
        check_is_fitted(self)
        features = getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)])
        terms = pd.Index(term_names(list(features), self.polynomials_.degree), name="term")
        return pd.DataFrame({"weight": self.coef_, "standardised": self.standardised_coef_}, index=terms)

"""Linear and logistic models of polynomial terms, with ridge, lasso and elastic-net penalties."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from fitdoctor.errors import InputError
from fitdoctor.models.native import NativeClassifier, NativeModel, NativeRegressor
from fitdoctor.models.settings import require_flag, require_number, require_whole
from fitdoctor.solvers.lasso import lasso
from fitdoctor.solvers.logistic import logistic, probabilities
from fitdoctor.solvers.ridge import ridge
from fitdoctor.solvers.terms import term_count, term_names
from fitdoctor.solvers.training_set import Polynomials, TrainingSet
from fitdoctor.sweep import Settings

MAX_TERMS = 10_000
MAX_DEGREE = 100


def check_settings(settings: Settings) -> None:
    require_whole("degree", settings["degree"], 1, MAX_DEGREE)
    require_number("alpha", settings["alpha"], 0)
    require_number("l1_ratio", settings["l1_ratio"], 0, 1)
    require_flag("scale", settings["scale"])


def check_term_count(features: int, degree: int) -> None:
    if degree > 1 and (terms := term_count(features, degree)) > MAX_TERMS:
        raise InputError(
            f"Degree {degree} in {features:,} columns has {terms:,} terms, and the limit is {MAX_TERMS:,}. "
            "Lower the degree, or use fewer columns."
        )


def fit_path(
    train: TrainingSet, classes: int | None, degree: int, alphas: np.ndarray, l1_ratio: float, scale: bool
) -> Iterator[tuple[np.ndarray, Polynomials, np.ndarray]]:
    """Fit every alpha with the solver that suits it. Yields positions in `alphas`, their fits, and which converged."""
    falling = np.argsort(-alphas, kind="stable")
    sparse = (alphas[falling] > 0) & (l1_ratio > 0)
    for chosen, ratio in ((falling[sparse], l1_ratio), (falling[~sparse], 0.0)):
        if not len(chosen):
            continue
        if classes is not None:
            yield chosen, *logistic(train, classes, degree, alphas[chosen], ratio, scale)
        elif ratio:
            yield chosen, *lasso(train, degree, alphas[chosen], ratio, scale)
        else:
            for positions, fitted in ridge(train, degree, alphas[chosen], scale):
                yield chosen[positions], fitted, np.ones(len(positions), dtype=bool)


def fit_one(
    train: TrainingSet, classes: int | None, degree: int, alpha: float, l1_ratio: float = 0.0, scale: bool = True
) -> tuple[Polynomials, bool]:
    """The fit at one alpha, and whether it converged."""
    ((_, fitted, converged),) = fit_path(train, classes, degree, np.array([float(alpha)]), l1_ratio, scale)
    return fitted, bool(converged[0])


@dataclass(frozen=True)
class LinearPredictor:
    polynomials: Polynomials

    def __call__(self, x: np.ndarray) -> np.ndarray:
        scores = self.polynomials.evaluate(x)[:, 0]
        return scores if scores.ndim == 1 else probabilities(scores)


class LinearModel(NativeModel):
    """What the two linear estimators share."""

    def __init__(self, degree: int = 1, alpha: float = 0.0, l1_ratio: float = 0.0, scale: bool = True) -> None:
        self.degree = degree
        self.alpha = alpha
        self.l1_ratio = l1_ratio
        self.scale = scale

    def check_settings(self) -> None:
        check_settings(self.get_params())

    def fit(self, X: Any, y: Any) -> Self:
        x, y, classes = self._checked(X, y)
        check_term_count(x.shape[1], self.degree)
        train = TrainingSet.whole(x, y, self.degree)
        with np.errstate(over="ignore", invalid="ignore"):
            try:
                fitted, self.converged_ = fit_one(train, classes, self.degree, self.alpha, self.l1_ratio, self.scale)
            except OverflowError as error:
                raise InputError(f"Cannot fit: {error}.") from error
            weights, intercepts = fitted.in_monomials()
            self.coef_, self.intercept_ = weights[:, 0].T, intercepts[0]
            self.standardised_coef_ = self.coef_ * train.deviations(self.degree)
        self.polynomials_ = fitted
        if not self.converged_:
            message = "The fit did not converge. Raise alpha, lower the degree, or use scale=True."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    @property
    def predictor_(self) -> LinearPredictor:  # type: ignore[override]
        return LinearPredictor(self.polynomials_)

    def coefficients(self) -> pd.DataFrame:
        """A row per term, and per class if there are over two: its `weight` in the user's units, and `standardised`."""
        check_is_fitted(self)
        features = getattr(self, "feature_names_in_", [f"x{column}" for column in range(self.n_features_in_)])
        index = pd.Index(term_names(list(features), self.polynomials_.degree), name="term")
        if self.coef_.size > len(index):
            index = pd.MultiIndex.from_product([self.classes_, index], names=["class", "term"])
        return pd.DataFrame({"weight": self.coef_.ravel(), "standardised": self.standardised_coef_.ravel()}, index)


class LinearRegressor(NativeRegressor, LinearModel):
    """Minimises RSS/(2n) + alpha·(l1_ratio·‖w‖₁ + (1 − l1_ratio)/2·‖w‖²) over polynomial terms.

    Terms up to `degree` are expanded first and, with `scale`, standardised on the training rows. The intercept is
    never penalised. `alpha` is on the scale of scikit-learn's `Lasso`; its `Ridge(a)` is `alpha = a / n`.

    After `fit`, `coef_` and `intercept_` are in the user's units, `standardised_coef_` is per standard deviation of
    each term, and `coefficients()` shows both by term name. A fit that fails to converge warns, and sets `converged_`.

    Parameters
    ----------
    degree : int, default=1
        The highest power of the terms, products of columns included.
    alpha : float, default=0.0
        The strength of the penalty.
    l1_ratio : float, default=0.0
        The mix of penalties: 0 is ridge, and 1 the lasso.
    scale : bool, default=True
        Standardise the terms before they are penalised.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> model = fd.LinearRegressor(degree=2).fit([[0], [1], [2], [3]], [0, 3, 8, 15])
    >>> model.coef_.round(6).tolist()
    [2.0, 1.0]
    """


class LinearClassifier(NativeClassifier, LinearModel):
    """Minimises mean log loss, binary or multinomial, plus the penalty of `LinearRegressor`, with the same settings.

    scikit-learn's `LogisticRegression(C)` is `alpha = 1 / (C·n)`. `coef_` has one row for two classes, and otherwise
    a row per class. With no penalty on separable classes, the weights grow until the loss is next to zero, and stop.

    Parameters
    ----------
    degree : int, default=1
        The highest power of the terms, products of columns included.
    alpha : float, default=0.0
        The strength of the penalty.
    l1_ratio : float, default=0.0
        The mix of penalties: 0 is ridge, and 1 the lasso.
    scale : bool, default=True
        Standardise the terms before they are penalised.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], ["low"] * 50 + ["high"] * 50
    >>> fd.LinearClassifier(alpha=0.01).fit(X, y).predict([[10], [90]]).tolist()
    ['low', 'high']
    """

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        scores = self.polynomials_.evaluate(validate_data(self, X, dtype=np.float64, reset=False))[:, 0]
        return scores[:, 0] if scores.shape[1] == 1 else scores

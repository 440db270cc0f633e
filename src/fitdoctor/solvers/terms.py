"""Polynomial terms, in order of degree as scikit-learn lists them, so a lower degree is a leading slice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, product
from math import comb, prod

import numpy as np


def term_count(features: int, degree: int) -> int:
    return comb(features + degree, degree) - 1


def _powers(features: int, degree: int) -> list[tuple[tuple[int, int], ...]]:
    """Each term as (feature, power) pairs."""
    degrees = range(1, degree + 1)
    return [tuple(Counter(term).items()) for d in degrees for term in combinations_with_replacement(range(features), d)]


def term_names(features: Sequence[str], degree: int) -> list[str]:
    return [
        " ".join(features[feature] + (f"^{power}" if power > 1 else "") for feature, power in term)
        for term in _powers(len(features), degree)
    ]


def _products(factors: Sequence[np.ndarray]) -> np.ndarray:
    """All terms, given each feature's own polynomial of degree d in `factors[d - 1]`."""
    rows, features = factors[0].shape
    if len(factors) == 1:
        return factors[0]
    # Built with terms along the first axis, where each product is one long contiguous run.
    own = [np.ascontiguousarray(factor.T) for factor in factors]
    terms = np.empty((term_count(features, len(factors)), rows))
    terms[:features] = own[0]
    starts = [list(range(features + 1))]  # starts[d - 1][j]: the first term of degree d in features j and later
    end = features
    for degree in range(2, len(factors) + 1):
        starts.append([])
        for feature in range(features):
            starts[-1].append(end)
            terms[end] = own[degree - 1][feature]
            end += 1
            for rest in range(1, degree):
                later = terms[starts[rest - 1][feature + 1] : starts[rest - 1][-1]]
                np.multiply(later, own[degree - rest - 1][feature], out=terms[end : end + len(later)])
                end += len(later)
        starts[-1].append(end)
    return terms.T


def monomials(x: np.ndarray, degree: int) -> np.ndarray:
    powers = [x]
    for _ in range(degree - 1):
        powers.append(powers[-1] * x)
    return _products(powers)


@dataclass(frozen=True)
class Chebyshev:
    """Products of Chebyshev polynomials over the training range: the monomials' span, far better conditioned."""

    centre: np.ndarray
    half_width: np.ndarray

    @classmethod
    def over(cls, x: np.ndarray) -> "Chebyshev":
        low, high = x.min(axis=0), x.max(axis=0)
        return cls((low + high) / 2, np.where(high > low, (high - low) / 2, np.inf))

    def expand(self, x: np.ndarray, degree: int) -> np.ndarray:
        z = (x - self.centre) / self.half_width
        values = [np.ones_like(z), z]
        for _ in range(degree - 1):
            values.append(2 * z * values[-1] - values[-2])
        return _products(values[1:])

    def to_monomials(self, weights: np.ndarray, degree: int) -> tuple[np.ndarray, float]:
        """The same polynomial as weights of the monomials, and a constant."""
        features = len(self.centre)
        # own[j, d, k] is the coefficient of x^k in feature j's polynomial of degree d.
        own = np.zeros((features, degree + 1, degree + 1))
        own[:, 0, 0] = 1
        for d in range(1, degree + 1):
            times_x = np.roll(own[:, d - 1], 1, axis=1)
            times_z = (times_x - self.centre[:, None] * own[:, d - 1]) / self.half_width[:, None]
            own[:, d] = times_z if d == 1 else 2 * times_z - own[:, d - 2]
        terms = _powers(features, degree)
        totals = dict.fromkeys([(), *terms], 0.0)
        for term, weight in zip(terms, weights, strict=True):
            for lower in product(*([(feature, k) for k in range(power + 1)] for feature, power in term)):
                factor = prod(own[feature, power, k] for (feature, power), (_, k) in zip(term, lower, strict=True))
                totals[tuple(pair for pair in lower if pair[1])] += weight * factor
        return np.array([totals[term] for term in terms]), totals[()]

"""Rows that were made up on the line between two others of their class, as SMOTE makes them."""

import math

import numpy as np
from sklearn.neighbors import NearestNeighbors

from fitdoctor.audit.formulas import rounding_step
from fitdoctor.data.features import Features
from fitdoctor.data.target import Target

NEIGHBOURS, PROBED_ROWS = 24, 150
# The pairs of neighbours that one pass looks at, and that are held at a time.
PAIRS_PER_PASS, PAIRS_PER_CHUNK = 10_000_000, 500_000
MIN_CLASS_ROWS, MIN_DISTINCT, MAX_COLUMNS = 20, 15, 30
# A class was oversampled if this share of its rows lie between two others, and this many times the share in some other
# class. Grids and smooth tracks line up in every class.
MIN_SHARE, EXCESS = 0.08, 8
# In standard deviations. Storing in single precision moves a value by less.
LEAST_TOLERANCE = 1e-6


def _lie_between(points: np.ndarray, rows: np.ndarray, tolerance: float, neighbours: int) -> np.ndarray:
    """For each of the rows, whether it lies on the segment between two of its nearest neighbours."""
    neighbours = min(neighbours, len(points))
    search = NearestNeighbors(n_neighbors=neighbours, algorithm="brute" if len(rows) <= PROBED_ROWS else "auto").fit(
        points
    )
    found = []
    for chunk in np.array_split(rows, 1 + len(rows) * neighbours**2 // PAIRS_PER_CHUNK):
        arms = points[search.kneighbors(points[chunk], return_distance=False)] - points[chunk, None]
        products = arms @ arms.transpose(0, 2, 1)
        squares = np.einsum("rnn->rn", products)
        first, second = squares[:, :, None], squares[:, None, :]
        # The squared height of the row over the line through two neighbours, times the squared base.
        height, base = first * second - products**2, first + second - 2 * products
        apart = np.minimum(first, second) > tolerance**2
        found.append(np.any((products < 0) & apart & (height <= tolerance**2 * base), axis=(1, 2)))
    return np.concatenate(found)


def _points(values: np.ndarray) -> tuple[np.ndarray, float]:
    """The finely measured columns, standardised, and how far their rounding can move a row off its line."""
    usable = [column for column in values.T if np.isfinite(column).all() and len(np.unique(column)) >= MIN_DISTINCT]
    usable = [column for column in usable if rounding_step(column[:PROBED_ROWS]) < column.std() / 20][:MAX_COLUMNS]
    steps = [rounding_step(column[:PROBED_ROWS]) / column.std() + LEAST_TOLERANCE for column in usable]
    points = np.array([(column - column.mean()) / column.std() for column in usable]).T
    return points, float(np.linalg.norm(steps))


def interpolated_rows(features: Features, target: Target) -> np.ndarray:
    if target.classes is None:
        return np.empty(0, dtype=int)
    with np.errstate(all="ignore"):
        points, tolerance = _points(features.values[:, features.numeric])
    members = [np.flatnonzero(target.values == label) for label in range(len(target.classes))]
    members = [rows for rows in members if len(rows) >= MIN_CLASS_ROWS]
    if len(members) < 2 or points.ndim < 2 or points.shape[1] < 2 or not np.isfinite(points).all():
        return np.empty(0, dtype=int)
    probed = [np.unique(np.linspace(0, len(rows) - 1, PROBED_ROWS).astype(int)) for rows in members]
    shares = [
        _lie_between(points[rows], some, tolerance, NEIGHBOURS).mean()
        for rows, some in zip(members, probed, strict=True)
    ]
    made_up = np.zeros(len(points), dtype=bool)
    for rows, share in zip(members, shares, strict=True):
        # A row's parents come among its nearest once the rows between them are gone.
        while share >= max(MIN_SHARE, EXCESS * min(shares)) and len(rows) > 2:
            neighbours = max(NEIGHBOURS, math.isqrt(PAIRS_PER_PASS // len(rows)))
            between = _lie_between(points[rows], np.arange(len(rows)), tolerance, neighbours)
            if not between.any():
                break
            made_up[rows[between]], rows = True, rows[~between]
    return np.flatnonzero(made_up)

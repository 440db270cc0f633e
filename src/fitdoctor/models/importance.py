"""Which columns matter: the lasso's picks across halves of the rows, and rankings for thinning a model."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform
from scipy.special import ndtri

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.sample import Sample
from fitdoctor.models.linear import fit_one
from fitdoctor.models.linear_family import LINEAR
from fitdoctor.solvers.forward_selection import forward_selection
from fitdoctor.solvers.training_set import Polynomials, TrainingSet
from fitdoctor.solvers.trees import NO_SPLIT, BoostedTrees

STAND_IN = 0.8
THRESHOLD = 0.75
# The penalty is set so that about this many columns of pure noise would pass the threshold.
FALSE_PICKS = 0.05
MAX_CLUSTERED, MAX_RANKED, MIN_ROWS_FOR_CURVES = 3_000, 100, 100


def _indicators(sample: Sample) -> np.ndarray:
    _, y, classes = sample.arrays
    return y[:, None] if classes is None else 1.0 * (y[:, None] == np.arange(classes == 2, classes))


def with_curves(x: np.ndarray, sources: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Also each many-valued column's distance from its middle, so that a U-shaped effect can be seen."""
    if len(x) < MIN_ROWS_FOR_CURVES:
        return x, sources
    curved = np.flatnonzero(np.any((x > x.min(axis=0)) & (x < x.max(axis=0)), axis=0))
    return np.hstack([x, np.abs(x[:, curved] - np.median(x[:, curved], axis=0))]), np.append(sources, sources[curved])


def _lasso(x: np.ndarray, y: np.ndarray, alpha: float) -> Polynomials:
    return fit_one(TrainingSet.whole(x, y, 1), None, 1, alpha, l1_ratio=1.0)[0]


def noise_levels(sample: Sample) -> np.ndarray:
    """The standard deviation that a sparse line leaves in the target, or in each class's indicator."""
    x, levels = sample.x, []
    for target in _indicators(sample).T:
        level = target.std()
        for _ in range(5 if level > 0 else 0):
            fitted = _lasso(x, target, level * np.sqrt(np.log(2 + x.shape[1]) / len(x)))
            missed = np.sum(np.square(target - fitted.evaluate(x)[:, 0]))
            level = max(np.sqrt(missed / max(len(x) - 1 - fitted.nonzero[0], 1)), 1e-4 * target.std())
        levels.append(level)
    return np.array(levels)


def picks(sample: Sample, noise: np.ndarray) -> np.ndarray:
    """Which columns the lasso keeps on half of a table's rows."""
    x = sample.x
    # A half's score is the whole's over √2, give or take √½, so this is passed in 75% of halves at the critical score.
    critical = -ndtri(FALSE_PICKS / 2 / x.shape[1] / len(noise))
    score = max((critical - ndtri(THRESHOLD)) / np.sqrt(2), 1.0)
    kept = np.zeros(x.shape[1], dtype=bool)
    for target, level in zip(_indicators(sample).T, noise, strict=True):
        if level > 0:
            kept |= _lasso(x, target, score * level / np.sqrt(len(x))).weights[:, 0] != 0
    return kept


def clusters(values: np.ndarray) -> np.ndarray:
    """A code per column, shared by columns that correlate at 0.8 or more on average."""
    if not 1 < values.shape[1] <= MAX_CLUSTERED:
        return np.arange(values.shape[1])
    with np.errstate(invalid="ignore", divide="ignore"):
        distances = 1 - np.nan_to_num(np.abs(np.corrcoef(values.T)))
    return fcluster(linkage(squareform(distances.clip(0), checks=False), "average"), 1 - STAND_IN, "distance") - 1


def ranking(dataset: Dataset, rows: np.ndarray, model: Any = None) -> np.ndarray:
    """Input columns, best first: by forward selection for a plain linear model, else by use in trees."""
    x = (sample := dataset.sample(rows)).x
    usefulness = np.zeros(x.shape[1])
    if LINEAR.owns(model) and model.degree == 1:
        order = forward_selection(x, _indicators(sample), min(len(x) // 2, MAX_RANKED))
        usefulness[order] = np.arange(len(order), 0, -1)
    else:
        trees = BoostedTrees.fit(*sample.arrays, 3, 60, 0.15, np.random.default_rng(0))
        share_of_rows = 0.5 ** np.floor(np.log2(np.arange(1, 8)))
        worth = trees.leaves.var(axis=2, keepdims=True) * share_of_rows * (trees.cuts != NO_SPLIT)
        usefulness += np.bincount(trees.columns.ravel(), worth.ravel(), x.shape[1])
    by_column = np.zeros(len(dataset.names))
    np.maximum.at(by_column, sample.encoder.sources(dataset.features), usefulness)
    return np.argsort(-by_column, kind="stable")

"""Boosted trees and the smooth models."""

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import approx_fprime
from scipy.stats import multivariate_normal
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import fitdoctor as fd
from fitdoctor.solvers import smoothers, trees
from tests.data import mixed_table


def test_bins_are_the_places_among_the_edges():
    rng = np.random.default_rng(0)
    x = np.column_stack([rng.normal(size=3000), rng.integers(3, size=3000), np.ones(3000)])
    edges = trees.bin_edges(x)
    assert [len(each) for each in edges] == [254, 2, 0]
    new = np.vstack([x, x * 3, [edges[0][7], 0.5, 1]])
    expected = np.column_stack([np.searchsorted(each, column) for each, column in zip(edges, new.T, strict=True)])
    assert np.array_equal(trees.to_bins(new, edges), expected)


@pytest.mark.parametrize("seed", range(3))
def test_one_tree_equals_an_exact_greedy_tree(seed):
    rng = np.random.default_rng(seed)
    binned, y = rng.integers(9, size=(300, 3), dtype=np.uint8), rng.normal(size=300)
    tree, scores = (np.zeros(15, np.uint32), np.full(15, trees.NO_SPLIT, np.uint8), np.zeros(16)), np.zeros(300)
    # Parts of kernels also run as plain Python.
    starts, histograms = np.arange(4) * 9, np.empty((6, 27), complex)
    trees._grow_tree(binned, np.arange(300), np.arange(3), starts, y + 1j, histograms, (1.0, 5.0, 0.0), tree)
    trees._add_tree(binned, *tree, scores)
    assert scores == approx(DecisionTreeRegressor(max_depth=4, min_samples_leaf=5).fit(binned, y).predict(binned))


def test_boosting_is_as_accurate_as_scikit_learns():
    X, y = make_friedman1(1500, noise=1, random_state=0)
    ours, theirs = (
        fd.tune(each, X, y, cv=2).table.cv[0] for each in (fd.BoostingRegressor(), HistGradientBoostingRegressor())
    )
    assert ours < 1.05 * theirs
    X, y = make_classification(900, n_informative=5, n_classes=3, random_state=0)
    ours, theirs = (
        fd.tune(each, X, y, cv=2).table.cv[0] for each in (fd.BoostingClassifier(), HistGradientBoostingClassifier())
    )
    assert ours < 1.05 * theirs


class Refitted(fd.BoostingClassifier):
    """A subclass takes the general path."""


def test_stages_equal_separate_fits():
    X, y = mixed_table()
    grid = {"trees": [20, 3, 7], "depth": [1, 3]}
    fast, general = (
        fd.tune(kind(), X, np.digitize(y, [9, 13]), grid, cv=3).table for kind in (fd.BoostingClassifier, Refitted)
    )
    assert fast[["train", "cv"]].to_numpy() == approx(general[["train", "cv"]].to_numpy())


def test_the_evidence_is_a_gaussian_density_with_its_gradient():
    rng = np.random.default_rng(0)
    u, y, logs = rng.random((25, 2)), rng.normal(size=(25, 2)), rng.normal(0, 0.5, 6)
    given = logs, u, y, np.empty((2, 25, 25))
    value, gradient = smoothers._negative_evidence(logs, *given)
    broad, fine, linear, noise, *stretch = np.exp(logs)
    distances = np.square((u[:, None] - u) * stretch).sum(axis=2)
    covariance = broad * np.exp(-distances / 2) + fine * np.exp(-4 * distances) + linear * u @ u.T + noise * np.eye(25)
    assert value + 25 * np.log(2 * np.pi) == approx(-multivariate_normal(cov=covariance).logpdf(y.T).sum())
    assert gradient == approx(approx_fprime(logs, lambda at: smoothers._negative_evidence(at, *given)[0]), abs=1e-4)


@pytest.mark.parametrize("kind", [fd.KernelRegressor, fd.AdditiveRegressor])
def test_smooth_models_recover_a_function_among_idle_columns(kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (800, 6))
    truth = np.sin(2 * X[:, 0]) + X[:, 1] ** 2
    model = kind(0).fit(X[:300], truth[:300] + 0.2 * rng.normal(size=300))
    assert fd.metrics.rmse(truth[300:], model.predict(X[300:])) < 0.1


@pytest.mark.parametrize("kind", [fd.KernelClassifier, fd.AdditiveClassifier])
def test_smooth_classifiers_are_calibrated(kind):
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (1200, 3))
    chance = 1 / (1 + np.exp(2 - 2 * X[:, 0] ** 2))
    model = kind(0).fit(X[:600], rng.random(600) < chance[:600])
    assert fd.metrics.mae(chance[600:], model.predict_proba(X[600:])[:, 1]) < 0.06


@parametrize_with_checks(
    [getattr(fd, name + task)() for name in ("Boosting", "Kernel", "Additive") for task in ("Regressor", "Classifier")]
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)

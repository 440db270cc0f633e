"""Sparse and logistic fits meet their optimality conditions, and whole paths equal single fits."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import fitdoctor as fd
from tests.data import linear_table, mixed_table, parabola

SHAPES = ["tall", "wide", "collinear", "duplicated", "dependent", "indicators", "one column"]


def awkward_table(shape, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30, 900) if shape == "wide" else (120, 1 if shape == "one column" else 8))
    if shape == "collinear":
        X = PolynomialFeatures(14, include_bias=False).fit_transform(rng.uniform(0, 3, (120, 1)))
    elif shape == "duplicated":
        X = np.hstack([X, X[:, :3], -2 * X[:, :2], np.ones((120, 1))])
    elif shape == "dependent":
        X = np.hstack([X, X @ rng.integers(-1, 2, (8, 12))])
    elif shape == "indicators":
        X = PolynomialFeatures(2, include_bias=False).fit_transform(
            np.hstack([np.eye(4)[rng.integers(4, size=120)], X[:, :2]])
        )
    return X, StandardScaler().fit_transform(X)[:, :3].sum(axis=1) + rng.normal(size=len(X))


def in_classes(y, count):
    return np.searchsorted(np.quantile(y, np.arange(1, count) / count), y)


def worst_violation(model, X, residuals):
    """How far the subgradient of the stated objective is from holding zero."""
    Z = StandardScaler(with_std=model.scale).fit_transform(X)
    weights = np.atleast_2d(model.standardised_coef_ if model.scale else model.coef_).T
    l1 = model.alpha * model.l1_ratio
    pull = Z.T @ residuals / len(X) - (model.alpha - l1) * weights
    off = np.where(weights != 0, np.abs(pull - l1 * np.sign(weights)), np.abs(pull) - l1)
    return max(off.max(), np.abs(residuals.mean(axis=0)).max())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.9, 0.02])
def test_sparse_regression_is_optimal(shape, l1_ratio):
    for seed in range(4):
        X, y = awkward_table(shape, seed)
        for alpha in (3, 0.3, 1e-2, 1e-4, 1e-6):
            model = fd.LinearRegressor(alpha=alpha, l1_ratio=l1_ratio, scale=shape == "collinear" or seed > 0).fit(X, y)
            assert model.converged_
            assert worst_violation(model, X, (y - model.predict(X))[:, None]) < 1e-8, (seed, alpha)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
@pytest.mark.parametrize("classes", [2, 4])
def test_logistic_regression_is_optimal(shape, l1_ratio, classes):
    for seed in range(3):
        X, y = awkward_table(shape, seed)
        y = in_classes(y, classes)
        for alpha in (1, 0.03, 1e-3, 1e-5, 0):
            model = fd.LinearClassifier(alpha=alpha, l1_ratio=l1_ratio, scale=shape == "collinear" or seed > 0)
            if alpha == 0 and shape == "collinear":
                continue
            residuals = np.eye(classes)[y] - model.fit(X, y).predict_proba(X)
            assert model.converged_, (seed, alpha)
            assert worst_violation(model, X, residuals[:, -len(model.coef_) :]) < 1e-5, (seed, alpha)


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_problem_too_large_for_a_hessian_is_still_solved(l1_ratio, monkeypatch):
    monkeypatch.setattr("fitdoctor.solvers.logistic.MAX_FACTORED_WEIGHTS", 6)
    X, y = awkward_table("tall", 0)
    y = in_classes(y, 4)
    model = fd.LinearClassifier(alpha=0.002, l1_ratio=l1_ratio).fit(X, y)
    assert worst_violation(model, X, np.eye(4)[y] - model.predict_proba(X)) < 1e-5


def test_the_alpha_scale_is_scikit_learns():
    X, y = awkward_table("tall", 0)
    ours = fd.LinearRegressor(alpha=0.1, l1_ratio=0.6, scale=False).fit(X, y)
    assert ours.coef_ == approx(ElasticNet(0.1, l1_ratio=0.6, tol=1e-12).fit(X, y).coef_, abs=1e-9)
    for labels in (in_classes(y, 2), in_classes(y, 3)):
        ours = fd.LinearClassifier(alpha=1 / 120, scale=False).fit(X, labels)
        theirs = LogisticRegression(tol=1e-10, max_iter=1000).fit(X, labels)
        assert ours.coef_ == approx(theirs.coef_, abs=1e-5)
        assert ours.intercept_ == approx(theirs.intercept_, abs=1e-5)


class RefittedRegressor(fd.LinearRegressor):
    """A subclass takes the general path, cell by cell."""


class RefittedClassifier(fd.LinearClassifier):
    pass


@pytest.mark.parametrize("shape", ["tall", "wide", "duplicated", "mixed"])
@pytest.mark.parametrize("classes", [None, 2, 3])
def test_a_path_equals_its_single_fits(shape, classes):
    X, y = mixed_table() if shape == "mixed" else awkward_table(shape, 1)
    kinds = (fd.LinearRegressor, RefittedRegressor) if classes is None else (fd.LinearClassifier, RefittedClassifier)
    y = y if classes is None else in_classes(y, classes)
    grid = {
        "l1_ratio": [0, 0.05, 0.5] + [1] * (classes is None or shape == "tall"),
        "alpha": np.geomspace(0.003, 1, 12),
    }
    fast, general = (fd.tune(kind(), X, y, grid, cv=3, n_jobs=1).table for kind in kinds)
    assert set(fast.status) == {"ok"}
    assert fast[["train", "cv"]].to_numpy() == approx(
        general[["train", "cv"]].to_numpy(), abs=2e-5 if classes else 1e-8
    )


def test_leave_one_out_mixes_closed_forms_with_refits():
    grid = {"l1_ratio": [0, 1], "alpha": [0, 0.1]}
    fast, general = (
        fd.tune(kind(), *linear_table(15, 2), grid, cv="loo") for kind in (fd.LinearRegressor, RefittedRegressor)
    )
    assert list(fast.table.cv) == approx(list(general.table.cv))


def test_separable_classes_give_finite_weights_and_keep_their_labels():
    X, y = np.arange(30.0)[:, None], np.repeat(["lo", "mid", "hi"], 10)
    for rows in (20, 30):
        model = fd.LinearClassifier().fit(X[:rows], y[:rows])
        assert np.isfinite(model.coef_).all()
        assert list(model.predict(X[:rows])) == list(y[:rows])
        assert model.predict_proba(X[:rows]).max(axis=1).min() > 0.999


def test_a_class_that_a_fold_lacks_gets_no_probability():
    X, y = np.repeat([0.0, 10.0, 20.0], [10, 10, 1]), np.repeat(["b", "c", "a"], [10, 10, 1])
    assert fd.tune(fd.LinearClassifier(alpha=1e-7), X, y, {}).table.cv[0] == approx(2 / 21, abs=1e-4)


def test_a_fit_that_does_not_converge_says_so():
    X, y = parabola()
    model = fd.LinearRegressor(degree=30, alpha=1e-13, l1_ratio=1, scale=False)
    with pytest.warns(ConvergenceWarning):
        assert not model.fit(X, y).converged_
    assert fd.tune(model, X, y, {}).table.status[0] == "did not converge"


def test_the_estimators_work_in_a_pipeline_and_a_grid_search():
    X, y = load_iris(return_X_y=True)
    folds, alphas = KFold(3, shuffle=True, random_state=0), [1e-3, 0.1]
    pipeline = make_pipeline(StandardScaler(), fd.LinearClassifier(l1_ratio=0.5))
    search = GridSearchCV(pipeline, {"linearclassifier__alpha": alphas}, cv=folds, scoring="neg_log_loss").fit(X, y)
    table = fd.tune(fd.LinearClassifier(l1_ratio=0.5), X, y, {"alpha": alphas}, cv=folds, metric="log_loss").table
    assert list(table.cv) == approx(list(-search.cv_results_["mean_test_score"]), rel=1e-4)


@pytest.mark.skipif(sys.platform != "linux", reason="uses XDG_CACHE_HOME")
def test_a_second_process_compiles_nothing_and_agrees_where_the_package_cannot_be_written(tmp_path):
    shutil.copytree(Path(fd.__file__).parent, tmp_path / "fitdoctor", ignore=shutil.ignore_patterns("__pycache__"))
    # A file in the cache folder's place stops even root from writing there.
    (tmp_path / "fitdoctor/solvers/__pycache__").touch()
    code = """
import numpy as np, fitdoctor as fd
from numba.core.event import install_recorder
x = np.random.default_rng(0).normal(size=(300, 5))
with install_recorder("numba:compile") as compiled:
    model = fd.BoostingRegressor(random_state=0).fit(x, x.prod(axis=1))
    print(model.predict(x).tobytes().hex(), len(compiled.buffer))
"""
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    environment.pop("NUMBA_CACHE_DIR", None)
    command = [sys.executable, "-c", code]
    first, second = (subprocess.check_output(command, cwd=tmp_path, env=environment).split() for _ in range(2))
    assert int(first[1]) > 0 and second == [first[0], b"0"]

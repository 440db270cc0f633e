"""`tune`, `learning_curve` and `simulate` with other people's estimators."""

import json
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import fitdoctor as fd
from tests.data import linear_table, mixed_table, one_split, parabola


@pytest.mark.parametrize("metric", ["mse", "half_mse", "rmse", "mae", "r2"])
def test_regression_scores_pool_all_held_out_rows(metric):
    (X, y), folds = linear_table(53, 3), KFold(4, shuffle=True, random_state=0)
    table = fd.tune(KNeighborsRegressor(), X, y, {"n_neighbors": [3]}, cv=folds, metric=metric).table
    expected = getattr(fd.metrics, metric)(y, cross_val_predict(KNeighborsRegressor(3), X, y, cv=folds))
    assert table.cv[0] == approx(expected)
    assert table.low[0] < expected < table.high[0]


@pytest.mark.parametrize("metric", ["error", "brier", "log_loss", "auc"])
def test_class_scores_equal_scikit_learns(metric):
    X, y = load_iris(return_X_y=True)
    X, y = X[:, :2], np.array(["x", "b", "m"])[y]
    model, folds = LogisticRegression(), StratifiedKFold(4, shuffle=True, random_state=0)
    if metric == "auc":
        expected = cross_val_score(model, X, y, cv=folds, scoring="roc_auc_ovr").mean()
    else:
        expected = getattr(fd.metrics, metric)(y, cross_val_predict(model, X, y, cv=folds, method="predict_proba"))
    assert fd.tune(model, X, y, cv=folds, metric=metric).table.cv[0] == approx(expected)


def test_a_classifier_without_probabilities():
    X, y = linear_table(80, 2)
    y, folds = y > np.median(y), KFold(4)
    brier, error, auc = (fd.tune(LinearSVC(), X, y, cv=folds, metric=m).table.cv[0] for m in ("brier", "error", "auc"))
    assert brier == approx(error)
    assert auc == approx(cross_val_score(LinearSVC(), X, y, cv=folds, scoring="roc_auc").mean())
    with pytest.raises(fd.InputError, match="leave-one-out"):
        fd.tune(LinearSVC(), X, y, cv="loo", metric="auc")


def test_probabilities_stay_aligned_when_a_fold_lacks_a_class():
    y = np.repeat(["b", "c", "a"], [10, 10, 1])
    X = np.repeat([0.0, 10.0, 20.0], [10, 10, 1])
    assert fd.tune(KNeighborsClassifier(1), X, y, metric="brier").table.cv[0] == approx(2 / 21)


def test_a_failing_candidate_is_reported_once_and_never_wins():
    X, y = linear_table(10, 1)
    result = fd.tune(KNeighborsRegressor(), X, y, {"n_neighbors": [50, 2]}, cv="loo", metric="r2")
    assert result.best == result.simplest == {"n_neighbors": 2}
    assert np.isnan(result.table.cv[0]) and np.isfinite(result.table.cv[1])
    assert repr(result).count("failed") == 1
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["table"][0]["cv"] is None
    with pytest.raises(fd.InputError, match="n_neighbors"):
        fd.tune(KNeighborsRegressor(50), X, y)


def test_simplest_finds_the_true_degree_more_often_than_best():
    results = [fd.tune(fd.LinearRegressor(), *parabola(100, seed), {"degree": range(1, 9)}) for seed in range(40)]
    assert all(result.simplest["degree"] <= result.best["degree"] for result in results)
    simplest, best = (sum(getattr(each, rule)["degree"] == 2 for each in results) for rule in ("simplest", "best"))
    assert simplest >= 36 > best


def test_none_stays_a_setting():
    result = fd.tune(DecisionTreeRegressor(), *parabola(), {"max_depth": [None, 1, 4]})
    assert list(result.table.max_depth) == [None, 1, 4]
    assert result.best == {"max_depth": 4}


def test_intervals_of_a_single_split_come_from_its_rows():
    (X, y), ((train, validation),) = parabola(), one_split(200, 0.3, 42)
    errors = np.square(Ridge().fit(X[train], y[train]).predict(X[validation]) - y[validation])
    row = fd.tune(Ridge(), X, y, cv=[(train, validation)]).table.iloc[0]
    assert row.high - row.low == approx(4 * errors.std(ddof=1) / np.sqrt(60), rel=0.1)


class Recorder(RegressorMixin, BaseEstimator):
    seen: ClassVar[list] = []

    def fit(self, X, y):
        self.seen.append(np.asarray(X, dtype=float))
        self.model_ = LinearRegression().fit(X, y)
        return self

    def predict(self, X):
        return self.model_.predict(X)


def test_encoding_is_learned_from_training_rows_alone():
    X = pd.DataFrame({"x": [1, 2, 9, np.nan, 1000, 1000], "kind": ["a", "b", "c", "a", "unseen", "a"]})
    fd.tune(Recorder(), X, np.arange(6.0), cv=[([0, 1, 2, 3], [4, 5])], n_jobs=1)
    assert Recorder.seen[-1].tolist() == [[1, 0, 1, 0, 0], [2, 0, 0, 1, 0], [9, 0, 0, 0, 1], [2, 1, 1, 0, 0]]


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas])
def test_a_pipeline_gets_the_users_own_frame(convert):
    X, y = mixed_table()
    columns = make_column_transformer((OneHotEncoder(sparse_output=False), ["kind"]), ("passthrough", ["size"]))
    model = make_pipeline(columns, Ridge())
    X = X.fillna({"kind": "d"})
    expected = fd.metrics.mse(y, cross_val_predict(model, X, y, cv=KFold(3)))
    assert fd.tune(model, convert(X), y, cv=KFold(3)).table.cv[0] == approx(expected)


def test_open_seeds_are_fixed_and_the_model_is_left_alone():
    model, (X, y) = DecisionTreeRegressor(splitter="random"), parabola()
    assert fd.tune(model, X, y).to_dict() == fd.tune(model, X, y).to_dict()
    assert model.random_state is None and not hasattr(model, "tree_")


def test_learning_curve_on_a_table_sorted_by_class():
    curve = fd.learning_curve(LogisticRegression(), *load_iris(return_X_y=True), sizes=[2, 3, 30, 120, 500])
    assert list(curve.table.columns) == ["rows", "train", "cv", "low", "high"]
    assert list(curve.table.rows) == [3, 30, 120]
    assert curve.table.cv.is_monotonic_decreasing
    assert list(curve.skipped) == [2, 500]


def test_learning_curve_ends_at_the_cross_validated_loss_and_names_sizes_that_fail():
    model, (X, y) = KNeighborsRegressor(10), parabola()
    curve = fd.learning_curve(model, X, y, sizes=[0.025, 0.5, 1.0])
    assert curve.table.cv.iloc[-1] == approx(fd.tune(model, X, y).table.cv[0])
    assert "n_neighbors" in curve.skipped[4]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"grid": {"degre": [1]}}, "Did you mean 'degree'"),
        ({"grid": {"degree": []}}, "no value"),
        ({"grid": {"alpha": [-1]}}, "alpha must be"),
        ({"metric": "auc"}, "for classification"),
        ({"y": [1.0, 2.0]}, "200 rows"),
        ({"y": np.full(200, np.nan)}, "missing"),
        ({"model": Ridge}, "instance"),
        ({"model": "ridge"}, "no scikit-learn estimator"),
    ],
)
def test_bad_arguments_are_refused(arguments, cause):
    X, y = parabola()
    with pytest.raises(fd.InputError, match=cause):
        fd.tune(**{"model": fd.LinearRegressor(), "X": X, "y": y} | arguments)

"""95% ranges, and the estimate of the best candidate, against known truth."""

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binomtest
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.model_selection import RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import fitdoctor as fd
from fitdoctor.analysis.scores import held_out_variance
from fitdoctor.data.dataset import make_dataset
from fitdoctor.losses import REGRESSION
from fitdoctor.plan import make_plan


class Told(ClassifierMixin, BaseEstimator):
    """Takes the first column for the chance of class 1, so that its true loss is known."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.column_stack([1 - X[:, 0], X[:, 0]])

    def predict(self, X):
        return (X[:, 0] > 0.5).astype(int)


class Column(RegressorMixin, BaseEstimator):
    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X[:, self.column]


def range_of(chance, y, metric, **options):
    return fd.tune(Told(), chance[:, None], y.astype(int), {}, metric=metric, n_jobs=1, **options).estimate


@pytest.mark.parametrize("group_size", [1, 4])
@pytest.mark.parametrize("share", [0.02, 0.05, 0.5])
@pytest.mark.parametrize("metric", ["error", "brier"])
def test_ranges_hold_the_true_loss_at_any_share_of_positives(metric, share, group_size):
    truth = min(share, 0.25) if metric == "error" else share - 4 * share**2 / 3
    rng, groups, held = np.random.default_rng(0), np.arange(600 * group_size) // group_size, 0
    for _ in range(50):
        chance = rng.uniform(0, 2 * share, 600)
        y = rng.random(600) < chance
        found = range_of(chance[groups], y[groups], metric, groups=groups if group_size > 1 else None)
        held += found.low <= truth <= found.high
    assert held >= 47


@pytest.mark.parametrize("options", [{}, {"repeats": 3}, {"cv": ShuffleSplit(30, test_size=0.3, random_state=0)}])
def test_stratified_folds_do_not_hide_the_chance_in_the_class_counts(options):
    found = range_of(np.zeros(8000), np.arange(8000) < 424, "error", **options)
    exact = binomtest(424, 8000).proportion_ci()
    assert 1 <= (found.high - found.low) / (exact.high - exact.low) < 1.35


@pytest.mark.parametrize("errors", [0, 1])
@pytest.mark.parametrize("cv", [5, [(np.arange(151, 200), np.arange(151))]])
def test_few_errors_give_the_binomials_high_end(errors, cv):
    rows = np.arange(151 if cv == 5 else 200)
    found = range_of((rows % 2 ^ (rows < errors)).astype(float), rows % 2, "error", cv=cv)
    assert found.high == approx(binomtest(errors, 151).proportion_ci().high, rel=0.15)


def test_no_error_in_groups_that_share_their_class_counts_each_group_once():
    groups = np.arange(600) // 20
    found = range_of(groups % 2.0, groups % 2, "error", groups=groups)
    assert found.high == approx(binomtest(0, 30).proportion_ci().high, rel=0.1)


def test_ranges_hold_a_fitted_lines_squared_loss_on_100_rows():
    rng, truth = np.random.default_rng(0), (1 + 1 / 80) * (1 + 3 / (80 - 5))
    tables = [(rng.normal(size=(100, 3)), rng.normal(size=100)) for _ in range(150)]
    ranges = [fd.tune(fd.LinearRegressor(alpha=0), *table, {}, repeats=3, n_jobs=1).estimate for table in tables]
    assert np.mean([each.low <= truth <= each.high for each in ranges]) >= 0.93
    assert np.median([each.high - each.low for each in ranges]) < 0.9 * truth


@pytest.mark.parametrize(
    "cv",
    [
        5,
        RepeatedKFold(n_repeats=2, random_state=0),
        ShuffleSplit(10, test_size=0.3, random_state=0),
        [(np.arange(20), np.arange(20, 100))],
    ],
)
def test_any_splits_leave_no_winners_curse(cv):
    """Every column misses by 1 on average, so any gain of the best is luck."""
    tables = [np.random.default_rng(seed).normal(size=(100, 15)) for seed in range(25)]
    tunings = [fd.tune(Column(), X, np.zeros(100), {"column": range(15)}, cv=cv, n_jobs=1) for X in tables]
    assert np.mean([each.table.cv.min() for each in tunings]) < 0.8
    assert np.mean([each.estimate.value for each in tunings]) == approx(1, abs=0.1)


def test_r2_forward_in_time_is_against_the_held_out_rows():
    y, cv = np.arange(60.0) ** 2, TimeSeriesSplit(3)
    plan = make_plan(cv, make_dataset(y, y, REGRESSION).structure, y, np.random.default_rng(0))
    assert held_out_variance(plan, y) == approx(y[15:].var())
    assert fd.tune(Column(), y + 100, y, {}, cv=cv, metric="r2").estimate.value == approx(1 - 100**2 / y[15:].var())

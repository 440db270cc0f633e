"""The fast engine equals refitting, and refitting equals scikit-learn or exact arithmetic."""

import mpmath
import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fitdoctor as fd
from tests.data import linear_table, mixed_table


class Refitted(fd.LinearRegressor):
    """A subclass takes the general path, cell by cell."""


def pipeline_losses(X, y, splits, degree, alpha, scale=True):
    train_errors, held_out_errors = [], []
    for train, validation in splits:
        top = Ridge(alpha * len(train), solver="svd") if alpha else LinearRegression()
        model = make_pipeline(PolynomialFeatures(degree, include_bias=False), StandardScaler(with_std=scale), top)
        errors = np.square(model.fit(X[train], y[train]).predict(X) - y)
        train_errors += list(errors[train])
        held_out_errors += list(errors[validation])
    return np.mean(train_errors), np.mean(held_out_errors)


def assert_equals_pipeline(X, y, splitter, grid):
    splits = splitter if isinstance(splitter, list) else list(splitter.split(X))
    for row in fd.tune(fd.LinearRegressor(), X, y, grid=grid, cv=splits).table.to_dict("records"):
        expected = pipeline_losses(X, y, splits, **{name: row[name] for name in grid})
        assert (row["train"], row["cv"]) == approx(expected, rel=1e-8, abs=1e-18), row


@pytest.mark.parametrize(("rows", "columns"), [(600, 4), (60, 3), (40, 1), (24, 40)])
@pytest.mark.parametrize(
    "splitter", [KFold(4, shuffle=True, random_state=0), ShuffleSplit(3, random_state=0), TimeSeriesSplit(2)]
)
def test_folds_equal_a_refitted_pipeline(rows, columns, splitter):
    grid = {"degree": [1, 2], "alpha": [0, *np.logspace(-3, 2, 9)], "scale": [True, False]}
    assert_equals_pipeline(*linear_table(rows, columns), splitter, grid)


@pytest.mark.parametrize(("rows", "columns"), [(30, 2), (12, 20), (11, 3)])
def test_leave_one_out_equals_a_refitted_pipeline(rows, columns):
    grid = {"degree": [1, 2], "alpha": [0, 1e-3, 1], "scale": [True, False]}
    assert_equals_pipeline(*linear_table(rows, columns), LeaveOneOut(), grid)


@pytest.mark.parametrize("splitter", [KFold(5), LeaveOneOut()])
def test_a_huge_value_in_one_row_reaches_no_other_folds_scaler(splitter):
    X, y = linear_table(40, 2)
    X[0, 0] = 1e7
    assert_equals_pipeline(X, y, splitter, {"degree": [1], "alpha": [0, 0.01, 1]})
    assert_equals_pipeline(X, y, splitter, {"degree": [3], "alpha": [0.01, 1]})


@pytest.mark.parametrize("splitter", [KFold(4), LeaveOneOut()])
def test_constant_copied_and_one_row_columns(splitter):
    X, y = linear_table(32, 2)
    X = np.column_stack([X, X[:, 0], np.full(32, 0.1), np.arange(32) == 3, np.arange(32) % 2])
    assert_equals_pipeline(X, y, splitter, {"degree": [1], "alpha": [0, 0.01, 1]})


def test_a_bootstrap_counts_its_repeated_rows():
    rng = np.random.default_rng(0)
    draws = [rng.integers(200, size=200) for _ in range(3)]
    splits = [(train, np.setdiff1d(np.arange(200), train)) for train in draws]
    assert_equals_pipeline(*linear_table(200, 2), splits, {"degree": [1, 2], "alpha": [0, 0.1]})


@pytest.mark.parametrize("metric", ["mse", "mae", "r2"])
@pytest.mark.parametrize("cv", [4, "loo"])
def test_the_engine_equals_the_general_path_on_categories_and_gaps(metric, cv):
    X, y = mixed_table(40)
    grid = {"degree": [1, 2], "alpha": [1e-3, 1.0]}
    fast, general = (
        fd.tune(kind(), X, y, grid, cv=cv, metric=metric).table[["train", "cv", "low", "high"]]
        for kind in (fd.LinearRegressor, Refitted)
    )
    assert fast.to_numpy() == approx(general.to_numpy(), rel=1e-8)


@pytest.mark.parametrize("alpha", [0, 0.1])
@pytest.mark.parametrize("rows", [60, 3000])
def test_the_learning_curve_equals_the_general_path(rows, alpha):
    X, y = linear_table(rows, 3)
    fast, general = (fd.learning_curve(kind(2, alpha), X, y).table for kind in (fd.LinearRegressor, Refitted))
    assert fast.to_numpy() == approx(general.to_numpy(), rel=1e-7, abs=1e-12)


def test_the_number_of_jobs_changes_no_digit():
    X, y = linear_table(2000, 4)
    for job in (
        lambda n: fd.tune(fd.LinearRegressor(), X, y, {"degree": [1, 3], "alpha": [0, 1]}, n_jobs=n),
        lambda n: fd.learning_curve(fd.LinearRegressor(2), X, y, n_jobs=n),
    ):
        assert job(1).to_dict() == job(3).to_dict()


def test_a_near_perfect_fit_keeps_the_digits_of_its_tiny_loss():
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = X @ [1, 2, 3] + 1e-7 * np.random.default_rng(1).normal(size=3000)
    assert fd.tune(fd.LinearRegressor(), X, y, {"alpha": [0]}).table.cv[0] == approx(1e-14, rel=0.1, abs=0)


def exact_predictions(x, y, degree, alpha, scale):
    with mpmath.workdps(120):
        terms = np.array([[mpmath.mpf(value) ** power for power in range(1, degree + 1)] for value in x])
        terms -= terms.mean(axis=0)
        if scale:
            terms /= [mpmath.sqrt(variance) for variance in (terms**2).mean(axis=0)]
        gram = mpmath.matrix((terms.T @ terms / len(x)).tolist()) + alpha * mpmath.eye(degree)
        weights = mpmath.lu_solve(gram, mpmath.matrix((terms.T @ y / len(x)).tolist()))
        return (terms @ np.array(list(weights))).astype(float) + y.mean()


@pytest.mark.parametrize(
    ("low", "high", "degree", "alpha", "scale"),
    [(1990, 2020, 9, 0, True), (0, 49, 20, 0, True), (0, 49, 12, 1e-12, True), (0, 49, 10, 1, False)],
)
def test_ill_conditioned_fits_equal_exact_arithmetic(low, high, degree, alpha, scale):
    rng = np.random.default_rng(0)
    x = rng.uniform(low, high, 80)
    y = np.sin(x / 3) + 0.1 * rng.normal(size=80)
    found = fd.LinearRegressor(degree, alpha, scale=scale).fit(x[:, None], y).predict(x[:, None])
    assert found == approx(exact_predictions(x, y, degree, alpha, scale), abs=1e-7)


@pytest.mark.parametrize("offset", [0, 300])
def test_coefficients_are_named_and_in_both_units(offset):
    X, _ = mixed_table()
    X = X[["size"]].assign(age=np.arange(150.0) % 7 + offset)
    y = 4 + 2 * X["size"] - 0.5 * X["size"] * X["age"] + 0.25 * X["size"] ** 2 * X["age"]
    model = fd.LinearRegressor(3).fit(X, y)
    table = model.coefficients()
    assert list(table.index) == list(PolynomialFeatures(3, include_bias=False).fit(X).get_feature_names_out())
    assert list(table.weight[["size", "size age", "size^2 age", "age"]]) == approx([2, -0.5, 0.25, 0], abs=1e-4)
    assert table.standardised["size age"] == approx(-0.5 * (X["size"] * X["age"]).std(ddof=0))


def test_overflow_fails_that_candidate_alone():
    X, y = linear_table(60, 1)
    table = fd.tune(fd.LinearRegressor(alpha=0.1), X * 1e100, y, {"degree": [1, 4]}).table
    assert table.status[0] == "ok"
    assert "too large" in table.status[1]


def test_too_many_terms_are_refused_with_their_count():
    with pytest.raises(fd.InputError, match="3,478,760 terms"):
        fd.tune(fd.LinearRegressor(), *linear_table(30, 50), {"degree": [1, 5]})


@parametrize_with_checks(
    [
        fd.LinearRegressor(),
        fd.LinearRegressor(degree=2, alpha=0.01, l1_ratio=0.5),
        fd.LinearClassifier(),
        fd.LinearClassifier(degree=2, alpha=0.01, l1_ratio=1),
    ]
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)

"""Published and independently recomputed values, through the public functions."""

import json

import numpy as np
import pytest
from pytest import approx
from scipy.linalg import solve_triangular
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import fitdoctor as fd
from tests.data import noisy_square, one_split, parabola, parabola_truth, public, public_table, train_and_validation


def scores(model, data, cv, metric, **grid):
    return fd.tune(model, *data, grid=grid, cv=cv, metric=metric)


def test_degree_10_on_12_rows():
    row = scores(fd.LinearRegressor(10), noisy_square(18, 2), one_split(18, 0.33, 1), "half_mse").table.iloc[0]
    assert (row.train, row.cv) == (approx(58.0076, abs=1e-4), approx(171215.01, abs=0.01))


def test_a_foreign_model_is_reported_as_it_fits():
    model = make_pipeline(PolynomialFeatures(10, include_bias=False), StandardScaler(), LinearRegression())
    (X, y), ((train, validation),) = noisy_square(18, 2), one_split(18, 0.33, 1)
    row = scores(model, (X, y), [(train, validation)], "half_mse").table.iloc[0]
    assert row.cv == approx(fd.metrics.half_mse(y[validation], model.fit(X[train], y[train]).predict(X[validation])))


def test_degree_sweep_on_the_noisy_square():
    cv = train_and_validation(40, 0.4, 0.5)
    result = scores(fd.LinearRegressor(), noisy_square(40, 5), cv, "half_mse", degree=range(1, 10))
    assert result.best == {"degree": 2}
    table = result.table.set_index("degree")
    assert list(table.loc[2, ["train", "cv"]]) == approx([10284.870, 39591.785], abs=1e-3)
    assert list(table.loc[9, ["train", "cv"]]) == approx([3780.268, 140864.18], abs=1e-2)


def test_ridge_sweep_on_the_noisy_square():
    alphas = np.array([0, *np.logspace(-6, 2, 9)]) / 24
    result = scores(
        fd.LinearRegressor(10), noisy_square(40, 5), train_and_validation(40, 0.4, 0.5), "half_mse", alpha=alphas
    )
    assert result.best["alpha"] == approx(1 / 24)
    assert result.table.cv.min() == approx(54961.41, abs=0.01)


@pytest.mark.parametrize(
    ("rows", "train", "cv"), [(50, 9738.45, 186616.1), (100, 16786.97, 22775.35), (750, 21464.34, 25993.58)]
)
def test_degree_16_at_growing_sizes(rows, train, cv):
    split = train_and_validation(rows, 0.4, 0.5)
    last = fd.learning_curve(fd.LinearRegressor(16), *noisy_square(rows, 5), cv=split, metric="half_mse").table.iloc[-1]
    assert (last.rows, last.train, last.cv) == (rows * 0.6, approx(train, abs=0.01), approx(cv, rel=5e-7))


@pytest.mark.parametrize(
    ("degree", "ridge", "bias2", "variance"), [(1, 0, 1.884, 0.220), (8, 0, 0.189, 3.261), (8, 1, 0.026, 0.176)]
)
def test_bias_and_variance_on_the_parabola(degree, ridge, bias2, variance):
    model, points = fd.LinearRegressor(degree, ridge / 30), np.linspace(-3, 3, 100)[:, None]
    result = fd.simulate(model, lambda i: parabola(30, 100 + i), parabola_truth, points)
    assert (result.bias2, result.variance) == approx((bias2, variance), abs=5e-4)


def on_the_parabola(**grid):
    return scores(fd.LinearRegressor(15), parabola(), one_split(200, 0.3, 42), "rmse", **grid)


def fitted_on_the_parabola(**settings):
    (X, y), ((train, _),) = parabola(), one_split(200, 0.3, 42)
    return fd.LinearRegressor(15, **settings).fit(X[train], y[train])


def test_ridge_on_the_parabola():
    assert list(on_the_parabola(alpha=[1 / 140], scale=[False, True]).table.cv) == approx([1.113, 0.970], abs=5e-4)
    four = on_the_parabola(alpha=np.array([1e-4, 0.01, 1, 100]) / 140)
    assert list(four.table.cv) == approx([1.167, 0.985, 0.970, 1.276], abs=5e-4)
    result = on_the_parabola(alpha=np.logspace(-5, 4, 40) / 140)
    assert result.best["alpha"] * 140 == approx(1.1938, abs=5e-5)
    rows = result.table.loc[[0, result.table.cv.idxmin(), 39], ["train", "cv"]].to_numpy()
    assert rows == approx(np.array([[0.984, 1.149], [0.998, 0.970], [2.362, 2.186]]), abs=5e-4)


@pytest.mark.parametrize(("alpha", "total"), [(0, 9261.0), (1 / 140, 5.5)])
def test_size_of_the_standardised_weights(alpha, total):
    weights = fitted_on_the_parabola(alpha=alpha).coefficients().standardised
    assert np.count_nonzero(weights) == 15
    assert weights.abs().sum() == approx(total, abs=0.05)


def test_auto_leave_one_out():
    auto = public_table("tables/auto.csv")
    result = scores(fd.LinearRegressor(), (auto[["horsepower"]], auto.mpg), "loo", "mse", degree=range(1, 11))
    published = [24.23151, 19.24821, 19.33498, 19.42443, 19.03321, 18.97864, 18.83305, 18.96115, 19.06863, 19.49093]
    assert list(result.table.cv) == approx(published, abs=5e-6)


def prostate():
    table = public_table("tables/prostate.csv")
    X = table.drop(columns=["lpsa", "train"])
    return (X - X.mean()) / X.std(), table.lpsa, (table.train == "T").to_numpy()


def test_prostate_least_squares():
    X, y, train = prostate()
    model = fd.LinearRegressor().fit(X[train], y[train])
    assert model.intercept_ == approx(2.465, abs=5e-4)
    assert list(model.coef_) == approx([0.680, 0.263, -0.141, 0.210, 0.305, -0.288, -0.021, 0.267], abs=5e-4)
    assert fd.metrics.mse(y[~train], model.predict(X[~train])) == approx(0.521, abs=5e-4)


def correct_digits(found, certified):
    return -np.log10(max(np.max(np.abs(found - certified) / np.abs(certified)), 1e-15))


@pytest.mark.parametrize("name", ["Filip", "Longley", "Norris", "Pontius", *(f"Wampler{i}" for i in range(1, 6))])
def test_nist_sets_are_as_exact_as_plain_qr(name):
    problem = json.loads(public("nist/certified.json").read_text())[name]
    table, certified = public_table(f"nist/{problem['file']}"), np.array(problem["coefficients"])
    X, y = table.drop(columns="y").to_numpy(float), table.y.to_numpy(float)
    model = fd.LinearRegressor(problem["degree"]).fit(X, y)
    digits = correct_digits(np.append(model.intercept_, model.coef_), certified)
    q, r = np.linalg.qr(PolynomialFeatures(problem["degree"]).fit_transform(X))
    assert digits >= max(correct_digits(solve_triangular(r, q.T @ y), certified) - 1, 7 if name == "Filip" else 0)


def test_lasso_on_the_parabola():
    table = on_the_parabola(l1_ratio=[1], alpha=[1e-4, 0.01, 0.1, 1]).table
    assert list(table.nonzero) == [10, 3, 3, 2]
    assert list(table.cv) == approx([0.994, 0.962, 0.974, 1.684], abs=5e-4)
    weights = fitted_on_the_parabola(alpha=0.01, l1_ratio=1).coefficients().standardised
    assert list(weights.index[weights != 0]) == ["x0", "x0^2", "x0^14"]
    assert weights.abs().sum() == approx(3.2, abs=0.05)


def test_elastic_net_on_the_parabola():
    table = on_the_parabola(alpha=[0.01], l1_ratio=[0, 0.25, 0.5, 0.75, 1]).table
    assert list(table.nonzero) == [15, 9, 7, 4, 3]
    assert list(table.cv) == approx([0.970, 0.967, 0.965, 0.963, 0.962], abs=5e-4)


def test_prostate_lasso():
    X, y, train = prostate()
    model = fd.LinearRegressor(alpha=0.2092, l1_ratio=1).fit(X[train], y[train])
    weights = model.coefficients().weight
    assert weights[weights != 0].to_dict() == approx(
        {"lcavol": 0.533, "lweight": 0.169, "lbph": 0.002, "svi": 0.094}, abs=1e-3
    )
    assert fd.metrics.mse(y[~train], model.predict(X[~train])) == approx(0.479, abs=5e-4)


def test_order_of_entry_on_diabetes():
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    path = fd.tune(fd.LinearRegressor(l1_ratio=1), X, y, {"alpha": np.geomspace(0.01, 50, 1000)}).path
    entry = path.apply(lambda weights: weights.index[weights != 0].max()).sort_values(ascending=False)
    assert list(entry.index) == ["bmi", "s5", "bp", "s3", "sex", "s6", "s1", "s4", "s2", "age"]

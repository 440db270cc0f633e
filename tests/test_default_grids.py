import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge

import fitdoctor as fd
from tests.data import linear_table, mixed_table, parabola


def hard_case(name):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 30))
    signal = X[:, :3].sum(axis=1)
    return X, {"noise": rng.normal(size=60), "exact": X[:, 0], "quiet": signal + 1e-5 * rng.normal(size=60)}[name]


@pytest.mark.parametrize("name", ["noise", "exact", "quiet"])
@pytest.mark.parametrize("l1_ratio", [0, 0.5, 1])
@pytest.mark.parametrize(("units", "scale"), [(1, True), (1e6, True), (1e-4, False)])
def test_the_range_holds_the_optimum(name, l1_ratio, units, scale):
    X, y = hard_case(name)
    model, X, y = fd.LinearRegressor(l1_ratio=l1_ratio, scale=scale), X * units, y * units
    found = fd.tune(model, X, y, {"alpha": "auto"}).table.cv.min()
    exhaustive = fd.tune(model, X, y, {"alpha": np.logspace(-20, 10, 121)}).table.cv.min()
    assert found <= 1.05 * exhaustive + 1e-20 * y.var()


def test_the_degree_grows_while_it_pays():
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (1500, 6))
    y = sum(X[:, 0] ** power * 3**power for power in range(1, 5)) + 0.1 * rng.normal(size=1500)
    result = fd.tune(fd.LinearRegressor(), X, y)
    assert result.simplest["degree"] == 4
    assert result.table.degree.max() <= 6
    assert result.table.l1_ratio.nunique() == 3


def test_the_default_search_stays_within_its_limit_on_terms():
    assert set(fd.tune(fd.LinearRegressor(), *linear_table(80, 60)).table.degree) == {1}


def test_the_search_does_not_depend_on_the_targets_units():
    X, y = parabola()
    small, large = (fd.tune(fd.LinearRegressor(), X, y * units, metric="r2").table for units in (1, 1000))
    assert list(small.cv) == approx(list(large.cv), abs=1e-6)


def test_simplest_on_a_flat_lasso_curve_is_no_more_complex_than_the_best():
    for seed in range(10):
        result = fd.tune(fd.LinearRegressor(l1_ratio=1), *linear_table(50, 10, seed, noise=20), {"alpha": "auto"})
        terms = result.table.set_index("alpha").nonzero
        assert result.simplest["alpha"] >= result.best["alpha"]
        assert terms[result.simplest["alpha"]] <= terms[result.best["alpha"]]


def test_a_path_holds_the_weights_of_single_fits_by_name():
    X, y = load_iris(return_X_y=True, as_frame=True)
    result = fd.tune(fd.LinearClassifier(l1_ratio=0.5), X, y, {"alpha": [0.1, 0.01]})
    expected = fd.LinearClassifier(alpha=0.01, l1_ratio=0.5).fit(X, y).coefficients().standardised
    assert result.path.loc[0.01].to_dict() == approx(expected.to_dict(), abs=1e-4)
    with pytest.raises(fd.InputError, match="path"):
        fd.tune(Ridge(), X, y).plot_path()


def test_a_path_plots_with_the_users_names():
    X, y = mixed_table()
    result = fd.tune(fd.LinearRegressor(l1_ratio=1), X.rename(columns={"size": "_$a^$"}), y, {"alpha": "auto"})
    ax = result.plot_path(Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["_$a^$", "kind=b"]

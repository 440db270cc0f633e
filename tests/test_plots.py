import pytest
from matplotlib.figure import Figure
from pytest import approx
from sklearn.neighbors import KNeighborsRegressor

import fitdoctor as fd
from tests.data import parabola, parabola_truth


def drawn(result):
    ax = result.plot(Figure().subplots())
    ax.figure.draw_without_rendering()
    return ax


def line(ax, label):
    return next(each for each in ax.lines if each.get_label().startswith(label))


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (fd.LinearRegressor(), {"degree": [1, 2, 3]}),
        (fd.LinearRegressor(8), {"alpha": [0, 1e-3, 10]}),
        (KNeighborsRegressor(), {"weights": ["uniform", "distance"]}),
    ],
)
def test_a_tuning_draws_its_table(model, grid):
    result = fd.tune(model, *parabola(), grid)
    assert line(drawn(result), "validation").get_ydata() == approx(result.table.cv.to_numpy())


def test_one_huge_loss_does_not_flatten_a_learning_curve():
    curve = fd.learning_curve(fd.LinearRegressor(8), *parabola())
    assert curve.table.cv.max() > 1000
    assert curve.table.cv.iloc[-1] < drawn(curve).get_ylim()[1] < 10


def test_a_simulation_draws_every_fit():
    result = fd.simulate(fd.LinearRegressor(), lambda i: parabola(30, i), parabola_truth, parabola(20)[0], repeats=7)
    assert len(drawn(result).lines) == 7 + 2

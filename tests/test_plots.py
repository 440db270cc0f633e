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


@pytest.mark.filterwarnings("error", "ignore:Glyph")  # before 3.11, matplotlib has no font of last resort
def test_long_and_odd_names_stay_inside_default_axes():
    names = ["a very long name " * 8, "$a_b_c$ 温度"]
    result = fd.compare(dict(zip(names, [fd.LinearRegressor(), fd.LinearRegressor(2)], strict=True)), *parabola())
    ax = drawn(result)
    assert any(text.get_text().startswith(names[1]) for text in ax.texts)
    assert all(ax.figure.bbox.contains(*corner) for corner in ax.get_tightbbox().corners())


def test_subgroups_are_labelled_as_subgroups():
    ax = drawn(fd.subgroups(fd.LinearRegressor(), *parabola()))
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert "all rows" in labels and not any("best" in label for label in labels)

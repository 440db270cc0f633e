"""Comparisons, forecasts, the choice of model and next steps, against known truth."""

import numpy as np
import pandas as pd
import pytest
from comparisons import OnColumn
from pytest import approx
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

import fitdoctor as fd
from fitdoctor.data.dataset import make_dataset
from fitdoctor.models.remedies import setting_remedies
from tests.data import linear_table, one_split, parabola, parabola_truth


def test_a_clear_difference_has_a_winner():
    result = fd.compare(
        {"line": fd.LinearRegressor(), "curve": fd.LinearRegressor(2), "mean": DummyRegressor()}, *parabola()
    )
    assert (result.winner, result.ties) == ("curve", ["curve"])
    assert (result.pairs.p < 0.05).all()


@pytest.mark.parametrize("other", [fd.LinearRegressor(), LinearRegression()])
def test_identical_models_tie(other):
    result = fd.compare({"a": fd.LinearRegressor(), "b": other}, *parabola())
    assert result.winner is None and "no measurable difference" in repr(result)
    assert np.isfinite(result.pairs[["gap", "low", "high", "p"]].to_numpy()).all()


@pytest.mark.parametrize("cv", [5, one_split(200, 0.3, 42)])
def test_the_five_elastic_nets_tie(cv):
    models = {ratio: fd.LinearRegressor(15, 0.01, ratio) for ratio in (0, 0.25, 0.5, 0.75, 1)}
    result = fd.compare(models, *parabola(), cv=cv, metric="rmse")
    assert result.winner is None and len(result.ties) == 5


def test_a_wild_model_does_not_tie_by_its_own_spread():
    result = fd.compare({"wild": fd.LinearRegressor(15), "calm": fd.LinearRegressor(2)}, *parabola(30))
    assert result.winner == "calm"


def test_equal_models_on_a_dozen_groups_seldom_have_a_winner():
    rng, groups, winners = np.random.default_rng(0), np.arange(120) // 10, 0
    models = {"a": OnColumn(0), "b": OnColumn(1)}
    for _ in range(150):
        X = rng.normal(size=(12, 2))[groups]
        winners += fd.compare(models, X, X.sum(axis=1) + rng.normal(size=120), groups=groups).winner is not None
    assert winners <= 11


def test_a_model_that_fails_makes_no_winner():
    result = fd.compare({"a": Ridge(), "b": KNeighborsRegressor(500)}, *parabola())
    assert result.winner is None and "failed" in result.table.status[1]


def test_memorising_subjects_wins_only_if_groups_are_ignored():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    X, y = rng.normal(size=(40, 3))[groups], rng.normal(size=40)[groups]
    models = {"memory": KNeighborsRegressor(1), "mean": DummyRegressor()}
    assert fd.compare(models, X, y).winner == "memory"
    assert fd.compare(models, X, y, groups=groups).winner != "memory"


def test_the_estimate_of_a_tuning_sheds_most_of_the_winners_curse():
    naive, corrected = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        grid = {"random_state": range(30)}
        model = DecisionTreeRegressor(max_depth=2, max_features=1, splitter="random")
        X, y = rng.normal(size=(40, 30)), rng.normal(size=40)
        result = fd.tune(model, X, y, grid, n_jobs=1)
        # On noise all candidates are equal, so their mean is the truth.
        naive.append(result.table.cv.min() / result.table.cv.mean())
        corrected.append(result.estimate.value / result.table.cv.mean())
    assert np.mean(naive) < 0.88
    assert abs(1 - np.mean(corrected)) < (1 - np.mean(naive)) / 2


def true_loss(model, rows):
    result = fd.simulate(model, lambda i: parabola(rows, i), parabola_truth, np.linspace(-3, 3, 200))
    return 1 + result.bias2 + result.variance


def test_an_underfit_model_is_told_to_bend_and_not_to_collect_rows():
    record = fd.diagnose(*parabola(400), model="linear", metric="rmse", floor=1.0).to_dict()
    step = next(step for step in record["next_steps"] if step["action"] == "higher_degree")
    truth = true_loss(fd.LinearRegressor(), 256) - true_loss(fd.LinearRegressor(2), 256)
    assert step["gain"]["low"] < truth < step["gain"]["high"] and step["flags"].startswith("--model linear:degree=")
    gains = [step["gain"]["value"] for step in record["next_steps"]]
    assert gains == sorted(gains, reverse=True)
    assert "more_penalty" in [step["action"] for step in record["did_not_help"]]
    assert record["more_data_outlook"] == "not_worth_collecting"
    assert record["given_floor"]["verdict"] == "underfit"
    for each in record["more_data"]:
        assert each["low"] < true_loss(fd.LinearRegressor(), 256 * each["factor"]) < each["high"]


def test_a_model_at_its_optimum_gets_no_step():
    diagnosis = fd.diagnose(*parabola(400), model=fd.LinearRegressor(2), floor=0.25)
    assert diagnosis.to_dict()["next_steps"] == []
    assert "No measurable gain" in repr(diagnosis)
    assert (diagnosis.verdict, diagnosis.to_dict()["given_floor"]["verdict"]) == ("good", "underfit")


def test_rows_are_worth_collecting_for_a_model_with_many_weights():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 40))
    record = fd.diagnose(X, X.sum(axis=1) + rng.normal(size=200), model="linear").to_dict()
    assert record["more_data_outlook"] == "worth_collecting"
    assert record["more_data"][1]["low"] < 1 + 41 / (512 - 42) < record["more_data"][1]["high"]
    assert [step["measured"] for step in record["next_steps"] if step["action"] == "more_rows"] == [False]


def test_the_code_of_each_step_gives_its_gain():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(250, 8))
    y = np.exp(X[:, 0] + 0.2 * rng.normal(size=250))
    X[:, 0] /= 100
    model = make_pipeline(PolynomialFeatures(2), Ridge(5))
    steps = [step for step in fd.diagnose(X, y, model, test_size=0).to_dict()["next_steps"] if step["measured"]]
    assert {"scale", "less_penalty", "other_family"} <= {step["action"] for step in steps}
    before = fd.tune(model, X, y, repeats=3).table.cv[0]
    for step in steps:
        names = {"fd": fd, "model": clone(model)}
        exec(step["code"], names)
        after = fd.tune(names["model"], X, y, {}, repeats=3, n_jobs=1).table.cv[0]
        exact = step["action"] not in ("other_family", "average")
        assert before - after == approx(step["gain"]["value"], rel=1e-6 if exact else 0.2), step


@pytest.mark.parametrize(("module", "name"), [("lightgbm", "LGBMRegressor"), ("xgboost", "XGBRegressor")])
def test_other_libraries_boosters_have_settings_to_turn(module, name):
    model = getattr(pytest.importorskip(module), name)()
    remedies = list(setting_remedies(model, make_dataset(*parabola(), None)))
    assert {"shallower_trees", "more_trees", "fewer_trees", "more_penalty"} <= {each.action for each in remedies}
    assert all(set(fd.tune(model, *parabola(), [each.candidates[0]], cv=2).table.status) == {"ok"} for each in remedies)


def test_the_simplest_adequate_model_is_chosen():
    model = fd.diagnose(*parabola()).to_dict()["model"]
    assert (model["name"], model["params"]["degree"]) == ("ridge", 2)
    assert model["params"]["alpha"] > 0 and model["reason"] == "ridge"


def test_units_and_column_order_change_nothing():
    X, y = linear_table(120, 4)
    X = pd.DataFrame(X, columns=list("abcd"))
    first, second = (fd.diagnose(*data).to_dict() for data in ((X, y), (X[list("cadb")], 1000 * y + 5e4)))
    assert (first["verdict"], first["model"]["name"]) == (second["verdict"], second["model"]["name"])
    assert [1e6 * part for part in first["decomposition"].values()] == approx(
        list(second["decomposition"].values()), rel=1e-4
    )


def test_an_impossible_floor_is_refused():
    X, y = parabola()
    with pytest.raises(fd.InputError, match=r"5% as 0\.05"):
        fd.diagnose(X, y > 3, metric="error", floor=5)


def test_two_models_that_each_see_a_part_are_blended():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (700, 4))
    y = np.sin(2 * X[:, 0] * X[:, 1]) + np.floor(1.5 * X[:, 2]) % 2 * (X[:, 3] > 0) + 0.1 * rng.normal(size=700)
    record = fd.diagnose(X, y).to_dict()
    singles = [each["cv"]["value"] for each in record["candidates"] if each["name"] != "blend"]
    assert record["model"]["name"] == "blend" and record["model"]["cv"]["value"] < min(singles)
    assert not any(step["measured"] for step in record["next_steps"])

"""A guess never quietly costs the user their answer, and what the audit is sure of, it acts on."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import Ridge
from sklearn.model_selection import ShuffleSplit
from sklearn.neighbors import NearestNeighbors
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import fitdoctor as fd
from fitdoctor.cli import main
from tests.data import parabola
from tests.test_audit import found, intake


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def typical_miss(diagnosis):
    return diagnosis.to_dict()["scores"]["rmse"]["cv"]["value"]


def finding(diagnosis, code):
    return next(each for each in diagnosis.to_dict()["findings"] if each["code"] == code)


def both_errors(message):
    return [float(each.replace(",", "")) for each in re.search(r"is ([\d.,]+) .*?, and ([\d.,]+) ", message).groups()]


def counts(rng, rows):
    visits = rng.poisson(rng.choice([0.6, 3, 12]), rows)
    return visits, visits * 100 * (1 + rng.uniform(0.02, 0.1) * rng.normal(size=rows))


def sorted_column(rng, rows):
    cycle = rng.choice([0, 1, 500]) + np.arange(rows)
    return cycle, 100 - rng.choice([0.03, 0.1, 1]) * cycle + rng.normal(0, rng.uniform(0.3, 1), rows)


def yesterdays_price(rng, rows):
    prices = (50 * np.exp(np.cumsum(rng.normal(0.002, 0.005, rows + 1)))).round(2)
    return prices[:-1], prices[1:]


def raw_reading(rng, rows):
    raw = rng.integers(200, 4000, rows)
    return raw, (0.04 * raw + rng.normal(0, rng.choice([0.1, 0.5, 2]), rows)).round(2)


def separated_levels(rng, rows):
    level = rng.integers(rng.integers(2, 7), size=rows)
    return np.array(list("abcdefg"))[level], level * rng.uniform(6, 12) + rng.normal(size=rows)


def separated_classes(rng, rows):
    label = rng.integers(rng.integers(2, 4), size=rows)
    return label * rng.uniform(5, 9) + rng.normal(size=rows), np.array(list("xyz"))[label]


HONEST = [counts, sorted_column, yesterdays_price, raw_reading, separated_levels, separated_classes]


@pytest.mark.parametrize("make", HONEST)
def test_a_strong_and_honest_predictor_is_never_lost(make):
    for seed in range(17):
        rng = np.random.default_rng(seed)
        rows = rng.choice([80, 200, 500, 1200])
        column, y = make(rng, rows)
        X = pd.DataFrame({"other": rng.normal(size=rows), "strong": column, "more": rng.uniform(size=rows)})
        assert "strong" in intake(X, y).dataset.names, seed


def test_a_counter_that_predicts_is_used_and_leads_with_both_errors(rng):
    X = pd.DataFrame({"cycle": np.arange(1, 201), "heat": rng.normal(size=200)})
    diagnosis = fd.diagnose(X, 100 - 0.12 * X.cycle + rng.normal(size=200), "ridge")
    told = finding(diagnosis, "counter")
    assert typical_miss(diagnosis) == approx(1, abs=0.15) and told["leads"] and "drop=['cycle']" in told["message"]
    assert both_errors(told["message"]) == approx([1, 0.12 * 200 / 12**0.5], rel=0.15)


@pytest.mark.parametrize("classes", [False, True])
def test_a_counter_in_a_file_sorted_by_its_target_goes(classes, rng):
    y = np.sort(rng.integers(3, size=300) if classes else rng.normal(size=300))
    X = pd.DataFrame({"n": np.arange(300), "x": y + rng.normal(size=300)})
    assert list(intake(X, y).dataset.names) == ["x"]


def test_a_named_identifier_that_would_help_leads_with_the_flag_to_type(rng, tmp_path, capsys):
    table = pd.DataFrame({"order id": np.arange(100), "x": rng.normal(size=100)})
    table.assign(y=table["order id"] / 5 + rng.normal(size=100)).to_csv(tmp_path / "t.csv", index=False)
    assert main(["diagnose", str(tmp_path / "t.csv"), "--target", "y", "--model", "ridge", "--out", str(tmp_path)]) == 0
    said = " ".join(capsys.readouterr().out.split())
    assert said.startswith("! Left out 'order id'") and "--keep 'order id'" in said
    assert both_errors(said) == approx([1, 5.8], rel=0.25)


def test_large_targets_stay_in_the_score_and_the_refit(rng):
    X = pd.DataFrame({"size": rng.uniform(1, 10, 400), "z": rng.normal(size=400)})
    y = 100 * X["size"] + rng.normal(0, 100, 400)
    y[intake(X, y).open_rows[[5, 90]]] = 40_000, 55_000
    diagnosis = fd.diagnose(X, y, "linear")
    told, final = finding(diagnosis, "outliers"), diagnosis.finalize()
    assert told["leads"] and both_errors(told["message"]) == approx([68_000 / 320**0.5, 100], rel=0.1)
    assert diagnosis.verdict == "unclear" and final.model.predict(X).mean() == approx(y.mean())


@pytest.mark.parametrize("model", [fd.LinearRegressor(2), make_pipeline(PolynomialFeatures(2), Ridge())])
def test_a_wild_cell_is_scored_and_tamed_also_when_predicting(model):
    X, y = parabola()
    X[intake(X, y).open_rows[7]] = 150
    diagnosis = fd.diagnose(X, y, model)
    assert diagnosis.to_dict()["plan"]["rows"] == 160 and typical_miss(diagnosis) < 1.3
    assert finding(diagnosis, "outliers")["leads"] and diagnosis.verdict == "good"
    assert np.abs(diagnosis.finalize().model.predict(X) - y).max() < 10


def test_an_extreme_cell_that_the_target_bears_out_stands(rng):
    X = rng.normal(size=(200, 2))
    X[intake(X, X[:, 1] + rng.normal(size=200)).open_rows[:2], 0] = 300, 400
    taken = intake(X, 2 * X[:, 0] + 3 * rng.normal(size=200))
    assert taken.dataset.features.values.max() == 400


@pytest.mark.parametrize("model", ["ridge", Ridge()])
def test_a_code_seen_in_one_column_is_missing_in_all_that_it_suits(model, rng):
    X = pd.DataFrame(rng.normal(20, 5, (250, 3)), columns=list("abc")).assign(balance=rng.normal(0, 900, 250))
    y = X.a + X.b + X.c + rng.normal(size=250)
    X.loc[:11, "a"], X.loc[30:31, "b"] = -999, -999
    diagnosis = fd.diagnose(X, y, model)
    assert typical_miss(diagnosis) < 2.2
    shipped, new = diagnosis.finalize().model, X[50:53]
    for name in "abc":
        coded, empty = (shipped.predict(pd.concat([X, new.assign(**{name: each})]))[-3:] for each in (-999, np.nan))
        assert coded == approx(empty)
    assert "balance" not in intake(X, y).dataset.repairs


def test_several_codes_in_one_column_and_a_lone_one_are_found(rng):
    X = pd.DataFrame(rng.normal(20, 5, (300, 2)), columns=list("ab"))
    y, rows = X.a + rng.normal(size=300), intake(X, X.a + rng.normal(size=300)).open_rows
    X.loc[rows[:5], "a"], X.loc[rows[5:10], "a"], X.loc[rows[20], "b"] = -999, -9999, 99999
    assert np.nanmax(np.abs(intake(X, y).dataset.features.values)) < 50


def test_a_code_in_the_target_is_a_row_without_one(rng):
    X, y = parabola()
    y[:6] = -999
    diagnosis = fd.diagnose(X, y, "linear:degree=2")
    assert typical_miss(diagnosis) < 1.2 and finding(diagnosis, "sentinel")["leads"]
    assert diagnosis.finalize().to_dict()["rows"]["refitted"] == 194


def oversampled(rng, columns, neighbours):
    common, rare = rng.normal(size=(300, columns)), rng.normal(size=(25, columns))
    nearest = NearestNeighbors(n_neighbors=neighbours).fit(rare).kneighbors(return_distance=False)
    first = rng.integers(25, size=275)
    second = nearest[first, rng.integers(neighbours, size=275)]
    made_up = rare[first] + rng.uniform(size=(275, 1)) * (rare[second] - rare[first])
    return np.vstack([common, rare, made_up]), np.repeat(["fine", "fraud"], 300)


@pytest.mark.parametrize(("columns", "neighbours", "decimals"), [(2, 5, 12), (4, 5, 3), (8, 24, 3), (40, 5, 2)])
def test_interpolated_rows_are_left_out(columns, neighbours, decimals, rng):
    X, y = oversampled(rng, columns, neighbours)
    invalid = intake(X.round(decimals), y).invalid_rows
    assert np.sum(invalid >= 325) >= 265 and np.sum(invalid < 325) <= 2


def test_oversampled_noise_has_no_signal(rng):
    diagnosis = fd.diagnose(*oversampled(rng, 6, 5), "kernel")
    assert diagnosis.verdict == "no_signal" and finding(diagnosis, "interpolated")["leads"]


def test_grids_and_tracks_are_not_taken_for_oversampling(rng):
    grid = np.column_stack([each.ravel() for each in np.meshgrid(*[np.linspace(0, 1, 20)] * 2)])
    track = np.cumsum(np.repeat(rng.normal(size=(20, 3)), 20, axis=0), axis=0)
    for X in (grid, track, rng.normal(size=(400, 2)).round(2)):
        assert found(X, X[:, 0] + rng.normal(0, X[:, 0].std(), 400) > X[:, 0].mean(), "interpolated") == []


@pytest.mark.parametrize("classes", [False, True])
def test_the_other_rows_mean_target_is_a_leak(classes, rng):
    y = pd.Series(rng.integers(2, size=500) if classes else rng.normal(size=500))
    shop = pd.Series(rng.integers(20, size=500)).map("shop {}".format)
    others = (y.groupby(shop).transform("sum") - y) / (y.groupby(shop).transform("size") - 1)
    X = pd.DataFrame({"shop": shop, "rate": others.round(4), "x": rng.normal(size=500)})
    assert list(intake(X, y).dataset.names) == ["shop", "x"] and found(X, y, "leak") == ["rate"]
    assert "x" in intake(X, -3 * X.x + 0.1 * rng.normal(size=500)).dataset.names


def test_a_near_perfect_score_names_the_columns_that_carry_it(rng):
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=list("abcd"))
    told = finding(fd.diagnose(X, X.c**2 + 0.02 * rng.normal(size=300), "linear:degree=2"), "near_perfect")
    assert told["leads"] and told["columns"] == ["c"]


def test_subjects_that_change_the_error_lead_with_both(rng):
    route = np.arange(400) % 20
    X = pd.DataFrame({"route_id": [f"R{each}" for each in route], "load": rng.normal(size=400)})
    told = finding(fd.diagnose(X, rng.normal(0, 9, 20)[route] + rng.normal(size=400), "ridge"), "groups")
    known, new = both_errors(told["message"])
    assert told["leads"] and "groups='none'" in told["message"] and known < 1.3 and new > 5


def test_rows_that_fit_neither_side_of_the_test_split_are_in_the_refit(rng):
    X = pd.DataFrame({"customer_id": rng.integers(40, size=400), "x": rng.normal(size=400)})
    y = X.x + np.arange(400) / 100 + rng.normal(size=400)
    final = fd.diagnose(X, y, "linear", time=np.arange(400)).finalize()
    assert final.to_dict()["rows"]["refitted"] == 400 > final.to_dict()["rows"]["fitted_for_test"] + 50
    assert final.model.predict(X).mean() == approx(y.mean())


def test_drift_is_flagged_where_the_splitter_holds_out_only_some_rows(rng):
    X = pd.DataFrame({"day": pd.date_range("2020", periods=300), "x": rng.normal(size=300)})
    diagnosis = fd.diagnose(X, np.cumsum(rng.normal(size=300)), "boosting", cv=ShuffleSplit(4, random_state=0))
    assert "time='day'" in finding(diagnosis, "time_order")["message"]


@pytest.mark.parametrize("model", ["ridge", "boosting:trees=3"])
def test_intervals_hold_where_most_targets_are_zero(model, rng):
    X, y = rng.normal(size=(3000, 2)), rng.lognormal(7, 1, 3000) * (rng.random(3000) < 0.05)
    low, high = fd.diagnose(X[:500], y[:500], model).finalize().model.predict_interval(X[500:].clip(-3, 3)).T
    assert np.mean((low <= y[500:]) & (y[500:] <= high)) >= 0.87


def test_the_code_of_a_step_prepares_the_table_as_the_audit_did(rng):
    X = pd.DataFrame({"a": rng.uniform(10, 20, 200), "b": rng.uniform(10, 20, 200)})
    y = (X.a - 15) ** 2 + rng.normal(size=200)
    X = X.assign(b=X.b.mask(X.index < 10, -999), copy=2 * y)
    record = fd.diagnose(X, y, Ridge(), test_size=0).to_dict()
    exec(record["next_steps"][0]["code"], names := {"model": Ridge()})
    promised = record["model"]["cv"]["value"] - record["next_steps"][0]["gain"]["value"]
    assert fd.tune(names["model"], X, y, {}, repeats=3, n_jobs=1).table.cv[0] == approx(promised, rel=0.15)


def test_prices_that_look_like_codes_stay_where_the_target_bears_them_out(rng):
    price = rng.choice([9, 19, 29, 99, 999], 300)
    X = pd.DataFrame({"price": price, "z": rng.normal(size=300)})
    assert intake(X, 10 * np.log(price) + rng.normal(size=300)).dataset.repairs == {}
    assert found(X.assign(price=np.minimum(price, 99)), np.minimum(price, 99) + 3 * rng.normal(size=300), "leak") == []


def test_a_lone_unmistakable_code_and_a_cluster_of_wild_cells_are_tamed(rng):
    X = pd.DataFrame({"a": rng.normal(500, 100, 300), "b": rng.normal(size=300), "c": rng.normal(size=300)})
    y = X.a / 10 + 3 * X.b + X.c + rng.normal(size=300)
    rows = intake(X, y).open_rows
    X.loc[rows[0], "a"], X.loc[rows[1:6], "b"], X.loc[rows[10:19], "c"] = -999, [900, 1200, 3000, 500, 750], -888
    values = intake(X, y).dataset.features.values
    assert np.nanmin(values[:, 0]) > 0 and np.abs(values[:, 1:]).max() < 5


def test_an_amount_that_nearly_marks_one_class_leads_with_its_stand_in(rng):
    X = pd.DataFrame({"income": rng.lognormal(10, 0.3, 600), "age": rng.uniform(20, 70, 600)})
    approved = X.age + rng.normal(0, 25, 600) > 30
    spent = rng.lognormal(5, 1.5, 600) * (approved & (rng.random(600) > 0.03))
    diagnosis = fd.diagnose(X.assign(spent=spent, share=(spent + 1) / X.income), approved, "ridge")
    leak = finding(diagnosis, "leak")
    assert leak["leads"] and set(leak["columns"]) == {"spent", "share"} <= set(diagnosis.to_dict()["features"])
    with_them, without = map(float, re.findall(r"([\d.]+)% with", leak["message"]))
    assert with_them < 20 < without


def test_a_frame_is_told_why_its_numbers_stay_categories(rng):
    X = pd.DataFrame({"cylinders": rng.choice(["4", "6", "8"], 120), "weight": rng.normal(size=120)})
    X.loc[5, "cylinders"] = "rotary"
    (told,) = [each for each in intake(X, X.weight + rng.normal(size=120)).findings if each.code == "mixed_column"]
    assert told.columns == ["cylinders"] and "rotary" in told.message

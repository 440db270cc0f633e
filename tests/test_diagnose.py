import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fitdoctor as fd
from tests.data import linear_table, mixed_table, parabola, parabola_truth


def findings(diagnosis):
    return {finding["code"]: finding["columns"] for finding in diagnosis.to_dict()["findings"]}


@pytest.mark.parametrize(("rows", "degree", "verdict"), [(200, 1, "underfit"), (200, 2, "good"), (25, 15, "overfit")])
def test_verdicts_on_the_parabola(rows, degree, verdict):
    assert fd.diagnose(*parabola(rows), model=fd.LinearRegressor(degree)).verdict == verdict


def test_a_shuffled_target_has_no_signal():
    X, y = parabola()
    assert fd.diagnose(X, np.random.default_rng(0).permutation(y)).verdict == "no_signal"


def test_a_tiny_table_is_never_good():
    diagnosis = fd.diagnose(*linear_table(15, 8))
    assert diagnosis.verdict != "good"
    assert len(diagnosis.test_rows) == 0 and "no_test_set" in findings(diagnosis)


@pytest.mark.parametrize("model", [fd.LinearRegressor(), KNeighborsRegressor(1)])
def test_the_split_from_one_table_is_near_the_simulated_truth(model):
    points = np.linspace(-3, 3, 200)
    truth = fd.simulate(model, lambda i: parabola(480, i), parabola_truth, points, repeats=60)
    found = fd.bias_variance(model, *parabola(600, 1000))
    assert (found.bias2, found.variance, found.noise) == approx((truth.bias2, truth.variance, 1), abs=0.25)


def test_the_record_is_strict_consistent_and_blind_to_the_test_rows():
    X, y = mixed_table()
    diagnosis = fd.diagnose(X, y)
    record = json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))
    assert (record["format"], record["task"], record["loss"]) == (1, "regression", "mse")
    assert record["rows"] == {"read": 150, "used": 150, "test": 30}
    cv, floor = record["model"]["cv"], record["floor"]
    assert sum(record["decomposition"].values()) == approx(cv["value"])
    assert min(record["decomposition"].values()) >= 0
    assert cv["low"] < cv["value"] < cv["high"] < record["baseline"]
    assert 0.7 < floor["value"] <= floor["high"] < record["baseline"] / 2

    y.iloc[diagnosis.test_rows] *= -1000
    X.iloc[diagnosis.test_rows, 0] += 1e9
    X.iloc[diagnosis.test_rows, 2] = "new"
    assert fd.diagnose(X, y, n_jobs=1).to_dict() == record


def test_subjects_with_random_targets_have_no_signal():
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(20), 5)
    X = pd.DataFrame(rng.normal(size=(20, 3))[subject] + 0.01 * rng.normal(size=(100, 3))).assign(who=subject)
    diagnosis = fd.diagnose(X, rng.normal(size=20)[subject], groups="who")
    assert diagnosis.verdict == "no_signal"
    assert "who" not in diagnosis.to_dict()["features"]
    assert set(np.bincount(subject[diagnosis.test_rows])) == {0, 5}


def test_test_rows_are_the_latest_and_count_rows_without_a_target():
    X, y = parabola(100)
    y[:10] = np.nan
    diagnosis = fd.diagnose(X, y, "linear:degree=2", time=np.arange(100))
    assert list(diagnosis.test_rows) == list(range(82, 100))
    assert diagnosis.to_dict()["rows"] == {"read": 100, "used": 90, "test": 18}
    assert "missing_target" in findings(diagnosis)


def test_useless_columns_are_left_out_unless_kept_or_selected():
    X, y = mixed_table()
    X = X.assign(row=range(150), name=[f"n{i}" for i in range(150)], unit="cm")
    diagnosis = fd.diagnose(X, y, Ridge(), keep=["name"], drop=["age"])
    assert findings(diagnosis) == {"identifier": ["row"], "constant": ["unit"], "encoded": []}
    assert diagnosis.to_dict()["features"] == ["size", "kind", "name"]
    selecting = make_pipeline(make_column_transformer(("passthrough", ["size", "row"])), Ridge())
    assert fd.diagnose(X, y, selecting).to_dict()["features"] == ["size", "age", "kind", "row"]


def test_a_lone_counting_column_is_a_feature():
    x = np.arange(60)
    assert fd.diagnose(x, 2 * x + np.random.default_rng(0).normal(size=60), "linear").verdict == "good"


def test_classes_keep_their_labels_and_rare_ones_are_named():
    y = np.repeat(["hi", "lo", "odd"], [10, 10, 1])
    X = np.repeat([0.0, 5.0, 2.0], [10, 10, 1]) + np.random.default_rng(0).normal(size=21)
    diagnosis = fd.diagnose(X, y, LinearSVC())
    record = diagnosis.to_dict()
    assert (record["loss"], record["target"]["classes"]) == ("brier", ["hi", "lo", "odd"])
    assert {"rare_class", "no_probabilities"} <= set(findings(diagnosis))
    assert "'odd' (1)" in repr(diagnosis)


@pytest.mark.parametrize(
    ("y", "cause"), [(np.ones(200), "constant"), (np.arange(200) == 3, "all rows but one"), ([None] * 200, "empty")]
)
def test_a_target_with_nothing_to_learn_is_refused(y, cause):
    with pytest.raises(fd.InputError, match=cause):
        fd.diagnose(parabola()[0], y)

"""Tables and models on which the plain rules would give a confident wrong answer."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fitdoctor as fd
from tests.data import mixed_table, parabola


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def logistic_table(rng, rows, intercept=0.0):
    X = rng.normal(size=(rows, 2))
    return X, (rng.random(rows) < expit(1.5 * X[:, 0] + intercept)).astype(int)


def actions(diagnosis):
    return [step["action"] for step in diagnosis.to_dict()["next_steps"]]


@pytest.mark.parametrize("groups", [3, 5, 6])
def test_a_few_groups_hide_no_variance(groups, rng):
    X = rng.normal(size=(240, 1))
    y = X[:, 0] + rng.normal(size=240)
    found = fd.bias_variance(KNeighborsRegressor(1), X, y, groups=np.arange(240) % groups)
    assert found.variance == approx(1, abs=0.35) and found.bias2 < found.variance / 2


def test_a_rare_class_that_is_ranked_well_is_not_called_noise(rng):
    assert fd.diagnose(*logistic_table(rng, 1100, -4.5), "ridge").verdict != "no_signal"


def test_a_classifier_without_probabilities_is_judged_by_its_errors(rng):
    X, y = logistic_table(rng, 1500)
    assert fd.diagnose(X, y, RidgeClassifier()).verdict == "good"
    assert fd.compare({"hard": RidgeClassifier(), "soft": LogisticRegression()}, X, y).winner is None
    assert (
        fd.diagnose(X[:400], np.abs(X[:400, 0]) + 0.2 * rng.normal(size=400) > 0.5, RidgeClassifier()).verdict != "good"
    )


def test_weighted_classes_are_named_as_the_fault(rng):
    diagnosis = fd.diagnose(*logistic_table(rng, 1500, -2.5), LogisticRegression(class_weight="balanced"), metric="auc")
    assert "probabilities are off" in " ".join(repr(diagnosis).split())
    assert "equal_class_weights" in actions(diagnosis)


def test_a_model_too_stiff_for_half_of_the_rows_still_underfits():
    assert fd.diagnose(*parabola(), KNeighborsRegressor(100)).verdict == "underfit"


def test_a_target_whose_causes_multiply_gets_its_floor_and_its_model(rng, tmp_path):
    X = rng.normal(size=(3000, 4))
    truth = np.exp(X @ [0.5, -0.4, 0.3, 0.2])
    y = truth * np.exp(0.05 * rng.normal(size=3000))
    diagnosis = fd.diagnose(X[:300], y[:300])
    record, noise = diagnosis.to_dict(), np.mean(np.square(y - truth))
    assert record["model"]["name"] == "log_linear" and record["floor"]["value"] < 1.5 * noise
    fd.save(diagnosis.finalize().model, tmp_path / "model")
    assert fd.metrics.mse(y[300:], fd.load(tmp_path / "model").predict(X[300:])) < 1.2 * noise


def test_the_log_model_equals_a_refit_on_logs(rng):
    X, y = rng.normal(size=(80, 3)), rng.lognormal(size=80)
    plain = np.exp(make_pipeline(StandardScaler(), Ridge(80 * 0.1)).fit(X, np.log(y)).predict(X))
    assert fd.LogLinearRegressor(alpha=0.1).fit(X, y).predict(X) == approx(plain * y.mean() / plain.mean())


def test_no_step_goes_below_the_floor(rng):
    X = rng.normal(size=(250, 4))
    y = np.expm1(np.maximum(X @ [0.5, -0.4, 0.3, 0.2] + 3 + 0.01 * rng.normal(size=250), 0))
    y[y.argmin()] = 0  # which rules out the built-in model of the log
    record = fd.diagnose(X, y, LinearRegression(), test_size=0).to_dict()
    assert "log_target" in [step["action"] for step in record["next_steps"]]
    assert record["floor"]["value"] <= 1.0001 * (
        record["model"]["cv"]["value"] - record["next_steps"][0]["gain"]["value"]
    )


def test_a_grid_search_is_offered_a_wider_grid():
    X, y = parabola()
    search = GridSearchCV(Ridge(), {"alpha": [1e4, 1e5]}, cv=2)
    assert "wider_grid" in actions(fd.diagnose(X**2, y, search, n_jobs=1))


def test_the_code_of_a_switch_runs_on_a_raw_table():
    X, y = mixed_table()
    blind = make_pipeline(make_column_transformer(("passthrough", ["junk"])), Ridge())
    step = fd.diagnose(X.assign(junk=np.sin(np.arange(len(X)))), y, blind).to_dict()["next_steps"][0]
    exec(step["code"], names := {"fd": fd})
    assert names["model"].fit(X, y).score(X, y) > 0.5


def test_a_column_that_a_function_selects_stays():
    X, y = parabola(100)
    model = make_pipeline(FunctionTransformer(lambda table: table[["x", "id"]]), Ridge())
    frame = pd.DataFrame({"x": X[:, 0], "id": range(100)})
    assert fd.diagnose(frame, y, model, cv=3).to_dict()["features"] == ["x", "id"]


def test_slips_in_a_call_are_named():
    X, y = parabola()
    with pytest.raises(fd.InputError, match="GroupKFold cannot split"):
        fd.tune(Ridge(), X, y, cv=GroupKFold(3))
    with pytest.raises(fd.InputError, match="not its name"):
        fd.diagnose(X, "y")
    with pytest.raises(fd.InputError, match="is None"):
        fd.diagnose(X, y, "gc:enable")

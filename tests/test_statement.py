"""The summary is one consistent statement, and each sentence is true of the numbers beside it."""

import io
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from consistency import contradictions
from pytest import approx
from sklearn.datasets import load_diabetes, load_wine
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import fitdoctor as fd
from fitdoctor.analysis.forecast import forecast, outlook
from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.variance import Response
from fitdoctor.analysis.verdict import Evidence, decompose, verdict
from fitdoctor.record import Record
from fitdoctor.report.summary import summary
from tests.test_hard_verdicts import logistic_table


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def said(diagnosis):
    text = " ".join(repr(diagnosis).split())
    assert contradictions(diagnosis.to_dict(), text) == []
    return text


@pytest.fixture(scope="module")
def full_tree():
    return fd.diagnose(*load_diabetes(return_X_y=True, as_frame=True), DecisionTreeRegressor())


def random_evidence(rng):
    """Of a table whose constant loses 1."""
    reached = rng.choice([0.002, 0.05, 0.5, 0.93, 0.99, 1.0]) * rng.uniform(0.9, 1)
    loss = reached * (1 + rng.choice([0, 0.03, 0.15, 0.6, 3]) * rng.random())
    variance, rise = loss * rng.random() ** 3, rng.choice([0.01, 0.1, 0.4]) * rng.uniform(-0.2, 1)

    def response(loss, variance):
        train = loss * rng.choice([0, 0.5, 0.97])
        halves = loss * (1 + rise)
        return Response(loss, train, halves, halves * (1 + rise), variance, 2 * variance, variance / 9, train, 0.2)

    doubt, excess = rng.choice([0.003, 0.03, 0.15]), 1 - reached / loss
    saves = excess * rng.uniform(0.5, 1) if excess > max(0.04, doubt) and rng.random() < 0.7 else 0.0
    return Evidence(
        baseline=1.0,
        loss=loss,
        model=response(loss, variance),
        stack=response(reached, reached * 0.2 * rng.random()),
        reached=reached,
        signal=Estimate(1 - reached, 1 - reached - doubt, 1 - reached + doubt),
        excess=Estimate(excess, excess - doubt, excess + doubt),
        units=rng.choice([20, 500]),
        ranks=rng.random() < 0.5,
        step_saves=saves,
        stiffening_saves=saves * loss * rng.choice([0, 1]),
    )


def exactly(value):
    return Estimate(value, value, value)


def test_no_generated_summary_contradicts_itself(full_tree, rng):
    seen = Counter()
    for _ in range(600):
        record, evidence = full_tree.to_dict(), random_evidence(rng)
        loss, parts = evidence.loss, decompose(evidence)
        found, today = verdict(evidence, parts), Estimate(loss, 0.9 * loss, 1.1 * loss)
        forecasts = forecast(evidence, parts.noise, today)
        prospect, rows = outlook(evidence, found, forecasts)
        steps = [record["next_steps"][0] | {"gain": exactly(evidence.step_saves * loss)}] * bool(evidence.step_saves)
        if rows:
            step = {"action": "more_rows", "params": {"factor": rows.factor}, "measured": False}
            steps.append(step | {"gain": exactly(loss - rows.value), "code": None, "flags": None})
        record["model"] |= {"cv": today, "train": evidence.model.train, "chosen": not steps and rng.random() < 0.5}
        record |= {
            "baseline": 1.0,
            "signal": {"gain": evidence.signal.value, "measurable": evidence.has_signal, "ranks_rows": evidence.ranks},
            "verdict": found,
        }
        record |= {"floor": {"value": parts.noise, "high": None, "reached": evidence.reached}, "decomposition": parts}
        record = plain(record | {"more_data": forecasts, "more_data_outlook": prospect, "next_steps": steps})
        text = summary(Record.from_dict(record))
        assert contradictions(record, text) == [], text
        seen.update([found, prospect])
    assert len(seen) == 9


def test_the_checker_sees_a_contradiction(full_tree):
    assert "good, though a step saves a tenth" in contradictions(full_tree.to_dict() | {"verdict": "good"}, "")


def test_rows_are_not_advised_where_a_setting_gains_more(full_tree):
    assert full_tree.to_dict()["more_data_outlook"] == "not_worth_collecting"
    assert "Change the model before collecting rows" in said(full_tree)


def test_python_gets_keywords_and_text_that_any_console_can_print(full_tree, monkeypatch):
    assert "--" not in repr(full_tree) and repr(full_tree).encode("cp1252")
    record = full_tree.to_dict()
    record["target"]["name"] = "温度"
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    print(replace(full_tree, _record=Record.from_dict(record)), flush=True)
    assert rb"\u6e29" in sys.stdout.buffer.getvalue()


def test_a_near_perfect_model_is_not_good_while_a_step_halves_its_loss(rng):
    x = rng.uniform(0, 10, (200, 1))
    diagnosis = fd.diagnose(x, 30 * x[:, 0] + 0.3 * x[:, 0] ** 2 + rng.normal(size=200), LinearRegression())
    assert diagnosis.verdict == "underfit" and said(diagnosis)


def test_the_chosen_model_takes_the_log_where_that_helps(rng, tmp_path):
    X = pd.DataFrame({"town": rng.integers(10, size=3400), "month": rng.uniform(0, 12, 3400)})
    truth = np.exp(rng.normal(5, 1.2, 10)[X.town] + 0.5 * np.sin(X.month) + 0.3 * (X.month > 7))
    X, y = X.assign(town=X.town.map("town {}".format)), truth * np.exp(0.03 * rng.normal(size=3400))
    diagnosis = fd.diagnose(X[:400], y[:400])
    assert said(diagnosis) and "'log_target': True" in str(diagnosis.to_dict()["model"]["params"])
    fd.save(diagnosis.finalize().model, tmp_path / "model")
    assert fd.metrics.rmse(y[400:], fd.load(tmp_path / "model").predict(X[400:])) < 3 * fd.metrics.rmse(y, truth)


@pytest.mark.parametrize("zeros", [False, True])
def test_trees_on_the_log_equal_a_refit_on_logs_at_every_stage(zeros, rng):
    X, y = rng.normal(size=(90, 3)), rng.poisson(3, 90) + (not zeros)
    train, new, shift = np.arange(60), np.arange(60, 90), 1 * zeros
    model = fd.BoostingRegressor(2, random_state=0, log_target=True)
    table = fd.tune(model, X, y, {"trees": [5, 20]}, cv=[(train, new)]).table
    for trees, loss in zip(table.trees, table.cv, strict=True):
        of_logs = fd.BoostingRegressor(2, trees, random_state=0).fit(X[train], np.log(y[train] + shift))
        plain = np.exp(of_logs.predict(X))
        expected = plain[new] * (y[train] + shift).mean() / plain[train].mean() - shift
        assert loss == approx(fd.metrics.mse(y[new], expected))


def test_a_weak_signal_that_is_proved_is_called_small(rng):
    X = rng.normal(size=(7000, 1))
    diagnosis = fd.diagnose(X, 0.14 * X[:, 0] + rng.normal(size=7000), "ridge")
    assert diagnosis.verdict == "good" and "The signal is small" in said(diagnosis)


def test_one_neighbour_is_not_called_underfit():
    X, y = load_wine(return_X_y=True)
    diagnosis = fd.diagnose(X, y, make_pipeline(StandardScaler(), KNeighborsClassifier(1)))
    assert diagnosis.verdict in ("overfit", "both", "unclear") and said(diagnosis)


def test_our_own_choice_with_variance_left_is_short_of_rows(rng):
    X = rng.normal(size=(90, 25))
    diagnosis = fd.diagnose(X, X.sum(axis=1) + rng.normal(size=90))
    assert diagnosis.verdict == "overfit" and "Rows are the limit" in said(diagnosis)
    assert "the best that we reached is" in said(diagnosis)


def test_class_weights_are_said_to_shift_the_probabilities_on_purpose(rng):
    text = said(fd.diagnose(*logistic_table(rng, 1100, -2.5), LogisticRegression(class_weight="balanced")))
    assert "shifted on purpose" in text and "ranking of the rows is sound" in text and "misses patterns" not in text


def test_a_good_classifier_without_probabilities_is_offered_no_step_for_them_alone(rng):
    diagnosis = fd.diagnose(*logistic_table(rng, 1300), RidgeClassifier())
    assert diagnosis.verdict == "good" and said(diagnosis)


def test_r2_and_the_typical_miss_agree_forward_in_time(rng):
    X = rng.normal(size=(300, 1))
    y = X[:, 0] * np.linspace(6, 1, 300) + rng.normal(size=300)
    scores = fd.diagnose(X, y, "ridge", metric="r2", time=np.arange(300)).to_dict()["scores"]
    r2, rmse = (
        np.array([each["cv"]["value"], each["floor"], each["baseline"]]) for each in map(scores.get, ("r2", "rmse"))
    )
    assert np.ptp(rmse**2 / (1 - r2)) < 1e-9


def test_a_duration_has_its_errors_in_its_own_form(rng):
    km = rng.uniform(5, 42, 100)
    times = pd.Series(pd.to_timedelta(330 * km + rng.normal(0, 240, 100), "s"), name="finish")
    diagnosis = fd.diagnose(km, times, "linear")
    for text in (said(diagnosis), repr(diagnosis.finalize())):
        assert "0:03:" in text or "0:04:" in text


def test_a_signal_that_a_mistyped_target_hides_sends_the_user_to_that_row():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = 50 + 5 * X[:, 0] + rng.normal(size=200)
    y[[3, 70, 150]] *= 100
    text = " ".join(repr(fd.diagnose(X, y, "ridge", test_size=0)).split())
    assert "Check the rows with an extreme target first" in text and "other columns" not in text

"""Typed results: to JSON and back, from older run folders, and with a metric that is new."""

import doctest
import html
import json
import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import fitdoctor as fd
from fitdoctor.api.diagnose import Diagnosis
from fitdoctor.cli import main
from fitdoctor.diagnosis.recipe import Recipe
from fitdoctor.losses import REGRESSION, Loss, Metric
from fitdoctor.record import FinalResult, Record

# Commit 76f8369 diagnosed, finalized and predicted a generated table here. Only its paths were changed since.
FORMAT_1 = Path(__file__).parent / "run_folders" / "format-1"


def table(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 3))
    return X, X[:, 0] + rng.normal(size=60)


@pytest.fixture(scope="module")
def diagnosis():
    return fd.diagnose(*table(71), "ridge", metric="mae", floor=0.5, n_jobs=1)


def test_results_come_back_from_json_as_they_went(diagnosis):
    stored = {Record: diagnosis.to_dict(), FinalResult: diagnosis.finalize().to_dict(), Recipe: diagnosis.recipe}
    for kind, data in stored.items():
        assert kind.from_dict(json.loads(json.dumps(data, allow_nan=False))).to_dict() == data


def test_null_is_nan_and_names_are_objects(diagnosis):
    record = Record.from_dict(diagnosis.to_dict() | {"baseline": None})
    assert math.isnan(record.baseline) and record.to_dict()["baseline"] is None
    assert record.task is REGRESSION and record.given_floor.metric is REGRESSION.metric("mae")


def test_a_finalized_diagnosis_can_be_pickled(diagnosis):
    final, copy = diagnosis.finalize(), pickle.loads(pickle.dumps(diagnosis))
    assert repr(copy) == repr(diagnosis) and copy.finalize().to_dict() == final.to_dict()


def test_test_rows_are_untouched_for_the_first_model_only(diagnosis):
    assert diagnosis.finalize().untouched
    again, other = (fd.diagnose(*table(71), model, metric="mae", n_jobs=1) for model in ("ridge", "linear"))
    assert not other.finalize().untouched and again.finalize().untouched


def test_a_new_metric_is_shown_by_its_label_and_unit(monkeypatch):
    far = Loss("far", lambda y, predicted: 1.0 * (np.abs(predicted - y[:, None]) > 1), most=1.0)
    monkeypatch.setitem(REGRESSION.metrics, "far", Metric("far", "share of far misses", far, unit="percent"))
    X, y = table(72)
    diagnosis = fd.diagnose(X, y, "linear:degree=1", metric="far", n_jobs=1)
    final, test = diagnosis.finalize(), diagnosis.test_rows
    fitted = fd.LinearRegressor(1).fit(np.delete(X, test, axis=0), np.delete(y, test))
    on_test = f"{np.mean(np.abs(fitted.predict(X[test]) - y[test]) > 1):.1%}"
    on_folds = f"{diagnosis.to_dict()['scores']['far']['cv']['value']:.1%}"
    page = diagnosis.to_html()
    for text, score in ((repr(diagnosis), on_folds), (repr(final), on_test), (page, on_folds), (page, on_test)):
        assert score in text.partition("Share of far misses")[2]


@pytest.mark.parametrize("opened", [True, False])
def test_a_run_folder_of_format_1_finalizes_as_it_did(opened, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "project"))
    openings = Path("run/openings.json")
    (before,) = json.loads(openings.read_text())["openings"]
    if not opened:
        openings.unlink()
    assert main(["finalize", "run", "--json"]) == 0
    result, (after,) = json.loads(capsys.readouterr().out), json.loads(openings.read_text())["openings"]
    assert after["key"] == before["key"] and result["untouched"]
    assert result["test"]["value"] == approx(before["result"]["test"]["value"])
    assert result == before["result"] or not opened
    page = html.unescape(Path("run/report.html").read_text("utf-8"))
    assert "Test score of the ridge regression, fitted on 48 rows" in page and "0.576 (95% range" in page
    predicted = fd.load("run/model.fitdoctor").predict(pd.read_csv("table.csv").drop(columns="y"))
    assert predicted == approx(pd.read_csv("predictions.csv").prediction.to_numpy())

    assert main(["finalize", "run", "--smallest", "--json"]) == 0
    assert not json.loads(capsys.readouterr().out)["untouched"]


def test_the_example_of_finalize_runs():
    (example,) = doctest.DocTestFinder().find(Diagnosis.finalize, globs={})
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed

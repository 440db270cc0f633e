"""Finalizing, the model file, and predicting."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.ensemble import VotingClassifier, VotingRegressor
from sklearn.linear_model import Ridge

import fitdoctor as fd
from fitdoctor.cli import main
from fitdoctor.models.table_model import UnfamiliarInputWarning
from tests.data import mixed_table, parabola

FIXTURES = Path(__file__).parent / "model_files"


def every_kind_of_column(rows=260):
    X, y = mixed_table(rows)
    return X.assign(day=pd.date_range("2020-01-01", periods=rows), shop=[f"s{i % 60}" for i in range(rows)]), y


def every_family(task):
    settings = {"Linear": (2, 0.01, 0.5), "Boosting": (2, 9), "Kernel": (), "Additive": (), "MLP": (3, 0.0, 0.01, 5)}
    members = [(name, getattr(fd, name + task)(*values)) for name, values in settings.items()]
    return VotingRegressor(members) if task == "Regressor" else VotingClassifier(members, voting="soft")


def test_every_family_predicts_the_same_in_a_new_process(tmp_path):
    (X, y), expected = every_kind_of_column(), []
    for task, target in (("Regressor", y), ("Classifier", np.array(["lo", "mid", "hi"])[np.digitize(y, [9, 13])])):
        for estimator in (blend := every_family(task), *dict(blend.estimators).values()):
            model = fd.TableModel(estimator).fit(X, target)
            fd.save(model, tmp_path / f"{len(expected)}.fitdoctor")
            expected.append(getattr(model, "predict_proba", model.predict)(X).tolist())
    X.to_parquet(tmp_path / "X.parquet")
    code = """
import json, pandas as pd, fitdoctor as fd
models = [fd.load(f"{i}.fitdoctor") for i in range(12)]
print(json.dumps([getattr(m, "predict_proba", m.predict)(pd.read_parquet("X.parquet")).tolist() for m in models]))
"""
    for loaded, saved in zip(
        json.loads(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)), expected, strict=True
    ):
        assert np.array(loaded) == approx(np.array(saved), rel=1e-9, abs=1e-12)


@pytest.mark.parametrize("name", ["regressor", "classifier", "chebyshev", "log-linear"])
def test_files_of_format_1_still_predict_the_same(name):
    expected = json.loads((FIXTURES / "format-1.json").read_text())
    model = fd.load(FIXTURES / f"format-1-{name}.fitdoctor")
    found = getattr(model, "predict_proba", model.predict)(pd.DataFrame(expected["rows"]))
    assert found == approx(np.array(expected[name]), rel=1e-7)


def test_a_directly_fitted_estimator_can_be_saved_but_a_foreign_one_cannot(tmp_path):
    X, y = parabola()
    model = fd.LinearRegressor(20).fit(X + 1000, y)
    fd.save(model, tmp_path / "m")
    assert fd.load(tmp_path / "m").predict(X + 1000) == approx(model.predict(X + 1000))
    with pytest.raises(fd.InputError, match="built-in"):
        fd.save(Ridge().fit(X, y), tmp_path / "m")


def test_the_test_score_is_of_the_fit_without_the_test_rows_and_the_model_of_all():
    X, y = parabola(seed=1)
    first, second = fd.diagnose(X, y, Ridge()), fd.diagnose(X, y, fd.LinearRegressor(2))
    test = first.test_rows
    assert list(test) == list(second.test_rows)
    final = first.finalize()
    honest = Ridge().fit(np.delete(X, test, axis=0), np.delete(y, test))
    assert final.test.low < final.test.value == approx(fd.metrics.mse(y[test], honest.predict(X[test])))
    assert isinstance(final.model, Ridge) and final.model.coef_ == approx(Ridge().fit(X, y).coef_)
    assert first.finalize() is final and final.untouched
    y[0] += 1
    with pytest.raises(fd.InputError, match="changed"):
        second.finalize()
    y[0] = parabola(seed=1)[1][0]
    assert "no longer untouched" in repr(second.finalize())


def test_a_users_model_that_needed_encoding_comes_back_taking_the_raw_table():
    X, y = mixed_table(45)
    final = fd.diagnose(X := X.assign(row=range(45)), y, Ridge()).finalize()
    assert final.test is None and "No test set" in repr(final)
    assert fd.metrics.r2(y, final.model.predict(X)) > 0.8 and isinstance(final.model[-1], Ridge)


def test_intervals_hold_and_the_smallest_model_can_be_chosen():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_800, 6))
    y = X[:, 1] - X[:, 4] + rng.standard_t(4, 20_800) / 2
    diagnosis = fd.diagnose(X[:800], y[:800], "ridge")
    for smallest in (False, True):
        final = diagnosis.finalize(smallest)
        low, high = final.model.predict_interval(X[800:].clip(-4, 4)).T
        assert 0.88 <= np.mean((low <= y[800:]) & (y[800:] <= high)) <= 0.93
    assert sorted(final.to_dict()["features"]) == ["x1", "x4"]


@pytest.fixture(scope="module")
def finalized(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    X, y = mixed_table(120)
    X.assign(label=np.where(y > 11, "=1+1", "<b>x</b>")).to_csv(folder / "table.csv", index=False)
    assert (
        main(["diagnose", str(folder / "table.csv"), "--target", "label", "--model", "ridge", "--out", str(folder)])
        == 0
    )
    assert main(["finalize", str(folder)]) == 0
    return folder


def predict(finalized, table, capsys, model=None):
    table.to_csv(finalized / "new.csv", index=False)
    capsys.readouterr()
    code = main(["predict", str(model or finalized / "model.fitdoctor"), str(finalized / "new.csv")])
    printed = capsys.readouterr()
    return code, pd.read_csv(io.StringIO(printed.out)) if code == 0 else None, printed.err


def test_predicting_matches_columns_by_name_and_keeps_labels_as_text(finalized, capsys):
    X, _ = mixed_table(30, seed=1)
    _, plain, notes = predict(finalized, X, capsys)
    assert notes == "" and set(plain.prediction) == {"'=1+1", "<b>x</b>"}
    assert plain["probability_=1+1"].to_numpy() == approx(fd.load(finalized / "model.fitdoctor").predict_proba(X)[:, 1])
    assert predict(finalized, X[["kind", "age", "size"]].assign(extra="x"), capsys)[1].equals(plain)


def test_unfamiliar_cells_are_counted_and_bad_ones_refused(finalized, capsys):
    X = pd.DataFrame({"size": [5, 900, np.nan], "age": [0, 0, 0], "kind": ["new", "new", None]})
    _, predictions, notes = predict(finalized, X, capsys)
    assert predictions.notna().all(axis=None) and len(predictions) == 3
    assert "'kind': 2 rows with an unseen" in notes and "'size': 1 row with a value out of range" in notes
    with pytest.warns(UnfamiliarInputWarning, match="2 rows"):
        fd.load(finalized / "model.fitdoctor").predict(X)
    for bad, causes in (
        (X.assign(age=[0, "oops", 1]), ("'age'", "line 3", "oops")),
        (X.drop(columns="age"), ("'age'",)),
    ):
        code, _, message = predict(finalized, bad, capsys)
        assert code == 2 and all(cause in message for cause in causes)
        with pytest.raises(fd.InputError, match=causes[-1]):
            fd.load(finalized / "model.fitdoctor").predict(bad)


def test_cut_foreign_and_newer_files_are_refused(finalized, tmp_path, capsys):
    whole = (finalized / "model.fitdoctor").read_bytes()
    with zipfile.ZipFile(newer := io.BytesIO(), "w") as archive:
        archive.writestr("model.json", json.dumps({"kind": "fitdoctor model", "format": 99}))
    for contents, cause in (
        (whole[:-40], "cut short"),
        (b"\x80\x04N.", "not a fitdoctor"),
        (newer.getvalue(), "newer"),
    ):
        (tmp_path / "bad").write_bytes(contents)
        code, _, message = predict(finalized, mixed_table(3)[0], capsys, tmp_path / "bad")
        assert code == 2 and cause in message


def test_no_output_overwrites_an_input(finalized):
    table, before = finalized / "table.csv", (finalized / "table.csv").read_bytes()
    assert main(["predict", str(finalized / "model.fitdoctor"), str(table), "--out", str(table)]) == 2
    assert table.read_bytes() == before


def test_an_own_model_that_was_edited_since_its_diagnosis_is_refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = parabola(60)
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv("table.csv", index=False)
    Path("edited.py").write_text("from sklearn.linear_model import Ridge\nmodel = Ridge(2)")
    assert main(["diagnose", "table.csv", "--target", "y", "--model", "edited:model", "--out", "run"]) == 0
    assert main(["finalize", "run"]) == 0
    sys.modules["edited"].model.set_params(alpha=3)
    assert main(["finalize", "run"]) == 2 and "has changed" in capsys.readouterr().err


def test_the_folder_records_openings_and_keeps_models(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    X, y = parabola(80)
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv("table.csv", index=False)

    def run(*arguments):
        assert main([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    run("diagnose", "table.csv", "--target", "y", "--model", "linear", "--out", "run")
    first, model = run("finalize", "run"), Path("run/model.fitdoctor").read_bytes()
    assert first["untouched"] and run("finalize", "run") == first
    run("diagnose", "table.csv", "--target", "y", "--model", "linear:degree=2", "--out", "run")
    assert Path("run/model.fitdoctor").read_bytes() == model

    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    with monkeypatch.context() as full_disk:
        full_disk.setattr("os.fsync", lambda _: (_ for _ in ()).throw(OSError(28, "No space left on device")))
        assert main(["finalize", "run"]) == 2
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before

    assert not run("finalize", "run")["untouched"]
    assert [path.read_bytes() for path in Path("run").glob("model-*.fitdoctor")] == [model]
    run("diagnose", "table.csv", "--target", "y", "--model", "linear", "--out", "run", "--metric", "mae")
    assert "mae" in run("finalize", "run")["scores"]
    with open("table.csv", "a") as file:
        file.write("1,2\n")
    assert main(["finalize", "run"]) == 2 and "has changed" in capsys.readouterr().err


def test_times_truths_and_a_large_file_with_a_late_oddity_predict_as_in_the_library(tmp_path, capsys):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"at": [f"{hour:02}:30" for hour in rng.integers(24, size=300_000)], "x": rng.normal(size=300_000)}
    )
    X["open"] = rng.choice(["true", "false", ""], len(X))
    lines = X.to_csv(index=False, lineterminator="\n").splitlines(keepends=True)
    # A blank line in the last block sends it, and it alone, down the careful path.
    (tmp_path / "new.csv").write_text("".join([*lines[:-5], "\n", *lines[-5:]]))
    table = fd.read_table(tmp_path / "new.csv")
    model = fd.TableModel(fd.LinearRegressor(alpha=0.1)).fit(table, X.x + table["at"].dt.seconds / 3600)
    fd.save(model, tmp_path / "model")
    assert main(["predict", str(tmp_path / "model"), str(tmp_path / "new.csv")]) == 0
    np.testing.assert_allclose(pd.read_csv(io.StringIO(capsys.readouterr().out)).prediction, model.predict(table))


def test_a_vote_of_built_in_models_takes_its_weights_as_an_array():
    X = np.random.default_rng(0).normal(size=(40, 2))
    members, y = [("line", fd.LinearRegressor()), ("curve", fd.LinearRegressor(degree=2))], X[:, 0] ** 2
    vote = VotingRegressor(members, weights=np.array([1.0, 2.0]))
    assert np.allclose(fd.TableModel(vote).fit(X, y).predict(X), vote.fit(X, y).predict(X))


def test_a_users_class_that_is_named_like_a_family_is_not_taken_for_it():
    X = np.random.default_rng(0).normal(size=(40, 2))
    model = type("blend", (fd.LinearRegressor,), {})()
    assert "your blend" in repr(fd.diagnose(X[:, :1], X.sum(axis=1), model, n_jobs=1))

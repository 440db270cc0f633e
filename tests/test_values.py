"""A value keeps its identity and meaning from a frame to the prediction."""

import datetime as dt
import io
import json
import sys
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fitdoctor as fd
from fitdoctor.cli import main
from fitdoctor.data.dataset import make_dataset, rows_with_target
from fitdoctor.data.features import Repair
from fitdoctor.data.schema import Schema
from fitdoctor.losses import REGRESSION
from fitdoctor.models.table_model import UnfamiliarInputWarning, in_own_form
from fitdoctor.tables import rows as reading_rows
from fitdoctor.text import span

pytestmark = pytest.mark.filterwarnings("ignore::fitdoctor.models.table_model.UnfamiliarInputWarning")
FIXTURES = Path(__file__).parent / "model_files"
ROWS = 120
K = np.random.default_rng(0).permutation(ROWS)
X0 = np.random.default_rng(1).normal(size=ROWS)
DAYS = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(K, "D"))


def fit(X, y, estimator=None):
    return fd.TableModel(estimator or fd.LinearRegressor(alpha=1e-9)).fit(X, y)


@pytest.fixture
def command(tmp_path, capsys):
    """Predicts a CSV's text with a saved model. Gives the output as text, or None for a refusal; and the messages."""

    def run(model, text):
        fd.save(model, tmp_path / "model")
        (tmp_path / "new.csv").write_text(text, encoding="utf-8")
        refused = main(["predict", str(tmp_path / "model"), str(tmp_path / "new.csv")])
        out, messages = capsys.readouterr()
        assert not (refused and out)
        return None if refused else pd.read_csv(io.StringIO(out), dtype=str), messages

    return run


SPELLED = {
    "thousands": (37 * K, [f"{37 * k:,}" for k in K]),
    "dollars": (K + 5, [f"${k + 5}" for k in K]),
    "percent": (K + 5, [f"{k + 5}%" for k in K]),
    "decimal comma": (K / 8, [f"{k / 8}".replace(".", ",") for k in K]),
    "day first": (DAYS, DAYS.dt.strftime("%d/%m/%Y")),
    "month first": (DAYS, DAYS.dt.strftime("%m/%d/%Y")),
    "hours": (pd.to_timedelta(37 * K, "min"), [f"{37 * k // 60}:{37 * k % 60:02}" for k in K]),
}


@pytest.mark.parametrize("way", SPELLED)
def test_values_in_text_are_converted_and_predict_as_the_values_do(way, command):
    values, text = (pd.DataFrame({"a": each, "x": X0}) for each in SPELLED[way])
    model = fit(text, y := K + X0)
    assert list(make_dataset(text, y, None).converted) == ["a"]
    assert model.predict(text) == approx(y, abs=1e-3) and model.predict(values) == approx(y, abs=1e-3)
    row = np.flatnonzero(K == 33)  # 03/02/2024 or 1,221, which alone could be read in two ways
    assert model.predict(text.iloc[row]) == approx(y[row], abs=1e-3)
    out, _ = command(model, text.iloc[row].assign(x=0).to_csv(index=False))
    assert float(out.prediction[0]) == approx(33, abs=1e-3)


def test_ambiguous_text_is_refused_unless_the_column_is_exempt_or_selected():
    X = pd.DataFrame({"day": [f"{1 + k % 12:02}/{1 + k // 12:02}/2024" for k in K], "pay": SPELLED["dollars"][1]})
    with pytest.raises(fd.InputError, match=r"'day' holds .* may be 2024-.* or 2024-.*Convert"):
        make_dataset(X, X0, None)
    assert make_dataset(X, X0, None, exempt=["day"]).table.pay.tolist() == (K + 5).tolist()
    dataset = make_dataset(X, X0, None, selected=["day", "pay"]).take(np.arange(9))
    assert dataset.table.equals(X[:9]) and not dataset.is_altered
    assert dataset.features.values[:, 1].tolist() == (K + 5)[:9].tolist()
    assert Schema.of(dataset.features, list(X)).select(X).equals(X)
    settled = make_dataset(X.assign(other="31/01/2024"), X0, None)
    assert settled.table.day.dt.day.tolist() == (1 + K % 12).tolist()


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table, lambda columns: pd.DataFrame(columns).values])
def test_a_user_s_model_gets_new_rows_as_it_got_the_training_rows(kind):
    X = kind({"pay": SPELLED["dollars"][1], "b": np.where(K == 3, -999, K), "c": np.where(K == 3, -999, K)})
    before, dataset = np.array(X), make_dataset(X, X0, None)
    dataset = dataset.repaired(dict.fromkeys(dataset.names[1:], Repair((-999,), (0, 99))), dataset.names[2:])
    repaired = np.where(K == 3, np.nan, K.clip(0, 99))
    schema = Schema.of(dataset.features, list(dataset.names))
    for table in (dataset.table, schema.select(X)):
        assert type(table) is type(X)
        np.testing.assert_equal(np.array(table).astype(float).T, [K + 5, repaired, np.where(K == 3, -999, K)])
    for features in (dataset.features, schema.features(X)):
        np.testing.assert_equal(features.values.T, [K + 5, repaired, repaired])
    assert (np.array(X) == before).all()


def test_the_target_and_the_time_are_converted_too():
    y = ["-" if k == 0 else f"${37 * k:,}" for k in K]
    X = pd.DataFrame({"x": X0, "day": DAYS.dt.strftime("%d/%m/%Y")})
    dataset = make_dataset(X, y, None, time="day", rows=rows_with_target(X, y))
    assert dataset.target.values.tolist() == (37 * K[K > 0]).tolist()
    assert dataset.structure.time.tolist() == (K[K > 0] - 1).tolist()
    assert set(make_dataset(X, np.resize(["none", "1", "2"], ROWS), None).target.classes) == {"none", "1", "2"}


LONG = 2**60 + K % 3
CODES = {
    "versions": np.array(["1.1", "1.10", "1.2"])[K % 3],
    "zeros": np.array(["01", "1", "2"])[K % 3],
    "int64": LONG,
    "nullable": pd.array([None, *LONG[1:]], "Int64"),
    "arrow": pd.array([None, *LONG[1:]], "int64[pyarrow]"),
    "beyond int64": np.array([10**30 + int(k) % 3 for k in K]),
}


@pytest.mark.parametrize("way", CODES)
def test_codes_that_floats_would_merge_stay_apart(way, command):
    X, y = pd.DataFrame({"code": CODES[way]}), np.array([5.0, 40, 10])[K % 3]
    model = fit(X, y)
    assert model.predict(X) == approx(y, abs=1e-3)
    assert model.predict(X.to_dict("records")) == approx(y, abs=1e-3)
    assert command(model, X[1:9].to_csv(index=False))[0].prediction.astype(float).tolist() == approx(y[1:9], abs=1e-3)
    with pytest.raises(fd.InputError, match="'code' came as numbers"):
        model.predict(X.astype(float))
    assert make_dataset(y[1:], X.code[1:], None).target.class_count == 3
    assert fit(pd.get_dummies(y[1:]), X.code[1:], fd.LinearClassifier()).predict(pd.get_dummies(y[1:])).tolist() == [
        *X.code[1:]
    ]


def test_long_integers_with_a_gap_stay_apart_in_polars():
    X, y = pl.DataFrame({"code": [None, *LONG[1:].tolist()]}), np.array([5.0, 40, 10])[K % 3]
    assert fit(X, y).predict(X) == approx(y, abs=1e-3)


TIMES = pd.to_timedelta(7 * K, "min")
TYPED = {
    "timestamp": (DAYS + TIMES, pa.array(DAYS + TIMES).cast(pa.timestamp("ms"))),
    "zoned": ((DAYS + TIMES).dt.tz_localize("Asia/Tokyo"), pa.array((DAYS + TIMES).dt.tz_localize("Asia/Tokyo"))),
    "date": (DAYS, pa.array(DAYS.dt.date)),
    "time": (TIMES, pa.array((DAYS + TIMES).dt.time)),
    "duration": (TIMES, pa.array(TIMES).cast(pa.duration("ms"))),
    "decimal": (K / 10, pa.array([Decimal(int(k)) / 10 for k in K])),
    "dictionary": (np.array(["b", "a", "c"])[K % 3], pa.array(np.array(["b", "a", "c"])[K % 3]).dictionary_encode()),
    "boolean": (K % 2 == 0, pa.array(K % 2 == 0)),
    "integer": (K, pa.array(K, pa.int16())),
}
BACK_ENDS = {
    "arrow": lambda cells: pd.DataFrame({"a": pd.arrays.ArrowExtensionArray(cells)}),
    "objects": lambda cells: pd.DataFrame({"a": pd.Series(cells.to_pylist(), dtype=object)}),
    "nullable": lambda cells: pa.table({"a": cells}).to_pandas().convert_dtypes(),
    "polars": lambda cells: pl.from_arrow(pa.table({"a": cells})),
    "table": lambda cells: pa.table({"a": cells}),
}


@pytest.mark.parametrize("back_end", BACK_ENDS)
@pytest.mark.parametrize("kind", TYPED)
def test_every_back_end_reads_as_numpy_does(kind, back_end):
    plain, other = pd.DataFrame({"a": TYPED[kind][0]}), BACK_ENDS[back_end](TYPED[kind][1])
    expected, found = (
        make_dataset(X, X["a"], None, time=None if kind == "dictionary" else "a") for X in (plain, other)
    )
    np.testing.assert_equal(found.features.values, expected.features.values)
    np.testing.assert_equal(found.structure.time, expected.structure.time)
    np.testing.assert_equal(found.target.labels(K), expected.target.labels(K))
    assert (found.target.form, found.features.clocks) == (expected.target.form, expected.features.clocks)
    np.testing.assert_equal(Schema.of(expected.features, ["a"]).features(other).values, expected.features.values)
    gappy = BACK_ENDS[back_end](TYPED[kind][1].take(pa.array([None, *range(1, ROWS)])))
    assert np.isnan(make_dataset(gappy, X0, None).features.values[:, 0]).tolist() == [True] + [False] * (ROWS - 1)


@pytest.mark.parametrize("unit", ["ns", "s"])
def test_date_labels_come_back_as_dates(unit, command, tmp_path):
    y = np.where(X0 > 0, np.datetime64("2024-01-31", unit), np.datetime64("2023-05-01", unit))
    model = fit(pd.DataFrame({"x": X0}), y, fd.LinearClassifier())
    assert command(model, "x\n2\n-2\n")[0].prediction.tolist() == ["2024-01-31", "2023-05-01"]
    found = fd.load(tmp_path / "model").predict([[2.0]])
    assert found.dtype.kind == "M" and found[0] == np.datetime64("2024-01-31")


@pytest.mark.parametrize("estimator", [fd.LinearRegressor(2, 1e-9), fd.BoostingRegressor(2, 80)])
@pytest.mark.parametrize("unknown", ["other", None])
def test_an_unseen_level_gets_the_mix_of_the_known_ones(estimator, unknown):
    model = fit(pd.DataFrame({"g": np.where(K % 4, "b", "a"), "x": X0}), np.where(K % 4, 10, 50) + X0, estimator)
    a, b, other = model.predict(pd.DataFrame({"g": ["a", "b", unknown], "x": 0.0}))
    assert a - b > 30 and other == approx(a / 4 + 3 * b / 4)


def test_a_fold_encodes_a_level_that_it_lacks_as_the_training_shares():
    dataset = make_dataset(pd.DataFrame({"g": [*"abbbc"]}), np.arange(5.0), REGRESSION)
    assert dataset.encoder(np.arange(4)).encode(dataset.features).ravel().tolist() == [0, 1, 1, 1, 0.75]


HOURS = pd.Series(pd.Timestamp("2024-03-27") + pd.to_timedelta(2 * K + 1, "h"))  # Berlin's clocks change meanwhile
DAILY = np.sin(2 * np.pi * HOURS.dt.hour / 24).to_numpy()
CLOCKS = {
    "none": HOURS,
    "zone": HOURS.dt.tz_localize("Europe/Berlin"),
    "offset": HOURS.dt.tz_localize(dt.timezone(dt.timedelta(hours=-7))),
    "offset in text": HOURS.dt.strftime("%Y-%m-%dT%H:%M+05:30"),
}


@pytest.mark.parametrize("way", CLOCKS)
def test_a_model_keeps_the_training_clock(way, command):
    model = fit(pd.DataFrame({"t": CLOCKS[way]}), DAILY)
    if way == "none":
        same = [CLOCKS["zone"], CLOCKS["offset"], CLOCKS["offset in text"]]
    else:
        same = [HOURS, pd.to_datetime(CLOCKS[way], utc=True).dt.tz_convert("Asia/Tokyo")]
    for new in (pd.DataFrame({"t": times}) for times in same):
        assert model.predict(new) == approx(DAILY, abs=1e-3)
        out, _ = command(model, new[K < 30].to_csv(index=False))
        assert out.prediction.astype(float).tolist() == approx(DAILY[K < 30], abs=1e-3)


def test_times_are_refused_where_several_offsets_meet_none(command):
    mixed, local = pd.DataFrame({"t": CLOCKS["zone"].astype(str)}), pd.DataFrame({"t": HOURS})
    for trained, new in ((mixed, local), (local, mixed)):
        with pytest.raises(fd.InputError, match=r"'t' had .* ambiguous"):
            fit(trained, DAILY).predict(new)
        assert "ambiguous" in command(fit(trained, DAILY), new.to_csv(index=False))[1]
    assert fit(mixed, K).predict(pd.DataFrame({"t": CLOCKS["zone"]})) == approx(fit(mixed, K).predict(mixed))


def test_an_emptied_column_is_refused_and_many_gaps_are_reported(command, monkeypatch):
    X = pd.DataFrame({"a": K, "b": np.where(K % 10, X0, np.nan)})
    model = fit(X, K + 0.5)
    with pytest.raises(fd.InputError, match="no value in 'a'"):
        model.predict(X.assign(a=None))
    with pytest.warns(UnfamiliarInputWarning, match="'a': no value in 1 of 1 row, against none"):
        assert model.predict([{"a": None, "b": 0}]) == approx(np.median(K) + 0.5, abs=0.01)
    with pytest.warns(UnfamiliarInputWarning, match="'b': no value in 120 of 120 rows, against 10.0%"):
        model.predict(X.assign(b=np.nan))
    assert command(model, X.to_csv(index=False))[1] == ""
    monkeypatch.setattr(reading_rows, "rows_per_batch", lambda columns: 10)
    out, message = command(model, X.assign(a=None, b=0).to_csv(index=False))
    assert out is None and "All 120 rows have no value in 'a'" in message
    out, message = command(model, X.assign(a=X.a.mask(X.index < 60), b=0).to_csv(index=False))
    assert "60 of 120 rows" in message and out.prediction[60:].astype(float).tolist() == approx(K[60:] + 0.5, abs=0.01)


def test_names_that_differ_in_spaces_stay_apart(command):
    X = pd.DataFrame({"a": K, "a ": X0})
    model = fit(X, y := K + 100 * X0)
    assert model.predict(X[["a ", "a"]]) == approx(y, abs=1e-3)
    assert command(model, "a ,a\n1,2\n")[0].prediction.astype(float)[0] == approx(102)
    with pytest.raises(fd.InputError, match="needs the column 'a '"):
        model.predict(X[["a"]])
    assert fit(X[["a "]], X0).predict(X.rename(columns={"a": "b", "a ": " a"})) == approx(X0, abs=1e-3)


@pytest.mark.parametrize("trained", [(True, False), ("yes", "no"), ("true", "false")])
@pytest.mark.parametrize("new", [(True, False), ("Yes", "No"), (1, 0)])
def test_yes_and_true_are_the_same(trained, new):
    model = fit(pd.DataFrame({"member": np.where(K % 2, *trained)}), K % 2 * 10.0)
    assert model.predict(pd.DataFrame({"member": new})) == approx([10, 0], abs=1e-3)


def test_huge_features_are_refused_in_a_line():
    X = pd.DataFrame({"a": X0, "b": K})
    with pytest.raises(fd.InputError, match=r"'a' holds .*e\+\d+, which is too large"):
        fd.diagnose(X.assign(a=1e300 * X0), K + X0)
    model = fit(X, K + X0**4, fd.LinearRegressor(4))
    for size in (1e300, 1e100):
        with pytest.raises(fd.InputError, match=r"'a' holds 1e\+\d+"):
            model.predict(X.assign(a=size))


def test_a_terminal_is_shown_a_label_s_escapes_as_text(command, monkeypatch):
    model = fit(pd.DataFrame({"x": X0}), np.where(X0 > 0, "\x1b[2Jup", "down"), fd.LinearClassifier())
    assert command(model, "x\n2\n")[0].prediction[0] == "\x1b[2Jup"
    monkeypatch.setattr(sys.stdout.buffer, "isatty", lambda: True)
    out, _ = command(model, "x\n2\n")
    assert out.prediction[0] == r"\x1b[2Jup" and "\x1b" not in "".join(out.columns)


def test_any_estimator_can_be_put_behind_the_encoding(tmp_path):
    X, y = pd.DataFrame({"g": np.where(K % 2, "u", "v"), "x": X0}), np.exp(K % 2 + X0)
    model = fit(X, y, TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp))
    assert model.predict(X) == approx(y)
    with pytest.raises(fd.InputError, match="built-in models only"):
        fd.save(model, tmp_path / "model")
    labelled = fit(X, X.g, LinearSVC())
    assert labelled.score(X, X.g) == 1 and not hasattr(labelled, "predict_proba")
    with pytest.raises(fd.InputError, match="Pipeline failed on the encoded table"):
        fit(X, y, make_pipeline(make_column_transformer(("passthrough", ["x"])), LinearRegression()))


@pytest.mark.parametrize(
    ("y", "typed"),
    [
        (pd.to_timedelta(9320 + 61 * K, "s"), "2:35:20"),
        (pd.to_timedelta(1250 + 10 * K, "ms"), "0:00:01.250"),
        (DAYS + pd.Timedelta(days=30), "2024-01-31"),
        (DAYS + pd.Timedelta(hours=18), "2024-01-01 18:00:00"),
    ],
)
def test_durations_and_dates_are_predicted_in_their_own_form(y, typed, command):
    model = fit(X := pd.DataFrame({"k": K}), y, fd.LinearRegressor(alpha=0))
    assert (model.predict(X) == y.to_numpy()).all() and model.score(X, y) == approx(1)
    assert command(model, "k\n0\n")[0].prediction[0] == typed
    target = make_dataset(X, y, None).target
    assert (in_own_form(LinearRegression().fit(X, target.values), target).predict(X) == y.to_numpy()).all()


def test_records_with_a_duration_in_text_are_diagnosed_and_shipped(command):
    seconds = (5000 + 60 * K + 100 * X0).astype(int)
    records, y = [{"km": k} for k in K], [str(dt.timedelta(seconds=int(each))) for each in seconds]
    model = fd.diagnose(records, y, "ridge", n_jobs=1).finalize().model
    low, high = model.predict_interval(records).T / np.timedelta64(1, "s")
    assert 0.8 < np.mean((low <= seconds) & (seconds <= high)) < 1
    row = pd.to_timedelta(command(model, "km\n10\n")[0].iloc[0]).dt.total_seconds()
    assert row.low < row.prediction == approx(5600, abs=60)


def test_the_size_of_an_error_reads_in_the_target_s_form():
    found = [span(252 / 86_400, "duration"), span(3.2, "date"), span(0.25, "date"), span(0.25, "number")]
    assert found == ["0:04:12", "3.20 days", "6.00 hours", "0.250"]


@pytest.mark.parametrize("name", ["duration", "date-labels"])
def test_files_of_format_2_still_predict_the_same(name):
    expected = json.loads((FIXTURES / "format-2.json").read_text())
    model = fd.load(FIXTURES / f"format-2-{name}.fitdoctor")
    assert list(map(str, pd.Series(model.predict(expected["rows"])))) == expected[name]
    if name == "date-labels":
        assert model.predict_proba(expected["rows"]) == approx(np.array(expected["probabilities"]))


@pytest.mark.parametrize("back_end", ["arrow", "polars"])
def test_a_user_s_model_gets_dates_as_it_does_from_numpy(back_end):
    tables = pd.DataFrame({"a": HOURS, "x": X0}), BACK_ENDS[back_end](pa.array(HOURS))
    tables = tables[0], tables[1].assign(x=X0) if back_end == "arrow" else tables[1].with_columns(x=X0)
    plain, other = (fd.tune(LinearRegression(), X, DAILY + X0, {}, cv=2, n_jobs=1).table.cv[0] for X in tables)
    assert plain < 1e-6 and other < 1e-6


def test_a_user_s_finalized_model_reads_text_and_predicts_durations():
    unclear = [f"{1 + k % 12:02}/{1 + k // 12:02}/2024" for k in K]
    X, y = (
        pd.DataFrame({"pay": SPELLED["dollars"][1], "x": X0}),
        pd.to_timedelta(np.round(60 * K + 600 * X0 + 5000 + K % 7), "s"),
    )
    for table, options in ((X, {}), (X.assign(day=unclear), {"drop": ["day"]})):
        model = fd.diagnose(table, y, LinearRegression(), n_jobs=1, **options).finalize().model
        assert np.abs(model.predict(table) - y).max() < pd.Timedelta(seconds=9)


@pytest.mark.parametrize("way", SPELLED)
@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_values_in_a_categorical_of_many_levels_are_converted(way, kind):
    values = pd.DataFrame({"a": SPELLED[way][0], "x": X0})
    text = values.assign(a=pd.Categorical(SPELLED[way][1]))
    dataset, expected = make_dataset(kind(text), text.a, None), make_dataset(values, values.a, None)
    assert dataset.features.values == approx(expected.features.values)
    assert dataset.target.values == approx(expected.target.values)
    assert Schema.of(dataset.features, ["a", "x"]).select(text[:3]).a.tolist() == values.a[:3].tolist()


@pytest.mark.parametrize(
    "cells",
    [
        [f"{k % 5},000" for k in K],
        [f"{k:05}" for k in K],
        [f"{90_000 + k % 40}" for k in K],
        [f"1.{k}" for k in K],
        [f"shop {k}" for k in K],
    ],
)
def test_a_categorical_of_few_levels_or_of_codes_stays_categories(cells):
    assert set(make_dataset(pd.DataFrame({"a": pd.Categorical(cells)}), X0, None).features.levels[0]) == set(cells)


def test_a_clipped_cell_is_reported(command):
    model = fd.TableModel(fd.LinearRegressor(alpha=1e-9), missing={"a": [-999]}, clip={"a": (0, 119)})
    model.fit(pd.DataFrame({"a": K}), K + 0.5)
    note = "'a': 2 rows with a value out of range, which was taken as the nearest usual value."
    with pytest.warns(UnfamiliarInputWarning, match=note):
        assert model.predict(pd.DataFrame({"a": [5000, -40, 7, -999]}))[:3] == approx([119.5, 0.5, 7.5], abs=1e-3)
    assert note in command(model, "a\n5000\n-40\n7\n")[1]
    assert command(model, "a\n119\n0\n")[1] == ""


@pytest.mark.parametrize("estimator", [fd.LinearRegressor(2, 1e-9), fd.BoostingRegressor(2, 80)])
def test_a_missing_truth_gets_the_mix_of_true_and_false(estimator, command):
    model = fit(pd.DataFrame({"member": K % 4 > 0, "x": X0}), np.where(K % 4, 10, 50) + X0, estimator)
    no, yes, unknown = model.predict(pd.DataFrame({"member": [False, True, None], "x": 0.0}))
    assert no - yes > 30 and unknown == approx(no / 4 + 3 * yes / 4)
    assert float(command(model, "member,x\n,0\ntrue,0\n")[0].prediction[0]) == approx(unknown)


def test_a_frame_s_word_among_numbers_is_a_level_or_is_refused_with_a_remedy():
    few = pd.DataFrame({"a": ["rotary", *map(str, K[1:] % 5)]})
    assert set(make_dataset(few, X0, None).features.levels[0]) == {"rotary", *"01234"}
    assert "beside numbers it holds 'rotary'" in make_dataset(few, X0, None).conversion.mixed["a"]
    many = pd.DataFrame({"a": ["rotary", *map(str, K[1:] % 40)], "x": X0})
    with pytest.raises(fd.InputError, match=r"make them missing.*keep=\['a'\]"):
        fd.diagnose(many, K % 40 + X0, "ridge", n_jobs=1)
    assert fd.diagnose(many, K % 40 + X0, "ridge", n_jobs=1, keep=["a"]).verdict


@pytest.mark.parametrize("unit", ["min", "h"])
def test_new_times_of_two_parts_have_the_unit_of_the_training_durations(unit, command):
    model = fit(pd.DataFrame({"a": pd.to_timedelta(K / 2, unit)}), K / 2)
    assert model.predict(pd.DataFrame({"a": ["45:30"]})) == approx([45.5], abs=1e-3)
    assert float(command(model, "a\n45:30\n")[0].prediction[0]) == approx(45.5, abs=1e-3)

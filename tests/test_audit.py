"""Traps in tables. Most are checked at intake, which needs no fits."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import fitdoctor as fd
from fitdoctor.diagnosis.intake import take_in
from fitdoctor.diagnosis.screening import Roles
from tests.data import parabola, public


def intake(X, y, task=None, **roles):
    return take_in(X, y, task, Roles(**roles), 0.2, 0)


def found(X, y, code, **roles):
    return sorted(name for each in intake(X, y, **roles).findings if each.code == code for name in each.columns or [""])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def table(rng):
    X = pd.DataFrame(rng.uniform(1, 9, (400, 3)).round(3), columns=["a", "b", "c"])
    return X, (20 + 3 * X.a + rng.normal(0, 4, 400)).round(2)


LEAKS = {
    "units": lambda X, y: {"p": 1.8 * y + 32},
    "log": lambda X, y: {"p": np.log(y).round(4)},
    "rank": lambda X, y: {"p": y.rank() / 7},
    "bands": lambda X, y: {"p": pd.qcut(y, 4, labels=list("wxyz")).astype(str)},
    "sum": lambda X, y: {"p": (y * X.b / 10).round(), "q": y - (y * X.b / 10).round()},
    "difference": lambda X, y: {"p": y + (z := np.sin(X.index) * 40), "q": z},
    "ratio": lambda X, y: {"p": (y * (z := 2 + np.cos(X.index))).round(2), "q": z.round(4)},
    "coarse log": lambda X, y: {"p": np.log(y).round(2)},
    "partly filled": lambda X, y: {"p": (1.2 * y).where(X.b < 4)},
    "gappy sum": lambda X, y: {"p": (y * X.b / 10).where(X.c > 3), "q": (y - y * X.b / 10).where(X.a > 2)},
    "six parts": lambda X, y: (
        (parts := {f"p{k}": 9 * np.sin(k * X.index) for k in range(1, 6)}) | {"q": y - sum(parts.values())}
    ),
    "rounded ratio": lambda X, y: {"p": (y * (z := 3 + np.cos(X.index))).round(), "q": z.round(1)},
    "signed product": lambda X, y: {"p": y / (z := np.cos(X.index)), "q": z},
    "days between": lambda X, y: {
        "p": (start := pd.Timestamp("2020") + pd.to_timedelta(X.index * 37 % 900, "D")),
        "q": start + pd.to_timedelta(y, "D"),
    },
    "gaps": lambda X, y: {"p": X.b.where(y > 40)},
}


@pytest.mark.parametrize("kind", LEAKS)
def test_a_leak_is_found_and_left_out(kind, table):
    X, y = table
    extra = LEAKS[kind](X, y)
    assert found(X.assign(**extra), y, "leak") == sorted(extra)
    assert list(intake(X.assign(**extra), y).dataset.names) == ["a", "b", "c"]


def test_a_noiseless_formula_is_reported_and_kept(table):
    X, _ = table
    assert found(X, 2 * X.a + X.b, "leak") == ["a", "b"]
    assert list(intake(X, 2 * X.a + X.b).dataset.names) == ["a", "b", "c"]


def test_leaks_of_a_class(table, rng):
    X, y = table
    label = np.where(y > 35, "yes", "no")
    for column in (
        np.where(y > 35, "closed", "open"),
        y,
        X.b * (y > 35),
        X.b.where((y > 35) ^ (rng.random(400) < 0.02)),
    ):
        assert found(X.assign(p=column), label, "leak") == ["p"]


@pytest.mark.parametrize("seed", range(5))
def test_a_merely_strong_feature_is_no_leak(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(500, 4)), columns=list("abcd"))
    noise = rng.normal(size=500)
    assert found(X, 3 * X.a + 0.1 * noise, "leak") == found(X, 3 * X.a - 2 * X.b + 0.01 * noise, "leak") == []
    assert found(X, X.a + 0.2 * noise > 0, "leak") == found(X.assign(a=X.a + 12 * (noise > 0)), noise > 0, "leak") == []
    assert found(X[["a"]], X.a, "leak") == []


def test_classes_that_lie_apart_are_no_leak():
    X, y = load_iris(return_X_y=True, as_frame=True)
    assert found(X, y == 0, "leak") == found(X[:100], y[:100], "leak") == []


def test_a_leak_leads_the_summary_with_both_losses(table):
    X, y = table
    diagnosis = fd.diagnose(X.assign(p=2 * y), y, Ridge())
    assert repr(diagnosis).startswith("! Suspected leak in 'p'")
    message = diagnosis.to_dict()["findings"][0]["message"]
    with_it, without = (float(message.split(word)[0].split()[-1]) for word in (" with,", " without"))
    assert with_it < 0.01 and without == approx(4, abs=0.4)
    selecting = make_pipeline(make_column_transformer(("passthrough", ["a", "p"])), Ridge())
    record = fd.diagnose(X.assign(p=2 * y), y, selecting).to_dict()
    assert "p" in record["features"] and "still in" in record["findings"][0]["message"]


@pytest.mark.parametrize(
    "name",
    [
        "subject_id",
        "PatientID",
        "subject#",
        "Customer No",
        "participant",
        "userid",
        "id",
        "USUBJID",
        "hospital_patient_id",
        "cow_id",
        "patient_nbr",
        "MRN",
    ],
)
def test_a_repeated_subject_becomes_the_groups(name, table):
    X, y = table
    X = X.assign(**{name: np.arange(400) % 40})
    taken = intake(X, y)
    assert name not in taken.dataset.names
    assert not set(X[name][taken.test_rows]) & set(X[name][taken.open_rows])
    assert found(X, y, "groups", groups="none") == []


@pytest.mark.parametrize(
    "name",
    ["patient_age", "households", "category_id", "number of users", "humid", "age group", "product_id", "ID (mm)"],
)
def test_other_repeated_columns_stay_features(name, table):
    X, y = table
    assert name in intake(X.assign(**{name: np.arange(400) % 40}), y).dataset.names


def test_a_short_scale_named_pid_is_no_subject(table):
    X, y = table
    assert "PID" in intake(X.assign(PID=np.arange(400) % 7), y).dataset.names
    assert found(X.assign(pid=np.arange(400) % 10), y, "groups") == ["pid"]


def test_of_several_subjects_the_one_that_could_be_learned_by_heart_is_the_groups(table, rng):
    X, y = table
    patient = np.arange(400) // 5
    assert found(X.assign(user_id=rng.integers(12, size=400), patient_id=patient), y, "groups") == ["patient_id"]
    taken = intake(X.assign(session_id=patient, device_id=patient // 4), y)
    assert list(taken.dataset.names) == ["a", "b", "c"] and taken.dataset.structure.units == 16
    assert found(X.assign(subject_id=np.arange(400) % 6), y, "groups") == ["subject_id"]


def test_numberings_of_rows_are_identifiers(table, rng):
    X, y = table
    extra = {"Unnamed: 0": np.arange(400) % 200, "InvoiceNo": rng.permutation(400), "rec": np.arange(400) + 50}
    assert found(X.assign(**extra, reynolds_number=rng.permutation(400)), y, "identifier") == sorted(extra)


@pytest.mark.parametrize("kind", ["oversampled", "loaded twice"])
def test_disguised_copies_stay_together(kind, rng):
    origin = np.r_[np.arange(200), np.arange(200) % (8 if kind == "oversampled" else 200)]
    X = pd.DataFrame(rng.normal(size=(200, 4))[origin])
    if kind == "loaded twice":
        X["source"] = ["a"] * 200 + ["b"] * 200
    taken = intake(X, rng.normal(size=200)[origin])
    assert not set(origin[taken.test_rows]) & set(origin[taken.open_rows])


def test_a_long_tail_is_seldom_taken_for_an_entry_error(table):
    X, _ = table
    tails = (np.exp(np.random.default_rng(seed).normal(0, 2, 400)) for seed in range(40))
    assert sum(bool(found(X, y, "outliers")) for y in tails) <= 2


def test_an_entry_error_among_the_test_rows_is_scored_and_spoils_neither_score_nor_refit():
    X, y = parabola()
    row = int(intake(X, y).test_rows[3])
    clean = fd.LinearRegressor(2).fit(X, y)
    X[row] = 150
    final = fd.diagnose(X, y, fd.LinearRegressor(2)).finalize()
    assert final.model.predict([[1.0]]) == approx(clean.predict([[1.0]]), abs=0.1)
    assert final.to_dict()["rows"] == {"fitted_for_test": 160, "test": 40, "refitted": 200} and final.test.value < 4
    assert f"position {row}" in " ".join(repr(final).split())


def test_numbers_and_dates_left_as_text_are_reported(table):
    X, y = table
    X = X.assign(
        pay=[f"{each:,.0f}" for each in 1e4 * X.a], day=pd.date_range("2020", periods=400).strftime("%d/%m/%Y")
    )
    assert found(X, y, "values_as_text") == ["day", "pay"]
    assert found(X, ["?", *y.round()[1:]], "missing_target") == ["y"]


def test_a_row_counter_in_a_sorted_table_is_left_out_unless_kept(table):
    X, y = table
    X, y = X.assign(n=y.rank(method="first")).sort_values("n"), y.sort_values()
    assert found(X, y, "identifier") == ["n"] and found(X, y, "leak") == []
    assert "n" in intake(X, y, keep=["n"]).dataset.names


@pytest.mark.parametrize("columns", [1, 5])
@pytest.mark.parametrize("classes", [False, True])
def test_copied_rows_stay_together(columns, classes, rng):
    X, y = rng.normal(size=(150, columns)), rng.normal(size=150)
    taken = intake(pd.DataFrame(np.vstack([X, X])).assign(row=range(300)), np.tile(y > 0 if classes else y, 2))
    assert "duplicates" in [each.code for each in taken.findings]
    assert set(np.bincount(taken.test_rows % 150)) == {0, 2}


def test_a_new_timestamp_hides_no_copy(table):
    X, y = (pd.concat([each] * 2) for each in table)
    assert found(X.assign(loaded=pd.date_range("2020", periods=800, freq="h")), y, "duplicates") == [""]


def test_whole_number_measurements_are_no_identifiers(table, rng):
    X, y = (each[:80] for each in table)
    X = X.assign(air_quality_index=rng.permutation(400)[:80], temperature=range(20, 100), dose=rng.permutation(80))
    assert found(X, y, "identifier") == []


def test_a_trend_in_time_is_no_leak(table):
    X, y = table
    X = X.assign(step=np.arange(400.0) / 4, day=pd.date_range("2020", periods=400))
    assert found(X, y.cumsum(), "leak", time="step") == []


def test_extreme_values_that_mark_a_rare_class_stay(table):
    X, _ = table
    X.loc[:3, "a"] = [5000, 6000, 7000, 9000]
    assert intake(X, np.arange(400) < 4).dataset.structure.size == 320


def test_a_stray_word_among_numbers_is_refused_and_lists_are_not(table):
    X, y = table
    assert found(X.assign(a=["?", *map(str, X.a[1:])]), y, "values_as_text") == ["a"]
    with pytest.raises(fd.InputError, match="'a' holds 'oops'"):
        intake(X.assign(a=["oops", *map(str, X.a[1:])]), y)
    assert list(intake(X.assign(tags=[["x"]] * 400), y, drop=["tags"]).dataset.names) == ["a", "b", "c"]


def test_doubled_noise_has_no_signal(rng):
    X, y = rng.normal(size=(100, 4)), rng.normal(size=100)
    assert fd.diagnose(np.vstack([X, X]), np.tile(y, 2)).verdict == "no_signal"


def test_common_patterns_are_no_copies(rng):
    assert found(rng.integers(2, size=(2000, 2)), rng.integers(2, size=2000), "duplicates") == []
    assert found(rng.integers(5, size=(3000, 6)), rng.integers(2, size=3000), "duplicates") == []
    assert found(rng.normal(size=(2000, 1)).round(3), rng.integers(2, size=2000), "duplicates") == []
    X = rng.normal(size=(1000, 5))
    X[:300] = X[0]
    assert found(X, rng.random(1000) < 0.1, "duplicates") == []


@pytest.mark.parametrize(("drift", "code"), [(1, "time_order"), (0, "time_checked")])
def test_a_dated_table_is_also_measured_forward(drift, code, table, rng):
    X, y = table
    walk = np.cumsum(rng.normal(size=400)) * 3 * drift
    record = fd.diagnose(
        X.assign(day=pd.date_range("2020-01-01", periods=400).astype(str)), y + walk, "boosting"
    ).to_dict()
    assert [(each["code"], each["leads"]) for each in record["findings"]] == [(code, bool(drift))]


def test_an_entry_error_is_named_and_does_not_decide_the_verdict():
    X, y = parabola()
    row = int(intake(X, y).open_rows[7])
    X[row] = 150
    diagnosis = fd.diagnose(X, y, fd.LinearRegressor(2))
    assert diagnosis.verdict == "good"
    assert [(each["code"], each["rows"]) for each in diagnosis.to_dict()["findings"]] == [("outliers", [row])]


def test_rows_that_carry_the_loss_are_named():
    X, y = parabola()
    row = int(intake(X, y).open_rows[7])
    y[row] += 20
    assert [(f["code"], f["rows"]) for f in fd.diagnose(X, y, "linear:degree=2").to_dict()["findings"]] == [
        ("heavy_tails", [row])
    ]


def test_sentinels_and_infinities_are_reported(table):
    X, y = table
    X.loc[:30, "b"], X.loc[:30, "c"] = -200, np.inf
    assert (found(X, y, "sentinel"), found(X, y, "infinite")) == (["b"], ["c"])
    assert found(X.assign(b=np.where(X.a < 2, 99, X.a // 2)), np.where(X.a > 8, -999, y > 35), "sentinel") == ["b", "y"]


def test_the_spelling_of_labels_changes_no_result(table):
    X, y = (each[:120] for each in table)
    high, records = y > 35, []
    untidy = np.where(high, np.where(X.b > 2, "Fire", "fire "), "no")
    for labels in (np.where(high, "hi", "lo"), np.where(high, 1, -1), untidy):
        records.append(fd.diagnose(X, labels).to_dict())
    assert records[0]["decomposition"] == records[1]["decomposition"] == records[2]["decomposition"]
    assert records[2]["target"]["classes"] == ["Fire", "no"]


def test_codes_are_classes_and_counts_are_quantities(table, rng):
    X, _ = table
    assert intake(X, rng.integers(6, size=400)).dataset.target.task.name == "classification"
    assert intake(X, rng.poisson(1.5, 400)).dataset.target.task.name == "regression"
    assert intake(X, pd.Series(rng.integers(4, size=400), name="visit_count")).dataset.target.task.name == "regression"


def test_a_category_with_very_many_levels_is_learned_without_leaking(rng):
    level = rng.integers(300, size=4000)
    X = pd.DataFrame({"zip": [f"z{each}" for each in level]})
    signal, noise = rng.normal(size=300)[level], rng.normal(size=4000)
    assert fd.tune(fd.BoostingRegressor(2, 60), X, signal + noise, {}).table.cv[0] < 1.25
    assert fd.tune(fd.LinearRegressor(), X, noise, {}).table.cv[0] < 1.02 * noise.var()


def test_weekdays_and_gaps_are_signals(rng):
    X = pd.DataFrame({"day": pd.date_range("2020-01-01", periods=500), "x": rng.normal(size=500)})
    X.loc[rng.random(500) < 0.3, "x"] = np.nan
    y = np.sin(2 * np.pi * X.day.dt.day_of_week / 7) + X.x.isna()
    assert fd.tune(fd.LinearRegressor(), X, y, {}).table.cv[0] < 1e-6


def test_tables_past_the_limits_are_refused_at_once():
    with pytest.raises(fd.InputError, match="100,000 columns"):
        fd.diagnose(np.broadcast_to(0.0, (10, 200_000)), np.arange(10))
    with pytest.raises(fd.InputError, match="500,000,000 cells"):
        fd.diagnose(np.broadcast_to(0.0, (10**8, 10)), np.broadcast_to(0.0, 10**8))
    with pytest.raises(fd.InputError, match="100 classes"):
        fd.diagnose(np.arange(600), [f"c{each // 2}" for each in range(600)])


def test_the_public_tables_traps_are_found_and_no_others():
    required = {"bike_hourly.csv": {"casual", "registered"}, "titanic.csv": {"boat"}}
    for entry in json.loads(public("tables/manifest.json").read_text()):
        X = fd.read_table(public(f"tables/{entry['file']}"))
        findings = intake(X, X.pop(entry["target"])).findings
        leaks, identifiers, groups = (
            {name for each in findings if each.code == code for name in each.columns}
            for code in ("leak", "identifier", "groups")
        )
        assert required.get(entry["file"], set()) <= leaks <= set(entry.get("leak_columns", [])), entry["file"]
        assert set(entry.get("id_columns", [])) <= identifiers <= {*entry.get("id_columns", []), "ticket"}, entry[
            "file"
        ]
        assert groups == {entry.get("groups")} - {None}
    X = fd.read_table(public("as-saved/azodyn.csv"))
    assert intake(X, X.pop("Prot")).findings[0].columns[:2] == ["Rdt", "QNgrain"]
    X = fd.read_table(public("as-saved/SeoulBikeData.csv"))
    assert found(X, X.pop("Rented Bike Count"), "leak") == []

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, cross_val_predict

import fitdoctor as fd


def near_copies(seed, rows=200):
    """Columns 0 to 4 are near-copies of one signal, column 5 is another signal, and 24 more are noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 30))
    X[:, 1:5] = X[:, :1] + 0.15 * X[:, 1:5]
    return X, 0.5 * X[:, 0] + 0.5 * X[:, 5] + rng.normal(size=rows)


def test_a_signal_with_near_copies_is_found_with_few_false_picks():
    results = [fd.stable_features(*near_copies(seed), n_jobs=1) for seed in range(12)]
    tables = [result.table.set_index("feature") for result in results]
    assert sum(table.stable["x0"] for table in tables) >= 11
    assert sum(int(name[1:]) > 5 for result in results for name in result.selected) <= 2
    assert tables[0].stand_ins["x0"] == ["x1", "x2", "x3", "x4"]


def test_the_price_of_sparsity_and_a_u_shaped_effect():
    X, y = near_copies(0, 1000)
    result = fd.stable_features(X, y)
    assert len(result.smallest) == 2 and "x5" in result.smallest
    assert list(result.sparsity.value[:2]) == approx([1.25, 1], abs=0.12)
    assert "x12" in set(fd.stable_features(X, y + X[:, 12] ** 2).selected) - set(result.selected)


def noisy_quarter(seed, variance):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(2000, 3)), columns=list("abc")).assign(site=rng.choice(list("wxyz"), 2000))
    return X, X.a + rng.normal(size=2000) * np.where(X.site == "z", np.sqrt(variance), 1)


def test_a_noisy_quarter_is_found_and_even_tables_raise_no_alarm():
    def flagged(seed, variance):
        return fd.subgroups(fd.LinearRegressor(), *noisy_quarter(seed, variance), audit=["site"], n_jobs=1).flagged

    assert all(flagged(seed, 2).slice.iloc[0] == "z" for seed in range(10))
    assert sum(len(flagged(seed, 1)) > 0 for seed in range(40)) <= 2


def test_the_confusion_matrix_is_of_held_out_rows():
    X, y = noisy_quarter(0, 1)
    X, labels, model = X[["a"]], np.array(["low", "mid", "high"])[np.digitize(y, [-1, 1])], fd.LinearClassifier()
    result = fd.subgroups(model, X, labels, cv=KFold(4))
    expected = confusion_matrix(labels, cross_val_predict(model, X, labels, cv=KFold(4)))
    assert result.confusion.to_numpy().tolist() == expected.tolist()
    assert list(result.recall) == approx(expected.diagonal() / expected.sum(axis=1))


@pytest.mark.parametrize("cv", [RepeatedKFold(n_repeats=3, random_state=0), ShuffleSplit(8, random_state=0)])
def test_the_confusion_matrix_counts_each_row_once(cv):
    X = np.random.default_rng(0).normal(size=(200, 1))
    held_out = {row for _, validation in cv.split(X) for row in validation}
    assert fd.subgroups(fd.LinearClassifier(), X, X[:, 0] > 0, cv=cv).confusion.to_numpy().sum() == len(held_out)


def with_small_slices(seed, rows=1500):
    rng = np.random.default_rng(seed)
    kind = rng.choice(list("pqrs"), rows, p=[0.85, 0.05, 0.05, 0.05])
    return pd.DataFrame({"a": rng.normal(size=rows), "late": rng.poisson(0.02, rows), "kind": kind}), rng


@pytest.mark.parametrize("model", [fd.LinearClassifier(alpha=0.1), fd.LinearRegressor(alpha=0.1)])
def test_a_few_rows_without_an_event_make_no_slice_worse(model):
    alarms = 0
    for X, rng in map(with_small_slices, range(20)):
        y = (rng.random(len(X)) < 0.03) * (rng.lognormal(size=len(X)) if isinstance(model, fd.LinearRegressor) else 1)
        alarms += len(fd.subgroups(model, X, y, n_jobs=1).flagged) > 0
    assert alarms <= 1


def test_a_minority_with_more_of_a_rare_class_is_worse_and_a_majority_never():
    X, rng = with_small_slices(0, 3000)
    for risky, expected in (("q", ["q"]), ("p", [])):
        y = rng.random(len(X)) < np.where(X.kind == risky, 0.25, 0.03)
        flagged = fd.subgroups(fd.LinearClassifier(alpha=0.01), X, y, n_jobs=1).flagged
        assert list(flagged.slice[flagged.column == "kind"]) == expected


def test_slices_of_durations_are_named_in_their_units():
    X = pd.DataFrame({"wait": pd.to_timedelta(["250ms", "90min", "3 days"] * 20)})
    table = fd.subgroups(fd.LinearRegressor(), X, np.random.default_rng(0).normal(size=60)).table
    assert list(table.slice) == ["0.25 seconds", "1:30:00", "3 days"]

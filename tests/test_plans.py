import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import RepeatedKFold, ShuffleSplit, TimeSeriesSplit

import fitdoctor as fd
from fitdoctor.plan import Structure, disjoint_parts, k_fold, make_plan, nested_subsets


def random_structure(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(200, 400))
    classes, groups, time = (rng.integers(count, size=size) for count in (3, 40, 60))
    return Structure(size, *(codes if seed & bit else None for codes, bit in ((classes, 1), (groups, 2), (time, 4))))


@pytest.mark.parametrize("seed", range(24))
def test_no_split_breaks_rows_groups_or_time(seed):
    structure, rng = random_structure(seed), np.random.default_rng(seed)
    folds = k_fold(structure, 4, rng, repeats=2)
    for plan in (folds, disjoint_parts(folds, 2, rng), nested_subsets(folds, [5, 20, None], rng)):
        for split in plan.splits:
            assert not np.isin(split.train, split.validation).any()
            if structure.groups is not None:
                assert not np.isin(structure.groups[split.train], structure.groups[split.validation]).any()
            if structure.time is not None:
                assert structure.time[split.train].max() < structure.time[split.validation].min()
    if structure.time is None:
        assert (np.bincount(np.concatenate([split.validation for split in folds.splits])) == 2).all()
        assert not np.array_equal(folds.splits[0].validation, folds.splits[4].validation)


def test_sorted_classes_are_spread_evenly():
    classes = np.repeat([0, 1, 2], [50, 33, 7])
    plan = k_fold(Structure(90, classes), 5, np.random.default_rng(0))
    counts = np.array([np.bincount(classes[split.validation]) for split in plan.splits])
    assert np.ptp(counts, axis=0).max() == 1


@pytest.mark.parametrize("seed", range(5))
def test_every_subset_holds_the_rare_class(seed):
    classes, rng = (np.arange(100) < 6).astype(int), np.random.default_rng(seed)
    folds = k_fold(Structure(100, classes), 5, rng)
    for plan in (nested_subsets(folds, [2, 3, 10, 40], rng), disjoint_parts(folds, 4, rng)):
        assert all(set(classes[split.train]) == {0, 1} for split in plan.splits)
    assert disjoint_parts(folds, 8, rng) is None


def test_parts_are_disjoint_and_subsets_nested():
    rng = np.random.default_rng(0)
    folds = k_fold(Structure(50), 5, rng)
    halves = disjoint_parts(folds, 2, rng).splits
    assert sorted([*halves[0].train, *halves[1].train]) == list(folds.splits[0].train)
    small, large = nested_subsets(folds, [7, 30], rng).splits[:2]
    assert (len(small.train), len(large.train)) == (7, 30)
    assert set(small.train) < set(large.train)


def test_leave_one_out_with_groups_leaves_a_group_out():
    plan = make_plan("loo", Structure(6, groups=np.array([0, 0, 1, 2, 2, 2])), np.zeros(6), np.random.default_rng(0))
    assert [list(split.validation) for split in plan.splits] == [[0, 1], [2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("cv", "repeats"),
    [
        (RepeatedKFold(n_splits=3, n_repeats=2, random_state=0), [0, 0, 0, 1, 1, 1]),
        (list(RepeatedKFold(n_splits=3, n_repeats=2, random_state=0).split(range(20)))[:4], [0] * 4),
        (ShuffleSplit(4, test_size=0.5, random_state=0), [0] * 4),
        (TimeSeriesSplit(3), [0] * 3),
    ],
)
def test_given_splits_are_repeats_only_if_each_holds_out_every_row(cv, repeats):
    plan = make_plan(cv, Structure(20), np.zeros(20), np.random.default_rng(0))
    assert [split.repeat for split in plan.splits] == repeats


@pytest.mark.parametrize(
    ("cv", "cause"),
    [
        (1, "at least 2"),
        (11, "10 rows cannot be split into 11"),
        ("kfold", "not a number of folds"),
        ([([0, 1, 2], [2, 3])], "rows that it trains on"),
        ([([0, 1], [10])], "from 0 to 9"),
        ([], "no split"),
    ],
)
def test_a_bad_cv_is_refused(cv, cause):
    with pytest.raises(fd.InputError, match=cause):
        fd.tune(fd.LinearRegressor(), np.arange(10.0), np.arange(10.0), {}, cv=cv)


def test_split_is_seeded_stratified_and_complete():
    X, y = np.arange(100), np.repeat(["a", "b"], [80, 20])
    train, validation, test = fd.split(X, y)
    assert [(len(part), np.sum(y[part] == "b")) for part in (train, validation, test)] == [(60, 12), (20, 4), (20, 4)]
    assert sorted([*train, *validation, *test]) == list(range(100))
    assert list(fd.split(X, y).test) == list(test) != list(fd.split(X, y, random_state=1).test)


def test_split_follows_named_groups_and_dates():
    days = pd.date_range("2020-01-01", periods=100)[::-1].strftime("%Y-%m-%d")
    X = pd.DataFrame({"x": np.arange(100), "who": np.arange(100) % 20, "day": days})
    by_group = fd.split(X, X.x, groups="who")
    assert sum(X.who[part].nunique() for part in by_group) == 20
    assert list(fd.split(X, X.x, (0.7, 0.3), time="day").test) == list(range(30))

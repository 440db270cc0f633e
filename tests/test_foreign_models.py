"""A user's estimator behaves as it does under cross_val_score, or is refused with the cause."""

import os
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from distributed import Client, LocalCluster
from joblib import parallel_config
from lightgbm import LGBMClassifier, LGBMRegressor
from pytest import approx
from sklearn import config_context, get_config
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingRegressor, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LassoCV, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBClassifier, XGBRegressor

import fitdoctor as fd
from fitdoctor.losses import REGRESSION
from fitdoctor.models.estimators import shifts_probabilities, task_of
from fitdoctor.models.foreign import configured
from fitdoctor.models.selectors import columns_selected_by
from fitdoctor.sweep import Workers
from tests.data import linear_table, mixed_table

FOLDS = KFold(3, shuffle=True, random_state=0)


def scikit_learns_mse(model, X, y, cv=FOLDS):
    return -cross_val_score(model, X, y, cv=cv, scoring="neg_mean_squared_error", error_score="raise").mean()


def our_mse(model, X, y, cv=FOLDS, **options):
    return fd.tune(model, X, y, {}, cv=cv, n_jobs=1, **options).table.cv[0]


class TakesCodes(GaussianNB):
    """As XGBClassifier."""

    def fit(self, X, y):
        if set(y) != set(range(len(set(y)))):
            raise ValueError("the classes must be 0, 1, ...")
        return super().fit(X, y)


class Forgetful(Ridge):
    """As Keras's wrappers."""

    def __sklearn_clone__(self):
        return type(self)(self.alpha)


@pytest.mark.parametrize("labels", [["c", "a", "b"], [3, 1, 7]])
@pytest.mark.parametrize("metric", ["brier", "error", "auc"])
def test_a_model_that_takes_only_codes_is_scored_on_any_labels(labels, metric):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X, y = X.assign(kind=["u", "v"] * 75), np.array(labels)[y]
    coded, plain = (fd.tune(model, X, y, {}, metric=metric).table.cv[0] for model in (TakesCodes(), GaussianNB()))
    assert coded == approx(plain)


def test_a_fault_that_is_not_in_the_labels_keeps_its_own_message():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(fd.InputError, match="priors"):
        fd.tune(GaussianNB(priors=[1.0]), X, y + 1, {})


def test_a_model_that_loses_a_setting_when_cloned_is_refused_with_a_remedy_that_works():
    class Mended(Forgetful):
        __sklearn_clone__ = BaseEstimator.__sklearn_clone__

    X, y = load_iris(return_X_y=True)
    with pytest.raises(fd.InputError, match=r"forgetful__max_iter.*__sklearn_clone__"):
        fd.tune(make_pipeline(StandardScaler(), Forgetful(max_iter=5)), X, y, {})
    assert fd.tune(Mended(max_iter=5), X, y, {}).table.status[0] == "ok"


def test_a_model_that_takes_only_codes_is_finalized_with_the_users_labels():
    X, y = load_iris(return_X_y=True)
    final = fd.diagnose(X, np.array(["c", "a", "b"])[y], TakesCodes()).finalize()
    assert list(final.model.predict(X[[0, 50, 100]])) == ["c", "a", "b"]


def models_with_a_fitted_part(X, y):
    fitted, scaler = GaussianNB().fit(X, y), StandardScaler().fit(X)

    class Stubborn(GaussianNB):
        def __sklearn_clone__(self):
            return self

    return [
        CalibratedClassifierCV(FrozenEstimator(fitted)),
        VotingClassifier([("a", GaussianNB()), ("b", make_pipeline(FrozenEstimator(scaler), GaussianNB()))]),
        StackingClassifier([("a", fitted)], cv="prefit"),
        GridSearchCV(make_pipeline(GaussianNB()), {"gaussiannb": [FrozenEstimator(fitted)]}),
        make_pipeline(FunctionTransformer(fitted.predict_proba), GaussianNB()),
        make_pipeline(FunctionTransformer(lambda X: fitted.predict_proba(X)), GaussianNB()),
        make_pipeline(FunctionTransformer(partial(GaussianNB.predict_proba, fitted)), GaussianNB()),
        Stubborn().fit(X, y),
    ]


def test_a_part_that_stays_fitted_is_refused_at_any_depth():
    X, y = load_iris(return_X_y=True)
    for model in models_with_a_fitted_part(X, y):
        for job in (
            partial(fd.diagnose, X, y, model),
            partial(fd.tune, model, X, y, {}),
            partial(fd.compare, {"plain": GaussianNB(), "fitted": model}, X, y),
            partial(fd.tune, make_pipeline(GaussianNB()), X, y, {"gaussiannb": [model]}),
        ):
            with pytest.raises(fd.InputError, match="cannot be refitted in each fold"):
                job()


def test_a_fitted_model_that_cloning_resets_is_taken_and_so_are_steps_that_learn_nothing():
    X, y = linear_table(60, 3)
    for last in (Ridge(), LGBMRegressor(n_estimators=2, verbose=-1), XGBRegressor(n_estimators=2)):
        assert task_of(make_pipeline(Normalizer(), FunctionTransformer(np.abs), last).fit(X, y)) is REGRESSION


def with_an_id(rows=240):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"id": np.arange(rows), "up": rng.normal(size=rows), "down": rng.normal(size=rows)})
    X["kind"] = rng.integers(4, size=rows)
    return X, 2 * X["up"] - 2 * X["down"] + 2 * (X["kind"] % 2) + rng.normal(size=rows) / 2


LIGHT = partial(LGBMRegressor, n_estimators=15, learning_rate=0.3, verbose=-1, n_jobs=1)
XGB = partial(XGBRegressor, n_estimators=10, max_depth=3, n_jobs=1)
CAT = partial(CatBoostRegressor, iterations=10, depth=3, verbose=0, allow_writing_files=False, thread_count=1)
HISTOGRAM = partial(HistGradientBoostingRegressor, max_iter=10)


class DropsTheFirst(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return X.iloc[:, 1:]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        LIGHT(monotone_constraints=[0, 1, -1, 0]),
        LIGHT(mc="0,1,-1,0"),
        LIGHT(categorical_feature=[3]),
        LIGHT(cat_column="3"),
        LIGHT(interaction_constraints=[[1], [2, 3]]),
        XGB(monotone_constraints="(0,1,-1,0)"),
        XGB(interaction_constraints="[[1], [2, 3]]"),
        XGB(feature_types=["q", "q", "q", "c"], enable_categorical=True),
        CAT(cat_features=(3,)),
        CAT(monotone_constraints="1:1,2:-1"),
        HISTOGRAM(monotonic_cst=np.array([0, 1, -1, 0])),
        HISTOGRAM(interaction_cst=[{1}, {2, 3}]),
        TransformedTargetRegressor(make_pipeline(StandardScaler(), HISTOGRAM(monotonic_cst=[0, 1, -1, 0]))),
        GridSearchCV(HISTOGRAM(), {"monotonic_cst": [[0, 1, -1, 0]]}, cv=2),
        make_pipeline(make_column_transformer(("passthrough", slice(1, 4))), Ridge()),
        make_pipeline(StandardScaler(), FunctionTransformer(lambda X: X[:, 1:]), Ridge()),
        make_pipeline(DropsTheFirst(), Ridge()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_that_counts_columns_keeps_them_all_and_scores_as_in_scikit_learn(model):
    X, y = with_an_id()
    assert columns_selected_by(model, list(X), X) == set(X)
    assert our_mse(model, X, y) == approx(scikit_learns_mse(model, X, y), rel=1e-5)


def test_constraints_stay_on_their_columns_in_a_diagnosis():
    X, y = with_an_id()
    model = LIGHT(monotone_constraints=[0, 1, -1, 0])
    diagnosis = fd.diagnose(X, y, model, cv=FOLDS, test_size=0, n_jobs=1)
    assert diagnosis.to_dict()["model"]["cv"]["value"] == approx(scikit_learns_mse(model, X, y))


WANTED = ["id", "up"]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    ("model", "needed"),
    [
        (XGB(monotone_constraints={"up": 1}), {"up"}),
        (CAT(cat_features=("kind",)), {"kind"}),
        (HISTOGRAM(), set()),
        (make_pipeline(FunctionTransformer(lambda X: X[WANTED]), Ridge()), {"id", "up"}),
        (make_pipeline(FunctionTransformer(lambda X: np.abs(X.to_numpy())), Ridge()), set()),
    ],
)
def test_a_model_that_names_columns_keeps_only_those(model, needed, kind):
    X = kind(with_an_id()[0])
    assert columns_selected_by(model, list(X.columns), X) == needed


def test_categories_are_not_encoded_where_that_would_move_a_constraint():
    X, y = mixed_table()
    with pytest.raises(fd.InputError, match="would move the columns that its setting 'monotone_constraints' counts"):
        our_mse(XGB(monotone_constraints="(0,1)", enable_categorical=False), X[["kind", "size", "age"]], y)


def test_catboost_with_a_list_works_where_it_does_in_scikit_learn_and_is_else_refused_with_the_way_out():
    (X, y), model = with_an_id(), CAT(cat_features=[3])
    try:
        expected = scikit_learns_mse(model, X, y)
    except RuntimeError:  # some releases cannot be cloned
        with pytest.raises(fd.InputError, match=r"cat_features.*give a tuple"):
            our_mse(model, X, y)
    else:
        assert our_mse(model, X, y) == approx(expected)


def test_catboost_writes_and_prints_nothing(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    X, y = with_an_id()
    result = fd.tune(make_pipeline(StandardScaler(), CatBoostRegressor(5)), X, y, {"catboostregressor__depth": [1, 2]})
    assert list(result.table.status) == ["ok", "ok"]
    assert os.listdir() == [] and capfd.readouterr().out == ""


def test_boosters_are_fitted_on_one_core_unless_given_a_count():
    for model, name, count in [
        (LGBMRegressor(), "n_jobs", 1),
        (LGBMRegressor(num_threads=0), "num_threads", 1),
        (XGBRegressor(n_jobs=-1), "n_jobs", 1),
        (XGBRegressor(n_jobs=3), "n_jobs", 3),
        (CatBoostRegressor(), "thread_count", 1),
    ]:
        search = GridSearchCV(make_pipeline(Ridge()), {"ridge": [model]})
        assert configured(search, {}, seed=0).param_grid["ridge"][0].get_params()[name] == count
    fitted = configured(LGBMRegressor(n_estimators=1, verbose=-1), {}, seed=0).fit(*with_an_id())
    assert fitted.booster_.params["num_threads"] == 1


@pytest.mark.parametrize(
    ("model", "shifts"),
    [
        (LogisticRegression(class_weight="balanced"), True),
        (LogisticRegression(class_weight={0: 2, 1: 2}), False),
        (make_pipeline(StandardScaler(), VotingClassifier([("a", GaussianNB(priors=[0.5, 0.5]))])), True),
        (GridSearchCV(LogisticRegression(), {"class_weight": [None, "balanced"]}), True),
        (CalibratedClassifierCV(LogisticRegression(class_weight="balanced")), False),
        (LGBMClassifier(is_unbalance=True), True),
        (LGBMClassifier(), False),
        (XGBClassifier(scale_pos_weight=9), True),
        (XGBClassifier(scale_pos_weight=1), False),
        (CatBoostClassifier(auto_class_weights="Balanced"), True),
        (CatBoostClassifier(), False),
    ],
)
def test_weighing_the_classes_is_recognised(model, shifts):
    assert shifts_probabilities(model) is shifts


def test_a_model_that_needs_many_rows_is_encoded():
    X, y = mixed_table(900)
    X = X[["size", "kind"]].fillna("d")
    by_hand = scikit_learns_mse(KNeighborsRegressor(400), pd.get_dummies(X), y)
    assert our_mse(KNeighborsRegressor(400), X, y) == approx(by_hand)


@pytest.mark.parametrize("order", [1, -1])
def test_each_candidate_is_encoded_or_not_whatever_comes_before_it(order):
    X, y = mixed_table()
    X, steps = X[["size", "age"]], [Ridge(alpha=-1), HISTOGRAM(), Ridge()]
    table = fd.tune(make_pipeline(Ridge()), X, y, {"ridge": steps[::order]}, cv=FOLDS).table[::order]
    assert np.isnan(table.cv.iloc[0]) and table.status.iloc[2] == "ok"
    assert table.cv.iloc[1] == approx(scikit_learns_mse(HISTOGRAM(), X, y))
    alphas = fd.tune(Ridge(), *mixed_table(), {"alpha": [-1, 1][::order]}).table.set_index("alpha")
    assert alphas.status[1] == "ok" and "alpha" in alphas.status[-1]


def test_a_model_that_fails_either_way_shows_the_cause_behind_the_text():
    with pytest.raises(fd.InputError, match="n_neighbors"):
        our_mse(KNeighborsRegressor(5000), *mixed_table())


def test_a_search_that_shuffles_repeats():
    X, y = linear_table(60, 3)
    search = GridSearchCV(DecisionTreeRegressor(), {"max_depth": [2, 3, 4, 5, 6]}, cv=KFold(2, shuffle=True))
    assert len({our_mse(search, X, y) for _ in range(3)}) == 1
    assert search.cv.random_state is None


@pytest.mark.parametrize("wrap", [lambda inner: inner, lambda inner: make_pipeline(StandardScaler(), inner)])
@pytest.mark.parametrize("tuner", [partial(GridSearchCV, Ridge(), {"alpha": [0.1, 10, 1000]}), LassoCV])
def test_an_inner_splitter_gets_the_groups(wrap, tuner):
    (X, y), groups = linear_table(60, 3), np.arange(60) // 4
    splits, errors = list(GroupKFold(3).split(X, y, groups)), []
    for train, held_out in splits:
        inner = list(GroupKFold(2).split(X[train], y[train], groups[train]))
        predicted = wrap(tuner(cv=inner)).fit(X[train], y[train]).predict(X[held_out])
        errors.append(np.mean((predicted - y[held_out]) ** 2))
    assert our_mse(wrap(tuner(cv=GroupKFold(2))), X, y, splits, groups=groups) == approx(np.mean(errors))


@pytest.mark.parametrize("backend", ["threading", "loky", "dask"])
def test_scikit_learns_configuration_reaches_the_workers(backend, request):
    if backend == "dask":
        cluster = LocalCluster(1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None)
        request.addfinalizer(cluster.close)
        request.addfinalizer(Client(cluster).close)
    with config_context(transform_output="pandas"), parallel_config(backend=backend):
        seen = list(Workers(2).run([get_config] * 6, "", releases_gil=True))
    assert [each["transform_output"] for each in seen] == ["pandas"] * 6


def test_an_inner_splitter_gets_the_groups_when_finalizing():
    (X, y), groups = linear_table(60, 1), np.arange(60) // 3
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 10]}, cv=GroupKFold(2))
    final = fd.diagnose(X, y, search, groups=groups, cv=3, n_jobs=1).finalize()
    assert final.model.best_score_ == approx(clone(search).fit(X, y, groups=groups).best_score_)


def test_auc_is_refused_with_leave_one_out_in_a_diagnosis():
    X, y = linear_table(40, 2)
    with pytest.raises(fd.InputError, match="cannot go with leave-one-out"):
        fd.diagnose(X, y > np.median(y), cv="loo", metric="auc")

"""Each step really changes the model, and its code gives the gain that is shown."""

import copy

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from pytest import approx
from scipy.stats import loguniform
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, RandomizedSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

import fitdoctor as fd
from fitdoctor.data.dataset import make_dataset
from fitdoctor.diagnosis.examination import examine, own_contender
from fitdoctor.diagnosis.next_steps import next_steps
from fitdoctor.diagnosis.study import Study
from fitdoctor.errors import unknown_name
from fitdoctor.losses import REGRESSION, SQUARED_ERROR
from fitdoctor.models import spec
from fitdoctor.models.capacity import complexity
from fitdoctor.models.estimators import task_of
from fitdoctor.models.foreign import configured
from fitdoctor.models.known_settings import SETTINGS
from fitdoctor.models.remedies import setting_remedies
from fitdoctor.sweep import Workers
from tests.data import linear_table, mixed_table

FOLDS = KFold(3, shuffle=True, random_state=0)
LIGHT = {"verbose": -1, "n_jobs": 1}
CAT = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}


def study_of(X, y, task=REGRESSION):
    return Study(make_dataset(X, y, task), task.metric(), 0, Workers(1), FOLDS)


def steps_for(model, X, y):
    study = study_of(X, y, task_of(model))
    subject, other = study.tune(own_contender(model)), study.tune(spec.built_in("ridge", study.dataset))
    return next_steps(examine(study, [other], subject)), subject.cv(study.loss), study


def loss_of(model, X, y):
    if is_classifier(model):
        return fd.metrics.brier(y, cross_val_predict(model, X, y, cv=FOLDS, method="predict_proba"))
    return np.mean((cross_val_predict(model, X, y, cv=FOLDS) - y) ** 2)


def wide_mixed_table():
    X, y = mixed_table(90)
    return X.assign(noise=np.random.default_rng(1).normal(size=90)), np.exp(y / 5)


def many_levels():
    X, y = linear_table(90, 1)
    return pd.DataFrame({"x": X[:, 0], "kind": list("abcdefghi") * 10}), y


def rare_class():
    X, y = linear_table(150, 2)
    return X, 1 * (y > np.quantile(y, 0.8))


def numbers():
    return linear_table(90, 2)


def numbers_as_text():
    X, y = numbers()
    return pd.DataFrame({"x": X[:, 0], "price": [f"{1000 * each + 20_000:,.2f}" for each in X[:, 1]]}), y


CASES = [
    (Ridge(1000), numbers_as_text, {"less_penalty"}),
    (fd.TableModel(Ridge(1000)), wide_mixed_table, {"less_penalty"}),
    (Ridge(1000), wide_mixed_table, {"less_penalty", "scale", "fewer_features", "log_target"}),
    (fd.LinearRegressor(), wide_mixed_table, {"more_penalty", "fewer_features"}),
    (make_pipeline(StandardScaler(), PolynomialFeatures(), Ridge()), numbers, {"scale", "lower_degree"}),
    (
        make_pipeline(make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough"), Ridge()),
        many_levels,
        {"scale"},
    ),
    (GridSearchCV(Ridge(), {"alpha": np.logspace(3, 4, 2)}, cv=2), numbers, {"wider_grid"}),
    (make_pipeline(GridSearchCV(Ridge(), [{"alpha": [np.float64(1e4)]}], cv=2)), numbers, {"wider_grid"}),
    (
        RandomizedSearchCV(Ridge(), {"alpha": loguniform(1e3, 1e4)}, n_iter=2, cv=2, random_state=0),
        numbers,
        {"wider_grid"},
    ),
    (GridSearchCV(LogisticRegression(), {"C": [1e3, np.inf]}, cv=2), rare_class, {"wider_grid"}),
    (LogisticRegression(C=np.inf, class_weight="balanced"), rare_class, {"more_penalty", "equal_class_weights"}),
    (LGBMRegressor(num_iterations=4, **{"lambda": 50}, **LIGHT), numbers, {"more_trees", "less_penalty"}),
    (LGBMClassifier(n_estimators=3, is_unbalance=True, **LIGHT), rare_class, {"equal_class_weights"}),
    (XGBClassifier(n_estimators=3, scale_pos_weight=9, n_jobs=1), rare_class, {"equal_class_weights", "deeper_trees"}),
    (
        CatBoostClassifier(n_estimators=3, max_depth=2, auto_class_weights="Balanced", **CAT),
        rare_class,
        {"equal_class_weights", "more_trees", "deeper_trees", "more_penalty"},
    ),
]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(("model", "table", "actions"), CASES, ids=[type(case[0]).__name__ for case in CASES])
def test_every_steps_code_runs_and_gives_the_gain_shown(model, table, actions):
    X, y = table()
    steps, own, study = steps_for(model, X, y)
    assert actions <= {step.action for step in steps}
    assert study.budget.findings() == []
    for step in steps:
        assert step.flags is None or spec.family_in(step.flags.removeprefix("--model ")).built_in
        exec(step.code, names := {"model": copy.deepcopy(model)})
        # Another family's gain is lowered for the luck of its tuning.
        tolerance = 0.1 if step.action == "other_family" else 1e-4
        assert loss_of(names["model"], X, y) == approx(own - step.gain.value, rel=tolerance), step.code


def test_the_code_also_runs_on_a_model_that_the_user_has_fitted():
    X, y = numbers()
    model = CatBoostRegressor(iterations=2, depth=1, **CAT).fit(X, y)
    step = next(step for step in steps_for(model, X, y)[0] if step.action == "more_trees")
    exec(step.code, names := {"model": model})
    assert names["model"].fit(X, y).tree_count_ == 8


def test_a_step_that_cannot_be_fitted_is_reported():
    steps, _, study = steps_for(KNeighborsRegressor(50), *numbers())
    (finding,) = study.budget.findings()
    assert finding.code == "step_not_tried" and "more neighbours" in finding.message
    assert "more_neighbours" not in {step.action for step in steps}


def test_a_setting_that_an_unknown_search_overrides_is_not_called_no_help():
    class Fixes(GridSearchCV):
        def __init__(self, estimator, cv=2):
            super().__init__(estimator, {"alpha": [1.0]}, cv=cv)

    steps, _, study = steps_for(Fixes(Ridge()), *numbers())
    assert {step.action for step in steps} == {"other_family"}
    assert ["own tuning" in finding.message for finding in study.budget.findings()] == [True, True]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(n_estimators=3, **LIGHT),
        XGBRegressor(n_estimators=3, n_jobs=1),
        CatBoostRegressor(**CAT),
    ],
    ids=lambda model: type(model).__name__,
)
def test_every_declared_alias_acts_as_its_setting_does(model):
    X, y = linear_table(120, 2)
    for setting in (each for each in SETTINGS if each.aliases and each.applies_to(model)):
        value = 0.5 if setting.name == "learning_rate" else 7
        base = clone(model)
        if isinstance(model, CatBoostRegressor) and setting.name != "iterations":
            base.set_params(iterations=3)
        expected = clone(base).set_params(**{setting.name: value}).fit(X, y).predict(X)
        for alias in setting.aliases:
            assert clone(base).set_params(**{alias: value}).fit(X, y).predict(X) == approx(expected), alias


@pytest.mark.parametrize(
    "model", [LGBMRegressor(), XGBRegressor(), CatBoostRegressor(), HistGradientBoostingRegressor()]
)
def test_a_booster_at_its_defaults_has_its_main_settings_turned(model):
    remedies = list(setting_remedies(model, make_dataset(*numbers(), REGRESSION)))
    assert {"shallower_trees", "fewer_trees", "more_penalty", "lower_learning_rate"} <= {
        each.action for each in remedies
    }
    for remedy in remedies:
        assert remedy.candidates[0].items() <= clone(configured(model, remedy.candidates[0])).get_params().items()


@pytest.mark.parametrize(
    ("model", "name", "simplest_first"),
    [
        (LGBMRegressor(n_estimators=2, **LIGHT), "max_depth", [2, 5, -1]),
        (LGBMRegressor(**LIGHT), "num_iterations", [1, 3]),
        (LGBMRegressor(n_estimators=2, **LIGHT), "lambda_l2", [10, 0]),
        (XGBRegressor(n_estimators=2), "max_depth", [2, None, 9, 0]),
        (XGBRegressor(n_estimators=2), "gamma", [5, None]),
        (CatBoostRegressor(iterations=2), "l2_leaf_reg", [30, 1]),
        (HistGradientBoostingRegressor(max_iter=2), "max_leaf_nodes", [3, 31, None]),
    ],
)
def test_candidates_are_ordered_by_what_their_values_mean(model, name, simplest_first):
    study = study_of(*numbers())
    plan = study.plan.with_splits(study.plan.splits[:1])
    sweep = study.fit(own_contender(model), [{name: value} for value in simplest_first], plan)
    keys = complexity(sweep, 0, model)
    assert not sweep.failed and keys == sorted(set(keys))


def test_an_unlimited_depth_is_not_the_simplest_of_equals():
    result = fd.tune(LGBMRegressor(n_estimators=2, **LIGHT), *numbers(), {"max_depth": [-1, 8, 12]}, cv=2)
    assert result.simplest == {"max_depth": 8}


def test_a_grid_may_use_any_name_that_counts_and_no_other():
    X, y = numbers()
    model = LGBMRegressor(num_iterations=2, **LIGHT)
    with pytest.raises(fd.InputError, match="num_iterations overrides n_estimators"):
        fd.tune(model, X, y, {"n_estimators": [1, 9]})
    with pytest.raises(fd.InputError, match="Did you mean 'num_leaves'"):
        fd.tune(model, X, y, {"num_leafes": [3]})
    assert fd.tune(model, X, y, {"max_bin": [2, 50]}, cv=2).table.cv.nunique() == 2


def test_a_mix_of_penalties_given_as_auto_is_tuned():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 40))
    study = study_of(X, 3 * X[:, 0] + rng.normal(size=60))
    ridge = study.tune(spec.built_in("ridge", study.dataset))
    for text in ("linear:l1_ratio=auto,alpha=auto", "linear:l1_ratio=auto", "ridge:l1_ratio=auto"):
        tuned = study.tune(spec.built_in(text, study.dataset))
        assert tuned.settings["l1_ratio"] > 0 and tuned.cv(SQUARED_ERROR) < ridge.cv(SQUARED_ERROR) / 2


def test_a_networks_settings_given_as_auto_are_tuned():
    dataset = make_dataset(*numbers(), REGRESSION)
    for text, setting in (("mlp:hidden=16,l2=auto", "l2"), ("mlp:hidden=auto,epochs=5", "hidden")):
        candidates = spec.built_in(text, dataset).search(dataset).first()
        assert len({each[setting] for each in candidates}) == len(candidates) > 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("blend:x=1", "takes no settings"),
        ("mlp:epochs=auto", "cannot tune epochs"),
        ("boosting:learning_rate=auto", "cannot tune learning_rate"),
        ("ridge:scale=auto", "cannot tune scale"),
        ("linear:alpha=0,l1_ratio=auto", "no penalty"),
    ],
)
def test_what_cannot_be_tuned_is_refused(text, cause):
    with pytest.raises(fd.InputError, match=cause):
        spec.built_in(text, make_dataset(*numbers(), REGRESSION))


def test_a_short_list_of_names_is_shown_whole():
    names = [f"name{count}" for count in range(20)]
    assert all(repr(name) in str(unknown_name("metric", "zzz", names)) for name in names)

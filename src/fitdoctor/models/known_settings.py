"""The settings of common models: their names, their defaults, and what turning them does."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np

from fitdoctor.models.parts import is_a, named_parts

MAX_TREES = 1_000
# From a setting's present value, those to try.
Values = Callable[[Any], Sequence[Any]]


@dataclass(frozen=True)
class Setting:
    classes: Sequence[str]  # with none, any class that has such a setting
    name: str
    direction: int = 0  # +1 where a larger value is more flexible, and -1 where it is less
    actions: Mapping[str, Values] = field(default_factory=dict)
    aliases: Sequence[str] = ()  # each overrides those after it, and the name
    default: Any = None  # what None stands for
    unlimited: Sequence[int] = ()  # numbers that stand for no limit

    @property
    def names(self) -> tuple[str, ...]:
        return (*self.aliases, self.name)

    def applies_to(self, part: Any) -> bool:
        return (not self.classes or is_a(part, self.classes)) and not accepted_names(part).isdisjoint(self.names)

    def name_in(self, given: Mapping[str, Any]) -> str:
        """The name that counts among these settings."""
        return next((name for name in self.names if given.get(name) is not None), self.name)

    def meaning(self, value: Any) -> Any:
        if value is None:
            return self.default
        return np.inf if isinstance(value, Real) and value in self.unlimited else value


def accepted_names(part: Any) -> set[str]:
    """CatBoost lists only the settings that were given, so the constructor is asked too."""
    declared = inspect.signature(type(part).__init__).parameters.values()
    return {*part.get_params(deep=False), *(each.name for each in declared if each.default is not each.empty)}


def _is_set(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 < float(value) < np.inf


def times(*factors: float, most: float = np.inf, unset: Sequence[Any] = ()) -> Values:
    def values(value: Any) -> Sequence[Any]:
        if not _is_set(value):
            return unset
        return [float(f"{min(value * factor, max(most, value)):.3g}") for factor in factors]

    return values


def whole_times(*factors: float, least: int = 1, most: float = np.inf, unset: Sequence[Any] = ()) -> Values:
    def values(value: Any) -> Sequence[Any]:
        if not _is_set(value) or value < 1:
            return unset
        scaled = [np.ceil(value * factor) if factor > 1 else value * factor for factor in factors]
        return [int(min(max(each, least), max(most, value))) for each in scaled]

    return values


def _widths(factor: float, up_to: float = np.inf) -> Values:
    def values(widths: Any) -> Sequence[Any]:
        scaled = tuple(max(2, int(width * factor)) for width in np.atleast_1d(widths))
        return [scaled] if np.sum(widths) <= up_to else []

    return values


def penalty_steps(more: Values, less: Values) -> dict[str, Values]:
    return {"more_penalty": more, "less_penalty": less}


def depth_steps(most: float = np.inf) -> dict[str, Values]:
    return {"shallower_trees": whole_times(0.6, 0.3, unset=[2, 4, 7]), "deeper_trees": whole_times(1.5, 3, most=most)}


def _leaf_size(*larger: float) -> dict[str, Values]:
    return {"larger_leaves": whole_times(*larger), "smaller_leaves": whole_times(0.25)}


def width_steps(larger: float) -> dict[str, Values]:
    return {"smaller_network": _widths(0.1), "larger_network": _widths(larger, up_to=100)}


def switch_on(action: str) -> dict[str, Values]:
    return {action: lambda on: [] if on is True else [True]}


def _sklearn(*names: str) -> list[str]:
    return [f"sklearn.{name}" for name in names]


def _for_both_tasks(*stems: str) -> list[str]:
    return [f"sklearn.{stem}{task}" for stem in stems for task in ("Regressor", "Classifier")]


ANY: list[str] = []
LIGHTGBM, XGBOOST, CATBOOST = ["lightgbm.LGBMModel"], ["xgboost.XGBModel"], ["catboost.CatBoost"]
HISTOGRAM, GRADIENT = _for_both_tasks("HistGradientBoosting"), _for_both_tasks("GradientBoosting")
FORESTS = _for_both_tasks("RandomForest", "ExtraTrees")
TREES = [*_for_both_tasks("DecisionTree"), *FORESTS, *GRADIENT, *HISTOGRAM]
BOOSTERS = [*GRADIENT, *_for_both_tasks("AdaBoost")]
NEIGHBOURS, NETWORKS, SGD = _for_both_tasks("KNeighbors"), _for_both_tasks("MLP"), _for_both_tasks("SGD")
KERNELS, KERNEL_RIDGE = _sklearn("SVC", "SVR", "NuSVC", "NuSVR"), _sklearn("KernelRidge")
WITH_C = [*KERNELS, *_sklearn("LogisticRegression", "LinearSVC", "LinearSVR")]
PENALISED = [
    *SGD,
    *_sklearn("Ridge", "RidgeClassifier", "ElasticNet", "LassoLars", "Perceptron", "HuberRegressor"),
    *_sklearn("PoissonRegressor", "GammaRegressor", "TweedieRegressor", "QuantileRegressor"),
]
SELF_TUNED = _sklearn("RidgeCV", "RidgeClassifierCV", "LassoCV", "ElasticNetCV", "LassoLarsCV", "LassoLarsIC")
NAIVE_BAYES = _sklearn("MultinomialNB", "BernoulliNB", "ComplementNB", "CategoricalNB")
NEEDS_SCALING = [*PENALISED, *SELF_TUNED, *WITH_C, *KERNEL_RIDGE, *NEIGHBOURS, *NETWORKS]
SCALERS = _sklearn("StandardScaler", "MinMaxScaler", "MaxAbsScaler", "RobustScaler")

UP, DOWN = (3, 10, 100, 1000), (0.3, 0.1, 0.01, 0.001)
DEGREE: dict[str, Values] = {
    "lower_degree": lambda degree: range(1, min(degree, 7)) if _is_set(degree) else [],
    "higher_degree": lambda degree: [degree + 1, degree + 2] if _is_set(degree) else [],
}
LEAVES = {"fewer_leaves": whole_times(0.25, least=2), "more_leaves": whole_times(3)}
ROUNDS = {"more_trees": whole_times(4, most=MAX_TREES), "fewer_trees": whole_times(0.3, 0.1)}
RATE = {"higher_learning_rate": times(3, 10, most=0.5, unset=[0.2]), "lower_learning_rate": times(0.3, unset=[0.02])}
LEAF_PENALTY = penalty_steps(
    times(10, 100, unset=[10, 100]), lambda value: [1.0] if _is_set(value) and value > 3 else []
)
LIGHTGBM_ROUNDS = (
    *("num_iterations", "num_iteration", "n_iter", "num_tree", "num_trees", "num_round", "num_rounds", "nrounds"),
    *("num_boost_round", "max_iter"),
)

# In ordering candidates from simple to flexible, earlier settings count first. Each family adds its own.
SETTINGS = [
    Setting(_sklearn("PolynomialFeatures"), "degree", 1, DEGREE),
    Setting(
        _sklearn("PCA", "PLSRegression"),
        "n_components",
        1,
        {"fewer_components": whole_times(0.5), "more_components": whole_times(1.5, 3)},
        default=np.inf,
    ),
    Setting(
        _sklearn("SplineTransformer"),
        "n_knots",
        1,
        {"fewer_knots": whole_times(0.5, 0.25, least=2), "more_knots": whole_times(2, 4)},
    ),
    Setting(NETWORKS, "hidden_layer_sizes", 1, width_steps(3)),
    Setting(LIGHTGBM, "max_depth", 1, depth_steps(), default=np.inf, unlimited=[-1, 0]),
    Setting(TREES, "max_depth", 1, depth_steps(), default=np.inf),
    Setting(XGBOOST, "max_depth", 1, depth_steps(), default=6, unlimited=[0]),
    # Its trees are full, so each level doubles their cost.
    Setting(CATBOOST, "depth", 1, depth_steps(most=8), ["max_depth"], default=6),
    Setting(TREES, "max_leaf_nodes", 1, LEAVES, default=np.inf),
    Setting(LIGHTGBM, "num_leaves", 1, LEAVES, default=31),
    Setting(XGBOOST, "max_leaves", 1, LEAVES, default=np.inf, unlimited=[0]),
    Setting(TREES, "min_samples_leaf", -1, _leaf_size(5, 20)),
    Setting(
        LIGHTGBM, "min_child_samples", -1, _leaf_size(3, 20), ["min_data_in_leaf", "min_data", "min_samples_leaf"], 20
    ),
    Setting(XGBOOST, "min_child_weight", -1, _leaf_size(5, 20), default=1),
    Setting(TREES, "min_samples_split", -1),
    Setting(
        NEIGHBOURS,
        "n_neighbors",
        -1,
        {"more_neighbours": whole_times(2, 5, 15), "fewer_neighbours": whole_times(0.5, 0.15)},
    ),
    Setting([*PENALISED, *NAIVE_BAYES], "alpha", -1, penalty_steps(times(*UP, unset=[0.01, 1, 100]), times(*DOWN))),
    Setting(
        [*KERNEL_RIDGE, *NETWORKS],
        "alpha",
        -1,
        penalty_steps(times(30, 1000, 30_000, unset=[0.01, 1]), times(0.1, 0.001)),
    ),
    Setting(TREES, "ccp_alpha", -1),
    Setting(HISTOGRAM, "l2_regularization", -1, LEAF_PENALTY),
    Setting(LIGHTGBM, "reg_lambda", -1, LEAF_PENALTY, ["lambda_l2", "lambda"], default=0),
    Setting(XGBOOST, "reg_lambda", -1, LEAF_PENALTY, ["lambda"], default=1),
    Setting(CATBOOST, "l2_leaf_reg", -1, LEAF_PENALTY, ["reg_lambda"], default=3),
    Setting(LIGHTGBM, "reg_alpha", -1, {"less_penalty": times(0.1, 0.001)}, ["lambda_l1"], default=0),
    Setting(XGBOOST, "reg_alpha", -1, {"less_penalty": times(0.1, 0.001)}, ["alpha"], default=0),
    Setting(LIGHTGBM, "min_split_gain", -1, {"less_penalty": times(0.1, 0.001)}, ["min_gain_to_split"], default=0),
    Setting(XGBOOST, "gamma", -1, {"less_penalty": times(0.1, 0.001)}, ["min_split_loss"], default=0),
    Setting(WITH_C, "C", 1, penalty_steps(times(0.1, 0.01, 1e-4, unset=[10.0, 1.0, 0.1, 0.01]), times(10, 100))),
    Setting(
        [*KERNELS, *KERNEL_RIDGE], "gamma", 1, {"smoother_kernel": times(0.2, 0.02), "sharper_kernel": times(5, 50)}
    ),
    Setting(ANY, "l1_ratio", -1),
    Setting([*FORESTS, *_for_both_tasks("Bagging")], "n_estimators", 1, {"more_trees": whole_times(10, most=100)}),
    Setting(BOOSTERS, "n_estimators", 1, ROUNDS),
    Setting(HISTOGRAM, "max_iter", 1, ROUNDS),
    Setting(LIGHTGBM, "n_estimators", 1, ROUNDS, LIGHTGBM_ROUNDS, default=100),
    Setting(XGBOOST, "n_estimators", 1, ROUNDS, default=100),
    Setting(CATBOOST, "iterations", 1, ROUNDS, ["n_estimators", "num_boost_round", "num_trees"], default=1_000),
    Setting([*GRADIENT, *HISTOGRAM], "learning_rate", 1, RATE),
    Setting(LIGHTGBM, "learning_rate", 1, RATE, default=0.1),
    Setting(XGBOOST, "learning_rate", 1, RATE, ["eta"], default=0.3),
    Setting(CATBOOST, "learning_rate", 1, RATE, ["eta"]),
    Setting(NETWORKS, "max_iter", 1, {"train_longer": whole_times(4, most=800)}),
    Setting([*NETWORKS, *HISTOGRAM, *SGD], "early_stopping", actions=switch_on("early_stopping")),
]


def _unequal(weights: Any) -> bool:
    if weights is None or isinstance(weights, str):
        return weights not in (None, "None")
    return len(set(weights.values() if isinstance(weights, Mapping) else weights)) > 1


def _back_to(neutral: Any, shifts: Callable[[Any], bool]) -> dict[str, Values]:
    return {"equal_class_weights": lambda value: [neutral] if value is not None and shifts(value) else []}


# These move the probabilities away from the classes' true shares. CatBoost cannot be cloned with a setting at None.
CLASS_WEIGHTS = [
    Setting(ANY, "class_weight", actions=_back_to(None, _unequal)),
    Setting(ANY, "scale_pos_weight", actions=_back_to(1, lambda weight: weight != 1)),
    Setting(LIGHTGBM, "is_unbalance", 0, _back_to(False, bool), ["unbalance", "unbalanced_sets"]),
    Setting(LIGHTGBM, "pos_bagging_fraction", actions=_back_to(1.0, lambda share: share < 1)),
    Setting(LIGHTGBM, "neg_bagging_fraction", actions=_back_to(1.0, lambda share: share < 1)),
    Setting(CATBOOST, "auto_class_weights", actions=_back_to("None", _unequal)),
    Setting(
        CATBOOST, "class_weights", 0, {"equal_class_weights": lambda each: [(1,) * len(each)] if _unequal(each) else []}
    ),
    Setting(ANY, "priors", actions=_back_to(None, np.iterable)),
    Setting(NAIVE_BAYES, "class_prior", actions=_back_to(None, np.iterable)),
    Setting(NAIVE_BAYES, "fit_prior", actions=_back_to(True, lambda fitted: not fitted)),
]

# These refer to columns, by name or by position.
COLUMN_SETTINGS = {
    *("categorical_features", "monotonic_cst", "interaction_cst"),
    *("categorical_feature", "cat_feature", "cat_column", "categorical_column"),
    *("monotone_constraints", "monotone_constraint", "mc", "interaction_constraints"),
    *("cat_features", "text_features", "embedding_features", "ignored_features", "feature_weights"),
    *("ignore_column", "ignore_feature", "blacklist", "feature_contri", "feature_contrib", "fc", "fp"),
    *("feature_penalty", "max_bin_by_feature", "cegb_penalty_feature_lazy", "cegb_penalty_feature_coupled"),
    *("per_float_feature_quantization", "per_feature_ctr", "first_feature_use_penalties"),
    *("per_object_feature_penalties", "forcedsplits_filename", "forcedbins_filename"),
}
# These list something for every column, in order, in words that may also be the names of columns.
PER_COLUMN_SETTINGS = {"feature_types", "feature_name", "feature_names"}
WORDS_FOR_NO_COLUMN = ("", "auto", "from_dtype", "pairwise", "no_interactions")

# What each fit gets unless the user chose otherwise. These libraries take every core, whatever OpenMP's limit is.
WHILE_FITTING = [
    (Setting(LIGHTGBM, "n_jobs", aliases=["num_threads", "num_thread", "nthread", "nthreads"], unlimited=[-1, 0]), 1),
    (Setting(XGBOOST, "n_jobs", aliases=["nthread"], unlimited=[-1, 0]), 1),
    (Setting(CATBOOST, "thread_count", unlimited=[-1]), 1),
    (Setting(CATBOOST, "allow_writing_files"), False),
    (Setting(CATBOOST, "verbose", aliases=["silent", "logging_level"]), False),
]


def known_setting(path: str, model: Any = None) -> Setting | None:
    """What a name in a grid refers to. For a class that is not listed, what that name commonly means."""
    prefix, separator, name = path.rpartition("__")
    part = None if model is None else named_parts(model).get(prefix + separator)
    named = [each for each in SETTINGS if name in each.names]
    exact = [each for each in named if part is not None and each.applies_to(part)]
    agreed = named if len({each.direction for each in named}) == 1 else []
    return next(iter(exact or agreed), None)

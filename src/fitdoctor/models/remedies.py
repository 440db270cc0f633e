"""Changes worth trying on a model: its own capacity settings, and steps around it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from fitdoctor.models.log_linear import LogLinearRegressor, is_skewed
from fitdoctor.solvers.terms import term_count
from fitdoctor.sweep import Settings
from fitdoctor.tables.dataset import Dataset

MIN_COLUMNS_TO_THIN = 6
MAX_TREES = 1_000
MAX_TRIED_TERMS = 2_000


@dataclass(frozen=True)
class Remedy:
    """A model and candidate settings for it. `setup` is the code that makes that model of the user's `model`."""

    action: str
    model: Any
    candidates: Sequence[Settings]
    setup: str = ""


def _is_set(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and float(value) > 0


def _times(*factors: float, unset: Sequence[Any] = ()) -> Callable[[Any], Sequence[Any]]:
    return lambda value: [float(f"{value * factor:.3g}") for factor in factors] if _is_set(value) else unset


def _whole(
    *factors: float, least: int = 1, most: float = np.inf, unset: Sequence[Any] = ()
) -> Callable[[Any], Sequence[Any]]:
    def values(value: Any) -> Sequence[Any]:
        if not _is_set(value) or value < 1:
            return unset
        return [int(min(max(np.ceil(value * f) if f > 1 else value * f, least), max(most, value))) for f in factors]

    return values


def _widths(*factors: float) -> Callable[[Any], Sequence[Any]]:
    return lambda value: [tuple(max(2, int(width * factor)) for width in np.atleast_1d(value)) for factor in factors]


UP, DOWN = (3, 10, 100, 1000), (0.3, 0.1, 0.01, 0.001)
TREES = "DecisionTree|ExtraTree|RandomForest|GradientBoosting|LGBM|XGB|Boosting"
LINEAR, POLYNOMIAL = "LinearModel|LogLinear", "LinearModel|LogLinear|PolynomialFeatures"
BOOSTERS = "GradientBoosting|LGBM|XGB|AdaBoost"
PENALISED = "Ridge|Lasso|ElasticNet|SGD|Huber|Poisson|Gamma|Tweedie|Quantile|Perceptron|.*NB$"
# Classes by the start of their names, the setting, the action, and the values to try given the present one.
SETTINGS: list[tuple[str, str, str, Callable[[Any], Sequence[Any]]]] = [
    (LINEAR, "alpha", "more_penalty", _times(*UP, 1e4, 1e5, unset=[float(f"1e{e}") for e in range(-6, 3)])),
    (LINEAR, "alpha", "less_penalty", _times(*DOWN, 1e-4, 1e-5)),
    (PENALISED, "alpha", "more_penalty", _times(*UP, unset=[0.01, 1, 100])),
    (PENALISED, "alpha", "less_penalty", _times(*DOWN)),
    ("KernelRidge|MLP", "alpha", "more_penalty", _times(30, 1000, 30_000, unset=[0.01, 1])),
    ("KernelRidge|MLP", "alpha", "less_penalty", _times(0.1, 0.001)),
    ("LogisticRegression|SV|NuSV|LinearSV", "C", "more_penalty", _times(0.1, 0.01, 1e-4)),
    ("LogisticRegression|SV|NuSV|LinearSV", "C", "less_penalty", _times(10, 100)),
    ("SV|NuSV|KernelRidge", "gamma", "smoother_kernel", _times(0.2, 0.02)),
    ("SV|NuSV|KernelRidge", "gamma", "sharper_kernel", _times(5, 50)),
    (POLYNOMIAL, "degree", "lower_degree", lambda d: range(1, min(d, 7)) if _is_set(d) else []),
    (POLYNOMIAL, "degree", "higher_degree", lambda d: [d + 1, d + 2] if _is_set(d) else []),
    ("SplineTransformer", "n_knots", "fewer_knots", _whole(0.5, 0.25, least=2)),
    ("SplineTransformer", "n_knots", "more_knots", _whole(2, 4)),
    ("PCA|PLS", "n_components", "fewer_components", _whole(0.5)),
    ("PCA|PLS", "n_components", "more_components", _whole(1.5, 3)),
    ("KNeighbors", "n_neighbors", "more_neighbours", _whole(2, 5, 15)),
    ("KNeighbors", "n_neighbors", "fewer_neighbours", _whole(0.5, 0.15)),
    (TREES, "max_depth", "shallower_trees", _whole(0.6, 0.3, unset=[2, 4, 7])),
    (TREES, "max_depth", "deeper_trees", _whole(1.5, 3)),
    ("Boosting", "depth", "shallower_trees", _whole(0.6, 0.3)),
    ("Boosting", "depth", "deeper_trees", _whole(1.5, 2, most=8)),
    (TREES, "max_leaf_nodes", "more_leaves", _whole(3)),
    ("LGBM", "num_leaves", "more_leaves", _whole(3)),
    (TREES, "min_samples_leaf", "larger_leaves", _whole(5, 20)),
    (TREES, "min_samples_leaf", "smaller_leaves", _whole(0.25)),
    ("LGBM", "min_child_samples", "larger_leaves", _whole(3)),
    ("LGBM", "min_child_samples", "smaller_leaves", _whole(0.25)),
    ("LGBM|XGB", "reg_lambda", "more_penalty", _times(10, 100, unset=[10, 100])),
    ("RandomForest|ExtraTrees|Bagging", "n_estimators", "more_trees", _whole(10, most=100)),
    (BOOSTERS, "n_estimators", "more_trees", _whole(4, most=MAX_TREES, unset=[400])),
    (BOOSTERS, "n_estimators", "fewer_trees", _whole(0.3, 0.1, unset=[10, 30])),
    ("HistGradientBoosting", "max_iter", "more_trees", _whole(4, most=MAX_TREES)),
    ("HistGradientBoosting", "max_iter", "fewer_trees", _whole(0.3, 0.1)),
    ("Boosting", "trees", "more_trees", _whole(2, 4, 10, most=MAX_TREES)),
    ("Boosting", "trees", "fewer_trees", _whole(0.5, 0.25, 0.1)),
    ("MLP", "l2", "more_penalty", _times(10, 100, unset=[0.001, 0.03])),
    ("MLP", "l2", "less_penalty", _times(0.1, 0.01)),
    ("MLP", "hidden", "smaller_network", _widths(0.1)),
    ("MLP", "hidden", "larger_network", lambda hidden: _widths(4)(hidden) if np.sum(hidden) < 100 else []),
    ("MLP", "hidden_layer_sizes", "smaller_network", _widths(0.1)),
    ("MLP", "hidden_layer_sizes", "larger_network", lambda sizes: _widths(3)(sizes) if np.sum(sizes) <= 100 else []),
    ("MLP", "epochs", "train_longer", _whole(4, most=400)),
    ("MLP", "max_iter", "train_longer", _whole(4, most=800)),
    ("MLP|HistGradientBoosting|SGD", "early_stopping", "early_stopping", lambda on: [] if on is True else [True]),
    ("", "class_weight", "equal_class_weights", lambda weights: [None]),
    ("LinearModel|MLP", "scale", "scale", lambda on: [] if on else [True]),
]
NEEDS_SCALING = f"{PENALISED.removesuffix('|.*NB$')}|LogisticRegression|SV|NuSV|LinearSV|KernelRidge|KNeighbors|MLP"


def _is_a(model: Any, pattern: str) -> bool:
    # scikit-learn has a base class named LinearModel too, whose children are matched by their own names.
    kinds = [kind for kind in type(model).__mro__ if kind.__name__ != "LinearModel" or "fitdoctor" in kind.__module__]
    return any(re.match(pattern, kind.__name__) for kind in kinds)


def _parts(model: Any) -> dict[str, Any]:
    """The model and those inside it, by the prefix of their settings."""
    inner = {f"{name}__": value for name, value in model.get_params().items() if hasattr(value, "get_params")}
    return {"": model} | {prefix: part for prefix, part in inner.items() if not isinstance(part, type)}


def _searched(model: Any, setting: str) -> tuple[str, list[Any]] | None:
    """Its name in the grid and its values there, if the model is a grid search that overrides this setting."""
    grid, name = getattr(model, "param_grid", None), setting.removeprefix("estimator__")
    return (name, np.array(grid[name], dtype=object).tolist()) if isinstance(grid, dict) and name in grid else None


def setting_remedies(model: Any, dataset: Dataset) -> Iterator[Remedy]:
    for prefix, part in _parts(model).items():
        present = part.get_params(deep=False)
        for pattern, setting, action, values_for in SETTINGS:
            if setting not in present or not _is_a(part, pattern):
                continue
            name, tried = _searched(model, prefix + setting) or (None, [present[setting]])
            values = [value for end in (tried[0], tried[-1]) for value in values_for(end) if value not in tried]
            values = list(dict.fromkeys(values))
            if setting == "degree":
                values = [degree for degree in values if term_count(dataset.encoded_width, degree) <= MAX_TRIED_TERMS]
            if values and name:
                yield Remedy("wider_grid", model, [{"param_grid": model.param_grid | {name: [*tried, *values]}}])
            elif values:
                yield Remedy(action, model, [{prefix + setting: value} for value in values])


def _with_step(model: Any, name: str, step: Any, imports: str, code: str) -> tuple[Any, str]:
    """The model with a step just before its last, and the code for that."""
    if isinstance(model, Pipeline):
        changed = clone(model)
        changed.steps.insert(-1, (name, step))
        return changed, f'{imports}\nmodel.steps.insert(-1, ("{name}", {code}))'
    setup = f"from sklearn.pipeline import make_pipeline\n{imports}\nmodel = make_pipeline({code}, model)"
    return make_pipeline(step, clone(model)), setup


def structural_remedies(model: Any, dataset: Dataset) -> Iterator[Remedy]:
    last = model.steps[-1][1] if isinstance(model, Pipeline) else model
    steps_before = [step for _, step in model.steps[-2:-1]] if isinstance(model, Pipeline) else []
    scaled = "scale" in last.get_params() or any(_is_a(step, ".*Scaler") for step in steps_before)
    if _is_a(last, NEEDS_SCALING) and not scaled:
        imports = "from sklearn.preprocessing import StandardScaler"
        changed, setup = _with_step(model, "standardscaler", StandardScaler(), imports, "StandardScaler()")
        yield Remedy("scale", changed, [{}], setup)
    if (width := dataset.encoded_width) >= MIN_COLUMNS_TO_THIN:
        score = f_regression if dataset.target.classes is None else f_classif
        imports = f"from sklearn.feature_selection import SelectKBest, {score.__name__}"
        changed, setup = _with_step(model, "selectkbest", SelectKBest(score), imports, f"SelectKBest({score.__name__})")
        counts = dict.fromkeys([width // 2, max(2, min(width // 6, 10))])
        yield Remedy("fewer_features", changed, [{"selectkbest__k": count} for count in counts], setup)


def target_remedies(model: Any, dataset: Dataset) -> Iterator[Remedy]:
    y = dataset.target.values
    transformed = isinstance(model, TransformedTargetRegressor | LogLinearRegressor)
    if dataset.target.classes is None and y.min() >= 0 and is_skewed(y) and not transformed:
        forward, back = (np.log, np.exp) if y.min() > 0 else (np.log1p, np.expm1)
        setup = (
            "import numpy as np\nfrom sklearn.compose import TransformedTargetRegressor\n"
            f"model = TransformedTargetRegressor(model, func=np.{forward.__name__}, inverse_func=np.{back.__name__})"
        )
        yield Remedy(
            "log_target", TransformedTargetRegressor(clone(model), func=forward, inverse_func=back), [{}], setup
        )

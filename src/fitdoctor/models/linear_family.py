"""Ridge, lasso and elastic net as one family, since their fits share their sums."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.sample import Sample
from fitdoctor.errors import InputError
from fitdoctor.losses import CLASSIFICATION, REGRESSION, Task
from fitdoctor.models.known_settings import DEGREE, DOWN, UP, Setting, penalty_steps, switch_on, times
from fitdoctor.models.linear import LinearClassifier, LinearPredictor, LinearRegressor, fit_one
from fitdoctor.models.linear_engine import LinearEngine
from fitdoctor.models.linear_search import LinearSearch, default_grid
from fitdoctor.models.native import Predictor
from fitdoctor.models.registry import Contender, Family, Part, changed_settings, register
from fitdoctor.models.search import AUTO, Grid, Search, is_auto
from fitdoctor.plan import Plan
from fitdoctor.solvers.terms import Chebyshev
from fitdoctor.solvers.training_set import Polynomials, TrainingSet
from fitdoctor.sweep import Engine, Settings

CORRELATED, SAMPLE_ROWS = 0.8, 2_000
OWN_PENALTY = penalty_steps(
    times(*UP, 1e4, 1e5, unset=[float(f"1e{power}") for power in range(-6, 3)]), times(*DOWN, 1e-4, 1e-5)
)
L1_RATIOS = {"lasso": 1.0, "elastic_net": 0.5}


def _is_collinear(dataset: Dataset, plan: Plan) -> bool:
    """Whether the table is wide, or has strongly correlated columns."""
    features = dataset.features
    if dataset.encoded_width >= plan.train_sizes.mean() / 2:
        return True
    sample = np.delete(features.values[:: 1 + len(features.values) // SAMPLE_ROWS], [*features.levels], axis=1)
    sample = sample[np.isfinite(sample).all(axis=1)]
    if len(sample) < 3 or sample.shape[1] < 2:
        return False
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        return bool(np.any(np.abs(np.triu(np.corrcoef(sample.T), 1)) >= CORRELATED))


OWN = ["fitdoctor.LinearModel", "fitdoctor.LogLinearRegressor"]


class Linear(Family):
    labels = {
        "linear": "linear model",
        "ridge": "ridge regression",
        "lasso": "lasso regression",
        "elastic_net": "elastic-net regression",
        "logistic": "logistic regression",
    }
    estimators = {REGRESSION: LinearRegressor, CLASSIFICATION: LinearClassifier}
    order = 10
    saved = (
        Part("linear", LinearPredictor, "polynomials"),
        Part("polynomials", Polynomials, "degree weights intercepts basis"),
        Part("chebyshev", Chebyshev, "centre half_width"),
    )
    remedies = (
        Setting(OWN, "degree", 1, DEGREE),
        Setting(OWN, "alpha", -1, OWN_PENALTY),
        Setting(OWN, "scale", actions=switch_on("scale")),
    )

    def label(self, name: str, task: Task) -> str:
        label = self.labels[name]
        return (
            label if task is REGRESSION or "logistic" in label else label.replace("regression", "logistic regression")
        )

    def shown(self, name: str, settings: Mapping[str, Any]) -> Settings:
        implied = "l1_ratio" if name in ("ridge", "lasso") else None
        return {setting: value for setting, value in settings.items() if setting != implied}

    def grid(self, dataset: Dataset) -> Grid:
        return {"degree": AUTO, "l1_ratio": AUTO, "alpha": AUTO}

    def refuse_task(self, name: str, task: Task) -> None:
        if name == "logistic" and task is REGRESSION:
            raise InputError("logistic predicts classes, and this target is a quantity. Use linear or ridge.")

    def described(self, name: str, given: Settings, dataset: Dataset) -> Contender:
        mixes = is_auto(given.get("l1_ratio"))
        if mixes and given.get("alpha") == 0:
            raise InputError("With alpha=0 there is no penalty for l1_ratio=auto to mix. Give alpha=auto too.")
        unpenalised = name == "linear" and not mixes
        usual = {"degree": 1, "l1_ratio": L1_RATIOS.get(name, 0.0), "alpha": 0.0 if unpenalised else AUTO}
        # Ridge and lasso are the ends of the elastic net.
        return super().described("elastic_net" if mixes else name, usual | given, dataset)

    def search(self, model: Any, grid: Grid | None, dataset: Dataset, by_user: bool) -> Search:
        grid = default_grid(model) if grid is None else grid
        if isinstance(grid, Mapping) and any(map(is_auto, grid.values())):
            return LinearSearch(model, grid, dataset, to_zero=by_user)
        return super().search(model, grid, dataset, by_user)

    def variants(self, contender: Contender, candidates: Sequence[Settings]) -> dict[str, list[int]]:
        ratios = np.array([settings["l1_ratio"] for settings in candidates])
        names = {
            ratio: "ridge" if ratio == 0 else "lasso" if ratio == 1 else "elastic_net" for ratio in sorted({*ratios})
        }
        return {name: np.flatnonzero(ratios == ratio).tolist() for ratio, name in names.items()}

    def simplicity(self, name: str, settings: Settings, dataset: Dataset, plan: Plan) -> tuple[float, ...]:
        # Among near-copies of a column the lasso picks by chance, and the elastic net does not.
        sparse = ["elastic_net", "lasso"] if _is_collinear(dataset, plan) else ["lasso", "elastic_net"]
        return self.order, settings["degree"], ["ridge", *sparse].index(name)

    def reason(self, name: str, tied: list[str], idle: Callable[[], bool], dataset: Dataset, plan: Plan) -> str | None:
        over_the_lasso = name == "elastic_net" and "lasso" in tied and _is_collinear(dataset, plan)
        return name if over_the_lasso or (name == "ridge" and idle()) else None

    def engine(self, model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Engine:
        return LinearEngine(model, candidates, dataset)

    def learn(self, model: Any, sample: Sample, seed: int) -> Predictor:
        x, y, classes = sample.arrays
        return LinearPredictor(fit_one(TrainingSet.whole(x, y, model.degree), classes, **model.get_params())[0])

    def params(self, model: Any) -> Settings:
        return model.get_params()

    def spec_settings(self, model: Any) -> Settings:
        return changed_settings(model)


LINEAR = Linear()
register(LINEAR)

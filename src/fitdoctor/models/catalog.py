"""The built-in models that a diagnosis tunes, with their searches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.models.boosting import BoostingClassifier, BoostingRegressor
from fitdoctor.models.families import Grid, expand_grid
from fitdoctor.models.linear import LinearClassifier, LinearRegressor
from fitdoctor.models.linear_search import AUTO, FIRST_WEIGHTS
from fitdoctor.models.log_linear import LogLinearRegressor, is_skewed
from fitdoctor.models.network import MLPClassifier, MLPRegressor
from fitdoctor.models.search import Search, search_for
from fitdoctor.models.smooth import (
    MAX_ADDITIVE_COLUMNS,
    AdditiveClassifier,
    AdditiveRegressor,
    KernelClassifier,
    KernelRegressor,
)
from fitdoctor.solvers.terms import term_count
from fitdoctor.sweep import Settings

FIRST_TREES, MORE_TREES = (3, 6, 12, 25, 40, 60, 90, 140, 200), (300, 450, 650, 900)
# More trees are tried if the last of the first ones still gained this share.
WORTHWHILE_GAIN = 0.01
LOG_ALPHAS = (1e-5, 0.003, 0.03, 0.3, 3.0)


@dataclass(frozen=True)
class Contender:
    """A model with the settings to try."""

    name: str
    model: Any
    grid: Grid
    # A built-in model gets the columns in an order of their own, so that the user's order cannot matter.
    built_in: bool = True

    def search(self, dataset: Dataset) -> Search:
        if self.name == "boosting" and "trees" in self.grid:
            return TreeSearch(expand_grid(self.model, self.grid))
        return search_for(self.model, self.grid, dataset, to_zero=False)


@dataclass(frozen=True)
class TreeSearch:
    candidates: list[Settings]

    def first(self) -> list[Settings]:
        return self.candidates

    def more(self, candidates: Sequence[Settings], losses: np.ndarray) -> list[Settings]:
        best = int(np.nan_to_num(losses, nan=np.inf).argmin())
        falling = (
            candidates[best]["trees"] == FIRST_TREES[-1] and losses[best] < (1 - WORTHWHILE_GAIN) * losses[best - 1]
        )
        first_round = len(candidates) == len(self.candidates)
        return [candidates[best] | {"trees": count} for count in MORE_TREES] if falling and first_round else []


def _for_task(dataset: Dataset, regressor: type, classifier: type, **settings: Any) -> Any:
    return (regressor if dataset.target.classes is None else classifier)(**settings)


def linear(dataset: Dataset) -> Contender:
    """Ridge, lasso and elastic net in one search, since they share their sums."""
    grid = {"degree": AUTO, "l1_ratio": AUTO, "alpha": AUTO}
    return Contender("linear", _for_task(dataset, LinearRegressor, LinearClassifier), grid)


def penalty_name(l1_ratio: float) -> str:
    return "ridge" if l1_ratio == 0 else "lasso" if l1_ratio == 1 else "elastic_net"


def additive(dataset: Dataset) -> Contender:
    return Contender("additive", _for_task(dataset, AdditiveRegressor, AdditiveClassifier), {})


def kernel(dataset: Dataset) -> Contender:
    return Contender("kernel", _for_task(dataset, KernelRegressor, KernelClassifier), {})


def boosting(dataset: Dataset) -> Contender:
    rows = dataset.structure.size
    depths = [1, 3, 5] if rows < 2_000 else [1, 3, 6] if rows < 10_000 else [3, 7]
    model = _for_task(dataset, BoostingRegressor, BoostingClassifier)
    return Contender("boosting", model, {"depth": depths, "trees": FIRST_TREES})


def networks(dataset: Dataset) -> Contender:
    """Small, large, and large with L2, each within a budget of rows seen."""
    rows = dataset.structure.size
    batch = int(2 ** np.clip(np.round(np.log2(rows / 50)), 5, 9))
    seen = np.clip(100 * rows, 60_000, 600_000) / max(1, dataset.encoded_width / 100)
    settings = {"learning_rate": 0.005, "epochs": int(np.clip(seen / rows, 3, 300)), "batch_size": batch}
    model = _for_task(dataset, MLPRegressor, MLPClassifier, early_stopping=True, **settings)
    large, l2s = (64, 32) if rows < 5_000 else (96, 48), [float(f"{strength / rows:.1g}") for strength in (0.5, 5)]
    return Contender("mlp", model, [{"hidden": [(8,)], "l2": [0.0]}, {"hidden": [large], "l2": [0.0, *l2s]}])


def log_linear(dataset: Dataset) -> Contender:
    degrees = [1, *(each for each in (2, 3) if term_count(dataset.encoded_width, each) <= FIRST_WEIGHTS)]
    return Contender("log_linear", LogLinearRegressor(), {"degree": degrees, "alpha": LOG_ALPHAS})


def may_take_logs(dataset: Dataset) -> bool:
    target = dataset.target
    return target.classes is None and target.form != "date" and target.values.min() >= 0 and is_skewed(target.values)


def linear_panel(dataset: Dataset) -> list[Contender]:
    multiplies = may_take_logs(dataset) and dataset.target.values.min() > 0
    return [linear(dataset), *([log_linear(dataset)] if multiplies else [])]


def flexible_panel(dataset: Dataset, with_logs: bool) -> list[Contender]:
    """Simplest first. `with_logs`, all but the networks are also tried on the target's log."""
    contenders = [additive(dataset)] if dataset.encoded_width <= MAX_ADDITIVE_COLUMNS else []
    contenders += [boosting(dataset), kernel(dataset)]
    if with_logs:
        contenders = [replace(each, grid={"log_target": [False, True]} | dict(each.grid)) for each in contenders]  # type: ignore[arg-type]
    return [*contenders, networks(dataset)]

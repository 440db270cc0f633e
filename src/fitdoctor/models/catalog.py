"""The models that a diagnosis tunes: those it may choose, and those that only help to find the floor."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import (
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer, StandardScaler

from fitdoctor.models.boosting import StagedFamily
from fitdoctor.models.families import family_for
from fitdoctor.models.foreign import ForeignFamily
from fitdoctor.models.linear import LinearClassifier, LinearRegressor
from fitdoctor.models.linear_search import AUTO
from fitdoctor.sweep import Family, Settings
from fitdoctor.tables.dataset import Dataset


def _encoded(model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Family:
    return ForeignFamily(model, candidates, dataset, seed, encoded=True)


def _staged(model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Family:
    return StagedFamily(model, candidates, dataset, seed, encoded=True)


@dataclass(frozen=True)
class Contender:
    """A model with the settings to try."""

    name: str
    model: Any
    grid: Mapping[str, Any]
    engine: Callable[[Any, Sequence[Settings], Dataset, int], Family] = family_for

    def family(self, dataset: Dataset, seed: int, candidates: Sequence[Settings]) -> Family:
        return self.engine(self.model, candidates, dataset, seed)


def linear(dataset: Dataset) -> Contender:
    """Ridge, lasso and elastic net in one search, since they share their sums."""
    model = LinearRegressor() if dataset.target.classes is None else LinearClassifier()
    return Contender("linear", model, {"degree": AUTO, "l1_ratio": AUTO, "alpha": AUTO})


def penalty_name(l1_ratio: float) -> str:
    return "ridge" if l1_ratio == 0 else "lasso" if l1_ratio == 1 else "elastic_net"


def boosting(dataset: Dataset) -> Contender:
    kind = HistGradientBoostingRegressor if dataset.target.classes is None else HistGradientBoostingClassifier
    leaf = int(np.clip(dataset.structure.size // 50, 2, 20))
    grid = {"max_leaf_nodes": [4, 31], "max_iter": [5, 10, 20, 40, 70, 100, 150, 200]}
    return Contender("boosting", kind(early_stopping=False, min_samples_leaf=leaf), grid, _staged)


def choosable(dataset: Dataset) -> list[Contender]:
    """Simplest first."""
    return [linear(dataset), boosting(dataset)]


def floor_helpers(dataset: Dataset) -> list[Contender]:
    regression = dataset.target.classes is None
    rows = dataset.structure.size
    top = RidgeCV(np.logspace(-6, 3, 19)) if regression else LogisticRegression(C=10, max_iter=300)
    forest = ExtraTreesRegressor if regression else ExtraTreesClassifier
    kernel = Nystroem(gamma=0.3 / dataset.encoded_width, n_components=min(rows, 300))
    return [
        Contender("splines", make_pipeline(SplineTransformer(n_knots=6), top), {}, _encoded),
        Contender("kernel", make_pipeline(StandardScaler(), kernel, top), {}, _encoded),
        Contender("forest", forest(50, min_samples_leaf=1 if rows < 5000 else 3, max_features=0.6), {}, _encoded),
    ]

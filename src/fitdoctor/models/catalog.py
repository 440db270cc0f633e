"""The models that a diagnosis tunes: those it may choose, and those that only help to find the floor."""

from collections.abc import Callable, Sequence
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
from fitdoctor.models.families import Grid, family_for
from fitdoctor.models.foreign import ForeignFamily
from fitdoctor.models.linear import LinearClassifier, LinearRegressor
from fitdoctor.models.linear_search import AUTO
from fitdoctor.models.network import MLPClassifier, MLPRegressor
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
    grid: Grid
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


def networks(dataset: Dataset) -> Contender:
    """Small, large, and large with L2, each within a budget of rows seen."""
    rows = dataset.structure.size
    batch = int(2 ** np.clip(np.round(np.log2(rows / 50)), 5, 9))
    seen = np.clip(100 * rows, 60_000, 600_000) / max(1, dataset.encoded_width / 100)
    kind = MLPRegressor if dataset.target.classes is None else MLPClassifier
    model = kind(learning_rate=0.005, epochs=int(np.clip(seen / rows, 3, 300)), batch_size=batch, early_stopping=True)
    large = (64, 32) if rows < 5_000 else (128, 64)
    l2s = [float(f"{strength / rows:.1g}") for strength in (0.5, 5)]
    return Contender("mlp", model, [{"hidden": [(8,)], "l2": [0.0]}, {"hidden": [large], "l2": [0.0, *l2s]}])


def choosable(dataset: Dataset) -> list[Contender]:
    """Simplest first."""
    return [linear(dataset), boosting(dataset), networks(dataset)]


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

"""Boosted trees, where one fit serves every number of trees."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.sample import Sample
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.models.known_settings import MAX_TREES, Setting, depth_steps, whole_times
from fitdoctor.models.log_target import LogTarget, MayTakeLogs
from fitdoctor.models.native import NativeClassifier, NativeEngine, NativeModel, Predictor
from fitdoctor.models.registry import Family, Part, register
from fitdoctor.models.search import Grid, Search
from fitdoctor.models.settings import require_number, require_whole
from fitdoctor.solvers.trees import BoostedTrees
from fitdoctor.sweep import Engine, Settings

MAX_DEPTH, MOST_TREES = 12, 20_000
FIRST_TREES, MORE_TREES = (3, 6, 12, 25, 40, 60, 90, 140, 200), (300, 450, 650, 900)
# More trees are tried if the last of the first ones still gained this share.
WORTHWHILE_GAIN = 0.01


class BoostingModel(NativeModel):
    def __init__(self, depth: int = 4, trees: int = 200, learning_rate: float = 0.1, random_state: Any = None) -> None:
        self.depth = depth
        self.trees = trees
        self.learning_rate = learning_rate
        self.random_state = random_state

    def check_settings(self) -> None:
        require_whole("depth", self.depth, 1, MAX_DEPTH)
        require_whole("trees", self.trees, 1, MOST_TREES)
        require_number("learning_rate", self.learning_rate, 0, 1, above=True)

    def learn(self, x: np.ndarray, y: np.ndarray, classes: int | None) -> Predictor:
        return BoostedTrees.fit(x, y, classes, int(self.depth), int(self.trees), self.learning_rate, self._rng())


class BoostingRegressor(MayTakeLogs, BoostingModel):
    """Gradient-boosted trees for squared error, each on a random 70% of the rows and 80% of the columns.

    Parameters
    ----------
    depth : int, default=4
        The most splits from the root of a tree to a leaf.
    trees : int, default=200
        The rounds of boosting.
    learning_rate : float, default=0.1
        The share of each tree that is added.
    random_state : int, RandomState or None, default=None
        Seeds the fit.
    log_target : bool, default=False
        Fit the log of the target, and scale the predictions to its training mean.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], [x**2 for x in range(100)]
    >>> round(fd.BoostingRegressor(random_state=0).fit(X, y).score(X, y), 2)
    1.0
    """

    def __init__(
        self,
        depth: int = 4,
        trees: int = 200,
        learning_rate: float = 0.1,
        random_state: Any = None,
        log_target: bool = False,
    ) -> None:
        super().__init__(depth, trees, learning_rate, random_state)
        self.log_target = log_target


class BoostingClassifier(NativeClassifier, BoostingModel):
    """As `BoostingRegressor`, for log loss. With over two classes, each round has a tree per class.

    Parameters
    ----------
    depth : int, default=4
        The most splits from the root of a tree to a leaf.
    trees : int, default=200
        The rounds of boosting.
    learning_rate : float, default=0.1
        The share of each tree that is added.
    random_state : int, RandomState or None, default=None
        Seeds the fit.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> X, y = [[x] for x in range(100)], ["low"] * 50 + ["high"] * 50
    >>> fd.BoostingClassifier(random_state=0).fit(X, y).predict([[10], [90]]).tolist()
    ['low', 'high']
    """


class BoostingEngine(NativeEngine):
    def _trees(self, candidate: int) -> int:
        return int(self.candidates[candidate].get("trees") or self.model.trees)

    def shared_fits(self) -> list[list[int]]:
        runs = defaultdict(list)
        for candidate in sorted(range(len(self.candidates)), key=self._trees):
            runs[repr(self.candidates[candidate] | {"trees": None})].append(candidate)
        return list(runs.values())

    def learn(self, model: NativeModel, sample: Sample, candidates: Sequence[int]) -> Predictor:
        fitted: Any = model.learn(*sample.arrays)
        rounds = [self._trees(candidate) for candidate in candidates]
        if isinstance(fitted, LogTarget):
            return LogTarget.around(partial(fitted.of_logs.staged, rounds=rounds), sample.x, sample.target.values)  # type: ignore[attr-defined]
        return partial(fitted.staged, rounds=rounds)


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


OWN = ["fitdoctor.BoostingModel"]


class Boosting(Family):
    labels = {"boosting": "boosted trees"}
    estimators = {REGRESSION: BoostingRegressor, CLASSIFICATION: BoostingClassifier}
    order = 40
    log_trial = {"depth": 4, "trees": 100}
    saved = (
        Part("trees", BoostedTrees, "edges start columns cuts leaves regression"),
        Part("log_target", LogTarget, "of_logs shift low high factor"),
    )
    remedies = (
        Setting(OWN, "depth", 1, depth_steps() | {"deeper_trees": whole_times(1.5, 2, most=8)}),
        Setting(
            OWN,
            "trees",
            1,
            {"more_trees": whole_times(2, 4, 10, most=MAX_TREES), "fewer_trees": whole_times(0.5, 0.25, 0.1)},
        ),
    )

    def grid(self, dataset: Dataset) -> Grid:
        rows = dataset.structure.size
        return {"depth": [1, 3, 5] if rows < 2_000 else [1, 3, 6] if rows < 10_000 else [3, 7], "trees": FIRST_TREES}

    def search(self, model: Any, grid: Grid | None, dataset: Dataset, by_user: bool) -> Search:
        fixed = super().search(model, grid, dataset, by_user)
        return fixed if by_user or "trees" not in (grid or {}) else TreeSearch(fixed.first())

    def engine(self, model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Engine:
        return BoostingEngine(model, candidates, dataset, seed)


BOOSTING = Boosting()
register(BOOSTING)

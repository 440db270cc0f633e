"""Boosted trees, where one fit serves every number of trees."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from fitdoctor.models.log_target import LogTarget, MayTakeLogs
from fitdoctor.models.native import NativeClassifier, NativeEngine, NativeModel, Predictor
from fitdoctor.models.settings import require_number, require_whole
from fitdoctor.solvers.trees import BoostedTrees

MAX_DEPTH, MAX_TREES = 12, 20_000


class BoostingModel(NativeModel):
    def __init__(self, depth: int = 4, trees: int = 200, learning_rate: float = 0.1, random_state: Any = None) -> None:
        self.depth = depth
        self.trees = trees
        self.learning_rate = learning_rate
        self.random_state = random_state

    def check_settings(self) -> None:
        require_whole("depth", self.depth, 1, MAX_DEPTH)
        require_whole("trees", self.trees, 1, MAX_TREES)
        require_number("learning_rate", self.learning_rate, 0, 1, above=True)

    def learn(self, x: np.ndarray, y: np.ndarray, classes: int | None) -> Predictor:
        return BoostedTrees.fit(x, y, classes, int(self.depth), int(self.trees), self.learning_rate, self._rng())


class BoostingRegressor(MayTakeLogs, BoostingModel):
    """Gradient-boosted trees for squared error, each on a random 70% of the rows and 80% of the columns."""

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
    """As `BoostingRegressor`, for log loss. With over two classes, each round has a tree per class."""


class BoostingEngine(NativeEngine):
    def _trees(self, candidate: int) -> int:
        return int(self.candidates[candidate].get("trees") or self.model.trees)

    def shared_fits(self) -> list[list[int]]:
        runs = defaultdict(list)
        for candidate in sorted(range(len(self.candidates)), key=self._trees):
            runs[repr(self.candidates[candidate] | {"trees": None})].append(candidate)
        return list(runs.values())

    def learn(self, model: NativeModel, x: np.ndarray, y: np.ndarray, candidates: Sequence[int]) -> Predictor:
        fitted: Any = model.learn(x, y, self.classes)
        rounds = [self._trees(candidate) for candidate in candidates]
        if isinstance(fitted, LogTarget):
            return LogTarget.around(partial(fitted.of_logs.staged, rounds=rounds), x, y)  # type: ignore[attr-defined]
        return partial(fitted.staged, rounds=rounds)

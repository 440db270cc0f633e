"""Boosted trees, where one fit serves every number of trees."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fitdoctor.models.foreign import ForeignFamily


class StagedFamily(ForeignFamily):
    def _leaders(self) -> list[list[int]]:
        runs = defaultdict(list)
        for candidate in sorted(range(len(self.candidates)), key=lambda each: self.candidates[each]["max_iter"]):
            runs[repr(self.candidates[candidate] | {"max_iter": None})].append(candidate)
        return list(runs.values())

    def _readers(self, model: Any, inputs: Callable[[np.ndarray], Any], candidates: Sequence[int]) -> tuple[Any, Any]:
        wanted = {self.candidates[candidate]["max_iter"] for candidate in candidates}

        def predict(rows: np.ndarray) -> np.ndarray:
            staged = model.staged_predict if self.classes is None else model.staged_predict_proba
            stages = [values for count, values in enumerate(staged(inputs(rows)), start=1) if count in wanted]
            return np.stack(stages if self.classes is None else [self._aligned(model, each) for each in stages], axis=1)

        return predict, {}

"""A weighted mean of built-in models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import VotingClassifier, VotingRegressor

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.sample import Sample
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.models.native import Predictor
from fitdoctor.models.registry import FOREIGN, Family, Part, family_of, from_recipe, register
from fitdoctor.sweep import Engine, Settings


@dataclass(frozen=True)
class WeightedMean:
    members: tuple[Predictor, ...]
    weights: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.tensordot(self.weights, [member(x) for member in self.members], axes=1)


def _weights(model: Any) -> list[float] | None:
    return None if model.weights is None else [float(weight) for weight in model.weights]


class Blend(Family):
    labels = {"blend": "blend"}
    estimators = {REGRESSION: VotingRegressor, CLASSIFICATION: VotingClassifier}
    order = 100
    derived = True
    saved = (Part("blend", WeightedMean, "members weights"),)

    def of(self, members: list[tuple[str, Any]], weights: list[float]) -> Any:
        if hasattr(members[0][1], "predict_proba"):
            return VotingClassifier(members, voting="soft", weights=weights)
        return VotingRegressor(members, weights=weights)

    def owns(self, model: Any) -> bool:
        averages = super().owns(model) and getattr(model, "voting", "soft") == "soft"
        return averages and all(family_of(member).built_in for _, member in model.estimators)

    def engine(self, model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Engine:
        return FOREIGN.engine(model, candidates, dataset, seed)

    def learn(self, model: Any, sample: Sample, seed: int) -> Predictor:
        weights = np.array(_weights(model) or [1.0] * len(model.estimators))
        members = tuple(family_of(member).learn(member, sample, seed) for _, member in model.estimators)
        return WeightedMean(members, weights / weights.sum())

    def spec(self, model: Any) -> str | None:
        return None  # --model blend tunes its own members

    def code(self, model: Any) -> tuple[str, str]:
        kind, codes = type(model).__name__, {name: family_of(each).code(each) for name, each in model.estimators}
        imports = [*(each for each, _ in codes.values()), f"from sklearn.ensemble import {kind}"]
        members = ", ".join(f'("{name}", {expression})' for name, (_, expression) in codes.items())
        soft = ', voting="soft"' if hasattr(model, "voting") else ""
        return "\n".join(imports), f"{kind}([{members}], weights={_weights(model)}{soft})"

    def to_recipe(self, model: Any) -> dict[str, Any] | None:
        members = [family_of(each).to_recipe(each) for _, each in model.estimators]
        return {"members": members, "weights": _weights(model)}

    def from_recipe(self, recipe: Mapping[str, Any]) -> Any:
        members = [(f"member{at}", from_recipe(each)) for at, each in enumerate(recipe.get("members", ()))]
        return self.of(members, recipe["weights"]) if members else None


BLEND = Blend()
register(BLEND)

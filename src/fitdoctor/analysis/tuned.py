"""A model after tuning, with its held-out predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.analysis.floor import best_mix, mix, residual_products, stack
from fitdoctor.data.target import Target
from fitdoctor.losses import Loss
from fitdoctor.models.blend import BLEND
from fitdoctor.models.foreign import configured
from fitdoctor.models.registry import Contender, Family
from fitdoctor.sweep import Settings, Sweep

# A blend has at most so many members, each of this weight at least.
MAX_MEMBERS, MIN_WEIGHT = 3, 0.1


@dataclass(frozen=True, eq=False)
class Tuned:
    """A contender after tuning."""

    contender: Contender
    sweep: Sweep
    choice: int
    chosen: Sweep  # the choice alone, with its predictions
    honest: Sweep  # on each fold, the choice that the other folds would have made
    picked: Sweep | None = None  # if it was chosen among families: on each fold, the other folds' best family

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def family(self) -> Family:
        return self.contender.family

    @property
    def settings(self) -> Settings:
        return self.sweep.candidates[self.choice]

    @property
    def model(self) -> Any:
        return configured(self.contender.model, self.settings)

    @property
    def params(self) -> Settings:
        """As a diagnosis records them."""
        return self.family.params(self.model) | self.settings

    @property
    def flags(self) -> str | None:
        return self.family.spec(self.model)

    @property
    def switch(self) -> tuple[str, Settings]:
        """The action and the settings of a step that switches to this model."""
        return "other_family", {"model": self.name} | self.settings

    def corrected(self, loss: Loss) -> Sweep:
        """The losses to report: free of the winner's curse, and never better than the choice's own."""
        return max(filter(None, (self.chosen, self.honest, self.picked)), key=lambda sweep: sweep.cv(loss)[0])

    def cv(self, loss: Loss) -> float:
        return float(self.corrected(loss).cv(loss)[0])

    def as_picked(self, picked: Sweep | None) -> "Tuned":
        """With the luck of being picked among families allowed for."""
        return replace(self, picked=picked)

    def refitted(self, fit: Callable[["Tuned"], Sweep], target: Target) -> Sweep:
        """Its sweep on other training sets, from a function that fits one model."""
        return fit(self)


@dataclass(frozen=True, eq=False)
class TunedBlend(Tuned):
    """A weighted mean of tuned models. It needs no fits of its own."""

    shares: Sequence[tuple[Tuned, float]] = ()

    @classmethod
    def of(cls, models: Sequence[Tuned], target: Target) -> "TunedBlend | None":
        """The best of a few of the models. None if one of them alone is that."""
        products = residual_products(target, [model.honest for model in models]).sum(axis=0)
        kept = np.arange(len(models))
        while (weights := best_mix(products[np.ix_(kept, kept)])).min() < MIN_WEIGHT or len(kept) > MAX_MEMBERS:
            kept = np.delete(kept, weights.argmin())
        if len(kept) < 2:
            return None
        members, weights = [models[each] for each in kept.tolist()], weights.round(2)
        weights[0] = round(1 - weights[1:].sum(), 2)
        named = [(f"{member.name}{position + 1}", member.model) for position, member in enumerate(members)]
        contender = Contender(BLEND.name, BLEND.of(named, weights.tolist()), {})
        chosen = mix(target, [member.chosen for member in members], weights)
        honest, _ = stack(target, [member.corrected(target.task.loss) for member in members])
        shares = list(zip(members, weights.tolist(), strict=True))
        return cls(contender, replace(chosen, outputs=None), 0, chosen, honest, shares=shares)

    @property
    def params(self) -> Settings:
        return {"members": [{"name": each.name, "weight": share, "params": each.params} for each, share in self.shares]}

    @property
    def flags(self) -> str | None:
        return self.name

    @property
    def switch(self) -> tuple[str, Settings]:
        return "average", {"model": self.name} | {each.name: share for each, share in self.shares}

    def as_picked(self, picked: Sweep | None) -> Tuned:
        return self  # its weights come from other folds already

    def refitted(self, fit: Callable[[Tuned], Sweep], target: Target) -> Sweep:
        sweeps = [fit(member) for member, _ in self.shares]
        failed = next((each for each in sweeps if each.failed), None)
        return failed or mix(target, sweeps, np.array([share for _, share in self.shares]))


def singles(models: Sequence[Tuned]) -> list[Tuned]:
    return [each for each in models if not isinstance(each, TunedBlend)]

"""A model after tuning, with its held-out predictions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fitdoctor.losses import Loss
from fitdoctor.models.catalog import Contender
from fitdoctor.models.foreign import configured
from fitdoctor.sweep import Settings, Sweep


@dataclass(frozen=True, eq=False)
class Tuned:
    """A contender after tuning."""

    contender: Contender
    sweep: Sweep
    choice: int
    chosen: Sweep  # the choice alone, with its predictions
    honest: Sweep  # on each fold, the choice that the other folds would have made
    members: Sequence[tuple["Tuned", float]] = ()  # of a blend, with their weights
    picked: Sweep | None = None  # if it was chosen among families: on each fold, the other folds' best family

    @property
    def name(self) -> str:
        return self.contender.name

    @property
    def settings(self) -> Settings:
        return self.sweep.candidates[self.choice]

    @property
    def model(self) -> Any:
        return configured(self.contender.model, self.settings)

    def corrected(self, loss: Loss) -> Sweep:
        """The losses to report: free of the winner's curse, and never better than the choice's own."""
        return max(filter(None, (self.chosen, self.honest, self.picked)), key=lambda sweep: sweep.cv(loss)[0])

    def cv(self, loss: Loss) -> float:
        return float(self.corrected(loss).cv(loss)[0])

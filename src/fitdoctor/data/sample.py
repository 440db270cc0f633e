"""Training rows as every fit gets them."""

from dataclasses import dataclass, replace

import numpy as np

from fitdoctor.data.encode import Encoder
from fitdoctor.data.target import Target


@dataclass(frozen=True, eq=False)
class Sample:
    """Encoded rows with their target. Whatever else a fit must know of its rows belongs here."""

    x: np.ndarray
    target: Target
    encoder: Encoder  # learned on these rows

    @property
    def arrays(self) -> tuple[np.ndarray, np.ndarray, int | None]:
        """As the solvers take them: inputs, targets and the number of classes."""
        return self.x, self.target.values, self.target.class_count

    def take(self, rows: np.ndarray) -> "Sample":
        return replace(self, x=self.x[rows], target=self.target.take(rows))

    def with_inputs(self, x: np.ndarray) -> "Sample":
        return replace(self, x=x)

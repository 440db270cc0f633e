"""`split`: training, validation and test rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitdoctor.api.inputs import declared_task
from fitdoctor.data.dataset import make_dataset
from fitdoctor.errors import InputError
from fitdoctor.plan import partition
from fitdoctor.plan.seeds import Seed, seed_of, stream


@dataclass(frozen=True, eq=False)
class Parts:
    """Row positions. It unpacks into as many arrays as sizes were given."""

    parts: tuple[np.ndarray, ...]

    @property
    def train(self) -> np.ndarray:
        return self.parts[0]

    @property
    def validation(self) -> np.ndarray:
        return self.parts[1] if len(self.parts) == 3 else np.array([], dtype=int)

    @property
    def test(self) -> np.ndarray:
        return self.parts[-1]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self.parts)

    def __len__(self) -> int:
        return len(self.parts)

    def __getitem__(self, position: int) -> np.ndarray:
        return self.parts[position]

    def to_dict(self) -> dict[str, list[int]]:
        return {"train": self.train.tolist(), "validation": self.validation.tolist(), "test": self.test.tolist()}

    def __repr__(self) -> str:
        return f"Parts({len(self.train):,} training, {len(self.validation):,} validation, {len(self.test):,} test rows)"


def split(
    X: Any,
    y: Any,
    sizes: Sequence[float] = (0.6, 0.2, 0.2),
    *,
    groups: Any = None,
    time: Any = None,
    task: str | None = None,
    random_state: Seed = 0,
) -> Parts:
    """Split the rows into training, validation and test parts or, with two sizes, into training and test.

    Rows are shuffled, classes are spread evenly, and groups stay whole. With `time`, later parts hold later rows.
    """
    shares = np.asarray(sizes, dtype=float)
    if shares.shape not in ((2,), (3,)) or shares.min() < 0 or shares[0] == 0 or not np.isclose(shares.sum(), 1):
        raise InputError(f"sizes must be two or three shares that sum to 1, such as (0.6, 0.2, 0.2), not {sizes}.")
    structure = make_dataset(X, y, declared_task(None, task=task), groups, time).structure
    filled = iter(partition(structure, shares[shares > 0].tolist(), stream(seed_of(random_state), "test")))
    return Parts(tuple(next(filled) if share else np.array([], dtype=int) for share in shares))

"""`split`: training, validation and test rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fitdoctor.api.inputs import declared_task
from fitdoctor.data.dataset import make_dataset
from fitdoctor.errors import InputError
from fitdoctor.plan import partition
from fitdoctor.plan.seeds import Seed, seed_of, stream


class Parts(tuple[np.ndarray, ...]):
    """Row positions. It unpacks into as many arrays as sizes were given."""

    @property
    def train(self) -> np.ndarray:
        return self[0]

    @property
    def validation(self) -> np.ndarray:
        return self[1] if len(self) == 3 else np.array([], dtype=int)

    @property
    def test(self) -> np.ndarray:
        return self[-1]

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

    Parameters
    ----------
    X : DataFrame or array of shape (rows, columns)
        The features.
    y : array of shape (rows,)
        The target: numbers, or class labels.
    sizes : two or three floats, default=(0.6, 0.2, 0.2)
        Each part's share of the rows. They sum to 1.
    groups : str or array of shape (rows,), optional
        Each row's group, or the column of X that holds it. No group is on both sides of a split.
    time : str or array of shape (rows,), optional
        Each row's time, or the column of X that holds it. Held-out rows are then later than the training rows.
    task : {"regression", "classification"}, optional
        By default it is inferred from y.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the shuffle.

    Returns
    -------
    Parts
        Row positions, as `train`, `validation` and `test`. It unpacks into as many arrays as there are sizes.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> X, y = np.arange(20.0).reshape(10, 2), np.linspace(0, 1, 10)
    >>> fd.split(X, y)
    Parts(6 training, 2 validation, 2 test rows)
    >>> train, test = fd.split(X, y, (0.8, 0.2), time=np.arange(10))
    >>> test.tolist()
    [8, 9]
    """
    shares = np.asarray(sizes, dtype=float)
    if shares.shape not in ((2,), (3,)) or shares.min() < 0 or shares[0] == 0 or not np.isclose(shares.sum(), 1):
        raise InputError(f"sizes must be two or three shares that sum to 1, such as (0.6, 0.2, 0.2), not {sizes}.")
    structure = make_dataset(X, y, declared_task(None, task=task), groups, time).structure
    filled = iter(partition(structure, shares[shares > 0].tolist(), stream(seed_of(random_state), "test")))
    return Parts(next(filled) if share else np.array([], dtype=int) for share in shares)

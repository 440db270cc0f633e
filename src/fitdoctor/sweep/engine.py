"""What an engine must provide to fill a sweep."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from fitdoctor.losses import Loss
from fitdoctor.plan import Plan, Split

NOT_CONVERGED = "did not converge"

Settings = dict[str, Any]
# From row positions to predictions (rows, candidates), or to probabilities (rows, candidates, classes).
Predict = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Request:
    """What a sweep must record."""

    losses: tuple[Loss, ...]
    keep_predictions: bool = False
    # Training losses are taken on at most this many rows; 0 skips them.
    training_rows: int | None = None


@dataclass(frozen=True)
class Block:
    """Cells that share work: some splits, by their position in the plan, × some candidates."""

    splits: Mapping[int, Split]
    candidates: Sequence[int]
    # The splits whose rows the engine may summarise together. They do not vary with the number of cores.
    sharing: Sequence[Split] = ()


@dataclass(frozen=True)
class Fits:
    """Some candidates fitted on one split, or the reason why they could not be."""

    split: int
    candidates: Sequence[int] | np.ndarray
    predict: Predict | None = None
    failure: str | None = None
    # Training and validation mean squared error, where the engine knows them without predicting.
    known_mse: tuple[np.ndarray, np.ndarray] | None = None
    # By `Loss.reads`, outputs that stand in for `predict`: a classifier's own labels, say.
    outputs: Mapping[str, Predict] = field(default_factory=dict)
    # Whether predicting a few rows at a time costs no more than predicting all at once.
    in_chunks: bool = False
    # Non-zero weights per candidate, for models that have weights.
    nonzero: np.ndarray | None = None
    # Things that the user should know of a fit that still counts, by candidate.
    cautions: Mapping[int, str] = field(default_factory=dict)


class Engine(Protocol):
    """Candidates of one kind of model on one table. Blocks are stateless, so they can run anywhere."""

    candidates: Sequence[Settings]
    y: np.ndarray
    releases_gil: bool

    def blocks(self, plan: Plan, cores: int) -> list[Block]: ...

    def fit(self, block: Block, request: Request) -> Iterator[Fits]: ...

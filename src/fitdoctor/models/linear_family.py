"""The fast engine for linear models: degrees × penalties × folds × sizes from shared factorisations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fitdoctor.models.linear import LinearRegressor, check_settings, check_term_count
from fitdoctor.plan import Plan, Split
from fitdoctor.solvers.leave_one_out import leave_one_out
from fitdoctor.solvers.ridge import ridge
from fitdoctor.solvers.terms import term_count
from fitdoctor.solvers.training_set import Design, Fold, TrainingSet
from fitdoctor.sweep import Block, Fits, Request, Settings
from fitdoctor.tables.dataset import Dataset
from fitdoctor.tables.encode import Encoder


class Path(NamedTuple):
    """Candidates that differ only in alpha."""

    degree: int
    scale: bool
    candidates: np.ndarray
    alphas: np.ndarray


def _row_sets(splits: Sequence[Split]) -> Iterator[np.ndarray]:
    for _, fold in groupby(splits, key=lambda split: id(split.validation)):
        subsets = list(fold)
        yield subsets[0].validation
        # A complement divides the rows as its validation set does.
        yield from (split.training for split in subsets if isinstance(split.training, np.ndarray))


class LinearFamily:
    releases_gil = True

    def __init__(self, model: LinearRegressor, candidates: Sequence[Settings], dataset: Dataset) -> None:
        self.candidates, self.y, self.features = candidates, dataset.target.values, dataset.features
        members: dict[tuple[int, bool], dict[int, float]] = defaultdict(dict)
        defaults = model.get_params()
        for candidate, changes in enumerate(candidates):
            check_settings(settings := defaults | changes)
            members[int(settings["degree"]), bool(settings["scale"])][candidate] = float(settings["alpha"])
        self.paths = [Path(*key, np.array(list(of)), np.array(list(of.values()))) for key, of in members.items()]
        check_term_count(dataset.encoded_width, max(path.degree for path in self.paths))

    def blocks(self, plan: Plan, cores: int) -> list[Block]:
        """For each repeat, a run of whole folds per core."""
        blocks = []
        repeats = [list(run) for _, run in groupby(enumerate(plan.splits), key=lambda item: item[1].repeat)]
        for repeat in repeats:
            sharing = [split for _, split in repeat]
            folds = [dict(fold) for _, fold in groupby(repeat, key=lambda item: id(item[1].validation))]
            runs = 1 if sharing[0].leaves_one_out else min(cores, len(folds))
            for run in np.array_split(np.arange(len(folds)), runs):
                splits = {position: split for fold in run for position, split in folds[fold].items()}
                blocks.append(Block(splits, range(len(self.candidates)), sharing))
        return blocks

    def fit(self, block: Block, request: Request) -> Iterator[Fits]:
        by_encoder: dict[Encoder, dict[int, Split]] = defaultdict(dict)
        for position, split in block.splits.items():
            rows = split.train if self.features.needs_encoding else split.validation[:0]
            by_encoder[Encoder.learn(self.features, rows)][position] = split
        for encoder, splits in by_encoder.items():
            x = encoder.encode(self.features)
            closed_form = request.losses == ("mse",) and not request.keep_predictions and len(splits) > 2
            if closed_form and all(split.leaves_one_out for split in splits.values()):
                yield from self._fit_leaving_one_out(x, splits)
            else:
                yield from self._fit_folds(x, splits, block.sharing, self.paths, request.losses == ("mse",))

    def _fit_leaving_one_out(self, x: np.ndarray, splits: Mapping[int, Split]) -> Iterator[Fits]:
        for path in self.paths:
            try:
                train, validation = leave_one_out(x, self.y, path.degree, path.alphas, path.scale)
            except OverflowError:
                train = validation = np.full((len(x), len(path.alphas)), np.nan)
            for position, split in splits.items():
                row = split.validation[0]
                known = np.isfinite(validation[row])
                yield Fits(position, path.candidates[known], known_mse=(train[row, known], validation[row, known]))
                if not known.all():
                    rest = path._replace(candidates=path.candidates[~known], alphas=path.alphas[~known])
                    yield from self._fit_folds(x, {position: split}, [split], [rest], mse_only=True)

    def _fit_folds(
        self,
        x: np.ndarray,
        splits: Mapping[int, Split],
        sharing: Sequence[Split],
        paths: Sequence[Path],
        mse_only: bool,
    ) -> Iterator[Fits]:
        most_rows = max(split.train_size for split in sharing)
        shared_degree = max((p.degree for p in paths if term_count(x.shape[1], p.degree) < most_rows), default=0)
        design = Design(x, self.y, shared_degree, _row_sets(sharing))
        fold = None
        for position, split in splits.items():
            if fold is None or fold.validation is not split.validation:
                fold = Fold(design, split.validation)
            train = TrainingSet(fold, split.train)
            for path in paths:
                try:
                    solved = list(ridge(train, path.degree, path.alphas, path.scale))
                except OverflowError as error:
                    yield Fits(position, path.candidates, failure=str(error))
                    continue
                for members, fitted in solved:
                    yield Fits(
                        position,
                        path.candidates[members],
                        partial(fitted.evaluate, x),
                        known_mse=train.squared_errors(fitted) if mse_only else None,
                        nonzero=np.count_nonzero(fitted.weights, axis=0),
                    )

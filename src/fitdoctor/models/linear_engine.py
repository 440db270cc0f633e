"""The fast engine for linear models: degrees × penalties × folds × sizes from shared factorisations."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.encode import Encoder
from fitdoctor.losses import SQUARED_ERROR
from fitdoctor.models.linear import LinearModel, check_settings, check_term_count, fit_path
from fitdoctor.plan import Plan, Split
from fitdoctor.solvers.interrupts import stop_if_asked
from fitdoctor.solvers.leave_one_out import leave_one_out
from fitdoctor.solvers.logistic import probabilities
from fitdoctor.solvers.terms import term_count
from fitdoctor.solvers.training_set import Design, Fold, Polynomials, TrainingSet
from fitdoctor.sweep import NOT_CONVERGED, Block, Fits, Request, Settings


class Path(NamedTuple):
    """Candidates that differ only in alpha."""

    degree: int
    l1_ratio: float
    scale: bool
    candidates: np.ndarray
    alphas: np.ndarray


def _row_sets(splits: Sequence[Split]) -> Iterator[np.ndarray]:
    for _, fold in groupby(splits, key=lambda split: id(split.validation)):
        subsets = list(fold)
        yield subsets[0].validation
        # A complement divides the rows as its validation set does.
        yield from (split.training for split in subsets if isinstance(split.training, np.ndarray))


class LinearEngine:
    releases_gil = True

    def __init__(self, model: LinearModel, candidates: Sequence[Settings], dataset: Dataset) -> None:
        self.candidates, self.y, self.features = candidates, dataset.target.values, dataset.features
        self.dataset = dataset
        self.classes = dataset.target.class_count
        members: dict[tuple[int, float, bool], dict[int, float]] = defaultdict(dict)
        defaults = model.get_params()
        for candidate, changes in enumerate(candidates):
            check_settings(settings := defaults | changes)
            key = int(settings["degree"]), float(settings["l1_ratio"]), bool(settings["scale"])
            members[key][candidate] = float(settings["alpha"])
        self.paths = [Path(*key, np.array(list(of)), np.array(list(of.values()))) for key, of in members.items()]
        check_term_count(dataset.encoded_width, max(path.degree for path in self.paths))

    @property
    def _closed_form(self) -> list[Path]:
        """The paths whose leave-one-out errors need no refits."""
        return [path for path in self.paths if self.classes is None and path.l1_ratio == 0]

    def blocks(self, plan: Plan, cores: int) -> list[Block]:
        """For each repeat, a run of whole folds per core."""
        blocks = []
        repeats = [list(run) for _, run in groupby(enumerate(plan.splits), key=lambda item: item[1].repeat)]
        for repeat in repeats:
            sharing = [split for _, split in repeat]
            folds = [dict(fold) for _, fold in groupby(repeat, key=lambda item: id(item[1].validation))]
            runs = 1 if sharing[0].leaves_one_out and self._closed_form else min(cores, len(folds))
            for run in np.array_split(np.arange(len(folds)), runs):
                splits = {position: split for fold in run for position, split in folds[fold].items()}
                blocks.append(Block(splits, range(len(self.candidates)), sharing))
        return blocks

    def fit(self, block: Block, request: Request) -> Iterator[Fits]:
        by_encoder: dict[Encoder, dict[int, Split]] = defaultdict(dict)
        for position, split in block.splits.items():
            rows = split.train if self.features.needs_encoding else split.validation[:0]
            by_encoder[self.dataset.encoder(rows)][position] = split
        for encoder, splits in by_encoder.items():
            x = encoder.encode(self.features)
            mse_only, paths = request.losses == (SQUARED_ERROR,), self.paths
            if mse_only and not request.keep_predictions and all(split.leaves_one_out for split in splits.values()):
                yield from self._fit_leaving_one_out(x, splits)
                paths = [path for path in paths if path.l1_ratio > 0]
            if paths:
                yield from self._fit_folds(x, splits, block.sharing, paths, mse_only)

    def _fit_leaving_one_out(self, x: np.ndarray, splits: Mapping[int, Split]) -> Iterator[Fits]:
        for path in self._closed_form:
            try:
                train, validation = leave_one_out(x, self.y, path.degree, path.alphas, path.scale)
            except OverflowError:
                train = validation = np.full((len(x), len(path.alphas)), np.nan)
            terms = term_count(int(np.count_nonzero(np.ptp(x, axis=0))), path.degree)
            for position, split in splits.items():
                row = split.validation[0]
                known = np.isfinite(validation[row])
                errors = train[row, known], validation[row, known]
                yield Fits(position, path.candidates[known], known_mse=errors, nonzero=np.full(known.sum(), terms))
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
                stop_if_asked()
                try:
                    solved = list(fit_path(train, self.classes, path.degree, path.alphas, path.l1_ratio, path.scale))
                except OverflowError as error:
                    yield Fits(position, path.candidates, failure=str(error))
                    continue
                for members, fitted, converged in solved:
                    yield Fits(
                        position,
                        path.candidates[members],
                        partial(self._predict, fitted, x),
                        known_mse=train.squared_errors(fitted) if mse_only else None,
                        in_chunks=True,
                        nonzero=fitted.nonzero,
                        cautions=dict.fromkeys(path.candidates[members[~converged]].tolist(), NOT_CONVERGED),
                    )

    def _predict(self, fitted: Polynomials, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        scores = fitted.evaluate(x, rows)
        return scores if self.classes is None else probabilities(scores)

"""Scoring an engine's fits into a sweep."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain

import numpy as np

from fitdoctor.losses import SQUARED_ERROR, Loss, variance_of_mean
from fitdoctor.plan import Plan, Split
from fitdoctor.sweep.engine import Block, Engine, Fits, Predict, Request
from fitdoctor.sweep.results import BY_LOSS, Sweep
from fitdoctor.sweep.workers import Workers

# Rows × candidates scored at a time, so that a wide grid on a tall table stays in the cache.
CHUNK_CELLS, MIN_CHUNK_ROWS = 60_000, 256
NOT_FINITE = "diverged: its predictions are not finite"


@dataclass(frozen=True)
class _Scored:
    fits: Fits  # without its closures, so that it can travel between processes
    train: dict[Loss, np.ndarray] = field(default_factory=dict)
    validation: dict[Loss, np.ndarray] = field(default_factory=dict)
    row_variance: dict[Loss, np.ndarray] = field(default_factory=dict)
    predictions: np.ndarray | None = None


def _mean_losses(
    fits: Fits, y: np.ndarray, rows: np.ndarray, request: Request, plan: Plan | None = None
) -> tuple[dict[Loss, np.ndarray], dict[Loss, np.ndarray], np.ndarray | None]:
    """Mean losses (candidates, batches), their variances if a plan holds the rows out, and any predictions kept."""
    assert fits.predict is not None
    keep = request.keep_predictions
    batches, groups = (None, None) if plan is None else (plan.batches, plan.structure.groups)
    ranks = any(loss.ranks for loss in request.losses)
    whole = keep or ranks or batches is not None or groups is not None or not fits.in_chunks
    step = len(rows) if whole else max(MIN_CHUNK_ROWS, CHUNK_CELLS // len(fits.candidates))
    share = np.full((1, len(rows)), 1 / len(rows))
    means = dict.fromkeys(request.losses, np.zeros(()))
    variances = dict.fromkeys(() if plan is None else set(request.losses) - {SQUARED_ERROR}, np.zeros(()))
    for start in range(0, len(rows), step):
        chunk = rows[start : start + step]

        @cache
        def output(predict: Predict, chunk: np.ndarray = chunk) -> np.ndarray:
            return predict(chunk)

        for loss in request.losses:
            predicted = output(fits.outputs.get(loss.reads, fits.predict))
            values = loss.per_row(y[chunk], predicted)
            if loss.reads != "predictions":  # comparisons would hide a NaN
                values[:, ~np.isfinite(predicted).all(axis=(0, 2))] = np.inf
            if batches is None:
                means[loss] = means[loss] + (share[:, : len(chunk)] @ values).T
            else:
                means[loss] = np.array([np.bincount(batches, column) for column in values.T]) / np.bincount(batches)
            if loss in variances:
                variance = variance_of_mean(values, None if groups is None else groups[chunk])
                variances[loss] = variances[loss] + variance * (len(chunk) / len(rows)) ** 2
    return means, variances, output(fits.predict) if keep else None


def _training_sample(split: Split, most: int | None) -> np.ndarray:
    rows = split.train
    return rows if most is None or len(rows) <= most else np.random.default_rng(0).choice(rows, most, replace=False)


def _score(fits: Fits, split: Split, y: np.ndarray, request: Request, plan: Plan) -> _Scored:
    bare = replace(fits, predict=None, outputs={}, known_mse=None)
    if fits.failure is not None:
        return _Scored(bare)
    known = fits.known_mse if request.losses == (SQUARED_ERROR,) else None
    if known is not None and plan.batches is None and not request.keep_predictions:
        return _Scored(bare, {SQUARED_ERROR: known[0]}, {SQUARED_ERROR: known[1][:, None]})
    train: dict[Loss, np.ndarray] = {} if known is None else {SQUARED_ERROR: known[0]}
    try:
        validation, variances, predictions = _mean_losses(fits, y, split.validation, request, plan)
        if request.training_rows != 0 and (known is None or predictions is not None):
            means, _, fitted = _mean_losses(fits, y, _training_sample(split, request.training_rows), request)
            train = train or {loss: values[:, 0] for loss, values in means.items()}
            if predictions is not None and fitted is not None:
                predictions = np.concatenate([predictions, fitted])
    except Exception as error:  # a user's model may raise anything when it predicts
        return _Scored(replace(bare, failure=f"{type(error).__name__}: {error}"))
    return _Scored(bare, train, validation, variances, predictions)


def of_predictions(plan: Plan, y: np.ndarray, outputs: Sequence[np.ndarray], losses: Sequence[Loss]) -> Sweep:
    """The sweep of one candidate whose outputs are already known."""
    sweep, groups = Sweep.blank(plan, [{}], losses), plan.structure.groups
    for position, (split, predicted) in enumerate(zip(plan.splits, outputs, strict=True)):
        held_out, fitted = np.split(predicted, [len(split.validation)])
        held_out_groups = None if groups is None else groups[split.validation]
        for loss in losses:
            values = loss.per_row(y[split.validation], held_out)
            sweep.validation[loss][position] = values.mean()
            sweep.row_variance[loss][position] = variance_of_mean(values, held_out_groups)
            if len(fitted):
                sweep.train[loss][position] = loss.per_row(y[_training_sample(split, len(fitted))], fitted).mean()
    return replace(sweep, outputs=outputs)


def _run(engine: Engine, block: Block, request: Request, plan: Plan) -> list[_Scored]:
    # Overflow is reported per candidate, as a loss that is not finite.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        return [_score(fits, block.splits[fits.split], engine.y, request, plan) for fits in engine.fit(block, request)]


def _record(scored: _Scored, sweep: Sweep, outputs: dict[int, np.ndarray]) -> None:
    fits = scored.fits
    if fits.failure is not None:
        sweep.failures.update({(fits.split, candidate): fits.failure for candidate in fits.candidates})
        return
    sweep.cautions.update({(fits.split, candidate): text for candidate, text in fits.cautions.items()})
    for name in BY_LOSS:
        for loss, values in getattr(scored, name).items():
            getattr(sweep, name)[loss][fits.split, fits.candidates] = values
    if fits.nonzero is not None:
        sweep.nonzero[fits.split, fits.candidates] = fits.nonzero
    if scored.predictions is not None:
        if fits.split not in outputs:
            rows, _, *classes = scored.predictions.shape
            outputs[fits.split] = np.full((rows, len(sweep.candidates), *classes), np.nan)
        outputs[fits.split][:, fits.candidates] = scored.predictions


def fill(engine: Engine, plan: Plan, request: Request, workers: Workers, label: str) -> Sweep:
    """Fit every candidate on every split."""
    sweep = Sweep.blank(plan, engine.candidates, request.losses)
    outputs: dict[int, np.ndarray] = {}
    layout = plan.with_splits([])  # each job gets its own splits only
    jobs = [partial(_run, engine, block, request, layout) for block in engine.blocks(plan, workers.cores)]
    for scored in chain.from_iterable(workers.run(jobs, label, releases_gil=engine.releases_gil)):
        _record(scored, sweep, outputs)
    for loss, values in sweep.validation.items():
        broken = np.isinf(values) if loss.ranks else ~np.isfinite(values)  # a fold of one class has an AUC of NaN
        for split, candidate in np.argwhere(broken.any(axis=2)).tolist():
            sweep.failures.setdefault((split, candidate), NOT_FINITE)
    complete = len(outputs) == len(plan.splits)
    return replace(sweep, outputs=[outputs[split] for split in sorted(outputs)] if complete else None)

"""Data for the report's pictures of the model, of a size that does not grow with the rows."""

from math import comb
from typing import Any

import numpy as np
import pandas as pd

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.features import take, to_pandas
from fitdoctor.diagnosis.examination import Examination
from fitdoctor.diagnosis.study import Study
from fitdoctor.models.linear_family import LINEAR
from fitdoctor.models.registry import engine_for
from fitdoctor.models.weight_paths import weight_path
from fitdoctor.plan import Plan, Split
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import Request, fill

CELLS, CURVE_POINTS, SURFACE_POINTS, CLASS_CELLS = 24, 80, 48, 16
BINS, MIN_ROWS_PER_BIN = 10, 10
FITTED_ROWS, RESAMPLES = 2_000, 4
PATH_ALPHAS, PATH_TERMS, MAX_WEIGHTS, PATH_CELLS = 10, 12, 3_000, 1_000_000
MAX_CLASSES = 8
# Rows further than this many widths of the middle 98% from it are left off, where they would flatten the rest.
REACH = 0.5


def _span(values: np.ndarray) -> tuple[float, float]:
    low, high = np.quantile(values, [0.01, 0.99], method="nearest")
    reach = REACH * (high - low) or np.inf
    low, high = max(values.min(), low - reach), min(values.max(), high + reach)
    margin = 0.02 * (high - low) or 0.01 * abs(high) or 0.5
    return float(low - margin), float(high + margin)


def _density(x: np.ndarray, y: np.ndarray, x_span: Any, y_span: Any, cells: int = CELLS) -> dict[str, Any]:
    counts = np.histogram2d(y, x, cells, [y_span, x_span])[0].astype(int)
    return {"x": x_span, "y": y_span, "counts": counts, "outside": len(x) - counts.sum()}


def _bins(x: np.ndarray) -> list[np.ndarray]:
    """Positions in bins of about equal count. Equal values share a bin."""
    count = np.clip(len(x) // MIN_ROWS_PER_BIN, 1, BINS)
    bins = np.searchsorted(np.quantile(x, np.arange(1, count) / count), x)
    return [np.flatnonzero(bins == each) for each in np.unique(bins)]


def _sample(study: Study, most: int) -> np.ndarray:
    return np.sort(stream(study.seed, "illustrations").permutation(study.dataset.structure.size)[:most])


def _positive(classes: np.ndarray) -> int:
    """Of two classes, the one that sorts last: 1, True or "yes"."""
    return int(str(classes[1]) > str(classes[0]))


def _held_out(examination: Examination) -> dict[str, Any]:
    study, target = examination.study, examination.study.dataset.target
    rows, predicted = study.held_out(examination.subject.chosen)
    y = target.values[rows]
    if target.classes is None:
        span, misses = _span(y), y - predicted
        shown = predicted[(span[0] <= predicted) & (predicted <= span[1])]
        trend = [[np.median(predicted[each]), *np.quantile(misses[each], [0.1, 0.5, 0.9])] for each in _bins(predicted)]
        residuals = _density(predicted, misses, _span(shown) if len(shown) else span, _span(misses))
        return {"predictions": _density(predicted, y, span, span), "residuals": residuals | {"trend": trend}}
    of_class = None
    if len(target.classes) == 2:
        at = _positive(target.classes)
        of_class, stated, happened = str(target.classes[at]), predicted[:, at], y == at
    else:
        stated, happened = predicted.max(axis=1), predicted.argmax(axis=1) == y
    bins = [{"stated": stated[at].mean(), "observed": happened[at].mean(), "rows": len(at)} for at in _bins(stated)]
    return {"calibration": {"class": of_class, "bins": bins}}


def _weights(examination: Examination) -> dict[str, Any]:
    """Of the diagnosed model if it is linear, or else of the best linear one."""
    study, subject, dataset = examination.study, examination.subject, examination.study.dataset
    linear = [each for each in (subject, *examination.panel) if each.family is LINEAR]
    if not linear:
        return {}
    tuned = min(linear, key=lambda each: (each is not subject, each.cv(study.loss)))
    model, classes = tuned.model, dataset.target.classes
    size = comb(dataset.encoded_width + model.degree, model.degree) * (1 if classes is None else len(classes) - 1)
    if size > MAX_WEIGHTS:
        return {}
    chosen = float(model.alpha)
    tried = [each.get("alpha", chosen) for each in tuned.sweep.candidates if each.get("degree") in (None, model.degree)]
    # Weak penalties are the slowest to fit, so the path stops soon after the choice.
    weakest, strongest = chosen / 10, max(tried) if max(tried) > chosen else 100 * chosen
    path_alphas = np.geomspace(weakest, strongest, PATH_ALPHAS) if chosen > 0 else np.empty(0)
    rows = _sample(study, max(PATH_CELLS // size, 200))
    try:
        with np.errstate(over="ignore", invalid="ignore"):
            path = weight_path(model, [chosen, *path_alphas], dataset, rows)
    except OverflowError:  # a high degree of huge values
        return {}
    towards = None
    if classes is not None and len(classes) == 2:
        towards, path = str(classes[_positive(classes)]), path if _positive(classes) else -path
    at_choice = path.loc[chosen].to_numpy()
    top = np.lexsort((-path.abs().max().to_numpy(), -np.abs(at_choice)))[:PATH_TERMS]
    weights = {
        "model": tuned.name,
        "diagnosed": tuned is subject,
        "rows": len(rows),
        "terms": len(at_choice),
        "names": [name if isinstance(name, str) else f"{name[1]} ({name[0]})" for name in path.columns[top]],
        "values": at_choice[top],
        "chosen": chosen,
        "alphas": path.index.to_numpy(),
        "path": path.to_numpy()[:, top],
        "nonzero": np.count_nonzero(path.to_numpy(), axis=1),
        "towards": towards,
        "degree": model.degree,
    }
    return {"weights": weights}


def _fitted_at(examination: Examination, training_sets: list[np.ndarray], points: np.ndarray) -> list[np.ndarray]:
    """What a fit on each set of rows predicts at the points. Nothing, if the model fails on any."""
    study, dataset = examination.study, examination.study.dataset
    rows = np.unique(np.concatenate(training_sets))
    # The points join the table as rows that are held out, with a target that nothing reads.
    joined = dataset.take(np.append(rows, np.full(len(points), rows[0])))
    table: Any = np.vstack([dataset.features.values[rows], points])
    if not isinstance(dataset.table, np.ndarray):
        table = pd.DataFrame(table, columns=to_pandas(take(dataset.table, rows[:1])).columns)
    joined = Dataset(table, dataset.names, joined.target, joined.structure)
    held_out = len(rows) + np.arange(len(points))
    plan = Plan(joined.structure, [Split(held_out, np.searchsorted(rows, each)) for each in training_sets])
    engine = engine_for(examination.subject.model, [{}], joined, study.seed)
    sweep = fill(engine, plan, Request((study.loss,), True, training_rows=0), study.workers, "Drawing the model")
    return [] if sweep.failed else [each[:, 0] for each in sweep.predictions]


def _shape(examination: Examination) -> dict[str, Any]:
    """The model itself, where it has one or two numeric features to be drawn along."""
    study, dataset = examination.study, examination.study.dataset
    features, classes = dataset.features, dataset.target.classes
    if (
        len(dataset.names) > 2
        or features.levels
        or features.dates
        or (classes is not None and len(classes) > MAX_CLASSES)
    ):
        return {}
    rows = _sample(study, FITTED_ROWS)
    rows = rows[np.isfinite(features.values[rows]).all(axis=1)]
    if not len(rows):
        return {}
    x, y = features.values[rows], dataset.target.values[rows]
    spans = [_span(column) for column in x.T]
    about = {
        "features": list(dataset.names),
        "rows": len(rows),
        "classes": None if classes is None else classes.astype(str),
    }
    if len(spans) == 2:
        grid = np.meshgrid(*(np.linspace(*span, SURFACE_POINTS) for span in spans))
        if not (fits := _fitted_at(examination, [rows], np.column_stack([each.ravel() for each in grid]))):
            return {}
        (fitted,) = fits
        surface = about | {"x": spans[0], "y": spans[1]}
        if classes is None:
            return {"surface": surface | {"values": fitted.reshape(grid[0].shape)}}
        counts = [_density(*x[y == at].T, *spans, CLASS_CELLS)["counts"] for at in range(len(classes))]  # type: ignore[call-arg]
        by_class = fitted.T.reshape(-1, *grid[0].shape).round(2)
        return {"regions": surface | {"probabilities": by_class, "counts": counts}}
    along, rng = np.linspace(*np.clip(spans[0], x.min(), x.max()), CURVE_POINTS), stream(study.seed, "resampled fits")  # type: ignore[call-overload]
    if not (fits := _fitted_at(examination, [rows], along[:, None])):
        return {}
    resampled = _fitted_at(examination, [rng.choice(rows, len(rows)) for _ in range(RESAMPLES)], along[:, None])
    curve = about | {"x": along, "fit": fits[0], "resampled": resampled}
    return {"curve": curve | {"density": _density(x[:, 0], y, spans[0], _span(y)) if classes is None else None}}


def illustrations(examination: Examination) -> dict[str, Any]:
    """Each picture that applies."""
    return _held_out(examination) | _weights(examination) | _shape(examination)

"""The page's sections: a question each, its answer in words, and the charts that show it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from fitdoctor.analysis.scores import plain
from fitdoctor.interface import option
from fitdoctor.models.registry import family_named
from fitdoctor.record import Candidate, Record
from fitdoctor.report import charts, statement, wording
from fitdoctor.report.charts.rankings import MAX_ROWS
from fitdoctor.report.wording import model_name
from fitdoctor.text import capital, listed, number

MAX_CURVES, MAX_CLASSES = 6, 8
SETTINGS = {
    "alpha": "strength of the penalty",
    "l2": "strength of the penalty",
    "degree": "degree of the polynomial",
    "hidden": "size of the network",
    "trees": "number of trees",
    "depth": "depth of the trees",
    "log_target": "whether it predicts the log",
}


@dataclass(frozen=True)
class Chart:
    """`rows` counts the named rows of a chart that has them in place of a vertical axis."""

    draw: Callable[..., Any]
    caption: str
    rows: int = 0


@dataclass(frozen=True)
class Section:
    """`key` is its anchor, and tells the template which tables go with it."""

    key: str
    question: str
    answer: str
    charts: list[Chart] = field(default_factory=list)


def split_chart(record: Record) -> Chart:
    draw = partial(charts.decomposition, vars(record.decomposition), record.baseline, record.loss.name)
    return Chart(draw, wording.shares_text(record), rows=2)


def ranked_models(record: Record) -> list[Candidate]:
    """Each model that has a score, best first. The diagnosed one may be among the candidates too."""
    diagnosed = record.model.name, record.model.params, record.model.cv.value
    others = [each for each in record.candidates if (each.name, each.params, each.cv.value) != diagnosed]
    scored = [each for each in (record.model, *others) if not np.isnan(each.cv.value)]
    return sorted(scored, key=lambda each: each.cv.value)


def confusion(record: Record) -> list[tuple[Any, list[int], float | None]]:
    """A row per true class: its counts by predicted class, and its recall. Many classes have the recall alone."""
    data = record.subgroups
    rows = list(zip(data["classes"] or [], data["confusion"] or [], data.get("recall") or [], strict=True))
    if len(rows) <= MAX_CLASSES:
        return rows
    worst = sorted((row for row in rows if row[2] is not None), key=lambda row: row[2])
    return [(name, [], recall) for name, _, recall in worst[:MAX_ROWS]]


def _accuracy(record: Record) -> Section:
    metric = record.task.headline
    scores = record.scores[metric.name]
    own, guess = (wording.score(record, value, metric) for value in (scores.cv.value, scores.baseline))
    answer = f"On validation rows, which it was not trained on, the model {record.task.headline_phrase.format(own)}."
    return Section("error", "How far off is the model?", f"{answer} Always guessing the same scores {guess}.")


def _shape(record: Record) -> Section | None:
    pictures, target = record.illustrations, record.target.name
    if data := pictures.get("curve"):
        answer = "The thick line is its prediction. Each thin line is a fit on a resample of the same rows: "
        answer += "the further apart they lie, the more the model depends on which rows it saw."
        draw = partial(charts.fitted_curve, data, target)
        note = " Darker cells hold more rows." if data["density"] else ""
    elif data := pictures.get("regions"):
        answer = "Each tinted region is where the model predicts one class."
        draw = partial(charts.decision_regions, data)
        note = " Marks show where each class's rows lie; large ones hold more."
    elif data := pictures.get("surface"):
        answer = f"The colour is the predicted {target}. Where the table has no rows, it is a guess."
        draw, note = partial(charts.surface, data), ""
    else:
        return None
    chart = Chart(draw, f"Fitted on {data['rows']:,} training rows.{note}")
    return Section("shape", "What has the model learned?", answer, [chart])


def _flexibility(record: Record) -> Section | None:
    curves = sorted(record.validation_curves, key=lambda curve: not curve["diagnosed"])
    if not curves:
        return None
    answer = (
        "A model that is too simple is wrong on training and validation rows alike: it underfits. One that is too "
        "flexible does better on its training rows and worse on validation rows: it overfits. "
    )
    if curves[0]["diagnosed"]:
        answer += f"We chose {wording.settings_text(record.model.tuned)}."
    elif family_named(record.model.name).derived:
        answer += "A blend has no such curve of its own, so these are of single models that we tuned."
    else:
        answer += "The diagnosed model's settings were not varied, so these curves are of other models that we tuned."
    shown = []
    for curve in curves[:MAX_CURVES]:
        name, setting = capital(model_name(record, curve["model"])), curve["setting"]
        whose = "the diagnosed model" if curve["diagnosed"] else "for comparison"
        draw = partial(charts.validation_curve, curve, record.loss.name, floor=record.floor.value)
        shown.append(Chart(draw, f"{name} ({whose}), by {SETTINGS.get(setting, setting)}."))
    return Section("flexibility", "How flexible should a model be?", answer, shown)


def _rows(record: Record) -> Section:
    forecasts, floor = [] if record.verdict == "no_signal" else record.more_data, record.floor.value
    points, ahead = record.learning_curve, plain(forecasts)
    draw = partial(charts.learning_curve, points, record.loss.name, floor=floor, forecasts=ahead)
    caption = "The model's error by the number of rows that it was trained on."
    if any(each.value < floor for each in forecasts):
        caption += " The forecast passes the floor, which was estimated from today's rows and can fall with more."
    return Section("rows", "Would more rows help?", statement.rows_outlook(record), [Chart(draw, caption)])


def _models(record: Record) -> Section:
    models = ranked_models(record)
    tied = [model_name(record, each.name) for each in models if each.tied]
    who = f"All {len(tied)} models tie" if len(tied) == len(models) else f"These tie for best: {listed(tied)}"
    answer = f"{who}. A tie means that these rows, with so many models compared, do not prove a difference."
    if len(tied) == 1:
        answer = f"The best of {len(models)}, measurably, is the {tied[0]}."
    answer += f" The diagnosed model is {wording.model_text(record, record.model)}: "
    answer += f"{wording.REASONS[record.model.reason]}."
    rows = [
        {"cv": each.cv.value, "low": each.cv.low, "high": each.cv.high, "tied": each.tied}
        | {"name": model_name(record, each.name) + (" (diagnosed)" if each is record.model else "")}
        for each in models
    ]
    caption = (
        "Lower is better. Models are compared on the same rows, so one can be measurably worse though ranges overlap."
    )
    chart = Chart(partial(charts.comparison, rows, record.loss.name), caption, len(rows))
    return Section("models", "Would another model do better?", answer, [chart])


def _misses(record: Record) -> Section | None:
    pictures, target, question = record.illustrations, record.target.name, "What do its mistakes look like?"
    if "predictions" in pictures:
        shown = []
        for key, draw, caption in (
            ("predictions", charts.predictions, "Validation rows; darker cells hold more."),
            ("residuals", charts.residuals, "Above the dashed line the model guessed too low, and below it too high."),
        ):
            outside = pictures[key]["outside"]
            note = f" Rows off the chart: {outside:,}." if outside else ""
            shown.append(Chart(partial(draw, pictures[key], target), caption + note))
        _, low, _, high = np.array(pictures["residuals"]["trend"], dtype=float).T
        answer = "The nearer the rows lie to the dashed line, the better the predictions."
        if (high - low)[-1] > 2 * (high - low)[0]:
            answer = f"The misses are larger where the prediction is high than where it is low. {answer}"
        return Section("mistakes", question, answer, shown)
    if not (known := [row for row in confusion(record) if row[2] is not None]):
        return None
    name, _, recall = min(known, key=lambda row: row[2] or 0)
    answer = f"Class “{name}” is missed most often: the model finds {recall:.0%} of its validation rows."
    if recall == 1:
        answer = "It put every validation row in the right class."
    caption = "Can its probabilities be trusted? Points on the dashed line happen as often as the model says."
    shown = [Chart(partial(charts.calibration, data), caption) for data in [pictures.get("calibration")] if data]
    return Section("mistakes", question, answer, shown)


def _subgroups(record: Record) -> Section | None:
    data = record.subgroups
    if not (count := len(data["table"])):
        return None
    worse = sum(row["worse"] for row in data["table"])
    answer = f"None of the {count:,} subgroups that we checked is measurably worse than the other rows."
    if worse:
        answer = f"{statement.uneven(record) or ''} Measurably worse: {worse:,} of {count:,} subgroups.".strip()
    caption = "A subgroup is a category or range of one column. Those that are worst off are shown."
    chart = Chart(partial(charts.subgroups, data), caption, min(count, MAX_ROWS))
    return Section("subgroups", "Is the error spread evenly?", answer, [chart])


def _columns(record: Record) -> Section | None:
    table, price, total = record.stable_features, record.sparsity, len(record.features)
    if total < 2 or not table:
        return None
    stable = [row["feature"] for row in table if row["stable"]]
    answer = "No column is chosen reliably when the rows are resampled."
    if stable:
        answer = f"Chosen reliably when the rows are resampled, alone or through a similar column: {listed(stable)}."
    caption = "How often a lasso chose each column on half of the rows. That shows a link, not a cause."
    shown = [Chart(partial(charts.stability, table), caption, min(len(table), MAX_ROWS))]
    if record.verdict != "no_signal" and price and len(price["table"]) > 1:
        name, kept = model_name(record, price["model"]), price["smallest"]
        if len(kept) < total:
            answer += f" For the {name}, keeping {len(kept):,} of the {total:,} columns loses little: {listed(kept)}."
            answer += f" To take that smaller model, finalize with {option('smallest', True)}."
        else:
            answer += f" For the {name}, each smaller set of columns that we tried did worse than all {total:,}."
        shown.append(Chart(partial(charts.sparsity, price), f"The {name} on fewer columns."))
    return Section("columns", "Which columns matter?", answer, shown)


def _weights(record: Record) -> Section | None:
    data = record.illustrations.get("weights")
    if not data or record.verdict == "no_signal":
        return None
    used = [(name, value) for name, value in zip(data["names"], data["values"], strict=True) if value][:MAX_ROWS]
    if not used:
        return None
    (names, values), name = zip(*used, strict=True), model_name(record, data["model"])
    answer = f"In the {name}, the largest weight is on “{names[0]}”: {number(values[0], 2)}."
    if not data["diagnosed"]:
        answer = f"The diagnosed model has no weights that we can read, so these are of the best linear one. {answer}"
    which = f"{len(names)} largest of {data['terms']:,} weights" if len(names) < data["terms"] else "weights"
    caption = f"The {which}, per standard deviation of each term, fitted on {data['rows']:,} training rows."
    if data["degree"] > 1:
        answer += " Its terms include powers and products of columns, which offset one another: read none alone."
    if data["towards"] is not None:
        caption += f" A positive weight favours class “{data['towards']}”."
    shown = [Chart(partial(charts.weights, names, values), caption, len(names))]
    if len(data["alphas"]) > 1:
        alphas, path = np.array(data["alphas"]), np.array(data["path"], dtype=float)
        draw = partial(charts.weight_paths, alphas, data["names"], path, data["chosen"], nonzero=data["nonzero"])
        shown.append(Chart(draw, "The largest weights as the penalty grows. The vertical line is the penalty in use."))
    return Section("weights", "What do the weights say?", answer, shown)


def sections(record: Record) -> list[Section]:
    """Those that have something to show."""
    makers = (_accuracy, _shape, _flexibility, _rows, _models, _misses, _subgroups, _columns, _weights)
    return [section for make in makers if (section := make(record))]

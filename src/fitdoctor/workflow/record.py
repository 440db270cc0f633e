"""An examination as the plain data of diagnosis.json."""

from typing import Any

import numpy as np

from fitdoctor.metrics import METRICS, Metric
from fitdoctor.models.foreign import ForeignFamily, configured
from fitdoctor.models.linear import LinearModel
from fitdoctor.plan import nested_subsets, smallest_subset
from fitdoctor.sweep import Sweep
from fitdoctor.tables.audit import Finding
from fitdoctor.workflow.curves import curve_point
from fitdoctor.workflow.examination import Examination
from fitdoctor.workflow.holdout import Intake
from fitdoctor.workflow.inputs import stream
from fitdoctor.workflow.results import loss_columns, plain, validation_curve
from fitdoctor.workflow.study import Study, Tuned, estimate

FORMAT = 1
# Shares of the training rows on the learning curve, beside the halves and quarters that the variance needs.
CURVE_SHARES = (0.125, 0.75)


def _params(tuned: Tuned) -> dict[str, Any]:
    """All of a built-in linear model's settings; of any other model, those that were set."""
    model = configured(tuned.contender.model, tuned.settings)
    if isinstance(model, LinearModel):
        return model.get_params()
    try:
        defaults = type(model)().get_params(deep=False)
    except TypeError:  # it has required arguments
        defaults = {}
    own = model.get_params(deep=False)
    return {name: value for name, value in own.items() if name not in defaults or repr(value) != repr(defaults[name])}


def _model(tuned: Tuned, loss: str) -> dict[str, Any]:
    return {
        "name": tuned.contender.name,
        "params": _params(tuned),
        "tuned": tuned.settings,
        "train": tuned.chosen.training(loss)[0],
        "cv": estimate(tuned.corrected(loss), loss),
    }


def _scores(examination: Examination, metric: Metric) -> dict[str, Any]:
    """The headline numbers in another metric."""
    y, subject = examination.study.dataset.target.values, examination.subject
    model, baseline = (loss_columns(each, metric, y) for each in (subject.corrected(metric.loss), examination.constant))
    if metric.loss == examination.study.loss:
        floor = metric.from_loss(examination.parts.noise, float(np.var(y)))
    else:
        rivals = [examination.stack, *(each.corrected(metric.loss) for each in (subject, *examination.candidates))]
        floor = metric.from_loss(min(rival.cv(metric.loss)[0] for rival in [*rivals, examination.constant]), np.nan)
    return {
        "train": loss_columns(subject.chosen, metric, y)["train"][0],
        "cv": {"value": model["cv"][0], "low": model["low"][0], "high": model["high"][0]},
        "baseline": baseline["cv"][0],
        "floor": floor,
    }


def _fold_by_fold(parts: Sweep, folds: Sweep) -> Sweep:
    """One split per fold, with the mean losses of that fold's parts, which are not separate evidence."""
    count = len(parts.plan.splits) // len(folds.plan.splits)
    first = parts.select(range(0, len(parts.plan.splits), count))
    for averaged, every in ((first.train, parts.train), (first.validation, parts.validation)):
        for loss, values in every.items():
            averaged[loss][:] = values.reshape(-1, count, *values.shape[1:]).mean(axis=1)
    return first


def _learning_curve(study: Study, subject: Tuned) -> list[dict[str, Any]]:
    """On the first repeat's folds, so that every point is scored on the same rows."""
    folds = study.plan.first_repeat()
    whole = subject.chosen.select(range(len(folds.splits)))
    sweeps = [whole, *(_fold_by_fold(parts, whole) for count in (2, 4) if (parts := study.parts(subject, count)))]
    sizes = [round(share * folds.train_sizes.mean()) for share in CURVE_SHARES]
    sizes = [size for size in sizes if 2 * smallest_subset(folds.structure) <= size < folds.train_sizes.min()]
    if sizes:
        plan = nested_subsets(folds, sizes, stream(study.seed, "subsets"))
        sweep = study.fit(subject.contender, [subject.settings], plan, "Learning curve")
        sweeps += [sweep.select(range(first, len(plan.splits), len(sizes))) for first in range(len(sizes))]
    y, metric = study.dataset.target.values, METRICS[study.loss]
    return sorted((curve_point(each, metric, y) for each in sweeps if not each.failed), key=lambda point: point["rows"])


def _validation_curves(examination: Examination) -> list[dict[str, Any]]:
    study, curves = examination.study, []
    # The penalties' curves are much alike, so each kind of model shows its best only.
    by_loss = sorted(examination.candidates, key=lambda each: -each.corrected(study.loss).cv(study.loss)[0])
    for tuned in dict.fromkeys([examination.subject, *{type(each.contender.model): each for each in by_loss}.values()]):
        columns = loss_columns(tuned.sweep, METRICS[study.loss], study.dataset.target.values)
        for setting in tuned.settings:
            curve = validation_curve(tuned.sweep.candidates, columns, study.loss, setting, tuned.choice)
            if len(curve["points"]) > 2:
                curves.append({"model": tuned.contender.name, "diagnosed": tuned is examination.subject} | curve)
    return curves


def _model_findings(examination: Examination, chosen: bool) -> list[Finding]:
    study, subject = examination.study, examination.subject
    family = subject.contender.family(study.dataset, study.seed, [subject.settings])
    findings = []
    if not chosen and study.dataset.features.needs_encoding and getattr(family, "encoded", True):
        message = "The model takes only numbers, so categories and missing cells were encoded for it in each fold."
        findings.append(Finding("encoded", [], message))
    if isinstance(family, ForeignFamily) and family.classes is not None and not hasattr(family.model, "predict_proba"):
        message = "The model gives no probabilities, so each prediction counts as certain. That raises its Brier score."
        findings.append(Finding("no_probabilities", [], message))
    if subject.chosen.cautions:
        message = "The model did not converge on some folds. Allow it more iterations, or scale its inputs."
        findings.append(Finding("not_converged", [], message))
    if missing := [name for count, name in ((2, "halves"), (4, "quarters")) if study.parts(subject, count) is None]:
        message = f"The model could not be fitted on {' or '.join(missing)} of the rows, so its variance is rough."
        findings.append(Finding("sizes_skipped", [], message))
    return findings


def record(intake: Intake, examination: Examination, chosen: bool) -> dict[str, Any]:
    study, dataset = examination.study, intake.dataset
    structure, target = dataset.structure, dataset.target
    plain_metric = "rmse" if target.classes is None else "error"
    return plain(
        {
            "format": FORMAT,
            "task": target.task,
            "loss": study.loss,
            "target": {"name": target.name, "classes": target.classes},
            "rows": {
                "read": intake.rows_read,
                "used": structure.size + len(intake.test_rows),
                "test": len(intake.test_rows),
            },
            "features": list(dataset.names),
            "findings": intake.findings + _model_findings(examination, chosen),
            "plan": {
                "folds": len(study.plan.first_repeat().splits),
                "repeats": study.plan.splits[-1].repeat + 1,
                "grouped": structure.groups is not None,
                "forward_in_time": structure.time is not None,
                "seed": study.seed,
            },
            "model": _model(examination.subject, study.loss) | {"chosen": chosen},
            "candidates": [_model(each, study.loss) for each in examination.candidates],
            "baseline": examination.constant.cv(study.loss)[0],
            "floor": {"value": examination.parts.noise, "high": examination.floor_high},
            "verdict": examination.verdict,
            "decomposition": examination.parts,
            "metric": study.metric.name,
            "scores": {name: _scores(examination, METRICS[name]) for name in (plain_metric, study.metric.name)},
            "learning_curve": _learning_curve(study, examination.subject),
            "validation_curves": _validation_curves(examination),
        }
    )

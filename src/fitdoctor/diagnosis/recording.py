"""An examination as the plain data of diagnosis.json."""

from collections.abc import Sequence
from typing import Any

from fitdoctor.analysis.comparison import all_pairs
from fitdoctor.analysis.forecast import Forecast, forecast, outlook
from fitdoctor.analysis.intervals import Estimate, estimate
from fitdoctor.analysis.scores import curve_point, held_out_variance, loss_columns, plain, validation_curve
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.analysis.verdict import against_given_floor
from fitdoctor.data.target import label_order
from fitdoctor.diagnosis.checks import all_findings
from fitdoctor.diagnosis.examination import Examination
from fitdoctor.diagnosis.intake import Intake
from fitdoctor.diagnosis.next_steps import Step
from fitdoctor.diagnosis.panel import side_by_side
from fitdoctor.diagnosis.study import Study
from fitdoctor.losses import Loss, Metric
from fitdoctor.models.linear import LinearModel
from fitdoctor.models.spec import changed_settings
from fitdoctor.plan import nested_subsets, smallest_subset
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import Sweep

FORMAT = 1
# The share of the training rows at the learning curve's first point, before the quarters and halves.
FIRST_SHARE = 0.125


def _params(tuned: Tuned) -> dict[str, Any]:
    """All of a built-in linear model's settings; of any other model, those that were set."""
    if tuned.members:
        return {
            "members": [
                {"name": each.name, "weight": weight, "params": _params(each)} for each, weight in tuned.members
            ]
        }
    model = tuned.model
    return model.get_params() if isinstance(model, LinearModel) else changed_settings(model) | tuned.settings


def _model(tuned: Tuned, loss: Loss) -> dict[str, Any]:
    return {
        "name": tuned.name,
        "params": _params(tuned),
        "tuned": tuned.settings,
        "train": tuned.chosen.training(loss)[0],
        "cv": estimate(tuned.corrected(loss), loss),
    }


def _tied_with_best(models: Sequence[Tuned], study: Study) -> list[bool]:
    losses = side_by_side(models, study.loss)
    leader = int(losses.cv(study.loss).argmin())
    samples, weights = losses.samples(study.loss)
    pairs = all_pairs(samples, weights, study.plan, with_only=leader)
    beaten = {pair.first + pair.second - leader for pair in pairs if pair.measurable}
    return [position not in beaten for position in range(len(models))]


def _floor_in(examination: Examination, metric: Metric) -> float:
    """The floor as the metric's underlying loss."""
    if metric.loss == examination.study.loss:
        return examination.parts.noise
    return examination.best[metric.loss].cv(metric.loss)[0]


def _scores(examination: Examination, metric: Metric) -> dict[str, Any]:
    """The headline numbers in another metric."""
    y, subject = examination.study.dataset.target.values, examination.subject
    variance = held_out_variance(examination.study.plan, y)
    model, baseline = (
        loss_columns(each, metric, y) for each in (subject.corrected(metric.loss), examination.study.constant)
    )
    return {
        "train": loss_columns(subject.chosen, metric, y)["train"][0],
        "cv": {"value": model["cv"][0], "low": model["low"][0], "high": model["high"][0]},
        "baseline": baseline["cv"][0],
        "reached": metric.from_loss(examination.best[metric.loss].cv(metric.loss)[0], variance),
        "floor": metric.from_loss(_floor_in(examination, metric), variance),
    }


def _given_floor(examination: Examination, value: float) -> dict[str, Any]:
    study, metric = examination.study, examination.study.metric
    given = metric.to_loss(value, held_out_variance(study.plan, study.dataset.target.values))
    own = estimate(examination.subject.corrected(metric.loss), metric.loss)
    ours, baseline = _floor_in(examination, metric), study.constant.cv(metric.loss)[0]
    variance = examination.evidence.model.variance(examination.evidence.baseline)
    if metric.loss != study.loss:  # other losses do not split, so the variance takes its share of the excess
        excess = examination.parts.bias2 + examination.parts.variance
        variance = (own.value - ours) * examination.parts.variance / excess if excess > 0 else 0.0
    verdict = against_given_floor(own, given, variance, baseline)
    return {"value": value, "metric": metric.name, "verdict": verdict, "below_ours": bool(given < ours)}


def _fold_by_fold(parts: Sweep, folds: Sweep) -> Sweep:
    """One split per fold, with the mean losses of that fold's parts, which are not separate evidence."""
    count = len(parts.plan.splits) // len(folds.plan.splits)
    first = parts.select(range(0, len(parts.plan.splits), count))
    for averaged, every in ((first.train, parts.train), (first.validation, parts.validation)):
        for loss, values in every.items():
            averaged[loss][:] = values.reshape(-1, count, *values.shape[1:]).mean(axis=1)
    return first


def _learning_curve(study: Study, subject: Tuned) -> list[dict[str, Any]]:
    """Smaller sizes are scored on a few folds, and scaled to meet the reported loss at the full size."""
    folds, y, metric = study.folds_for_parts, study.dataset.target.values, study.task.metric()
    whole = subject.chosen.select(range(len(folds.splits)))
    sweeps = [_fold_by_fold(parts, whole) for count in (4, 2) if (parts := study.parts(subject, count))]
    size = round(FIRST_SHARE * folds.train_sizes.mean())
    possible = 2 * smallest_subset(folds.structure) <= size < folds.train_sizes.min()
    if possible and study.allows("the learning curve's first point", subject, len(folds.splits)):
        sweeps.insert(0, study.refit(subject, nested_subsets(folds, [size], stream(study.seed, "subsets"))))
    ratio = subject.cv(study.loss) / (whole.cv(study.loss)[0] or 1)
    points = [curve_point(each, metric, y) for each in sweeps if not each.failed]
    points = [point | {end: point[end] * (ratio or 1) for end in ("cv", "low", "high")} for point in points]
    last = curve_point(subject.corrected(study.loss), metric, y) | {"train": subject.chosen.training(study.loss)[0]}
    return [*points, last]


def _validation_curves(examination: Examination) -> list[dict[str, Any]]:
    study, curves = examination.study, []
    # The penalties' curves are much alike, so each kind of model shows its best only.
    by_loss = sorted(examination.panel, key=lambda each: (each is examination.subject, -each.cv(study.loss)))
    for tuned in dict.fromkeys([examination.subject, *{type(each.contender.model): each for each in by_loss}.values()]):
        columns = loss_columns(tuned.sweep, study.task.metric(), study.dataset.target.values)
        for setting in tuned.settings:
            curve = validation_curve(tuned.sweep.candidates, columns, study.task.metric(), setting, tuned.choice)
            if len(curve["points"]) > 1:
                curves.append({"model": tuned.name, "diagnosed": tuned is examination.subject} | curve)
    return curves


def _step(step: Step) -> dict[str, Any]:
    measured = step.action != "more_rows"
    return {"action": step.action, "params": step.params, "gain": step.gain, "measured": measured} | (
        {"code": step.code, "flags": step.flags} if step.helps else {}
    )


def _more_rows(today: float, more: Forecast) -> Step:
    gain = Estimate(today - more.value, today - more.high, today - more.low)
    return Step("more_rows", {"factor": more.factor}, gain, helps=True)


def record(
    intake: Intake, examination: Examination, steps: Sequence[Step], reason: str | None, floor: float | None
) -> dict[str, Any]:
    """`reason` is why the model was chosen, or None if the user gave it."""
    study, dataset, subject, evidence = examination.study, intake.dataset, examination.subject, examination.evidence
    structure, target, loss = dataset.structure, dataset.target, study.loss
    forecasts = forecast(evidence, examination.parts.noise, estimate(subject.corrected(loss), loss))
    prospect, worthwhile = outlook(evidence, examination.verdict, forecasts)
    offered = [step for step in steps if step.helps]
    if worthwhile is not None:
        offered = sorted([*offered, _more_rows(evidence.loss, worthwhile)], key=lambda step: -step.gain.value)
    models = list(dict.fromkeys([subject, *examination.panel]))
    described = {
        each: _model(each, loss) | {"tied": tied}
        for each, tied in zip(models, _tied_with_best(models, study), strict=True)
    }
    return plain(
        {
            "format": FORMAT,
            "task": target.task.name,
            "loss": loss.name,
            "target": {
                "name": target.name,
                "classes": None if target.classes is None else target.classes[label_order(target.classes.tolist())],
                "form": target.form,
            },
            "rows": {
                "read": intake.rows_read,
                "used": intake.rows_used,
                "test": len(intake.test_rows),
            },
            "features": list(dataset.names),
            "findings": all_findings(intake, examination),
            "plan": {
                "folds": len(study.plan.first_repeat().splits),
                "repeats": study.plan.splits[-1].repeat + 1,
                "grouped": structure.groups is not None,
                "forward_in_time": structure.time is not None,
                "rows": structure.size,
                "seed": study.seed,
            },
            "model": described[subject] | {"chosen": reason is not None, "reason": reason},
            "candidates": [described[each] for each in examination.panel],
            "dropped_early": study.dropped_early,
            "baseline": evidence.baseline,
            "signal": {"gain": evidence.signal.value, "measurable": evidence.has_signal, "ranks_rows": evidence.ranks},
            "floor": {"value": examination.parts.noise, "high": examination.floor_high, "reached": evidence.reached},
            "given_floor": None if floor is None else _given_floor(examination, floor),
            "verdict": examination.verdict,
            "decomposition": examination.parts,
            "more_data": forecasts,
            "more_data_outlook": prospect,
            "next_steps": [_step(step) for step in offered],
            "did_not_help": [_step(step) for step in steps if not step.helps],
            "metric": study.metric.name,
            "scores": {each.name: _scores(examination, each) for each in (study.task.headline, study.metric)},
            "learning_curve": _learning_curve(study, subject),
            "validation_curves": _validation_curves(examination),
        }
    )

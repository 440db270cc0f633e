"""An examination as a record. Nothing here fits a model."""

from collections.abc import Sequence
from typing import Any

from fitdoctor import record
from fitdoctor.analysis.choice import side_by_side
from fitdoctor.analysis.comparison import all_pairs
from fitdoctor.analysis.forecast import Forecast, forecast, outlook
from fitdoctor.analysis.intervals import Estimate, estimate
from fitdoctor.analysis.scores import held_out_variance, loss_columns, score_in, validation_curve
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.analysis.verdict import against_given_floor
from fitdoctor.data.target import label_order
from fitdoctor.diagnosis.examination import Examination
from fitdoctor.diagnosis.intake import Intake
from fitdoctor.diagnosis.next_steps import Step
from fitdoctor.diagnosis.study import Study
from fitdoctor.losses import Metric


def _candidates(models: Sequence[Tuned], study: Study) -> dict[Tuned, record.Candidate]:
    loss, losses = study.loss, side_by_side(models, study.loss)
    leader = int(losses.cv(loss).argmin())
    pairs = all_pairs(*losses.samples(loss), study.plan, with_only=leader)
    beaten = {pair.first + pair.second - leader for pair in pairs if pair.measurable}
    return {
        tuned: record.Candidate(
            tuned.name,
            params=tuned.params,
            tuned=tuned.settings,
            train=tuned.chosen.training(loss)[0],
            cv=estimate(tuned.corrected(loss), loss),
            tied=position not in beaten,
        )
        for position, tuned in enumerate(models)
    }


def _floor_in(examination: Examination, metric: Metric) -> float:
    """The floor as the metric's underlying loss."""
    if metric.loss == examination.study.loss:
        return examination.parts.noise
    return examination.best[metric.loss].cv(metric.loss)[0]


def _scores(examination: Examination, metric: Metric) -> record.Scores:
    study, subject = examination.study, examination.subject
    y = study.dataset.target.values
    variance = held_out_variance(study.plan, y)
    return record.Scores(
        train=loss_columns(subject.chosen, metric, y)["train"][0],
        cv=score_in(metric, subject.corrected(metric.loss), y),
        baseline=score_in(metric, study.constant, y).value,
        reached=metric.from_loss(examination.best[metric.loss].cv(metric.loss)[0], variance),
        floor=metric.from_loss(_floor_in(examination, metric), variance),
    )


def _given_floor(examination: Examination, value: float) -> record.GivenFloor:
    study, metric = examination.study, examination.study.metric
    given = metric.to_loss(value, held_out_variance(study.plan, study.dataset.target.values))
    own = estimate(examination.subject.corrected(metric.loss), metric.loss)
    ours, baseline = _floor_in(examination, metric), study.constant.cv(metric.loss)[0]
    variance = examination.evidence.model.variance(examination.evidence.baseline)
    if metric.loss != study.loss:  # other losses do not split, so the variance takes its share of the excess
        excess = examination.parts.bias2 + examination.parts.variance
        variance = (own.value - ours) * examination.parts.variance / excess if excess > 0 else 0.0
    verdict = against_given_floor(own, given, variance, baseline)
    return record.GivenFloor(value, metric, verdict, below_ours=bool(given < ours))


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


def _offered(steps: Sequence[Step], today: float, more: Forecast | None) -> list[record.OfferedStep]:
    """Best first. `more` is the forecast for more rows, if they are worth collecting."""
    offered = [record.OfferedStep(step.action, step.params, step.gain, True, step.code, step.flags) for step in steps]
    if more is not None:
        gain = Estimate(today - more.value, today - more.high, today - more.low)
        offered.append(record.OfferedStep("more_rows", {"factor": more.factor}, gain, False, None, None))
    return sorted(offered, key=lambda step: -step.gain.value)


def make_record(
    intake: Intake, examination: Examination, steps: Sequence[Step], reason: str | None, options: record.Data
) -> record.Record:
    """All that follows from the examination and the steps. `reason` is why the model was chosen, if it was."""
    study, subject, evidence = examination.study, examination.subject, examination.evidence
    structure, target, loss = intake.dataset.structure, intake.dataset.target, study.loss
    forecasts = forecast(evidence, examination.parts.noise, estimate(subject.corrected(loss), loss))
    prospect, worthwhile = outlook(evidence, examination.verdict, forecasts)
    candidates = _candidates(list(dict.fromkeys([subject, *examination.panel])), study)
    classes = None if target.classes is None else target.classes[label_order(target.classes.tolist())].tolist()
    return record.Record(
        task=study.task,
        loss=study.task.metric(),
        target=record.TargetSummary(target.name, classes, target.form),
        rows=record.RowCounts(intake.rows_read, intake.rows_used, len(intake.test_rows)),
        features=list(intake.dataset.names),
        plan=record.PlanSummary(
            folds=len(study.plan.first_repeat().splits),
            repeats=study.plan.splits[-1].repeat + 1,
            grouped=structure.groups is not None,
            forward_in_time=structure.time is not None,
            rows=structure.size,
            seed=study.seed,
        ),
        model=record.DiagnosedModel(**vars(candidates[subject]), chosen=reason is not None, reason=reason),
        candidates=[candidates[each] for each in examination.panel],
        dropped_early=study.dropped_early,
        baseline=evidence.baseline,
        signal=record.Signal(evidence.signal.value, evidence.has_signal, evidence.ranks),
        floor=record.Floor(examination.parts.noise, examination.floor_high, evidence.reached),
        given_floor=_given_floor(examination, options["floor"]) if "floor" in options else None,
        verdict=examination.verdict,
        decomposition=examination.parts,
        more_data=forecasts,
        more_data_outlook=prospect,
        next_steps=_offered([step for step in steps if step.helps], evidence.loss, worthwhile),
        did_not_help=[record.TriedStep(step.action, step.params, step.gain, True) for step in steps if not step.helps],
        metric=study.metric,
        scores={each.name: _scores(examination, each) for each in (study.task.headline, study.metric)},
        validation_curves=_validation_curves(examination),
        options=options,
    )

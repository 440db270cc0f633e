"""The stages of a diagnosis, in order. Under a time budget, the later ones are the first to be skipped."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from fitdoctor.analysis.choice import choose
from fitdoctor.analysis.tuned import Tuned, TunedBlend, singles
from fitdoctor.diagnosis.checks import all_findings
from fitdoctor.diagnosis.examination import Examination, Tried, examine, own_contender
from fitdoctor.diagnosis.illustrations import illustrations
from fitdoctor.diagnosis.intake import Intake
from fitdoctor.diagnosis.learning_curve import learning_curve
from fitdoctor.diagnosis.next_steps import Step, next_steps
from fitdoctor.diagnosis.panel import tune_panel
from fitdoctor.diagnosis.recipe import Recipe, make_recipe
from fitdoctor.diagnosis.recording import make_record
from fitdoctor.diagnosis.stability import sparsity, stability
from fitdoctor.diagnosis.study import Study
from fitdoctor.diagnosis.subgroups import loss_by_subgroup
from fitdoctor.models import spec
from fitdoctor.models.blend import BLEND
from fitdoctor.record import Data, Record

# Other steps that fit the training rows less closely make the same model less flexible.
CHANGES_OF_FORM = ("other_family", "average", "log_target", "scale", "equal_class_weights")


def run_stages(
    intake: Intake, study: Study, model: Any, selected: Collection[str], options: Data
) -> tuple[Record, Recipe]:
    """`model` is an estimator, a built-in model as text, or None. `selected` are the columns that it picks by name."""
    examination, steps, reason = _examined(study, *_subject_and_panel(study, model))
    subject, budget, to_thin = examination.subject, study.budget, _to_thin(examination)
    rivals = [examination.stack, *(each.corrected(study.loss) for each in examination.panel if each is not subject)]
    rivals += [step.sweep for step in steps if step.helps and step.sweep]
    findings = all_findings(intake, examination)
    record = replace(
        make_record(intake, examination, steps, reason, options),
        learning_curve=learning_curve(study, subject),
        sparsity=sparsity(study, to_thin) if budget.allows("trying fewer columns") else None,
        subgroups=loss_by_subgroup(study, subject.chosen, intake.audited, rivals),
        stable_features=stability(study) if budget.allows("the stability of columns") else [],
        illustrations=illustrations(examination) if study.allows("pictures of the model", subject, fits=8) else {},
        findings=findings + budget.findings(),  # last, since they name the stages that were skipped
    )
    recipe = make_recipe(intake, study, subject, to_thin, record.sparsity, selected)
    # Read back, so that the report says the same now as it will from a run folder.
    return Record.from_dict(record.to_dict()), recipe


def _subject_and_panel(study: Study, model: Any) -> tuple[list[Tuned], Tuned, str | None]:
    """The tuned built-in models, the model to diagnose, and why it was chosen if the user gave none."""
    wants_blend = isinstance(model, str) and model == BLEND.name
    if model is not None and not wants_blend:
        # The user's model goes first, so that a fault in it shows before the long work.
        contender = spec.built_in(model, study.dataset) if isinstance(model, str) else own_contender(model)
        subject = study.tune(contender)
        return tune_panel(study), subject, None
    panel = tune_panel(study)
    if wants_blend and panel[-1].family.derived:
        return panel, panel[-1], None
    loss = study.metric.loss
    return panel, *choose(panel, study.dataset, loss, baseline=study.constant.cv(loss)[0])


def _examined(
    study: Study, panel: list[Tuned], subject: Tuned, reason: str | None
) -> tuple[Examination, list[Step], str | None]:
    """The examination in the light of the steps. A model that was chosen gives way to one that a step finds better."""
    tuned, panel = panel, [subject if each.chosen is subject.chosen else each for each in panel]
    examination = examine(study, panel, subject, chosen=reason is not None)
    steps = next_steps(examination)
    offered = [step.sweep for step in steps if step.helps and step.sweep]
    if examination.chosen and offered:
        name = next(step.params["model"] for step in steps if step.helps)
        better = next(each for each in tuned if each.name == name)
        return _examined(study, tuned, better.as_picked(subject.picked), "blend" if better.family.derived else "best")
    own = subject.chosen.training(study.loss)[0]
    stiffer = [
        step.gain.value
        for step in steps
        if step.action not in CHANGES_OF_FORM and step.sweep and step.sweep.training(study.loss)[0] > own
    ]
    tried = Tried(offered, max([0.0, *stiffer]))
    if tried != Tried([]):
        examination = examine(study, panel, subject, tried, examination.chosen)
    return examination, steps, reason


def _to_thin(examination: Examination) -> Tuned:
    """The model to try on fewer columns: the diagnosed one, or for a foreign one or our blend the best single one."""
    if examination.subject.family.built_in and not isinstance(examination.subject, TunedBlend):
        return examination.subject
    return min(singles(examination.panel), key=lambda each: each.cv(examination.study.loss))

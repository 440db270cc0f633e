"""Changes to the diagnosed model, each tried on the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.analysis.choice import NEGLIGIBLE
from fitdoctor.analysis.intervals import Estimate, gain
from fitdoctor.analysis.selection import best
from fitdoctor.errors import InputError
from fitdoctor.models import remedies, spec
from fitdoctor.models.catalog import Contender
from fitdoctor.models.foreign import configured
from fitdoctor.models.remedies import Remedy
from fitdoctor.sweep import Settings, Sweep
from fitdoctor.workflow.examination import Examination
from fitdoctor.workflow.tuned import Tuned

# A step is offered if its gain is measurable, and at least this share of the loss and of the baseline.
MIN_GAIN, MIN_GAIN_OF_BASELINE = 0.02, 1e-6


@dataclass(frozen=True)
class Step:
    action: str
    params: Settings
    gain: Estimate
    helps: bool
    model: Any = None
    code: str | None = None
    flags: str | None = None
    sweep: Sweep | None = None


def _judged(examination: Examination, action: str, params: Settings, tried: Sweep, model: Any, code: str) -> Step:
    study, folds = examination.study, range(len(tried.plan.splits))
    own = {loss: examination.subject.corrected(loss).select(folds) for loss in (study.loss, study.metric.loss)}
    found = gain(own[study.loss], tried, study.loss)
    enough = max(MIN_GAIN * examination.evidence.loss, MIN_GAIN_OF_BASELINE * examination.evidence.baseline)
    in_metric = study.metric.loss
    no_worse = tried.cv(in_metric)[0] <= (1 + NEGLIGIBLE) * own[in_metric].cv(in_metric)[0]
    helps = len(folds) == len(study.plan.splits) and found.low > 0 and found.value >= enough and no_worse
    text = "blend" if action == "average" else spec.as_spec(model)
    return Step(action, params, found, bool(helps), model, code, text and f"--model {text}", tried)


def _try(examination: Examination, remedy: Remedy) -> Step | None:
    """Screen the candidates on a few folds, and take a promising one to all of them. None if none can be fitted."""
    study, subject = examination.study, examination.subject
    fits = len(remedy.candidates) * len(study.folds_for_parts.splits) + len(study.plan.splits)
    if not study.allows(f"trying {remedy.action.replace('_', ' ')}", subject, fits):
        return None
    contender = Contender(remedy.action.replace("_", " "), remedy.model, {}, subject.contender.built_in)
    try:
        screened = study.fit(contender, remedy.candidates, study.folds_for_parts, keep=False)
        leader = best(screened, study.loss)
    except InputError:
        return None
    settings, tried = remedy.candidates[leader], screened.select(candidates=[leader])
    own = subject.corrected(study.loss).select(range(len(tried.plan.splits))).cv(study.loss)[0]
    if len(tried.plan.splits) < len(study.plan.splits) and tried.cv(study.loss)[0] < (1 - MIN_GAIN / 2) * own:
        tried = study.fit(contender, [settings], study.plan, keep=False)
        if tried.failed:
            return None
    assigned = ", ".join(f"{name}={value!r}" for name, value in settings.items())
    code = "\n".join(filter(None, [remedy.setup, assigned and f"model.set_params({assigned})"]))
    return _judged(examination, remedy.action, settings, tried, configured(remedy.model, settings), code)


def _switch(examination: Examination, other: Tuned) -> Step:
    imports = f"from sklearn.ensemble import {type(other.model).__name__}\n" if other.members else ""
    params = {"model": other.name} | other.settings | {member.name: weight for member, weight in other.members}
    expression = spec.as_code(other.model)
    if examination.study.dataset.features.needs_encoding:
        expression = f"fd.TableModel({expression})"
    code, action = f"{imports}model = {expression}", "average" if other.members else "other_family"
    return _judged(examination, action, params, other.corrected(examination.study.loss), other.model, code)


def _remedies(examination: Examination, chosen: bool) -> Iterator[Remedy]:
    model, dataset = examination.subject.model, examination.study.dataset
    if not chosen:  # the settings of a chosen model have been searched already
        yield from remedies.setting_remedies(model, dataset)
        yield from remedies.structural_remedies(model, dataset)
    if not examination.subject.members:
        yield from remedies.target_remedies(model, dataset)


def next_steps(examination: Examination, chosen: bool) -> list[Step]:
    """Every step tried, the largest gain first."""
    subject, loss = examination.subject, examination.study.loss
    steps = [step for remedy in _remedies(examination, chosen) if (step := _try(examination, remedy))]
    others = [each for each in examination.panel if each.chosen is not subject.chosen]
    singles = [each for each in others if not each.members]
    if singles:
        steps.append(_switch(examination, min(singles, key=lambda each: each.cv(loss))))
    for blend in (each for each in others if each.members):
        step = _switch(examination, blend)
        # A blend is more to maintain, so it is offered only where it adds to the best single model.
        adds = blend.cv(loss) < (1 - MIN_GAIN) * min(each.cv(loss) for each in (subject, *singles))
        if adds or not step.helps:
            steps.append(replace(step, helps=step.helps and adds))
    return sorted(steps, key=lambda step: -np.nan_to_num(step.gain.value, nan=-np.inf))

"""Changes to the diagnosed model, each tried on the same folds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.analysis.choice import NEGLIGIBLE
from fitdoctor.analysis.intervals import Estimate, gain
from fitdoctor.analysis.selection import best
from fitdoctor.analysis.tuned import Tuned, TunedBlend, singles
from fitdoctor.data.dataset import Dataset
from fitdoctor.diagnosis.examination import Examination
from fitdoctor.diagnosis.study import Study
from fitdoctor.errors import InputError
from fitdoctor.losses import WRONG_CLASS
from fitdoctor.models import remedies
from fitdoctor.models.estimators import gives_probabilities
from fitdoctor.models.foreign import ForeignEngine, configured
from fitdoctor.models.parts import estimators_in, has_learned
from fitdoctor.models.registry import Contender, family_of
from fitdoctor.models.remedies import Remedy
from fitdoctor.models.searched import has_unknown_search
from fitdoctor.models.selectors import refers_to_columns
from fitdoctor.sweep import Settings, Sweep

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


def _judged(
    examination: Examination, action: str, params: Settings, tried: Sweep, model: Any, code: str, spec: str | None
) -> Step:
    study, folds = examination.study, range(len(tried.plan.splits))
    own = {loss: examination.subject.corrected(loss).select(folds) for loss in (study.loss, study.metric.loss)}
    found = gain(own[study.loss], tried, study.loss)
    enough = max(MIN_GAIN * examination.evidence.loss, MIN_GAIN_OF_BASELINE * examination.evidence.baseline)
    in_metric = study.metric.loss
    no_worse = tried.cv(in_metric)[0] <= (1 + NEGLIGIBLE) * own[in_metric].cv(in_metric)[0]
    helps = len(folds) == len(study.plan.splits) and found.low > 0 and found.value >= enough and no_worse
    if (
        examination.verdict == "good"
        and WRONG_CLASS in study.losses
        and not gives_probabilities(examination.subject.model)
    ):
        helps = False  # it classifies as well as any, so a lower Brier score comes only from giving probabilities
    return Step(action, params, found, bool(helps), model, code, spec and f"--model {spec}", tried)


def _built_in_code(tuned: Tuned) -> str:
    imports, expression = tuned.family.code(tuned.model)
    return f"{imports}\nmodel = {expression}"


def _starting_code(subject: Tuned) -> str:
    """What makes `model` the diagnosed model, ready to be changed."""
    if subject.contender.ours:
        return _built_in_code(subject)
    fitted = any(map(has_learned, estimators_in(subject.contender.model)))
    return "from sklearn.base import clone\nmodel = clone(model)" if fitted else ""


def _preparation(dataset: Dataset) -> dict[str, Any]:
    """What the audit did to the user's table, as settings of a TableModel."""
    repairs = {name: repair for name, repair in dataset.repairs.items() if name in dataset.names}
    settings = {
        "drop": list(dataset.left_out),
        "missing": {name: list(repair.missing) for name, repair in repairs.items() if repair.missing},
        "clip": {name: repair.bounds for name, repair in repairs.items() if repair.bounds},
    }
    return {name: value for name, value in settings.items() if value}


def _needs_table_model(study: Study, model: Any) -> bool:
    """Whether the model was given the table encoded, or numbers that differ from the user's own."""
    dataset = study.dataset
    changed = bool(_preparation(dataset) or dataset.converted.keys() & ({*dataset.names} - dataset.raw))
    if family_of(model).built_in:
        return changed or not dataset.is_plain_numbers
    if changed and dataset.is_plain_numbers and not dataset.raw and not refers_to_columns(model, dataset.names):
        return True
    return ForeignEngine(model, [{}], dataset, study.seed).encoded


def _whole_code(study: Study, model: Any, pieces: list[str]) -> str:
    """The pieces with their imports first, and with the preparation and encoding that the model was given, if any."""
    if _needs_table_model(study, model):
        settings = "".join(f", {name}={value!r}" for name, value in _preparation(study.dataset).items())
        pieces = [*pieces, "import fitdoctor as fd", f"model = fd.TableModel(model{settings})"]
    lines = "\n".join(filter(None, pieces)).splitlines()
    imports = dict.fromkeys(line for line in lines if line.startswith(("from ", "import ")))
    return "\n".join([*imports, *(line for line in lines if line not in imports)])


def _tried(examination: Examination, remedy: Remedy, name: str) -> tuple[Settings, Sweep]:
    """Screen the candidates on a few folds, and take a promising one to all of them."""
    study, subject = examination.study, examination.subject
    contender = Contender(name, remedy.model, {}, subject.contender.ours)
    screened = study.fit(contender, remedy.candidates, study.folds_for_parts)
    leader = best(screened, study.loss)
    settings, tried = remedy.candidates[leader], screened.select(candidates=[leader])
    own = subject.corrected(study.loss).select(range(len(tried.plan.splits))).cv(study.loss)[0]
    if (screened.cv(study.loss) == own).all() and has_unknown_search(remedy.model):
        raise InputError("It changed no prediction, so the model's own tuning may override it.")
    if len(tried.plan.splits) < len(study.plan.splits) and tried.cv(study.loss)[0] < (1 - MIN_GAIN / 2) * own:
        tried = study.fit(contender, [settings], study.plan)
        best(tried, study.loss)  # refuses a model that failed
    return settings, tried


def _try(examination: Examination, remedy: Remedy) -> Step | None:
    """None if there is no time for it or it cannot be fitted, either of which a finding reports."""
    study, subject, name = examination.study, examination.subject, remedy.action.replace("_", " ")
    fits = len(remedy.candidates) * len(study.folds_for_parts.splits) + len(study.plan.splits)
    if not study.allows(f"trying {name}", subject, fits):
        return None
    try:
        settings, tried = _tried(examination, remedy, name)
    except InputError as error:
        study.budget.untried.append(f"The step '{name}' could not be tried. {str(error).splitlines()[0]}")
        return None
    model = configured(remedy.model, settings)
    assigning = remedies.setting_code({setting: repr(value) for setting, value in settings.items()})
    code = _whole_code(study, model, [_starting_code(subject), remedy.setup, assigning])
    return _judged(
        examination, remedy.action, remedy.changed | settings, tried, model, code, family_of(model).spec(model)
    )


def _switch(examination: Examination, other: Tuned) -> Step:
    study = examination.study
    code = _whole_code(study, other.model, [_built_in_code(other)])
    # Against a model that was chosen, another is just as open to the luck of being picked.
    tried = other.as_picked(examination.subject.picked).corrected(study.loss)
    return _judged(examination, *other.switch, tried, other.model, code, other.flags)


def _remedies(examination: Examination) -> Iterator[Remedy]:
    model, dataset = examination.subject.model, examination.study.dataset
    if examination.chosen:  # its settings, and the target's log, have been searched already
        return
    yield from remedies.setting_remedies(model, dataset)
    yield from remedies.structural_remedies(model, dataset)
    if not isinstance(examination.subject, TunedBlend):
        yield from remedies.target_remedies(model, dataset)


def next_steps(examination: Examination) -> list[Step]:
    """Every step tried, the largest gain first."""
    subject, loss = examination.subject, examination.study.loss
    steps = [step for remedy in _remedies(examination) if (step := _try(examination, remedy))]
    others = [each for each in examination.panel if each.chosen is not subject.chosen]
    if alone := singles(others):
        steps.append(_switch(examination, min(alone, key=lambda each: each.cv(loss))))
    for blend in others[len(alone) :]:
        step = _switch(examination, blend)
        # A blend is more to maintain, so it is offered only where it adds to the best single model.
        adds = blend.cv(loss) < (1 - MIN_GAIN) * min(each.cv(loss) for each in (subject, *alone))
        if adds or not step.helps:
            steps.append(replace(step, helps=step.helps and adds))
    return sorted(steps, key=lambda step: -np.nan_to_num(step.gain.value, nan=-np.inf))

"""What each of the audit's guesses is worth. One that changes the error measurably leads the summary."""

from dataclasses import replace

import numpy as np

from fitdoctor.audit.findings import Finding
from fitdoctor.data.dataset import Dataset
from fitdoctor.diagnosis.effort import FOLDS
from fitdoctor.diagnosis.examination import Examination
from fitdoctor.diagnosis.intake import Intake
from fitdoctor.diagnosis.probes import Probe, Prober, best_of, quick_probe
from fitdoctor.diagnosis.screening import Guess
from fitdoctor.diagnosis.study import Study
from fitdoctor.errors import InputError
from fitdoctor.losses import WRONG_CLASS
from fitdoctor.text import span


def headline(probe: Probe) -> str:
    target = probe.study.dataset.target
    if target.classes is None:
        return span(float(np.sqrt(probe.loss)), target.form)
    return f"{probe.sweep.cv(WRONG_CLASS)[0]:.1%}"


def headline_name(study: Study) -> str:
    return "typical miss" if study.dataset.target.classes is None else "error rate"


def diagnosed(examination: Examination) -> Probe:
    return Probe(examination.study, examination.subject.corrected(examination.study.loss))


def _refitted(examination: Examination, other: Study) -> Probe | None:
    """None if there is no time for it, or the model cannot take that table."""
    if not other.allows("your model on what the audit changed", examination.subject, FOLDS):
        return None
    sweep = other.refit(examination.subject, other.plan.first_repeat())
    return None if sweep.failed else Probe(other, sweep)


def on_other_table(examination: Examination, dataset: Dataset) -> Probe | None:
    """What a diagnosis of that table would roughly show: the user's model again, or else the best that is at hand."""
    try:
        other = examination.study.on(dataset)
        own = _refitted(examination, other)
    except InputError:  # such as too many terms, or too few groups
        return None
    return own if own and not examination.chosen else best_of([*filter(None, [own]), quick_probe(other)])


def _differ(first: Probe, second: Probe) -> bool:
    return first.beats(second) or second.beats(first)


def _both_ways(intake: Intake, examination: Examination, guess: Guess) -> tuple[Probe, Probe, str] | None:
    """The error as we guessed and otherwise, and whose it is. None if the guess changes nothing measurable."""
    study, own, other = examination.study, diagnosed(examination), intake.otherwise(guess)
    if guess.depends_on_the_model:
        theirs = _refitted(examination, study.on(other))
        return (own, theirs, "The") if theirs and _differ(own, theirs) else None
    if other.structure.size != study.dataset.structure.size:
        return (own, theirs, "The") if (theirs := on_other_table(examination, other)) else None
    ours_quickly, theirs_quickly = Prober(study.seed, study.workers).pair(study.dataset, other)
    matters = _differ(ours_quickly, theirs_quickly)
    if not matters and not guess.finding.leads:
        return None
    theirs = on_other_table(examination, other)
    agrees = theirs and _differ(own, theirs) and (own.loss < theirs.loss) == (ours_quickly.loss < theirs_quickly.loss)
    if theirs and (agrees or not matters):
        return own, theirs, "The"
    return ours_quickly, theirs_quickly, "For our quick models, the"


def _measured(intake: Intake, examination: Examination, guess: Guess) -> Finding:
    finding = guess.finding
    try:
        both = _both_ways(intake, examination, guess)
    except InputError:  # no column is left, or too few rows
        both = None
    if both is None:
        return replace(finding, message=f"{finding.message} {guess.undo}")
    ours, theirs, whose = both
    pair = (theirs, ours) if guess.other_has_it else (ours, theirs)
    first, second = map(headline, pair)
    if len({probe.study.dataset.structure.size for probe in pair}) > 1:  # other rows are easier or harder to guess
        first, second = (
            f"{headline(each)} (guessing: {headline(Probe(each.study, each.study.constant))})" for each in pair
        )
    errors = f"{whose} {headline_name(examination.study)} is {first} {guess.sides[0]}, and {second} {guess.sides[1]}."
    return replace(finding, message=f"{finding.message} {errors} {guess.undo}", leads=True)


def measured_findings(intake: Intake, examination: Examination) -> list[Finding]:
    """The audit's findings. Each guess gets the option that undoes it and, where it matters, both errors."""
    measured = {id(guess.finding): _measured(intake, examination, guess) for guess in intake.guesses}
    return [measured.get(id(finding), finding) for finding in intake.findings]

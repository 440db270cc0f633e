"""Findings that take fits to make: what a leak is worth, drift in time, and rows that carry the loss."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fitdoctor.errors import InputError
from fitdoctor.models import catalog
from fitdoctor.models.families import gives_probabilities
from fitdoctor.plan import k_fold
from fitdoctor.sweep import Sweep
from fitdoctor.tables.findings import Finding, rows_text
from fitdoctor.text import named, number
from fitdoctor.workflow.effort import FOLDS
from fitdoctor.workflow.examination import Examination
from fitdoctor.workflow.holdout import Intake
from fitdoctor.workflow.inputs import stream
from fitdoctor.workflow.study import Study
from fitdoctor.workflow.tuned import Tuned

# Forward in time must be this much worse than shuffled, on the same rows, to lead the summary.
DRIFT, DRIFT_CONFIDENCE = 0.10, 0.95
MIN_MOMENTS = 12
HEAVY_ROWS, HEAVY_SHARE = 0.01, 0.4
MIN_ROWS_FOR_TAILS = 50


def _headline(study: Study, sweep: Sweep) -> str:
    if study.dataset.target.classes is None:
        return number(float(np.sqrt(sweep.cv("mse")[0])))
    return f"{sweep.cv('error')[0]:.1%}"


def _headline_name(study: Study) -> str:
    return "typical miss" if study.dataset.target.classes is None else "error rate"


def _measured_leaks(intake: Intake, examination: Examination) -> list[Finding]:
    """The audit's findings, with the loss both with and without the suspected leaks."""
    leaks = [finding for finding in intake.findings if finding.code == "leak"]
    if intake.other_way is None:
        return intake.findings
    study, plan = examination.study, examination.study.plan.first_repeat()
    other = Study(intake.other_way, study.metric, study.seed, study.workers)
    # Plain models show what a leak is worth as well as tuned ones do.
    trees = catalog.boosting(study.dataset)
    tries = [other.fit(trees, [{"trees": 100}], plan)]
    if not examination.subject.contender.built_in and study.allows(
        "your model on the leak", examination.subject, FOLDS
    ):
        tries.append(other.refit(examination.subject, plan))
    tries.append(other.fit(catalog.linear(study.dataset), [{"alpha": 1e-6 if study.loss == "mse" else 1e-3}], plan))
    theirs = min((each for each in tries if not each.failed), key=lambda each: each.cv(study.loss)[0])
    removed = [name for name in intake.other_way.names if name not in study.dataset.names]
    ours = examination.subject.corrected(study.loss)
    with_leak, without = (_headline(study, each) for each in ((theirs, ours) if removed else (ours, theirs)))
    action = "It is still in: if it is unknown at the time of predicting, the result below is too good."
    if removed:
        action = f"Left out {named(removed)}; if known at the time of predicting, restore with --keep."
    message = f"{leaks[-1].message} The {_headline_name(study)} is {with_leak} with, and {without} without. {action}"
    return [replace(each, message=message) if each is leaks[-1] else each for each in intake.findings]


def _drift(study: Study, subject: Tuned) -> list[Finding]:
    """On a dated table that was shuffled, how the model does forward in time."""
    features, structure = study.dataset.features, study.dataset.structure
    dated = [at for at in features.dates if np.isfinite(features.values[:, at]).mean() > 0.9]
    if structure.time is not None or not dated:
        return []
    column = max(dated, key=lambda at: "birth" not in features.names[at].lower())
    days, name = features.values[:, column], features.names[column]
    order = pd.factorize(np.nan_to_num(days, nan=np.nanmin(days)), sort=True)[0]
    if order.max() < MIN_MOMENTS or not study.allows("the check forward in time", subject, FOLDS):
        return []
    try:
        forward = study.refit(subject, k_fold(replace(structure, time=order), FOLDS, stream(study.seed, "forward")))
    except InputError:  # too few groups to split both ways
        return []
    if forward.failed:
        return []
    shuffled = study.row_losses(subject.chosen)
    same_rows = np.array([shuffled[split.validation].mean() for split in forward.plan.splits])
    ahead = forward.validation[study.loss][:, 0, 0]
    shares = (ahead - same_rows) / np.maximum(np.maximum(ahead, same_rows), np.finfo(float).tiny)
    margin = stdtrit(len(shares) - 1, DRIFT_CONFIDENCE) * shares.std(ddof=1) / np.sqrt(len(shares))
    measured = f"Predicting later {name!r} from earlier, the {_headline_name(study)} is {_headline(study, forward)}"
    measured += f", against {_headline(study, subject.corrected(study.loss))} on shuffled rows."
    if (shares.mean() > DRIFT and shares.mean() > margin) or ahead.mean() > 2 * same_rows.mean():
        return [Finding("time_order", [name], f"{measured} To predict the future, rerun with --time.", leads=True)]
    return [Finding("time_checked", [name], f"{measured} On the same rows, that is not measurably worse.")]


def _heavy_tails(intake: Intake, examination: Examination) -> list[Finding]:
    study = examination.study
    losses = np.nan_to_num(study.row_losses(examination.subject.chosen))
    if study.dataset.target.classes is not None or len(losses) < MIN_ROWS_FOR_TAILS:
        return []
    worst = np.argsort(-losses)[: max(1, int(HEAVY_ROWS * len(losses)))]
    if not losses[worst].sum() > HEAVY_SHARE * losses.sum():
        return []
    flagged = intake.open_rows[worst[:5]].tolist()
    share = losses[worst].sum() / losses.sum()
    message = (
        f"{share:.0%} of the squared error comes from {len(worst):,} of the rows, so its range is less sure than it "
        f"looks. Check {rows_text(flagged)}."
    )
    return [Finding("heavy_tails", [study.dataset.target.name], message, rows=flagged)]


def _of_the_model(examination: Examination) -> list[Finding]:
    study, subject = examination.study, examination.subject
    family = None if subject.contender.built_in else study.family(subject.contender, [subject.settings])
    findings = []
    if family and study.dataset.features.needs_encoding and getattr(family, "encoded", True):
        message = "The model takes only numbers, so categories and missing cells were encoded for it in each fold."
        findings.append(Finding("encoded", [], message))
    if study.dataset.target.classes is not None and not gives_probabilities(subject.model):
        message = (
            "The model gives no probabilities, so each prediction counts as certain. That raises its Brier score, "
            "so whether it fits well goes by its error rate."
        )
        findings.append(Finding("no_probabilities", [], message))
    if subject.chosen.cautions:
        message = "The model did not converge on some folds. Allow it more iterations, or scale its inputs."
        findings.append(Finding("not_converged", [], message))
    if missing := [name for count, name in ((2, "halves"), (4, "quarters")) if study.parts(subject, count) is None]:
        message = f"The model could not be fitted on {' or '.join(missing)} of the rows, so its variance is rough."
        findings.append(Finding("sizes_skipped", [], message))
    elif examination.evidence.loss > 2 * examination.evidence.baseline and examination.verdict == "overfit":
        message = "The model is wild on some rows. That it overfits is clear, but the size of its error is unstable."
        findings.append(Finding("unstable_variance", [], message))
    return findings


def all_findings(intake: Intake, examination: Examination) -> list[Finding]:
    """Those that lead come first."""
    findings = _measured_leaks(intake, examination) + _drift(examination.study, examination.subject)
    findings += _heavy_tails(intake, examination) + _of_the_model(examination)
    return sorted(findings, key=lambda finding: not finding.leads)

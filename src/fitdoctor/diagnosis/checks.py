"""Findings that take fits to make: drift in time, rows that carry the loss, and columns that carry the score."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from fitdoctor.analysis.intervals import share_saved, shares_saved
from fitdoctor.analysis.verdict import GOOD_SHARE_OF_LOSS
from fitdoctor.audit.findings import Finding
from fitdoctor.audit.odd_values import far_beyond
from fitdoctor.diagnosis.effort import FOLDS
from fitdoctor.diagnosis.examination import Examination
from fitdoctor.diagnosis.guesses import diagnosed, headline, headline_name, measured_findings, on_other_table
from fitdoctor.diagnosis.intake import Intake
from fitdoctor.diagnosis.probes import Probe, best_of, quick_probe
from fitdoctor.errors import InputError
from fitdoctor.interface import option, rows_text
from fitdoctor.losses import MISRANKED, REGRESSION, SQUARED_ERROR, WRONG_CLASS
from fitdoctor.models import importance
from fitdoctor.models.estimators import gives_probabilities, shifts_probabilities
from fitdoctor.plan import k_fold
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import of_predictions
from fitdoctor.text import named

# Forward in time must be this much worse than shuffled, on the same rows, to lead the summary.
DRIFT, DRIFT_CONFIDENCE = 0.10, 0.95
MIN_MOMENTS = 12
HEAVY_ROWS, HEAVY_SHARE = 0.01, 0.4
MIN_ROWS_FOR_TAILS = 50
# A score is near-perfect at this share of the constant's: an R² of 0.99, or a twentieth of its errors.
NEAR_PERFECT = {SQUARED_ERROR: 0.01, WRONG_CLASS: 0.05}
# Up to this many columns carry it, if without them the loss rises to this share of the constant's.
MAX_CARRIERS, COLLAPSE = 3, 0.25
RANKED_ROWS = 3_000


def _drift(examination: Examination) -> list[Finding]:
    """On a dated table that was shuffled, how the model does forward in time."""
    study, subject = examination.study, examination.subject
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
    shuffled = diagnosed(examination)
    if not study.plan.times_held_out.all():  # the user's splitter holds out only some of the rows
        shuffled = Probe(study, study.refit(subject, k_fold(structure, FOLDS, stream(study.seed, "folds"))))
    same_rows = np.array([shuffled.row_losses[split.validation].mean() for split in forward.plan.splits])
    ahead = forward.validation[study.loss][:, 0, 0]
    shares = shares_saved(ahead, same_rows)
    margin = stdtrit(len(shares) - 1, DRIFT_CONFIDENCE) * shares.std(ddof=1) / np.sqrt(len(shares))
    measured = (
        f"Predicting later {name!r} from earlier, the {headline_name(study)} is {headline(Probe(study, forward))}, "
        f"against {headline(shuffled)} on shuffled rows."
    )
    if shares.mean() <= max(DRIFT, margin) and ahead.mean() <= 2 * same_rows.mean():
        return [Finding("time_checked", [name], f"{measured} On the same rows, that is not measurably worse.")]
    advice = f"To predict the future, rerun with {option('time', name)}."
    return [Finding("time_order", [name], f"{measured} {advice}", leads=True)]


def _extreme_targets(intake: Intake, examination: Examination) -> list[Finding]:
    """A few targets far beyond all others. They may be slips or the very losses that matter, so they stay."""
    dataset = examination.study.dataset
    if dataset.target.classes is not None or not len(rows := far_beyond(dataset.target.values)):
        return []
    others = on_other_table(examination, dataset.take(np.delete(np.arange(dataset.structure.size), rows)))
    if others is None:
        return []
    where, own = np.sort(intake.open_rows[rows]).tolist(), diagnosed(examination)
    message = (
        f"{dataset.target.name!r} lies far beyond all its other values in {rows_text(where)}. The typical miss is "
        f"{headline(own)} with, and {headline(others)} without {'them' if len(rows) > 1 else 'it'}. All rows stay, in "
        "the errors and in the model. Correct or remove any that is an entry error."
    )
    return [Finding("outliers", [dataset.target.name], message, others.loss < (1 - HEAVY_SHARE) * own.loss, where)]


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


def _carriers(examination: Examination, explained: list[Finding]) -> list[Finding]:
    """Which columns a near-perfect score rests on, unless a leading finding names them already."""
    study, dataset = examination.study, examination.study.dataset
    shown = study.task.headline.loss
    if examination.best[shown].cv(shown)[0] > NEAR_PERFECT[shown] * study.constant.cv(shown)[0]:
        return []
    if len(dataset.names) < 2 or not study.budget.allows("finding the columns that carry the score"):
        return []
    rows = np.sort(stream(study.seed, "probe").permutation(dataset.structure.size)[:RANKED_ROWS])
    ordered = dataset.in_own_order
    ranked = [ordered.names[at] for at in importance.ranking(ordered, rows)]
    if any(each.leads and ranked[0] in each.columns for each in explained):
        return []
    reached = Probe(study, examination.best[shown])
    simplest = examination.panel[0]
    for count in range(1, min(MAX_CARRIERS, len(ranked) - 1) + 1):
        other = study.on(dataset.without(ranked[:count]))
        refitted = Probe(other, other.refit(simplest, other.plan.first_repeat()))
        without = best_of([quick_probe(other), *([] if refitted.sweep.failed else [refitted])])
        if collapses := without.loss >= COLLAPSE * examination.evidence.baseline:
            break
    carriers = ranked[:count]
    message = (
        f"The best score is near-perfect, and rests {'' if collapses else 'most, though not only, '}on "
        f"{named(carriers)}: the {headline_name(study)} is {headline(reached)} with, and {headline(without)} without. "
        f"If {'any' if count > 1 else 'it'} is made from the target, or unknown at the time of predicting, use "
        f"{option('drop', carriers)}."
    )
    # A leak is one or two columns. A score that needs more is a formula, and a few categories cannot copy a quantity.
    categories = {dataset.names[at] for at in dataset.features.levels} if study.task is REGRESSION else set()
    suspicious = collapses and count < MAX_CARRIERS and not categories.issuperset(carriers)
    return [Finding("near_perfect", carriers, message, leads=suspicious)]


def _ranks_soundly(examination: Examination) -> bool:
    """Whether no other model is measurably and notably better by AUC."""
    study = examination.study
    own, best = (
        of_predictions(study.plan, study.dataset.target.values, each.predictions, [MISRANKED])
        for each in (examination.subject.chosen, examination.stack)
    )
    saved = share_saved(own, best, MISRANKED)
    return gives_probabilities(examination.subject.model) and not (saved.value > GOOD_SHARE_OF_LOSS and saved.low > 0)


def _of_the_model(examination: Examination) -> list[Finding]:
    study, subject = examination.study, examination.subject
    engine = None if subject.contender.ours else study.engine(subject.contender, [subject.settings])
    findings = []
    if engine and study.dataset.features.needs_encoding and getattr(engine, "encoded", True):
        message = "The model takes only numbers, so categories and missing cells were encoded for it in each fold."
        findings.append(Finding("encoded", [], message))
    if study.dataset.target.classes is not None and not gives_probabilities(subject.model):
        message = (
            "The model gives no probabilities, so each prediction counts as certain. That raises its Brier score, "
            "so whether it fits well goes by its error rate."
        )
        findings.append(Finding("no_probabilities", [], message))
    if not subject.contender.ours and shifts_probabilities(subject.model) and _ranks_soundly(examination):
        message = "The model weighs its classes, which shifts its probabilities on purpose and raises its Brier score."
        findings.append(Finding("shifted_probabilities", [], message))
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
    findings = measured_findings(intake, examination) + _drift(examination)
    findings += _extreme_targets(intake, examination) or _heavy_tails(intake, examination)
    findings += _carriers(examination, findings) + _of_the_model(examination)
    return sorted(findings, key=lambda finding: not finding.leads)

"""The diagnosed model's learning curve, mostly from fits that the examination has made."""

from typing import Any

from fitdoctor.analysis.scores import curve_point
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.diagnosis.study import Study
from fitdoctor.plan import nested_subsets, smallest_subset
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import Sweep

# The share of the training rows at the learning curve's first point, before the quarters and halves.
FIRST_SHARE = 0.125


def _fold_by_fold(parts: Sweep, folds: Sweep) -> Sweep:
    """One split per fold, with the mean losses of that fold's parts, which are not separate evidence."""
    count = len(parts.plan.splits) // len(folds.plan.splits)
    first = parts.select(range(0, len(parts.plan.splits), count))
    for averaged, every in ((first.train, parts.train), (first.validation, parts.validation)):
        for loss, values in every.items():
            averaged[loss][:] = values.reshape(-1, count, *values.shape[1:]).mean(axis=1)
    return first


def learning_curve(study: Study, subject: Tuned) -> list[dict[str, Any]]:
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

"""What finalizing needs besides the table, and how it is written down."""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.data.features import Repair
from fitdoctor.diagnosis.intake import Intake
from fitdoctor.diagnosis.study import Study
from fitdoctor.models.inner_groups import group_splitting_parts
from fitdoctor.record import Data, Stored


@dataclass(frozen=True)
class ModelOption:
    """A model that may be finalized."""

    name: str
    model: Data | None  # its family's recipe, so None for the user's own
    features: list[str]
    cv: Estimate | None  # where it is not the diagnosed model's
    reach: list[float] | None  # the half-widths of its prediction intervals


@dataclass(frozen=True, kw_only=True)
class Recipe(Stored):
    """Rows are listed, so that no later audit can move them. Fields with a default are newer than format 1."""

    test_rows: list[int]
    test_groups: list[int] | None
    groups: list[int] | None = None  # for a splitter inside the user's model
    unused_rows: list[int]
    invalid_rows: list[int] | None = None  # those of the unused rows that no model may learn from; None for all
    repairs: dict[str, Repair] = field(default_factory=dict)
    raw: list[str] = field(default_factory=list)  # columns that the model gets as they are
    options: dict[str, ModelOption]


def conformal_half_widths(misses: np.ndarray) -> np.ndarray:
    """The half-width at each percent, from 1 to 99, that holds that share of further misses like these."""
    sizes = np.append(np.sort(np.abs(misses)), np.inf)
    return sizes[np.ceil(np.arange(1, 100) * len(sizes) / 100).astype(int) - 1]


def _option(study: Study, tuned: Tuned, names: Collection[str], cv: Estimate | None, inflation: float) -> ModelOption:
    ordered = study.dataset.in_own_order.names if tuned.contender.ours else study.dataset.names
    reach = None
    if study.task.is_numeric:
        rows, predicted = study.held_out(tuned.corrected(study.loss))
        half_widths = conformal_half_widths(predicted - study.dataset.target.values[rows]).tolist()
        reach = [each and each * inflation for each in half_widths]
    recipe = plain(tuned.family.to_recipe(tuned.model))
    return ModelOption(tuned.name, recipe, [name for name in ordered if name in names], cv, reach)


def make_recipe(
    intake: Intake, study: Study, subject: Tuned, thinned: Tuned, sparsity: Data | None, raw: Collection[str]
) -> Recipe:
    """`sparsity` has the losses of the `thinned` model on fewer columns, if that was tried."""
    options = {"diagnosed": _option(study, subject, set(study.dataset.names), None, 1.0)}
    if sparsity is not None:
        row = next(each for each in sparsity["table"] if each["features"] == len(sparsity["smallest"]))
        with_all = sparsity["table"][-1]["value"]
        cv = Estimate(row["value"], row["low"], row["high"])
        inflation = float(np.sqrt(cv.value / with_all)) if with_all else 1.0
        options["smallest"] = _option(study, thinned, set(sparsity["smallest"]), cv, inflation)
    return Recipe(
        test_rows=intake.test_rows.tolist(),
        test_groups=plain(intake.test_groups),
        groups=plain(intake.groups) if group_splitting_parts(subject.model) else None,
        unused_rows=intake.unused_rows.tolist(),
        invalid_rows=intake.invalid_rows.tolist(),
        repairs=dict(intake.dataset.repairs),
        raw=sorted(raw),
        options=options,
    )

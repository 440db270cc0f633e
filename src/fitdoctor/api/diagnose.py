"""`diagnose`, the main job."""

import copy
import html
import os
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.tuned import Tuned
from fitdoctor.api.inputs import declared_task, refuse_pointless_auc
from fitdoctor.api.subgroups import evenness
from fitdoctor.data.features import as_table, column_names
from fitdoctor.diagnosis.effort import Budget, effort_for
from fitdoctor.diagnosis.examination import Examination, Tried, examine, own_contender
from fitdoctor.diagnosis.finalizing import Final, Finalizer, digest
from fitdoctor.diagnosis.illustrations import illustrations
from fitdoctor.diagnosis.intake import take_in
from fitdoctor.diagnosis.next_steps import Step, next_steps
from fitdoctor.diagnosis.panel import choose, tune_panel
from fitdoctor.diagnosis.recipe import make_recipe
from fitdoctor.diagnosis.recording import record
from fitdoctor.diagnosis.screening import Roles
from fitdoctor.diagnosis.stability import sparsity, stability
from fitdoctor.diagnosis.study import Study
from fitdoctor.errors import InputError
from fitdoctor.losses import Metric
from fitdoctor.models import spec
from fitdoctor.models.predictors import is_built_in
from fitdoctor.models.selectors import columns_selected_by
from fitdoctor.plan.seeds import Seed, seed_of
from fitdoctor.report.summary import encodable, summary
from fitdoctor.storage.files import write_files
from fitdoctor.sweep import Workers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By target, whatever the columns, the model for which this process first opened its test rows.
_FIRST_OPENED: dict[str, str] = {}
# Other steps that fit the training rows less closely make the same model less flexible.
CHANGES_OF_FORM = ("other_family", "average", "log_target", "scale", "equal_class_weights")


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The result of `diagnose`. It prints as the summary. `test_rows` are the sealed rows' positions in X."""

    _record: dict[str, Any]
    recipe: dict[str, Any] = field(repr=False)
    _table: tuple[Any, Any, str] = field(repr=False)  # X, y and their digest
    _estimator: Any = None
    _finals: dict[bool, Final] = field(default_factory=dict)

    @property
    def test_rows(self) -> np.ndarray:
        return np.array(self.recipe["test_rows"], dtype=int)

    def finalize(self, smallest: bool = False) -> Final:
        """Score the model once on the sealed rows, then refit it on all rows. Asking again gives the same result.

        `smallest` takes the model with the fewest columns that is not measurably worse, in place of the diagnosed one.
        """
        if smallest not in self._finals:
            X, y, before = self._table
            if digest(X, y) != before:
                raise InputError("X or y has changed since the diagnosis. Diagnose them again.")
            job = Finalizer(X, y, self._record, self.recipe, smallest, self._estimator)
            this = repr([job.option["model"] or self._estimator, job.option["features"], self._record["plan"]["seed"]])
            first = _FIRST_OPENED.setdefault(digest(np.zeros(len(X)), y), this) if self.recipe["test_rows"] else this
            self._finals[smallest] = Final(job.refit(), job.score(untouched=first == this))
        return self._finals[smallest]

    @property
    def verdict(self) -> str:
        """`underfit`, `overfit`, `both`, `good`, `no_signal` or `unclear`."""
        return self._record["verdict"]

    def to_dict(self) -> dict[str, Any]:
        """The contents of diagnosis.json."""
        return copy.deepcopy(self._record)

    def to_html(self) -> str:
        """The report, as one page that needs no network."""
        from fitdoctor.report.page import render

        final = next(reversed(self._finals.values()), None)
        return render(self._record, final.to_dict() if final else None)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook's.
        return (
            f'<iframe sandbox srcdoc="{html.escape(self.to_html())}" style="width:100%;height:48rem;border:0"></iframe>'
        )

    def save_html(self, path: str | os.PathLike[str]) -> None:
        write_files({path: self.to_html()})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Where the loss goes: the floor, bias² and variance, against the baseline."""
        from fitdoctor.report import charts

        return charts.decomposition(self._record["decomposition"], self._record["baseline"], self._record["loss"], ax)

    def __repr__(self) -> str:
        return encodable(summary(self._record))


def diagnose(
    X: Any,
    y: Any,
    model: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    test_size: float = 0.2,
    cv: Any = None,
    task: str | None = None,
    metric: str | None = None,
    floor: float | None = None,
    drop: Collection[str] = (),
    keep: Collection[str] = (),
    audit: Collection[str] = (),
    time_budget: float | None = None,
    random_state: Seed = 0,
    n_jobs: int | None = -1,
) -> Diagnosis:
    """Say whether a model underfits or overfits this table, and how low its error could go.

    `model` is an estimator, or text as for the command line's `--model`. With none, the built-in models are tuned
    and one is chosen. `groups` and `time` are column names, or one value per row. `metric` is reported and decides
    between candidates; the verdict always rests on the squared loss. `floor` is a level known to be achievable, in
    that metric (by default mse or brier), to judge the model against as well. `drop` names columns to leave out, and
    `keep` columns to use whatever the audit finds. Columns in `audit` are no features, but the error is checked
    across them. With no `groups`, a column that plainly names a repeated subject is used; "none" prevents that.
    `cv` replaces the default 5 folds by another number, "loo" or a splitter.
    With a `time_budget` in seconds, stages are cut or skipped to finish in about that time, and a finding names them.
    """
    seed, workers, budget = seed_of(random_state), Workers(n_jobs), Budget(time_budget)
    if not (cv is None or isinstance(cv, int | str) or hasattr(cv, "split")):
        raise InputError('The test rows are sealed first, so cv must be a number of folds, "loo" or a splitter.')
    built_in = model if isinstance(model, str) and spec.is_built_in(model) else None
    estimator = None
    if built_in is None:
        estimator = spec.imported(model) if isinstance(model, str) else model
    selected = () if estimator is None else columns_selected_by(estimator, column_names(as_table(X)), as_table(X))
    roles = Roles(groups, time, _names(drop), _names(keep), _names(audit), selected)
    intake = take_in(X, y, declared_task(estimator, metric, task), roles, test_size, seed, workers)
    chosen_metric = intake.dataset.target.task.metric(metric)
    _check_floor(floor, chosen_metric)
    effort = effort_for(intake.dataset, estimator, budget)
    intake = intake.sampled(effort.rows, seed)
    study = Study(intake.dataset, chosen_metric, seed, workers, cv, effort, budget)
    refuse_pointless_auc(chosen_metric, study.plan.validation_sizes)

    panel, subject, reason = _subject_and_panel(study, estimator, built_in)
    examination, steps, reason = _examined(study, panel, subject, reason)
    subject = examination.subject

    data, base = record(intake, examination, steps, reason, floor), _to_thin(examination)
    price = sparsity(study, base) if budget.allows("trying fewer columns") else None
    rivals = [examination.stack, *(each.corrected(study.loss) for each in examination.panel if each is not subject)]
    rivals += [step.sweep for step in steps if step.helps and step.sweep]
    options = {"task": task, "metric": metric, "floor": floor, "cv": cv, "time_budget": time_budget}
    data |= plain(
        {
            "subgroups": evenness(study, subject.chosen, intake.audited, rivals),
            "stable_features": stability(study) if budget.allows("the stability of columns") else [],
            "sparsity": price,
            "illustrations": illustrations(examination) if study.allows("pictures of the model", subject, 8) else {},
            "options": _options_given(roles, options | {"test_size": test_size}),
        }
    )
    data["findings"] += plain(budget.findings())
    recipe = make_recipe(intake, study, subject, None if price is None else (base, price), selected)
    return Diagnosis(data, recipe, (X, y, digest(X, y)), None if estimator is None else clone(estimator))


def _names(given: Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _subject_and_panel(study: Study, estimator: Any, built_in: str | None) -> tuple[list[Tuned], Tuned, str | None]:
    """The tuned built-in models, the model to diagnose, and why it was chosen if the user gave none."""
    if estimator is not None or built_in not in (None, "blend"):
        # The user's model goes first, so that a fault in it shows before the long work.
        contender = own_contender(estimator) if built_in is None else spec.built_in(built_in, study.dataset)
        subject = study.tune(contender)[0]
        return tune_panel(study), subject, None
    panel = tune_panel(study)
    if built_in == "blend" and panel[-1].members:
        return panel, panel[-1], None
    choice = choose(study, panel)
    return panel, choice.tuned, choice.reason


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
        better = better if better.members else replace(better, picked=subject.picked)
        return _examined(study, tuned, better, "blend" if better.members else "best")
    own = subject.chosen.training(study.loss)[0]
    stiffer = [
        step.gain.value
        for step in steps
        if step.action not in CHANGES_OF_FORM and step.sweep and step.sweep.training(study.loss)[0] > own
    ]
    tried = Tried(offered, max([0.0, *stiffer]))
    return (
        examination if tried == Tried([]) else examine(study, panel, subject, tried, examination.chosen),
        steps,
        reason,
    )


def _options_given(roles: Roles, others: dict[str, Any]) -> dict[str, Any]:
    """Values given per row are the user's data, which stays out of the record."""
    sides = {
        name: "..." if np.ndim(value) else value for name, value in (("groups", roles.groups), ("time", roles.time))
    }
    columns = {"drop": roles.drop or None, "keep": roles.keep or None, "audit": roles.audit or None}
    return {name: value for name, value in (sides | columns | others).items() if value is not None}


def _to_thin(examination: Examination) -> Tuned:
    """The model to try on fewer columns: the diagnosed one if it is a single built-in, or else the best that is."""
    if not examination.subject.members and is_built_in(examination.subject.model):
        return examination.subject
    return min(
        (each for each in examination.panel if not each.members), key=lambda each: each.cv(examination.study.loss)
    )


def _check_floor(floor: float | None, metric: Metric) -> None:
    least, most = metric.limits
    if floor is not None and not (isinstance(floor, Real) and least <= floor <= most and np.isfinite(floor)):
        example = " Write 5% as 0.05." if metric.unit == "percent" else ""
        raise InputError(f"The floor is in the chosen metric, {metric.name}, which cannot be {floor!r}.{example}")

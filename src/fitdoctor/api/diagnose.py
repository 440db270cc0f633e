"""`diagnose`, the main job."""

import html
import os
from collections.abc import Collection
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import clone

from fitdoctor.api.inputs import declared_task, refuse_pointless_auc
from fitdoctor.data.features import as_table, column_names
from fitdoctor.diagnosis.effort import Budget, effort_for
from fitdoctor.diagnosis.finalizing import Final, Finalizer, Opening, digest
from fitdoctor.diagnosis.intake import take_in
from fitdoctor.diagnosis.recipe import Recipe
from fitdoctor.diagnosis.screening import Roles
from fitdoctor.diagnosis.stages import run_stages
from fitdoctor.diagnosis.study import Study
from fitdoctor.errors import InputError
from fitdoctor.losses import Metric
from fitdoctor.models import spec
from fitdoctor.models.selectors import columns_selected_by
from fitdoctor.plan.seeds import Seed, seed_of
from fitdoctor.record import FinalResult, Record
from fitdoctor.report.summary import encodable, summary
from fitdoctor.storage.files import write_files
from fitdoctor.sweep import Workers

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_OPENINGS: list[Opening] = []  # of this process


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The result of `diagnose`. It prints as the summary. `test_rows` are the sealed rows' positions in X."""

    _record: Record
    recipe: dict[str, Any] = field(repr=False)
    _table: tuple[Any, Any, str] = field(repr=False)  # X, y and their digest
    _estimator: Any = None
    _finals: dict[bool, Final] = field(default_factory=dict)

    @property
    def test_rows(self) -> np.ndarray:
        return np.array(self.recipe["test_rows"], dtype=int)

    def finalize(self, smallest: bool = False) -> Final:
        """Score the model once on the sealed rows, then refit it on all rows. Asking again gives the same result.

        Parameters
        ----------
        smallest : bool, default False
            Take the model with the fewest columns that is not measurably worse, in place of the diagnosed one.

        Returns
        -------
        Final
            The refitted `model`, its `test` and `cv` losses, and whether the test rows were `untouched`.

        Examples
        --------
        >>> import numpy as np
        >>> import fitdoctor as fd
        >>> rng = np.random.default_rng(0)
        >>> X = rng.uniform(-3, 3, (100, 1))
        >>> y = 2 * X[:, 0] + rng.normal(0, 0.1, 100)
        >>> final = fd.diagnose(X, y, "linear:degree=1").finalize()
        >>> final.model.predict([[1.0]]).round(1)
        array([2.])
        """
        if smallest not in self._finals:
            X, y, before = self._table
            if digest(X, y) != before:
                raise InputError("X or y has changed since the diagnosis. Diagnose them again.")
            job = Finalizer(X, y, self._record, Recipe.from_dict(self.recipe), smallest, self._estimator)
            model = job.refit()
            key = repr([job.option.model or self._estimator, job.option.features, self._record.plan.seed])
            target = digest(np.zeros(len(X)), y)  # other columns beside the same target are no new test rows
            opening = job.open_test_rows(_OPENINGS, key, [target])
            self._finals[smallest] = Final(model, FinalResult.from_dict(opening.result))
        return self._finals[smallest]

    @property
    def verdict(self) -> str:
        """`underfit`, `overfit`, `both`, `good`, `no_signal` or `unclear`."""
        return self._record.verdict

    def to_dict(self) -> dict[str, Any]:
        """The contents of diagnosis.json."""
        return self._record.to_dict()

    def to_html(self) -> str:
        """The report, as one page that needs no network."""
        from fitdoctor.report.page import render

        final = next(reversed(self._finals.values()), None)
        return render(self._record, final.result if final else None)

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles out of the notebook's.
        page = html.escape(self.to_html())
        return f'<iframe sandbox srcdoc="{page}" style="width:100%;height:48rem;border:0"></iframe>'

    def save_html(self, path: str | os.PathLike[str]) -> None:
        write_files({path: self.to_html()})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Where the loss goes: the floor, bias² and variance, against the baseline."""
        from fitdoctor.report import charts

        return charts.decomposition(vars(self._record.decomposition), self._record.baseline, self._record.loss.name, ax)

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

    Parameters
    ----------
    X : array or DataFrame of shape (rows, columns)
        A numpy array, or a pandas or polars frame. Text, dates and missing cells are allowed.
    y : array-like of shape (rows,)
        The target, matched to the rows by position. Rows where it is missing are left out.
    model : estimator or str, optional
        An estimator, or text as for the command line's `--model`. With none, the built-in models are tuned and one
        is chosen.
    groups, time : str or array-like, optional
        A column name, or one value per row. Equal groups stay on one side of every split, and later times are
        predicted from earlier ones. With no `groups`, a column that plainly names a repeated subject is used;
        "none" prevents that.
    test_size : float, default 0.2
        The share of rows to seal until `finalize`.
    cv : int, "loo" or splitter, optional
        Replaces the default 5 folds.
    task : {"regression", "classification"}, optional
        By default the model or the metric decides, or else it is guessed from the target.
    metric : str, optional
        Is reported, and decides between candidates. The verdict always rests on the squared loss.
    floor : float, optional
        A level known to be achievable, in that metric (by default mse or brier), to judge the model against as well.
    drop : list of str, optional
        Columns to leave out.
    keep : list of str, optional
        Columns to use whatever the audit finds.
    audit : list of str, optional
        Columns that are no features, but across which the error is checked.
    time_budget : float, optional
        Stages are cut or skipped to finish in about this many seconds, and a finding names them.
    random_state : int, default 0
        The seed of every split and model.
    n_jobs : int, default -1
        How many cores to use; -1 for all.

    Returns
    -------
    Diagnosis
        It prints as the summary, and has the `verdict`, `to_dict()`, `to_html()` and `finalize()`.

    Examples
    --------
    >>> import numpy as np
    >>> import fitdoctor as fd
    >>> rng = np.random.default_rng(0)
    >>> X = rng.uniform(-3, 3, (100, 1))
    >>> y = X[:, 0] ** 2 + rng.normal(0, 0.5, 100)
    >>> fd.diagnose(X, y, "linear:degree=1").verdict
    'underfit'
    """
    seed, workers, budget = seed_of(random_state), Workers(n_jobs), Budget(time_budget)
    if not (cv is None or isinstance(cv, int | str) or hasattr(cv, "split")):
        raise InputError('The test rows are sealed first, so cv must be a number of folds, "loo" or a splitter.')
    if isinstance(model, str) and not spec.family_in(model).built_in:
        model = spec.imported(model)
    estimator = None if isinstance(model, str) else model
    selected = () if estimator is None else columns_selected_by(estimator, column_names(as_table(X)), as_table(X))
    roles = Roles(groups, time, _names(drop), _names(keep), _names(audit), selected)
    intake = take_in(X, y, declared_task(estimator, metric, task), roles, test_size, seed, workers)
    chosen_metric = intake.dataset.target.task.metric(metric)
    _check_floor(floor, chosen_metric)
    effort = effort_for(intake.dataset, estimator, budget)
    intake = intake.sampled(effort.rows, seed)
    study = Study(intake.dataset, chosen_metric, seed, workers, cv, effort, budget)
    refuse_pointless_auc(chosen_metric, study.plan.validation_sizes)

    given = {"task": task, "metric": metric, "floor": floor, "cv": cv, "time_budget": time_budget}
    options = _options_given(roles, given | {"test_size": test_size})
    record, recipe = run_stages(intake, study, model, selected, options)
    return Diagnosis(record, recipe.to_dict(), (X, y, digest(X, y)), None if estimator is None else clone(estimator))


def _names(given: Collection[str]) -> list[str]:
    return [given] if isinstance(given, str) else [str(name) for name in given]


def _options_given(roles: Roles, others: dict[str, Any]) -> dict[str, Any]:
    """Values given per row are the user's data, which stays out of the record."""
    sides = {"groups": roles.groups, "time": roles.time}
    sides = {name: "..." if np.ndim(value) else value for name, value in sides.items()}
    columns = {"drop": roles.drop or None, "keep": roles.keep or None, "audit": roles.audit or None}
    return {name: value for name, value in (sides | columns | others).items() if value is not None}


def _check_floor(floor: float | None, metric: Metric) -> None:
    least, most = metric.limits
    if floor is not None and not (isinstance(floor, Real) and least <= floor <= most and np.isfinite(floor)):
        example = " Write 5% as 0.05." if metric.unit == "percent" else ""
        raise InputError(f"The floor is in the chosen metric, {metric.name}, which cannot be {floor!r}.{example}")

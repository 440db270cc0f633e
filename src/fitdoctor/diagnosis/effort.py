"""How much work a diagnosis does: what the table needs, or what the time allows."""

import warnings
from dataclasses import dataclass, field
from numbers import Real
from time import perf_counter as now
from typing import Any

import numpy as np

from fitdoctor.audit.findings import Finding
from fitdoctor.data.dataset import Dataset
from fitdoctor.errors import InputError
from fitdoctor.models.registry import engine_for
from fitdoctor.plan import Plan, Split
from fitdoctor.sweep import Request, Workers, fill

# Beyond these, more rows sharpen no estimate enough to pay for their time.
MAX_ROWS, MAX_CELLS, MIN_ROWS = 200_000, 20_000_000, 20_000
# Encoded cells that the built-in models get through per second of budget, roughly, and the rows they always get.
CELLS_PER_SECOND, MIN_BUDGETED_ROWS = 6_000, 600
SECONDS_FOR_REPEATS, FITS_FOR_REPEATS = 15, 80
PROBE_ROWS = (300, 2_400)
# No fit is quicker than this, though one that ends within a tick of the clock reads as zero.
MIN_FIT_SECONDS = 1e-3
# Of a budget, the share for the user's own model.
OWN_SHARE = 0.6
FOLDS, FITS_PER_PART_FOLD = 5, 6


@dataclass(frozen=True)
class Effort:
    rows: int
    repeats: bool = True
    folds: int = FOLDS
    part_folds: int | None = None  # at most this many folds are refitted on halves and quarters
    fit_seconds: float = 0.0  # of the user's model, where it was timed


@dataclass
class Budget:
    """A time limit, what was skipped to keep it, and the next steps that could not be tried for other reasons."""

    seconds: float | None = None
    skipped: list[str] = field(default_factory=list)
    untried: list[str] = field(default_factory=list)
    started: float = field(default_factory=lambda: now())

    def __post_init__(self) -> None:
        if self.seconds is not None and not (isinstance(self.seconds, Real) and self.seconds > 0):
            raise InputError(f"The time budget must be a number of seconds above 0, not {self.seconds!r}.")

    @property
    def left(self) -> float:
        return np.inf if self.seconds is None else self.seconds - (now() - self.started)

    def allows(self, stage: str, cost: float = 0.0, reserve: float = 0.0) -> bool:
        """Whether a stage of this many seconds fits, with a share of the budget to spare. If not, it is noted."""
        if self.seconds is None or self.left - cost > reserve * self.seconds:
            return True
        if stage not in self.skipped:
            self.skipped.append(stage)
        return False

    def findings(self) -> list[Finding]:
        found = [Finding("step_not_tried", [], message) for message in dict.fromkeys(self.untried)]
        if self.skipped:
            message = f"To finish in about {self.seconds:g} s, these were skipped: {'; '.join(self.skipped)}."
            found.append(Finding("time_budget", [], message))
        return found


def _seconds_to_fit(model: Any, dataset: Dataset, rows: int) -> float:
    order = np.random.default_rng(0).permutation(dataset.structure.size)[:rows]
    sample = dataset.take(order)
    plan = Plan(sample.structure, [Split(np.arange(max(1, len(order) // 5)), len(order))])
    with warnings.catch_warnings(action="ignore"):
        engine = engine_for(model, [{}], sample, 0)
    started = now()
    fill(engine, plan, Request((dataset.target.task.loss,)), Workers(1), "Timing the model")
    return max(now() - started, MIN_FIT_SECONDS)


def effort_for(dataset: Dataset, model: Any, budget: Budget) -> Effort:
    """`model` is the user's own estimator, if there is one."""
    size, width = dataset.structure.size, dataset.encoded_width
    effort = Effort(min(size, MAX_ROWS, max(MAX_CELLS // width, MIN_ROWS)))
    if budget.seconds is None:
        return effort
    outputs = 1 if dataset.target.classes is None else len(dataset.target.classes) - 1
    affordable = int(CELLS_PER_SECOND * budget.seconds / (10 + width) / outputs)
    effort = Effort(min(effort.rows, max(affordable, MIN_BUDGETED_ROWS)), repeats=budget.seconds >= SECONDS_FOR_REPEATS)
    if model is not None:
        effort = _fitted_to_model(effort, model, dataset, budget)
    if not effort.repeats and effort.rows <= 1_000:
        budget.skipped.append("repeating the folds")
    return effort


def _affordable_rows(model: Any, dataset: Dataset, most: int, budget: Budget) -> tuple[int, float]:
    """How many rows the user's model has time for, and the seconds of one fit on them."""
    small, large = (min(rows, most) for rows in PROBE_ROWS)
    on_small = _seconds_to_fit(model, dataset, small)
    per_fit = OWN_SHARE * max(budget.left, 0) / (FOLDS * 4)
    if large <= 2 * small:
        return most, on_small
    if on_small >= 3 * per_fit:
        return small, on_small
    on_large = _seconds_to_fit(model, dataset, large)
    growth = np.clip(np.log(on_large / on_small) / np.log(large / small), 0, 2)
    # A fixed cost hides how the rest grows, so beyond the probe the time is taken to grow with the rows at least.
    beyond = max(growth, 1) if on_large - on_small > 0.01 else 0.5
    room = (per_fit / on_large) ** (1 / (beyond if per_fit > on_large else max(growth, 0.1)))
    rows = int(np.clip(large * room, small if growth > 0.3 else large, most))
    return rows, on_large * (rows / large) ** (beyond if rows > large else growth)


def _fitted_to_model(effort: Effort, model: Any, dataset: Dataset, budget: Budget) -> Effort:
    rows, seconds = _affordable_rows(model, dataset, effort.rows, budget)
    fits = OWN_SHARE * budget.left / seconds
    folds = FOLDS if fits >= FOLDS + 2 * FITS_PER_PART_FOLD else 3
    part_folds = int(np.clip((fits - folds) // FITS_PER_PART_FOLD, 1, folds)) if fits >= folds + 2 else 0
    if folds < FOLDS:
        budget.skipped.append(f"{FOLDS - folds} of {FOLDS} folds")
    if part_folds == 0:
        budget.skipped.append("refits on fewer rows")
    elif part_folds < folds:
        budget.skipped.append(f"refits on fewer rows, in {folds - part_folds} folds")
    return Effort(rows, effort.repeats and fits >= FITS_FOR_REPEATS, folds, part_folds, seconds)

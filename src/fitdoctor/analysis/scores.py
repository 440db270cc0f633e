"""What the result classes share: plain data, and tables of losses."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from fitdoctor.analysis.intervals import Estimate, cv_bounds
from fitdoctor.losses import Metric, Task
from fitdoctor.models.capacity import direction
from fitdoctor.plan import Plan
from fitdoctor.sweep import Settings, Sweep


def plain(value: Any) -> Any:
    """As strict JSON data: an unknown number is None, a task or metric its name, and any other object its repr."""
    if isinstance(value, Task | Metric):
        return value.name
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, str | int):
        return value
    return re.sub(r" at 0x\w+", "", " ".join(repr(value).split()))


def _variance(y: np.ndarray, uses: np.ndarray) -> float:
    shifted = y - y[uses.argmax()]
    return float(np.average(np.square(shifted - np.average(shifted, weights=uses)), weights=uses))


def held_out_variance(plan: Plan, y: np.ndarray) -> float:
    """Of the targets of all held-out rows, pooled: the denominator of every held-out R² on this plan."""
    return _variance(y, plan.times_held_out)


def _training_variance(plan: Plan, y: np.ndarray) -> float:
    uses = np.full(len(y), sum(isinstance(split.training, int) for split in plan.splits))
    for split in plan.splits:
        if isinstance(split.training, int):
            np.subtract.at(uses, split.validation, 1)
        else:
            np.add.at(uses, split.training, 1)
    return _variance(y, uses)


def loss_columns(sweep: Sweep, metric: Metric, y: np.ndarray) -> dict[str, np.ndarray]:
    """Each candidate's `train`, `cv`, `low` and `high`, in the metric."""
    held_out, training = (
        variance(sweep.plan, y) if metric.relative else np.nan for variance in (held_out_variance, _training_variance)
    )
    cv, *ends = (metric.from_loss(values, held_out) for values in cv_bounds(sweep, metric.loss))
    train = np.where(np.isnan(cv), np.nan, metric.from_loss(sweep.training(metric.loss), training))
    return {"train": train, "cv": cv, "low": np.minimum(*ends), "high": np.maximum(*ends)}


def score_in(metric: Metric, sweep: Sweep, y: np.ndarray) -> Estimate:
    """The held-out score of a sweep's only candidate."""
    columns = loss_columns(sweep, metric, y)
    return Estimate(columns["cv"][0], columns["low"][0], columns["high"][0])


def statuses(sweep: Sweep) -> list[str]:
    """For each candidate "ok", a caution, or why it failed."""
    messages = {candidate: text for (_, candidate), text in sweep.cautions.items()}
    messages |= {candidate: f"failed: {text}" for candidate, text in sweep.failed.items()}
    return [messages.get(candidate, "ok") for candidate in range(len(sweep.candidates))]


def validation_curve(
    candidates: Sequence[Settings], columns: Any, metric: Metric, setting: str, chosen: int
) -> dict[str, Any]:
    """The scores along one setting. Settings listed before it stay as chosen, and later ones are at their best."""
    names = list(candidates[chosen])
    held = {name: repr(candidates[chosen][name]) for name in names[: names.index(setting) if setting in names else 0]}
    values = {name: np.asarray(columns[name], dtype=float) for name in ("train", "cv", "low", "high")}
    badness = -values["cv"] if metric.higher_is_better else values["cv"]
    leaders: dict[str, int] = {}
    for candidate in np.flatnonzero(~np.isnan(badness)).tolist():
        if any(repr(candidates[candidate].get(name)) != value for name, value in held.items()):
            continue
        key = repr(candidates[candidate].get(setting))
        if key not in leaders or badness[candidate] < badness[leaders[key]]:
            leaders[key] = candidate
    points: list[dict[str, Any]] = [
        {"value": candidates[leader].get(setting)} | {name: column[leader] for name, column in values.items()}
        for leader in leaders.values()
    ]
    if all(isinstance(point["value"], int | float) for point in points):
        points.sort(key=lambda point: point["value"])
    return plain(
        {
            "setting": setting,
            "direction": direction(setting),
            "chosen": candidates[chosen].get(setting),
            "points": points,
        }
    )


def curve_point(sweep: Sweep, metric: Metric, y: np.ndarray) -> dict[str, Any]:
    """One size's row of a learning curve, from a sweep of one candidate."""
    columns = loss_columns(sweep, metric, y)
    return {"rows": int(sweep.plan.train_sizes.mean())} | {name: values[0] for name, values in columns.items()}

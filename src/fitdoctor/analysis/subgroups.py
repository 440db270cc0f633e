"""Whether the loss is spread evenly over the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import stdtr

from fitdoctor.analysis.intervals import bounds, ceiling, independent_rows, widening
from fitdoctor.data.features import Features
from fitdoctor.losses import Loss, variance_of_mean
from fitdoctor.plan import Structure
from fitdoctor.text import clock

MIN_ROWS, MAX_LEVELS, MAX_COLUMNS, FEW_VALUES = 15, 12, 200, 6
FALSE_DISCOVERY_RATE = 0.05
# As for any table of counts, a test needs about five on each side.
MIN_EVENTS = 5


def _duration(days: float) -> str:
    if abs(days) >= 2:
        return f"{days:.4g} days"
    return f"{days * 86_400:.4g} seconds" if 0 < abs(days) * 86_400 < 60 else clock(days)


def _slices(features: Features, column: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each common level or value of a column, or else its quarters."""
    values = features.values[:, column]
    known = np.isfinite(values)
    distinct, counts = np.unique(values[known], return_counts=True)

    def text(value: float) -> str:
        if column in features.dates:
            return str(np.datetime64(int(value), "D"))
        if column in features.durations:
            return _duration(value)
        return f"{value:.4g}" if abs(value) < 1e4 else f"{value:,.0f}"

    if column in features.levels or len(distinct) <= FEW_VALUES:
        for value in np.sort(distinct[np.argsort(-counts, kind="stable")[:MAX_LEVELS]]):
            yield features.levels[column][int(value)] if column in features.levels else text(value), values == value
    else:
        quarter = np.searchsorted(np.unique(np.quantile(values[known], [0.25, 0.5, 0.75])), values)
        for members in (known & (quarter == each) for each in range(4)):
            if members.any():
                yield " to ".join(dict.fromkeys(map(text, (values[members].min(), values[members].max())))), members
    yield "missing", ~known


def _variance(losses: np.ndarray, side: Structure) -> float:
    return float(variance_of_mean(losses[:, None], side.groups)[0])


def _events(losses: np.ndarray) -> float:
    """How many equal losses would be as concentrated as these: about the number of positives, if those are rare."""
    return float(losses.sum() ** 2 / (losses @ losses)) if losses.any() else 0.0


def loss_by_slice(
    tables: list[Features],
    y: np.ndarray,
    structure: Structure,
    loss: Loss,
    losses: np.ndarray,
    floor_losses: np.ndarray | None = None,
) -> list[dict[str, Any]]:
    """A row per slice. `worse` marks a minority whose loss is above the rest's, by Welch and Benjamini-Hochberg.

    `floor_losses` has a column per other model, and a slice's `floor` is the lowest of their losses there.
    """
    scored, most = np.isfinite(losses), ceiling(loss, structure)
    outcomes = np.unique(y, return_inverse=True)[1]
    row_variance = losses[scored].var()
    rows: list[dict[str, Any]] = []
    for features, column in [(each, at) for each in tables for at in range(len(each.names))][:MAX_COLUMNS]:
        for name, members in _slices(features, column):
            inside, outside = np.flatnonzero(members & scored), np.flatnonzero(~members & scored)
            if min(len(inside), len(outside)) < MIN_ROWS:
                continue
            own, rest = structure.take(inside), structure.take(outside)
            mean, other = float(losses[inside].mean()), float(losses[outside].mean())
            variance = _variance(losses[inside], own) if own.units > 1 else np.nan
            low, high = bounds(mean, variance * widening(own.units - 1, 0.975), most, independent_rows(own))
            row = {"column": features.names[column], "slice": name, "rows": own.size}
            row |= {"loss": mean, "low": float(low), "high": float(high), "others": other, "p": 1.0}
            # Losses are skewed, so a rest that chanced to be low also looks precise. All rows show what it might hold.
            spread = np.sqrt(variance + max(_variance(losses[outside], rest), row_variance / rest.size))
            unusual_in_rest = rest.size - np.bincount(outcomes[outside]).max()
            enough = min(_events(losses[inside]), unusual_in_rest) >= MIN_EVENTS and own.units > 2
            if own.size <= rest.size and enough and spread > 0:
                row["p"] = float(stdtr(max(min(own.units, rest.units) - 1, 1), (other - mean) / spread))
            rows.append(
                row | ({} if floor_losses is None else {"floor": float(floor_losses[inside].mean(axis=0).min())})
            )
    # Doubling the one-sided p-values keeps them as strict as a test of any difference.
    p = np.sort([2 * row["p"] for row in rows])
    cutoff = p[p <= FALSE_DISCOVERY_RATE * np.arange(1, len(p) + 1) / max(len(p), 1)].max(initial=-1)
    return [row | {"worse": bool(2 * row["p"] <= cutoff)} for row in rows]


def confusion(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Counts, with a row per true class and a column per predicted one."""
    classes = probabilities.shape[1]
    return np.bincount(y * classes + probabilities.argmax(axis=1), minlength=classes**2).reshape(classes, classes)

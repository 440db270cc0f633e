"""Whether the loss is spread evenly over the rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import stdtr, stdtrit

from fitdoctor.tables.features import Features

MIN_ROWS, MAX_LEVELS, MAX_COLUMNS, FEW_VALUES = 15, 12, 200, 6
FALSE_DISCOVERY_RATE = 0.05


def _slices(features: Features, column: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each common level or value of a column, or else its quarters."""
    values = features.values[:, column]
    known = np.isfinite(values)
    distinct, counts = np.unique(values[known], return_counts=True)

    def text(value: float) -> str:
        if column in features.dates:
            return str(np.datetime64(int(value), "D"))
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


def _mean_and_error(losses: np.ndarray, groups: np.ndarray | None) -> tuple[float, float, int]:
    """The mean, its standard error, and the number of independent units behind it."""
    mean = float(losses.mean())
    totals = losses - mean if groups is None else np.bincount(groups, losses - mean)[np.bincount(groups) > 0]
    return mean, float(np.sqrt(totals @ totals * len(totals) / max(len(totals) - 1, 1))) / len(losses), len(totals)


def loss_by_slice(
    tables: list[Features], losses: np.ndarray, groups: np.ndarray | None, floor_losses: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """A row per slice. `worse` marks a loss above the other rows', by Welch's test and Benjamini-Hochberg."""
    scored = np.isfinite(losses)
    rows: list[dict[str, Any]] = []
    for features, column in [(each, at) for each in tables for at in range(len(each.names))][:MAX_COLUMNS]:
        for name, members in _slices(features, column):
            inside, outside = members & scored, ~members & scored
            if min(inside.sum(), outside.sum()) < MIN_ROWS:
                continue
            (mean, error, units), (other, other_error, other_units) = (
                _mean_and_error(losses[side], None if groups is None else groups[side]) for side in (inside, outside)
            )
            # Losses are skewed, so a side that chanced to be low also looks precise. Its error is scaled up to match.
            other_error *= max(1, losses[scored].mean() / other) if other > 0 else 1
            freedom, spread = max(min(units, other_units) - 1, 1), np.hypot(error, other_error)
            factor = np.exp(min(stdtrit(max(units - 1, 1), 0.975) * error / mean, 10)) if mean > 0 else 1.0
            row = {"column": features.names[column], "slice": name, "rows": int(inside.sum())}
            row |= {"loss": mean, "low": mean / factor, "high": mean * factor, "others": other}
            row["p"] = float(stdtr(freedom, (other - mean) / spread)) if spread > 0 and units > 2 else 1.0
            rows.append(row | ({} if floor_losses is None else {"floor": float(floor_losses[inside].mean())}))
    # Doubling the one-sided p-values keeps them as strict as a test of any difference.
    p = np.sort([2 * row["p"] for row in rows])
    cutoff = p[p <= FALSE_DISCOVERY_RATE * np.arange(1, len(p) + 1) / max(len(p), 1)].max(initial=-1)
    return [row | {"worse": bool(2 * row["p"] <= cutoff)} for row in rows]


def confusion(y: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Counts, with a row per true class and a column per predicted one."""
    classes = probabilities.shape[1]
    return np.bincount(y * classes + probabilities.argmax(axis=1), minlength=classes**2).reshape(classes, classes)

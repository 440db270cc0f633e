"""Scores and weights along a setting, the rows or the columns."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from fitdoctor.losses import metric_named
from fitdoctor.report.charts import style
from fitdoctor.report.charts.style import BLUE, GREEN, GREY, LIGHT, MAX_HEIGHT, ORANGE, Data, Points, column
from fitdoctor.text import shortened

MAX_PATHS = 200
PATH_STYLES = [(colour, line) for line in ("-", "--") for colour in (BLUE, ORANGE, GREEN)]
SIDES = ("towards underfitting", "towards overfitting")


def _scores(ax: Axes, x: np.ndarray, points: Points, metric: str, floor: float | None) -> None:
    cv, low, high = (column(points, key) for key in ("cv", "low", "high"))
    train, marks = column(points, "train") if "train" in points[0] else cv, len(points) <= 15
    ax.fill_between(x, low, high, color=ORANGE, alpha=0.15, linewidth=0)
    ax.plot(x, cv, color=ORANGE, marker="o" if marks else "", markersize=4, label="validation, 95% range")
    if train is not cv:
        ax.plot(x, train, color=BLUE, linestyle="--", marker="s" if marks else "", markersize=3, label="training")
    if floor is not None:
        ax.axhline(floor, color=GREEN, linestyle=":", label="floor")
    if metric_named(metric).higher_is_better:
        ax.set_ylim(max(np.nanmin([cv, low]), min(np.nanmax(cv) - 0.5, -0.1)), 1.02)
    elif (top := min(np.nanmax([train, cv, high]), MAX_HEIGHT * np.nanpercentile(cv, 25) or np.inf)) > 0:
        ax.set_ylim(0, 1.08 * top)
    style.number_ticks(ax.yaxis)
    ax.set_ylabel(metric_named(metric).label)


def validation_curve(curve: Data, metric: str, ax: Axes | None = None, floor: float | None = None) -> Axes:
    ax = style.axes(ax)
    values = [point["value"] for point in curve["points"]]
    if all(type(value) in (int, float) for value in values):
        x = np.array(values, dtype=float)
        style.scale_for(ax, x)
    else:
        x = np.arange(len(values))
        ax.set_xticks(x, [shortened(str(value), max(6, 48 // len(values))) for value in values])
        for label in ax.get_xticklabels():
            style.literal(label)
    _scores(ax, x, curve["points"], metric, floor)
    if curve["chosen"] in values:
        ax.axvline(x[values.index(curve["chosen"])], color=GREY, linewidth=0.8, label="chosen")
    style.literal(ax.set_xlabel(shortened(curve["setting"], 50)))
    if curve["direction"]:
        left, right = SIDES[:: curve["direction"]]
        for text, at, side in ((f"← {left}", 0, "left"), (f"{right} →", 1, "right")):
            place = {"xycoords": "axes fraction", "textcoords": "offset points"}
            ax.annotate(text, (at, 1), (0, 3), ha=side, fontsize="small", color=GREY, **place)  # type: ignore[arg-type]
    style.legend(ax, above=1.6 if curve["direction"] else 0.2)
    return ax


def learning_curve(
    points: Points, metric: str, ax: Axes | None = None, floor: float | None = None, forecasts: Points = ()
) -> Axes:
    ax, rows = style.axes(ax), column(points, "rows")
    _scores(ax, rows, points, metric, floor)
    if known := [each for each in forecasts if None not in each.values()]:
        ahead = rows[-1] * column(known, "factor")
        value, low, high = (column(known, key) for key in ("value", "low", "high"))
        ax.plot([rows[-1], *ahead], [points[-1]["cv"], *value], color=GREY, linewidth=0.8)
        ax.vlines(ahead, low, high, GREY)
        ax.plot(ahead, value, "D", color=GREY, markerfacecolor="white", markersize=5, label="forecast, 90% range")
        ax.set_ylim(top=max(ax.get_ylim()[1], min(1.05 * high.max(), MAX_HEIGHT * value.max())))
        style.scale_for(ax, np.append(rows, ahead))
    else:
        ax.set_xlim(left=0)
        style.number_ticks(ax.xaxis, integer=True)
    ax.set_xlabel("training rows")
    style.legend(ax)
    return ax


def sparsity(data: Data, ax: Axes) -> None:
    """The loss at each number of columns."""
    counts = column(data["table"], "features")
    style.scale_for(ax, counts)
    _scores(ax, counts, [row | {"cv": row["value"]} for row in data["table"]], data["metric"], None)
    ax.axvline(len(data["smallest"]), color=GREY, linewidth=0.8, label="fewest that suffice")
    ax.set_xlabel("columns used, best first")
    style.legend(ax)


def weight_paths(
    alphas: np.ndarray,
    names: Sequence[str],
    weights: np.ndarray,
    chosen: float | None,
    ax: Axes | None = None,
    nonzero: Sequence[int] | None = None,
) -> Axes:
    """The weights that are largest at the chosen penalty are named, and the rest are grey.

    `nonzero` counts the weights at each alpha, where `weights` holds only some of them.
    """
    ax = style.axes(ax)
    style.scale_for(ax, alphas)
    at_choice = np.abs(weights[np.abs(alphas - (chosen or 0)).argmin()])
    order = np.lexsort((-np.abs(weights).max(axis=0), -at_choice))[:MAX_PATHS]
    marker = "o" if len(alphas) == 1 else ""
    ax.plot(alphas, weights[:, order[len(PATH_STYLES) :]], color=LIGHT, linewidth=0.7, marker=marker)
    lines = [
        ax.plot(alphas, weights[:, each], color=colour, linestyle=line, marker=marker)[0]
        for each, (colour, line) in zip(order, PATH_STYLES, strict=False)
    ]
    if chosen is not None:
        ax.axvline(chosen, color=GREY, linewidth=0.8)
    if at_choice.max() > 0:
        ax.set_ylim(*np.clip(ax.get_ylim(), -MAX_HEIGHT * at_choice.max(), MAX_HEIGHT * at_choice.max()))
    bottom, top = ax.get_ylim()
    ax.set_ylim(bottom, top + 0.35 * (top - bottom))  # room for the legend
    counts = np.count_nonzero(weights, axis=1) if nonzero is None else np.array(nonzero)
    for at in np.unique(np.linspace(0, len(alphas) - 1, 5).round().astype(int)):
        ax.text(alphas[at], 1.02, str(counts[at]), transform=ax.get_xaxis_transform(), ha="center", va="bottom")
    ax.set_title("weights that are not zero", fontsize="medium", pad=20)
    ax.set(xlabel="alpha (strength of the penalty)", ylabel="standardised weight")
    style.number_ticks(ax.yaxis)
    labels = [shortened(names[each], 17) for each in order[: len(lines)]]
    box = ax.legend(lines, labels, loc="upper center", ncols=2, fontsize="small", labelspacing=0.2, columnspacing=1)
    for text in box.get_texts():
        style.literal(text)
    return ax

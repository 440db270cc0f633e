"""Charts with a row per model, subgroup or column. Names stand above their rows, so long ones need no margin."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fitdoctor.losses import metric_named
from fitdoctor.report.charts import style
from fitdoctor.report.charts.style import BLUE, GREEN, GREY, LIGHT, MAX_HEIGHT, ORANGE, Data, Points, column
from fitdoctor.text import number, shortened

MAX_ROWS, BAR = 10, 0.3


def _rows(ax: Axes, names: Sequence[str], lift: float = 0.18) -> np.ndarray:
    for row, name in enumerate(names):
        text = ax.text(0, row - lift, shortened(name, 54), transform=ax.get_yaxis_transform(), va="bottom")
        text.set(fontsize="small", bbox={"facecolor": "white", "pad": 0, "linewidth": 0})
        style.literal(text)
    ax.set(yticks=[], ylim=(max(len(names), 1) - 0.6, -0.9))
    ax.spines["left"].set_visible(False)
    style.number_ticks(ax.xaxis)
    return np.arange(len(names))


def decomposition(parts: Mapping[str, float], baseline: float, metric: str, ax: Axes | None = None) -> Axes:
    ax, left = style.axes(ax), 0.0
    for key, label, colour, hatch in (
        ("noise", "floor", GREEN, ""),
        ("bias2", "missed pattern (bias²)", BLUE, "///"),
        ("variance", "sensitivity (variance)", ORANGE, "..."),
    ):
        ax.barh(0, parts[key], 0.45, left, color=colour, hatch=hatch, edgecolor="white", linewidth=0, label=label)
        left += parts[key]
    ax.barh(1, baseline, 0.45, color=LIGHT)
    _rows(ax, [f"this model: {number(left)}", f"always guessing the same: {number(baseline)}"], 0.26)
    ax.set_xlim(0, 1.03 * max(left, baseline) or 1)
    ax.set_xlabel(f"validation {metric_named(metric).label}")
    style.legend(ax)
    return ax


def _intervals(ax: Axes, rows: Points, metric: str, filled: np.ndarray, labels: tuple[str, str], colour: str) -> None:
    """`labels` are for the filled marks and the hollow ones."""
    cv, low, high = (column(rows, key) for key in ("cv", "low", "high"))
    if metric_named(metric).higher_is_better:
        ends = max(np.nanmin([cv, low]), min(cv.max() - 0.5, -0.1)), np.nanmax([cv, high])
    else:
        ends = np.nanmin([cv, low]), min(np.nanmax([cv, high]), MAX_HEIGHT * (np.median(cv) or np.inf))
    shown = np.clip(cv, *ends)
    notes = [f"{number(value)}{'' if value == at else ', off the chart'}" for value, at in zip(cv, shown, strict=True)]
    names = [f"{shortened(str(row['name']), 52 - len(note))}: {note}" for row, note in zip(rows, notes, strict=True)]
    at = _rows(ax, names)
    ax.hlines(at, np.clip(low, *ends), np.clip(high, *ends), np.where(filled, colour, GREY).tolist())
    for members, face, edge, label in ((filled, colour, colour, labels[0]), (~filled, "white", GREY, labels[1])):
        if members.any():
            ax.plot(shown[members], at[members], "o", color=face, markeredgecolor=edge, label=label)
    ax.set_xlabel(f"validation {metric_named(metric).label}, with 95% range")


def comparison(models: Points, metric: str, ax: Axes | None = None) -> Axes:
    """Each model's score with its interval. Those that tie with the best are filled."""
    ax, tied = style.axes(ax), column(models, "tied") > 0
    _intervals(ax, models, metric, tied, ("tied for best" if tied.sum() > 1 else "best", "measurably worse"), BLUE)
    style.legend(ax)
    return ax


def subgroups(data: Data, ax: Axes | None = None) -> Axes:
    """The slices that are measurably worse, and then those with the highest loss."""
    ax, worst = style.axes(ax), sorted(data["table"], key=lambda row: (not row["worse"], -row["loss"]))[:MAX_ROWS]
    if not worst:
        ax.text(0.5, 0.5, "No subgroup has enough rows to judge.", ha="center", transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    rows = [row | {"name": f"{shortened(row['column'], 24)} is {row['slice']}", "cv": row["loss"]} for row in worst]
    labels = ("measurably worse", "not measurably worse")
    _intervals(ax, rows, data["metric"], column(worst, "worse") > 0, labels, ORANGE)
    ax.axvline(data["overall"], color=GREY, linestyle=":", label="all rows")
    style.legend(ax)
    return ax


def stability(table: Points, ax: Axes | None = None) -> Axes:
    ax, shown = style.axes(ax), table[:MAX_ROWS]
    at = _rows(ax, [row["feature"] + (" (stable)" if row["stable"] else "") for row in shown])
    itself, either = column(shown, "frequency"), column(shown, "with_stand_ins")
    ax.barh(at, itself, BAR, color=BLUE, label="the column itself")
    if (either > itself).any():
        ax.barh(at, either - itself, BAR, itself, color=LIGHT, label="only a similar column")
    ax.set(xlabel="share of resamples in which it was chosen", xlim=(0, 1.02))
    ax.xaxis.set_major_formatter(PercentFormatter(1, 0))
    style.legend(ax)
    return ax


def weights(names: Sequence[str], values: Sequence[float], ax: Axes) -> None:
    at = _rows(ax, [f"{shortened(name, 44)}: {number(value, 2)}" for name, value in zip(names, values, strict=True)])
    ax.barh(at, values, BAR, color=[BLUE if value > 0 else ORANGE for value in values])
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel("standardised weight")

"""Charts of plain result data. The page and each result's `plot` draw with the same functions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from fitdoctor.metrics import METRICS

# Okabe and Ito's colours, which colour-blind readers can tell apart. Line styles and hatching differ too.
BLUE, ORANGE, GREEN, GREY, LIGHT = "#0072B2", "#D55E00", "#009E73", "#555555", "#CCCCCC"
# A score this many times the best runs off the chart, where it would flatten the rest.
MAX_HEIGHT = 4
LOG_AXIS_RATIO = 15
MAX_PATHS = 200
STYLES = [(colour, style) for style in ("-", "--") for colour in (BLUE, ORANGE, GREEN)]

Points = Sequence[Mapping[str, Any]]


def _axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _tick(value: float, _: int | None = None) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.3g}"


def _scores(ax: Axes, x: np.ndarray, points: Points, metric: str, floor: float | None) -> None:
    train, cv, low, high = (
        np.array([point[key] for point in points], dtype=float) for key in ("train", "cv", "low", "high")
    )
    marks = len(points) <= 15
    ax.fill_between(x, low, high, color=ORANGE, alpha=0.15, linewidth=0)
    ax.plot(x, cv, color=ORANGE, marker="o" * marks, markersize=4, label="validation, with 95% range")
    ax.plot(x, train, color=BLUE, linestyle="--", marker="s" * marks, markersize=3, label="training")
    if floor is not None:
        ax.axhline(floor, color=GREEN, linestyle=":", label="floor")
    if METRICS[metric].higher_is_better:
        ax.set_ylim(max(np.nanmin([cv, low]), min(np.nanmax(cv) - 0.5, -0.1)), 1.02)
    elif (top := min(np.nanmax([train, cv, high]), MAX_HEIGHT * np.nanpercentile(cv, 25))) > 0:
        ax.set_ylim(0, 1.08 * top)
    ax.yaxis.set_major_formatter(FuncFormatter(_tick))
    ax.set_ylabel(METRICS[metric].label)


def _legend(ax: Axes) -> None:
    ax.legend(
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=4,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
        columnspacing=1.0,
        handletextpad=0.4,
    )


def _scale_for(ax: Axes, x: np.ndarray) -> None:
    positive = x[x > 0]
    if len(positive) and x.min() >= 0 and positive.max() > LOG_AXIS_RATIO * positive.min():
        if x.min() > 0:
            ax.set_xscale("log")
            ax.xaxis.set_major_locator(LogLocator(numticks=7, subs=(1,) if x.max() > 200 * x.min() else (1, 2, 5)))
        else:
            ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(positive.min())))
            ax.xaxis.get_major_locator().set_params(numticks=7)  # type: ignore[call-arg]
        ax.xaxis.set_minor_locator(NullLocator())
        ax.xaxis.set_major_formatter(FuncFormatter(_tick))
    elif not np.any(x % 1):
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))


def weight_paths(
    alphas: np.ndarray, names: Sequence[str], weights: np.ndarray, chosen: float | None, ax: Axes | None = None
) -> Axes:
    """The weights that are largest at the chosen penalty are named, and the rest are grey."""
    ax = _axes(ax)
    _scale_for(ax, alphas)
    at_choice = np.abs(weights[np.abs(alphas - (chosen or 0)).argmin()])
    order = np.lexsort((-np.abs(weights).max(axis=0), -at_choice))[:MAX_PATHS]
    marker = "o" if len(alphas) == 1 else ""
    ax.plot(alphas, weights[:, order[len(STYLES) :]], color=LIGHT, linewidth=0.7, marker=marker)
    named = zip(order, STYLES, strict=False)
    lines = [
        ax.plot(alphas, weights[:, each], color=c, linestyle=style, marker=marker)[0] for each, (c, style) in named
    ]
    if chosen is not None:
        ax.axvline(chosen, color=GREY, linewidth=0.8)
    if at_choice.max() > 0:
        ax.set_ylim(*np.clip(ax.get_ylim(), -MAX_HEIGHT * at_choice.max(), MAX_HEIGHT * at_choice.max()))
    counts = ax.secondary_xaxis("top")
    marked = np.unique(np.linspace(0, len(alphas) - 1, 7).round().astype(int))
    counts.set_xticks(alphas[marked], [str(count) for count in np.count_nonzero(weights[marked], axis=1)])
    counts.xaxis.set_minor_locator(NullLocator())
    counts.set_xlabel("weights that are not zero")
    ax.set(xlabel="alpha", ylabel="standardised weight")
    for text in ax.legend(lines, [names[each] for each in order[: len(lines)]], fontsize="small").get_texts():
        text.set_parse_math(False)
    return ax


def validation_curve(curve: Mapping[str, Any], metric: str, ax: Axes | None = None, floor: float | None = None) -> Axes:
    ax = _axes(ax)
    values = [point["value"] for point in curve["points"]]
    if all(type(value) in (int, float) for value in values):
        x = np.array(values, dtype=float)
        _scale_for(ax, x)
    else:
        x = np.arange(len(values))
        ax.set_xticks(x, [str(value) for value in values], parse_math=False)
    _scores(ax, x, curve["points"], metric, floor)
    if curve["chosen"] in values:
        ax.axvline(x[values.index(curve["chosen"])], color=GREY, linewidth=0.8, label="chosen")
    sides = {1: "  (simpler ← → more flexible)", -1: "  (more flexible ← → simpler)", 0: ""}[curve["direction"]]
    ax.set_xlabel(curve["setting"] + sides, parse_math=False)
    _legend(ax)
    return ax


def learning_curve(points: Points, metric: str, ax: Axes | None = None, floor: float | None = None) -> Axes:
    ax = _axes(ax)
    _scores(ax, np.array([point["rows"] for point in points]), points, metric, floor)
    ax.set_xlim(left=0)
    ax.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    ax.xaxis.set_major_formatter(FuncFormatter(_tick))
    ax.set_xlabel("training rows")
    _legend(ax)
    return ax


def decomposition(parts: Mapping[str, float], baseline: float, metric: str, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    left = 0.0
    for key, label, colour, hatch in (
        ("noise", "floor", GREEN, ""),
        ("bias2", "missed pattern (bias²)", BLUE, "//"),
        ("variance", "sensitivity (variance)", ORANGE, ".."),
    ):
        ax.barh(0, parts[key], 0.6, left, color=colour, hatch=hatch, edgecolor="white", linewidth=0, label=label)
        left += parts[key]
    ax.barh(1, baseline, 0.6, color=LIGHT)
    for position, total in enumerate((left, baseline)):
        ax.annotate(_tick(total), (total, position), (4, 0), textcoords="offset points", va="center")
    ax.set_xlim(0, 1.18 * max(left, baseline))
    ax.set_yticks([0, 1], ["model", "constant"])
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.xaxis.set_major_formatter(FuncFormatter(_tick))
    ax.set_xlabel(f"validation {METRICS[metric].label}")
    _legend(ax)
    return ax


def comparison(models: Points, metric: str, ax: Axes | None = None) -> Axes:
    """Each model's score with its interval. Those that tie with the best are filled."""
    ax = _axes(ax)
    cv, low, high = (np.array([model[key] for model in models], dtype=float) for key in ("cv", "low", "high"))
    tied, rows = np.array([model["tied"] for model in models]), np.arange(len(models))
    if METRICS[metric].higher_is_better:
        ends = max(np.nanmin([cv, low]), min(cv.max() - 0.5, -0.1)), np.nanmax([cv, high])
    else:
        ends = np.nanmin([cv, low]), min(np.nanmax([cv, high]), MAX_HEIGHT * (np.median(cv) or np.inf))
    ax.hlines(rows, np.clip(low, *ends), np.clip(high, *ends), np.where(tied, BLUE, GREY).tolist())
    for chosen, face, label in ((tied, BLUE, "best, or tied with it"), (~tied, "white", "measurably worse")):
        if chosen.any():
            ax.plot(np.clip(cv, *ends)[chosen], rows[chosen], "o", color=face, markeredgecolor=GREY, label=label)
    for row in rows[(cv < ends[0]) | (cv > ends[1])]:
        ax.annotate(
            f"off the chart: {_tick(cv[row])}",
            (np.clip(cv[row], *ends), row),
            (0, 5),
            textcoords="offset points",
            ha="right",
            fontsize="small",
        )
    ax.set_yticks(rows, [str(model["name"]) for model in models], parse_math=False)
    ax.set_ylim(len(models) - 0.5, -0.7)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    ax.xaxis.set_major_formatter(FuncFormatter(_tick))
    ax.set_xlabel(f"validation {METRICS[metric].label}, with 95% range")
    _legend(ax)
    return ax


def subgroups(data: Mapping[str, Any], ax: Axes | None = None) -> Axes:
    """The slices with the highest loss."""
    worst = sorted(data["table"], key=lambda row: (not row["worse"], -row["loss"]))[:10]
    rows = [
        row | {"name": f"{row['column']}: {row['slice']}", "cv": row["loss"], "tied": not row["worse"]} for row in worst
    ]
    return comparison(rows, data["metric"], ax)


def stability(table: Points, ax: Axes | None = None) -> Axes:
    ax, shown = _axes(ax), table[:15]
    ax.barh(range(len(shown)), [row["with_stand_ins"] for row in shown], color=LIGHT, label="it or a stand-in")
    ax.barh(range(len(shown)), [row["frequency"] for row in shown], color=BLUE, label="itself")
    ax.set_yticks(range(len(shown)), [row["feature"] for row in shown], parse_math=False)
    ax.set(xlabel="share of resamples in which it was chosen", ylim=(len(shown) - 0.5, -0.5))
    _legend(ax)
    return ax


def resampled_fits(name: str, x: np.ndarray, fits: np.ndarray, truth: np.ndarray, ax: Axes | None = None) -> Axes:
    ax = _axes(ax)
    order = np.argsort(x)
    ax.plot(x[order], fits[:, order].T, color=BLUE, alpha=0.25, linewidth=0.7)[0].set_label("each fit")
    ax.plot(x[order], fits.mean(axis=0)[order], color=ORANGE, linewidth=2, label="mean of the fits")
    ax.plot(x[order], truth[order], color="black", linestyle="--", label="truth")
    if reach := np.ptp(truth):
        ax.set_ylim(
            max(fits.min(), truth.min() - reach) - 0.05 * reach, min(fits.max(), truth.max() + reach) + 0.05 * reach
        )
        ax.set_ylim(min(ax.get_ylim()[0], truth.min()), max(ax.get_ylim()[1], truth.max()))
    ax.set_xlabel(name, parse_math=False)
    ax.set_ylabel("prediction")
    _legend(ax)
    return ax

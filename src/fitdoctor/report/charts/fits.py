"""A model's predictions along one feature or over two."""

import numpy as np
from matplotlib.axes import Axes

from fitdoctor.report.charts import style
from fitdoctor.report.charts.style import BLUE, COLOURS, GREY, LINES, ORANGE, Data
from fitdoctor.text import shortened

MARKERS = "os^vDPX*"


def resampled_fits(name: str, x: np.ndarray, fits: np.ndarray, truth: np.ndarray, ax: Axes | None = None) -> Axes:
    ax = style.axes(ax)
    order = np.argsort(x)
    ax.plot(x[order], fits[:, order].T, color=BLUE, alpha=0.25, linewidth=0.7)[0].set_label("each fit")
    ax.plot(x[order], fits.mean(axis=0)[order], color=ORANGE, linewidth=2, label="mean of the fits")
    ax.plot(x[order], truth[order], color="black", linestyle="--", label="truth")
    if reach := np.ptp(truth):
        low, high = np.clip([fits.min(), fits.max()], truth.min() - reach, truth.max() + reach)
        ax.set_ylim(min(low, truth.min()) - 0.05 * reach, max(high, truth.max()) + 0.05 * reach)
    style.name_axes(ax, name, "prediction")
    style.legend(ax, columns=3)
    return ax


def fitted_curve(curve: Data, target: str, ax: Axes) -> None:
    """The fit and its resampled fits: over the rows' density, or as a probability per class."""
    x = curve["x"]
    fits = np.array([curve["fit"], *curve["resampled"]], dtype=float).reshape(1 + len(curve["resampled"]), len(x), -1)
    labels = [shortened(name, 10) for name in curve["classes"] or ["the fit"]]
    lines = []
    for at in range(len(labels)):
        colour, line = (COLOURS[at], LINES[at % len(LINES)]) if curve["classes"] else (ORANGE, "-")
        thin = ax.plot(x, fits[1:, :, at].T, color=colour if curve["classes"] else GREY, alpha=0.6, linewidth=0.6)
        lines += ax.plot(x, fits[0, :, at], color=colour, linestyle=line, linewidth=2)
    if curve["density"]:
        style.shade_rows(ax, curve["density"])
        lines, labels = lines + thin[:1], labels + ["fits on resampled rows"][: len(thin)]
    style.number_ticks(ax.xaxis, ax.yaxis)
    style.name_axes(ax, curve["features"][0], "probability" if curve["classes"] else target)
    style.legend(ax, lines, labels, columns=3)


def _plane(ax: Axes, data: Data) -> None:
    ax.set(xlim=data["x"], ylim=data["y"])
    style.number_ticks(ax.xaxis, ax.yaxis)
    style.name_axes(ax, *data["features"])


def surface(data: Data, ax: Axes) -> None:
    _plane(ax, data)
    values = np.array(data["values"], dtype=float)
    extent = (*data["x"], *data["y"])
    low, high = np.nanquantile(values, [0.02, 0.98])
    image = ax.imshow(values, "cividis", vmin=low, vmax=high, aspect="auto", origin="lower", extent=extent)
    image.set_interpolation("none")
    bar = ax.figure.colorbar(image, cax=ax.inset_axes((0, 1.04, 1, 0.05)), location="top")
    style.number_ticks(bar.ax.xaxis)


def decision_regions(data: Data, ax: Axes) -> None:
    """Each class's region in its tint, and a mark for each cell that holds rows of it."""
    _plane(ax, data)
    chances = np.array(data["probabilities"], dtype=float)
    x, y = (np.linspace(*data[side], chances.shape[-1]) for side in "xy")  # type: ignore[call-overload]
    marks, most = [], np.max(data["counts"])
    for at, counts in enumerate(np.array(data["counts"])):
        lead = chances[at] - np.delete(chances, at, axis=0).max(axis=0)
        if lead.max() > 0:
            ax.contourf(x, y, lead, [0, 2], colors=[COLOURS[at]], alpha=0.18)
        if lead.min() < 0 < lead.max():
            ax.contour(x, y, lead, [0], colors=[GREY], linewidths=0.8)
        # Classes sit at different places in a cell, so that none hides another.
        turn = 2 * np.pi * at / len(chances)
        rows, columns = np.nonzero(counts)
        across = np.interp(columns + 0.5 + 0.2 * np.cos(turn), [0, len(counts)], data["x"])
        up = np.interp(rows + 0.5 + 0.2 * np.sin(turn), [0, len(counts)], data["y"])
        many = counts[rows, columns] > max(most / 3, 1)
        for members, size in ((~many, 2.5), (many, 5)):
            mark = ax.plot(across[members], up[members], MARKERS[at], color=COLOURS[at], markersize=size)
        marks += mark
    style.legend(ax, marks, [shortened(name, 10) for name in data["classes"]], columns=3)

"""Held-out predictions against what was true."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from fitdoctor.report.charts import style
from fitdoctor.report.charts.style import BLUE, ORANGE, Data, column
from fitdoctor.text import shortened


def predictions(density: Data, target: str, ax: Axes) -> None:
    style.shade_rows(ax, density)
    ax.plot(density["x"], density["x"], color="black", linestyle="--", linewidth=1, label="a perfect prediction")
    style.name_axes(ax, f"predicted {target}", f"actual {target}")
    style.legend(ax)


def residuals(density: Data, target: str, ax: Axes) -> None:
    style.shade_rows(ax, density)
    x, low, middle, high = np.array(density["trend"], dtype=float).T
    ax.axhline(0, color="black", linestyle="--", linewidth=1)
    ax.plot(x, middle, color=ORANGE, marker="o", markersize=4, label="median miss")
    ax.vlines(x, low, high, ORANGE, linewidth=1, label="middle 80% of misses")
    style.name_axes(ax, f"predicted {target}", "actual minus predicted")
    style.legend(ax)


def calibration(data: Data, ax: Axes) -> None:
    stated, observed, rows = (column(data["bins"], key) for key in ("stated", "observed", "rows"))
    # Wilson's interval, which stays within 0 and 1.
    z2_per_row = 1.96**2 / rows
    centre = (observed + z2_per_row / 2) / (1 + z2_per_row)
    margin = np.sqrt(z2_per_row * observed * (1 - observed) + z2_per_row**2 / 4) / (1 + z2_per_row)
    ax.plot([0, 1], [0, 1], color="black", linestyle="--", linewidth=1, label="as stated")
    ax.vlines(stated, centre - margin, centre + margin, BLUE, linewidth=1)
    ax.plot(stated, observed, "o", color=BLUE, markersize=4, label="validation, 95% range")
    what = "the predicted class" if data["class"] is None else f"class {shortened(data['class'], 20)}"
    style.name_axes(ax, f"stated probability of {what}", "how often it was that class")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    style.legend(ax)

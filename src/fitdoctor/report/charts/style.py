"""What all charts share: colours, axes, legends, and users' text."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.text import Text
from matplotlib.ticker import Formatter, LogLocator, MaxNLocator, NullLocator

from fitdoctor.text import shortened

# Okabe and Ito's colours, which colour-blind readers can tell apart. Line styles, markers and hatching differ too.
BLUE, ORANGE, GREEN, GREY, LIGHT = "#0072B2", "#D55E00", "#009E73", "#555555", "#CCCCCC"
COLOURS = (BLUE, ORANGE, GREEN, "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999")
LINES = ("-", "--", ":", "-.")
SHADES = LinearSegmentedColormap.from_list("rows", ["#E3EFF7", "#3D8FC2"])
# A score this many times the best runs off the chart, where it would flatten the rest.
MAX_HEIGHT = 4
LOG_AXIS_RATIO = 15
# The last ships with matplotlib, and draws a placeholder for any character without a warning.
FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
    "Last Resort High-Efficiency",
)

Data = Mapping[str, Any]
Points = Sequence[Data]


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots()[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def column(points: Points, key: str) -> np.ndarray:
    return np.array([point[key] for point in points], dtype=float)


def literal(text: Text) -> None:
    """Show a user's text as it is: never as mathematics, and in whichever font has its characters."""
    text.set(parse_math=False, usetex=False)
    if not text.get_text().isascii():
        installed = set(font_manager.get_font_names())
        text.set_fontfamily([*rcParams["font.family"], *(name for name in FALLBACK_FONTS if name in installed)])


def name_axes(ax: Axes, x: str, y: str) -> None:
    literal(ax.set_xlabel(shortened(x, 40)))
    literal(ax.set_ylabel(shortened(y, 27)))


def _tick(value: float, digits: int = 3) -> str:
    """In as few characters as reads well, to fit the margin."""
    for suffix, least, unit, most in (("k", 1e4, 1e3, 1e6), ("M", 1e6, 1e6, 1e9)):
        if least <= abs(value) < most:
            return f"{value / unit:.{digits}g}{suffix}"
    if value and not 1e-3 <= abs(value) < 1e9:
        return np.format_float_scientific(value, digits - 1, trim="-", exp_digits=1).replace("+", "").replace(".e", "e")
    return f"{value:,.{max(digits, 4) if abs(value) >= 1000 else digits}g}"


class _Ticks(Formatter):
    """As few digits as tell the ticks apart."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _tick(x)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        for digits in range(3, 12):
            labels = [_tick(value, digits) for value in values]
            if len(set(labels)) == len(labels):
                break
        return labels


def number_ticks(*each: Axis, integer: bool = False) -> None:
    for axis in each:
        axis.set_major_locator(MaxNLocator(5, integer=integer, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(_Ticks())


def scale_for(ax: Axes, x: np.ndarray) -> None:
    positive = x[x > 0]
    if not (len(positive) and x.min() >= 0 and positive.max() > LOG_AXIS_RATIO * positive.min()):
        number_ticks(ax.xaxis, integer=not np.any(x % 1))
        return
    if x.min() > 0:
        ax.set_xscale("log")
        subs = (1,) if x.max() > 200 * x.min() else (1, 3)
        ax.xaxis.set_major_locator(LogLocator(numticks=6, subs=subs))
    else:
        first, last = int(np.floor(np.log10(positive.min()))), int(np.log10(positive.max()))
        step = 1 + (last - first) // 5
        ax.set_xscale("symlog", linthresh=10.0**first, linscale=step)
        ax.set_xticks([0, *10.0 ** np.arange(first, last + 1, step)])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.xaxis.set_major_formatter(_Ticks())


def legend(ax: Axes, *entries: Any, columns: int = 2, above: float = 0.2) -> None:
    """Above the chart, where it hides nothing."""
    box = ax.legend(
        *entries,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=above,
        borderpad=0.1,
        labelspacing=0.3,
        columnspacing=1.0,
        handletextpad=0.4,
    )
    if above > 1:  # the pad is meant to lift it, not to indent it
        box.set_loc("lower center")
        box.set_bbox_to_anchor((0.45, 1))
    for text in box.get_texts():
        literal(text)


def shade_rows(ax: Axes, density: Data) -> None:
    """Cells that are darker where they hold more rows."""
    counts = np.ma.masked_equal(density["counts"], 0)
    norm = PowerNorm(0.5, 0, max(np.max(density["counts"]), 1))
    extent = (*density["x"], *density["y"])
    ax.imshow(counts, SHADES, norm, aspect="auto", interpolation="none", origin="lower", extent=extent)
    ax.set(xlim=density["x"], ylim=density["y"])
    number_ticks(ax.xaxis, ax.yaxis)

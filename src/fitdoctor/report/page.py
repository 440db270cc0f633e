"""The report: one HTML page, with its charts inline."""

import io
from collections.abc import Callable
from functools import partial
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from fitdoctor.report import charts, wording
from fitdoctor.report.wording import Record

# Text stays text, and ids stay the same from run to run.
SVG_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "fitdoctor", "font.size": 10, "text.usetex": False}
WIDTH_INCHES = 6.2


def _svg(draw: Callable[..., Any], height: float = 3.0) -> Markup:
    # Fixed margins draw several times faster than a layout engine.
    with matplotlib.rc_context(SVG_STYLE):
        figure = Figure((WIDTH_INCHES, height))
        draw(ax=figure.add_axes((0.16, 0.55 / height, 0.81, 1 - 0.9 / height)))
        text = io.StringIO()
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    return Markup(text.getvalue()[text.getvalue().index("<svg") :])


def render(record: Record, final: Record | None = None, command: list[str] | None = None) -> str:
    """`final` is the test result, once there is one, and `command` the arguments that made the diagnosis."""
    loss, floor = record["loss"], record["floor"]["value"]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fitdoctor.report", "."), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template("page.html").render(
        record=record,
        wording=wording,
        split_chart=_svg(partial(charts.decomposition, record["decomposition"], record["baseline"], loss), 1.9),
        learning_chart=_svg(partial(charts.learning_curve, record["learning_curve"], loss, floor=floor)),
        validation_charts=[
            (curve, _svg(partial(charts.validation_curve, curve, loss, floor=floor)))
            for curve in record["validation_curves"]
        ],
    )

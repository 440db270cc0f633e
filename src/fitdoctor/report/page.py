"""The report: one HTML page, with its charts inline."""

import io
import re
import shlex
import warnings
from typing import Any

import jinja2
import matplotlib
from markupsafe import Markup
from matplotlib.figure import Figure

from fitdoctor import text
from fitdoctor.record import FinalResult, Record
from fitdoctor.report import final_wording, sections, statement, wording
from fitdoctor.report.charts import style
from fitdoctor.report.sections import Chart

STYLE: Any = {key: value for key, value in matplotlib.rcParamsDefault.items() if key != "backend"}
# Text stays text, and ids stay the same from run to run.
STYLE |= {"svg.fonttype": "none", "svg.hashsalt": "fitdoctor", "font.size": 10.5, "svg.image_inline": True}
# In inches. A chart is as wide as a phone, so its text is never scaled down much; wider pages show two abreast.
WIDTH, HEIGHT, ROW_HEIGHT = 4.4, 3.3, 0.36
LEFT, BESIDE, BELOW, ABOVE = 0.78, 0.18, 0.5, 0.58

_loader = jinja2.PackageLoader("fitdoctor.report", ".")
_templates = jinja2.Environment(loader=_loader, autoescape=True, undefined=jinja2.StrictUndefined)


def _svg(chart: Chart) -> Markup:
    above, left = (0.42, BESIDE) if chart.rows else (ABOVE, LEFT)
    height = BELOW + above + ROW_HEIGHT * max(chart.rows + 0.3, 3) if chart.rows else HEIGHT
    # The user's own style must not reach the page, and it is the browser's fonts that need to have every character.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure, drawing = Figure((WIDTH, height)), io.StringIO()
        # Fixed margins draw several times faster than a layout engine.
        box = left / WIDTH, BELOW / height, 1 - (left + BESIDE) / WIDTH, 1 - (BELOW + above) / height
        chart.draw(ax=style.axes(figure.add_axes(box)))
        figure.savefig(drawing, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # Every chart numbers its groups alike, and a page's ids must be unique.
    return Markup(re.sub(r'<g id="[^"]*"', "<g", "<svg" + drawing.getvalue().partition("<svg")[2]))


def render(record: Record, final: FinalResult | None = None, command: list[str] | None = None) -> str:
    """`final` is the test result, once there is one, and `command` the arguments that made the diagnosis."""
    return _templates.get_template("page.html").render(
        record=record,
        statement=statement,
        final=final,
        command=None if command is None else text.printable(shlex.join(["fitdoctor", *command])),
        text=text,
        wording=wording,
        final_wording=final_wording,
        sections=sections,
        svg=_svg,
    )

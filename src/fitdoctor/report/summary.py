"""A diagnosis in one screen of plain text."""

import sys
import textwrap
from itertools import chain

from fitdoctor.interface import option
from fitdoctor.record import FinalResult, Record
from fitdoctor.report import final_wording, statement, wording
from fitdoctor.text import counted, printable

WIDTH = 100
HEIGHT, SHOWN_STEPS = 34, 3


def _wrapped(text: str, indent: str = "", hang: str = "") -> list[str]:
    return textwrap.wrap(printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent + hang)


def encodable(text: str) -> str:
    """With the characters that standard output lacks spelled out, so that printing it cannot fail."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def summary(record: Record) -> str:
    verdict, model, columns = record.verdict, record.model, len(record.features)
    leading = [line for each in record.findings if each.leads for line in _wrapped(f"! {each.message}", hang="  ")]
    lines = [*leading, ""] if leading else []
    lines += [*_wrapped(f"{statement.title(record)} ({verdict}). {statement.meaning(record)}"), ""]
    task = f"{record.target.name}, taken as {wording.task_text(record)} (change with {option('task')})"
    lines += _wrapped(f"Target  {task}, from {counted(columns, 'column')}", hang=" " * 8)
    lines += _wrapped(f"Model   {wording.model_text(record, model)}; {wording.REASONS[model.reason]}", hang=" " * 8)
    for metric in wording.shown_metrics(record):
        lines += ["", *_wrapped(wording.score_heading(record, metric))]
        lines += [f"  {label:<39}{value}" for label, value in wording.score_rows(record, metric)]
    lines += ["", *_wrapped(wording.shares_text(record)), *_wrapped(statement.given_floor(record) or "")]
    lines += [*_wrapped(statement.rows_outlook(record)), ""]
    method = _wrapped(wording.method_text(record))
    notes = [each.message for each in record.findings if not each.leads] + [statement.uneven(record)]
    blocks = [_wrapped(f"- {note}", hang="  ") for note in notes if note]
    steps, left_out = _steps(record), max(len(record.next_steps) - SHOWN_STEPS, 0)

    def whole() -> list[str]:
        pointer = [f"- {left_out} more in the report."] if left_out else []
        return [*lines, *chain(*steps), "", *chain(*blocks), *pointer, *method]

    # The last notes give way first, then the lesser steps, and then the blank lines.
    while len(whole()) > HEIGHT and (blocks or len(steps) > 1):
        (blocks or steps).pop()
        left_out += 1
    return "\n".join(whole() if len(whole()) <= HEIGHT else filter(None, whole()))


def _steps(record: Record) -> list[list[str]]:
    """The lines of each step, with a heading on the first."""
    if not any(step.measured for step in record.next_steps):
        return [_wrapped(statement.advice(record))]
    steps = [
        _wrapped(f"{rank}. {wording.step_text(record, step)}", "  ", "   ")
        # Never wrapped, so that it can be pasted.
        + [f"     {printable(paste)}" for paste in wording.change_to_paste(record, step)]
        for rank, step in enumerate(record.next_steps[:SHOWN_STEPS], start=1)
    ]
    return [["Next steps, best first", *steps[0]], *steps[1:]]


def final_summary(final: FinalResult) -> str:
    """The test score beside the validation estimate."""
    lines = [line for text in final_wording.opening(final) for line in _wrapped(text)]
    for heading, rows in final_wording.scores(final):
        lines += ["", *_wrapped(heading), *(f"  {kind:<12}{text}" for kind, text in rows)]
    return "\n".join([*lines, "", *_wrapped(final_wording.closing(final))])

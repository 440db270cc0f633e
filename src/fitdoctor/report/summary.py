"""A diagnosis in one screen of plain text."""

import textwrap

from fitdoctor.report import wording
from fitdoctor.report.wording import Record

WIDTH = 100
SHOWN_STEPS = 3


def _wrapped(text: str, indent: str = "", hang: str = "") -> list[str]:
    return textwrap.wrap(wording.printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent + hang)


def summary(record: Record) -> str:
    verdict, model, columns = record["verdict"], record["model"], len(record["features"])
    lines = _wrapped(f"{wording.VERDICT_TITLES[verdict]} ({verdict}). {wording.MEANINGS[verdict]}")
    lines += [""]
    task = f"{record['target']['name']}, taken as {wording.task_text(record)} (change with --task)"
    lines += _wrapped(f"Target  {task}, from {columns:,} column{'s' * (columns != 1)}", hang=" " * 8)
    lines += _wrapped(f"Model   {wording.model_text(record, model)}; {wording.REASONS[model['reason']]}", hang=" " * 8)
    for metric in wording.shown_metrics(record):
        lines += ["", *_wrapped(wording.score_heading(record, metric))]
        lines += [f"  {label:<38}{value}" for label, value in wording.score_rows(record, metric)]
    lines += ["", *_wrapped(wording.shares_text(record)), *_wrapped(wording.given_floor_text(record) or "")]
    lines += [*_wrapped(wording.outlook_text(record)), ""]
    if not any(step["measured"] for step in record["next_steps"]):
        lines += _wrapped(wording.advice(record))
    else:
        lines += ["Next steps, best first"]
        for rank, step in enumerate(record["next_steps"][:SHOWN_STEPS], start=1):
            lines += _wrapped(f"{rank}. {wording.step_text(record, step)}", "  ", "   ")
            # Never wrapped, so that it can be pasted.
            lines += [f"     {wording.printable(paste)}" for paste in [wording.one_line_change(step)] if paste]
    lines += [""]
    for finding in record["findings"]:
        lines += _wrapped(f"- {finding['message']}", hang="  ")
    return "\n".join(lines + _wrapped(wording.method_text(record)))

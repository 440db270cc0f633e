"""A diagnosis in one screen of plain text."""

import textwrap

from fitdoctor.report import wording
from fitdoctor.report.wording import Record

WIDTH = 100


def _wrapped(text: str, indent: str = "", hang: str = "") -> list[str]:
    return textwrap.wrap(wording.printable(text), WIDTH, initial_indent=indent, subsequent_indent=indent + hang)


def summary(record: Record) -> str:
    verdict, model, columns = record["verdict"], record["model"], len(record["features"])
    origin = f"the best of {len(record['candidates'])} tuned families" if model["chosen"] else "as you gave it"
    lines = _wrapped(f"{wording.VERDICT_TITLES[verdict]} ({verdict}). {wording.MEANINGS[verdict]}")
    lines += [""]
    task = f"{record['target']['name']}, taken as {wording.task_text(record)} (change with --task)"
    lines += _wrapped(f"Target  {task}, from {columns:,} column{'s' * (columns != 1)}", hang=" " * 8)
    lines += _wrapped(f"Model   {wording.model_text(record, model)}, {origin}", hang=" " * 8)
    for metric in wording.shown_metrics(record):
        lines += ["", *_wrapped(wording.score_heading(record, metric))]
        lines += [f"  {label:<38}{value}" for label, value in wording.score_rows(record, metric)]
    lines += ["", *_wrapped(wording.shares_text(record)), "", *_wrapped(f"Next: {wording.advice(record)}"), ""]
    for finding in record["findings"]:
        lines += _wrapped(f"- {finding['message']}", hang="  ")
    return "\n".join(lines + _wrapped(wording.method_text(record)))

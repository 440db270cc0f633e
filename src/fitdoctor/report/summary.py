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
    lines = [
        line for each in record["findings"] if each["leads"] for line in _wrapped(f"! {each['message']}", hang="  ")
    ]
    lines += [""] * bool(lines) + _wrapped(
        f"{wording.VERDICT_TITLES[verdict]} ({verdict}). {wording.MEANINGS[verdict]}"
    )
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
    notes = [each["message"] for each in record["findings"] if not each["leads"]] + [wording.uneven_text(record)]
    for note in filter(None, notes):
        lines += _wrapped(f"- {note}", hang="  ")
    return "\n".join(lines + _wrapped(wording.method_text(record)))


def final_summary(final: Record) -> str:
    """The test score beside the validation estimate."""
    rows, name = final["rows"], wording.model_name(final, final["model"])
    if final["test"] is None:
        lines = _wrapped("No test set was kept, so there is no test score. The validation estimate stands.")
    else:
        lines = _wrapped(
            f"Test score of the {name}, fitted on {rows['fitted_for_test']:,} rows, on {rows['test']:,} sealed rows"
        )
    if not final["untouched"]:
        lines += _wrapped(
            "These test rows are no longer untouched: they were opened for another model, so this may flatter."
        )
    for metric, scores in (final["scores"] | {final["loss"]: final}).items():
        lines += ["", *_wrapped(wording.score_heading(final, metric))]
        lines += [
            f"  {kind:<12}{wording.estimate_text(scores[key], metric)}"
            for kind, key in (("test", "test"), ("validation", "cv"))
            if scores[key]
        ]
    closing = f"The model handed over is refitted on all {rows['refitted']:,} rows."
    return "\n".join(
        [
            *lines,
            "",
            *_wrapped(closing + " The test score describes the fit without the test rows." * bool(final["test"])),
        ]
    )

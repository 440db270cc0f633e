"""The words for a test result, which the summary and the page share."""

from fitdoctor.report.wording import Record, estimate_text, model_name, score_heading
from fitdoctor.tables.findings import rows_text


def opening(final: Record) -> list[str]:
    rows, name = final["rows"], model_name(final, final["model"])
    lines = [f"Test score of the {name}, fitted on {rows['fitted_for_test']:,} rows, on {rows['test']:,} sealed rows."]
    if final["test"] is None:
        lines = ["No test set was kept, so there is no test score. The validation estimate stands."]
    if not final["untouched"]:
        lines += ["These test rows are no longer untouched: they were opened for another model, so this may flatter."]
    return lines


def scores(final: Record) -> list[tuple[str, list[tuple[str, str]]]]:
    """By metric, a heading and the test score beside the validation estimate."""
    kinds = (("test", "test"), ("validation", "cv"))
    return [
        (score_heading(final, metric), rows)
        for metric, scores in (final["scores"] | {final["loss"]: final}).items()
        if (rows := [(kind, estimate_text(scores[key], metric)) for kind, key in kinds if scores[key]])
    ]


def closing(final: Record) -> str:
    slips, test, cv = final["entry_errors"], final["test"], final["cv"]
    closing = f"The model handed over is refitted on all {final['rows']['refitted']:,} {'other ' if slips else ''}rows."
    if test is None:
        return closing
    closing += " The test score describes the fit without the test rows."
    if slips:
        return (
            f"The test rows hold a likely entry error, in {rows_text(slips)}: scored, but not learned from. {closing}"
        )
    if None not in (test["low"], cv["high"]) and test["low"] > cv["high"]:
        return f"The test error is measurably above the validation estimate, so expect the test's. {closing}"
    return closing

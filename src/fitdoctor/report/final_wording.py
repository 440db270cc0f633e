"""The words for a test result, which the summary and the page share."""

from fitdoctor.interface import rows_text
from fitdoctor.report.wording import Record, estimate_text, model_name, score_heading, shown_metrics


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
    # Squared days mean nothing to anyone.
    squared = {final["loss"]: final} if final["target"].get("form", "number") == "number" else {}
    return [
        (score_heading(final, metric), rows)
        for metric, scores in ({name: final["scores"][name] for name in shown_metrics(final)} | squared).items()
        if (rows := [(kind, estimate_text(final, scores[key], metric)) for kind, key in kinds if scores[key]])
    ]


def closing(final: Record) -> str:
    wild, test, cv, rows = final["entry_errors"], final["test"], final["cv"], final["rows"]
    whole = "all " if rows["refitted"] >= rows["fitted_for_test"] + rows["test"] else ""
    closing = f"The model handed over is refitted on {whole}{rows['refitted']:,} rows."
    if test is None:
        return closing
    closing += " The test score describes the fit without the test rows."
    if wild:
        return f"The test rows hold a value far beyond all others, in {rows_text(wild)}; check it. {closing}"
    if None not in (test["low"], cv["high"]) and test["low"] > cv["high"]:
        return f"The test error is measurably above the validation estimate, so expect the test's. {closing}"
    return closing

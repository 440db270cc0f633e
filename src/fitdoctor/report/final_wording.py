"""The words for a test result, which the summary and the page share."""

from fitdoctor.interface import rows_text
from fitdoctor.record import FinalResult, FinalScores
from fitdoctor.report.wording import estimate_text, model_name, score_heading, shown_metrics


def opening(final: FinalResult) -> list[str]:
    rows, name = final.rows, model_name(final, final.model)
    lines = [f"Test score of the {name}, fitted on {rows.fitted_for_test:,} rows, on {rows.test:,} sealed rows."]
    if final.test is None:
        lines = ["No test set was kept, so there is no test score. The validation estimate stands."]
    if not final.untouched:
        lines += ["These test rows are no longer untouched: they were opened for another model, so this may flatter."]
    return lines


def scores(final: FinalResult) -> list[tuple[str, list[tuple[str, str]]]]:
    """By metric, a heading and the test score beside the validation estimate."""
    shown = {metric: final.scores[metric.name] for metric in shown_metrics(final)}
    if final.target.form == "number":  # squared days mean nothing to anyone
        shown[final.loss] = FinalScores(final.test, final.cv)
    tables = []
    for metric, each in shown.items():
        kinds = (("test", each.test), ("validation", each.cv))
        if rows := [(kind, estimate_text(final, score, metric)) for kind, score in kinds if score is not None]:
            tables.append((score_heading(final, metric), rows))
    return tables


def closing(final: FinalResult) -> str:
    wild, test, cv, rows = final.entry_errors, final.test, final.cv, final.rows
    whole = "all " if rows.refitted >= rows.fitted_for_test + rows.test else ""
    closing = f"The model handed over is refitted on {whole}{rows.refitted:,} rows."
    if test is None:
        return closing
    closing += " The test score describes the fit without the test rows."
    if wild:
        return f"The test rows hold a value far beyond all others, in {rows_text(wild)}; check it. {closing}"
    if test.low > cv.high:
        return f"The test error is measurably above the validation estimate, so expect the test's. {closing}"
    return closing

"""`fitdoctor predict`."""

from pathlib import Path

from fitdoctor.cli.shared import Reading, reading_options, tell


def predict(model: Path, table: Path, /, *, out: Path | None = None, reading: Reading | None = None) -> None:
    """Write a CSV with a prediction for each row, and its 90% interval or its class probabilities.

    Parameters
    ----------
    model
        A model.fitdoctor file.
    table
        The new rows. Columns are matched by name.
    out
        The file to write, in place of standard output.
    """
    from fitdoctor.runs.predicting import predict_file

    for note in predict_file(model, table, out, reading_options(reading)):
        tell(note)

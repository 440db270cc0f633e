"""`fitdoctor diagnose`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from fitdoctor.cli.shared import DEFAULT_FOLDER, Reading, command_words, given, print_result, reading_options


@Parameter(name="*")
@dataclass
class Options:
    """Keywords of `fitdoctor.diagnose`."""

    groups: str | None = None
    """A column whose equal values mark rows of one subject, which stay on one side of every split; or none."""
    time: str | None = None
    """A column of dates or numbers. Validation and test rows then come after the training rows."""
    drop: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """A column to leave out. Repeat it for more."""
    keep: list[str] | None = None
    """A column to use even if it looks like an identifier or a leak. Repeat it for more."""
    audit: list[str] | None = None
    """A column that is no feature, but across which to check the error. Repeat it for more."""
    task: Literal["regression", "classification"] | None = None
    """What to take the target as, where the guess is wrong."""
    metric: str | None = None
    """A metric to report and to choose by: mse, half_mse, rmse, mae, r2, error, brier, log_loss or auc."""
    floor: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None
    """A level known to be achievable, in that metric (by default mse or brier), to judge the model against too."""
    test_size: float = 0.2
    """The share of rows to seal as a test set."""
    random_state: Annotated[int, Parameter(name="--seed")] = 0
    """The seed for every split and model."""
    n_jobs: Annotated[int, Parameter(name="--jobs")] = -1
    """How many cores to use; -1 for all."""
    time_budget: float | None = None
    """Finish in about this many seconds, and name what was skipped."""


def diagnose(
    table: Path,
    /,
    *,
    target: str,
    model: str | None = None,
    out: Path = DEFAULT_FOLDER,
    json: bool = False,
    options: Options | None = None,
    cluster: str | None = None,
    reading: Reading | None = None,
) -> None:
    """Diagnose a model on a table, and write report.html and diagnosis.json.

    Parameters
    ----------
    table
        A CSV or other delimited text file, a workbook, or a Parquet file.
    target
        The column to predict.
    model
        A built-in model (ridge, linear:degree=8) or your own (package.module:name). Without it, one is chosen.
    out
        The folder for the results.
    json
        Print diagnosis.json in place of the summary.
    cluster
        The address of a Dask scheduler to run the fits on.
    """
    from fitdoctor.runs.diagnosing import diagnose_file

    keywords = given(options) | {"model": model}
    print_result(diagnose_file, table, target, reading_options(reading), out, json, command_words, cluster, **keywords)

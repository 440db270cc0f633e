"""The command line. It imports the rest only once a command runs, so that --help is quick."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

from fitdoctor.errors import InputError

DEFAULT_FOLDER = Path("fitdoctor-run")

app = App(
    name="fitdoctor",
    help="Says whether a model underfits or overfits, and how low its error could go.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


def _diagnose(table: Any, target: str, out: Path, as_json: bool, **options: Any) -> None:
    from fitdoctor.report.wording import printable
    from fitdoctor.storage.files import json_text
    from fitdoctor.storage.run_folder import RunFolder
    from fitdoctor.tables.dataset import column_position
    from fitdoctor.workflow import diagnosis

    column = table.columns[column_position([str(name) for name in table.columns], target)]
    if target in (options.get("groups"), options.get("time"), *options.get("drop", ()), *options.get("keep", ())):
        raise InputError(f"{target!r} is the target, so it cannot also be given to --groups, --time, --drop or --keep.")
    result = diagnosis.diagnose(table.drop(columns=column), table[column], **options)
    folder = RunFolder(out)
    folder.save(result.to_dict(), result.to_html())
    print(json_text(result.to_dict()) if as_json else f"{result}\nReport: {printable(str(folder.report))}\n", end="")


@app.command
def diagnose(
    table: Path,
    /,
    *,
    target: str,
    model: str | None = None,
    out: Path = DEFAULT_FOLDER,
    json: bool = False,
    groups: str | None = None,
    time: str | None = None,
    drop: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    keep: list[str] | None = None,
    task: Literal["regression", "classification"] | None = None,
    metric: str | None = None,
    floor: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    test_size: float = 0.2,
    seed: int = 0,
    jobs: int = -1,
) -> None:
    """Diagnose a model on a table, and write report.html and diagnosis.json.

    Parameters
    ----------
    table
        A CSV file with a header row.
    target
        The column to predict.
    model
        A built-in model (ridge, linear:degree=8) or your own (package.module:name). Without it, one is chosen.
    out
        The folder for the results.
    json
        Print diagnosis.json in place of the summary.
    groups
        A column whose equal values mark rows of one subject, which stay on one side of every split; or none.
    time
        A column of dates or numbers. Validation and test rows then come after the training rows.
    drop
        A column to leave out. Repeat it for more.
    keep
        A column to use even if it looks like an identifier. Repeat it for more.
    task
        What to take the target as, where the guess is wrong.
    metric
        A metric to report and to choose by: mse, half_mse, rmse, mae, r2, error, brier, log_loss or auc.
    floor
        A level known to be achievable, in that metric (by default mse or brier), to judge the model against too.
    test_size
        The share of rows to seal as a test set.
    seed
        The seed for every split and model.
    jobs
        How many cores to use; -1 for all.
    """
    from fitdoctor.storage.run_folder import RunFolder
    from fitdoctor.tables.read import read_table

    RunFolder(out).check(table)
    _diagnose(
        read_table(table),
        target,
        out,
        json,
        model=model,
        groups=None if groups == "none" else groups,
        time=time,
        drop=drop or (),
        keep=keep or (),
        task=task,
        metric=metric,
        floor=floor,
        test_size=test_size,
        random_state=seed,
        n_jobs=jobs,
    )


@app.command
def demo(*, out: Path = DEFAULT_FOLDER, json: bool = False) -> None:
    """Diagnose the diabetes table that scikit-learn ships: 442 patients, and their progression after a year.

    Parameters
    ----------
    out
        The folder for the results.
    json
        Print diagnosis.json in place of the summary.
    """
    from sklearn.datasets import load_diabetes

    table = load_diabetes(as_frame=True, scaled=False).frame
    _diagnose(table.rename(columns={"target": "progression"}), "progression", out, json)


def main(arguments: Sequence[str] | None = None) -> int:
    # A terminal that lacks a character of the user's text should still get the rest.
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        from fitdoctor.report.wording import printable

        print(f"fitdoctor: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0

"""The command line. It imports the rest only once a command runs, so that --help is quick."""

import atexit
import errno
import gc
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, CycloptsError, Parameter

from fitdoctor.cli.process import chatter_to_stderr, fit_address_limit, out_of_memory, whole_output
from fitdoctor.errors import InputError
from fitdoctor.interface import command_line
from fitdoctor.text import printable

DEFAULT_FOLDER = Path("fitdoctor-run")

# What the running command was given, for the report to show how to repeat it.
_arguments: list[str] = []

app = App(
    name="fitdoctor",
    help="Says whether a model underfits or overfits, and how low its error could go.",
    # A column may be named [mm], which is no JSON.
    default_parameter=Parameter(negative=(), json_list=False),
    result_action="return_value",
)


@Parameter(name="*", group="Reading the table")
@dataclass
class Reading:
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The text encoding, such as cp1250, where it is not UTF-8, UTF-16 or Western Windows text."""
    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """A further marker of a missing cell, as in --missing=-200. Repeat it for more."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file leaves it open."""
    dates: Literal["day-first", "month-first"] | None = None
    """The order of dates such as 01/02/2024, where the file leaves it open."""
    header: Literal["yes", "no"] | None = None
    """Whether the first row names the columns. Without one, they go by number from 0."""


def _reading_options(reading: Reading | None) -> dict[str, Any]:
    given = {name: value for name, value in asdict(reading or Reading()).items() if value is not None}
    return given | ({"header": given["header"] == "yes"} if "header" in given else {})


def _print_result(command: Callable[..., str], /, *arguments: Any, **options: Any) -> None:
    """Standard output gets the command's text and nothing else, with any control characters spelled out."""
    with chatter_to_stderr():
        text = command(*arguments, **options)
    print("\n".join(map(printable, text.split("\n"))), end="")


def _tell(message: str) -> None:
    print(f"fitdoctor: {printable(' '.join(message.splitlines()))}", file=sys.stderr)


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
    audit: list[str] | None = None,
    task: Literal["regression", "classification"] | None = None,
    metric: str | None = None,
    floor: Annotated[float | None, Parameter(allow_leading_hyphen=True)] = None,
    test_size: float = 0.2,
    seed: int = 0,
    jobs: int = -1,
    time_budget: float | None = None,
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
    groups
        A column whose equal values mark rows of one subject, which stay on one side of every split; or none.
    time
        A column of dates or numbers. Validation and test rows then come after the training rows.
    drop
        A column to leave out. Repeat it for more.
    keep
        A column to use even if it looks like an identifier or a leak. Repeat it for more.
    audit
        A column that is no feature, but across which to check the error. Repeat it for more.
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
    time_budget
        Finish in about this many seconds, and name what was skipped.
    cluster
        The address of a Dask scheduler to run the fits on.
    """
    from fitdoctor.runs.diagnosing import diagnose_file

    _print_result(
        diagnose_file,
        table,
        target,
        _reading_options(reading),
        out,
        json,
        list(_arguments),
        model=model,
        groups=groups,
        time=time,
        drop=drop or (),
        keep=keep or (),
        audit=audit or (),
        task=task,
        metric=metric,
        floor=floor,
        test_size=test_size,
        random_state=seed,
        n_jobs=jobs,
        time_budget=time_budget,
        cluster=cluster,
    )


@app.command
def finalize(folder: Path, /, *, smallest: bool = False, json: bool = False) -> None:
    """Score a diagnosed model once on its sealed test rows, refit it on all rows, and write model.fitdoctor.

    Parameters
    ----------
    folder
        The folder of a diagnosis.
    smallest
        Take the model with the fewest columns that is not measurably worse.
    json
        Print the result as JSON.
    """
    from fitdoctor.runs.diagnosing import finalize_folder

    _print_result(finalize_folder, folder, smallest, json)


@app.command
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

    for note in predict_file(model, table, out, _reading_options(reading)):
        _tell(note)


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
    from fitdoctor.runs.diagnosing import DEMO_TARGET, diagnose_file

    _print_result(diagnose_file, None, DEMO_TARGET, {}, out, json, list(_arguments))


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # a last search for garbage among the libraries' objects would take half a second
    _arguments[:] = sys.argv[1:] if arguments is None else arguments
    try:
        with command_line(), whole_output():
            fit_address_limit()
            app(_arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        _tell(str(error))
        return 2
    except MemoryError:
        _tell(out_of_memory())
        return 2
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        return 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise
        _tell(f"Cannot write {error.filename or 'the output'}: {error.strerror}. Make room, or choose another place.")
        return 2
    except KeyboardInterrupt:
        return 130
    return 0

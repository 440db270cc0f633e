"""`fitdoctor finalize`."""

from pathlib import Path

from fitdoctor.cli.shared import print_result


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
    from fitdoctor.runs.finalizing import finalize_folder

    print_result(finalize_folder, folder, smallest, json)

"""`fitdoctor demo`."""

from pathlib import Path

from fitdoctor.cli.shared import DEFAULT_FOLDER, command_words, print_result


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

    print_result(diagnose_file, None, DEMO_TARGET, {}, out, json, command_words)

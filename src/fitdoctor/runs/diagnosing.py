"""The diagnose command: a table's file in, a run folder out."""

import hashlib
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from fitdoctor.api.diagnose import diagnose
from fitdoctor.data.dataset import column_position
from fitdoctor.errors import InputError
from fitdoctor.record import Record
from fitdoctor.report.page import render
from fitdoctor.solvers.first_run import minding_first_run
from fitdoctor.storage.files import json_text
from fitdoctor.storage.run_folder import RunFolder
from fitdoctor.sweep.cluster import connected
from fitdoctor.tables.read import read_table

DEMO_TARGET = "progression"


def read_source(source: dict[str, Any]) -> tuple[pd.DataFrame, pd.Series]:
    if source["path"] is None:
        from sklearn.datasets import load_diabetes

        table = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": DEMO_TARGET})
    else:
        table = read_table(source["path"], **source["reading"])
    y = table.pop(table.columns[column_position(list(table.columns), source["target"])])
    return table, y


def file_digest(path: Path | str | None) -> str:
    """Of the bytes, which no later way of reading them can change."""
    if path is None:
        return "demo"
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def diagnose_file(
    path: Path | None,
    target: str,
    reading: dict[str, Any],
    out: Path,
    as_json: bool,
    command: list[str],
    cluster: str | None = None,
    **options: Any,
) -> str:
    """Returns the text to print. With no path, it takes the demo table."""
    folder = RunFolder(out)
    folder.check(path or out / "none")
    if target in (options.get("groups"), options.get("time"), *options.get("drop", ()), *options.get("audit", ())):
        roles = "the groups or time, or be dropped or audited"
        raise InputError(f"{target!r} is the target, so it cannot also be {roles}.")
    source = {"path": path and str(path), "reading": reading, "target": target, "digest": file_digest(path)}
    with nullcontext() if cluster is None else connected(cluster), minding_first_run(options.get("n_jobs") != 1):
        result = diagnose(*read_source(source), **options)
    source |= {"path": path and str(path.resolve()), "model": options.get("model"), "folder": str(Path.cwd())}
    source["out"] = str(out.resolve())
    data = result.to_dict()
    run = {"source": source, "recipe": result.recipe, "diagnosis": data, "command": command}
    folder.save(run, render(Record.from_dict(data), None, command))
    return json_text(data) if as_json else f"{result}\nReport: {folder.report}\n"

"""The diagnose and finalize commands, on files and run folders. Each returns the text to print."""

import hashlib
import json
import re
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from fitdoctor.analysis.scores import plain
from fitdoctor.api.diagnose import diagnose
from fitdoctor.data.dataset import column_position
from fitdoctor.diagnosis.examination import own_contender
from fitdoctor.diagnosis.finalizing import Finalizer
from fitdoctor.errors import InputError
from fitdoctor.models import spec
from fitdoctor.models.table_model import Fitted, TableModel
from fitdoctor.report.page import render
from fitdoctor.report.summary import final_summary
from fitdoctor.solvers.first_run import minding_first_run
from fitdoctor.storage import model_file
from fitdoctor.storage.files import json_text, write_files
from fitdoctor.storage.run_folder import RunFolder
from fitdoctor.sweep.cluster import connected
from fitdoctor.tables.read import read_spellings, read_table

DEMO_TARGET = "progression"


def _read(source: dict[str, Any]) -> tuple[pd.DataFrame, pd.Series]:
    if source["path"] is None:
        from sklearn.datasets import load_diabetes

        table = load_diabetes(as_frame=True, scaled=False).frame.rename(columns={"target": DEMO_TARGET})
    else:
        table = read_table(source["path"], **source["reading"])
    y = table.pop(table.columns[column_position(list(table.columns), source["target"])])
    return table, y


def _with_typed_labels(fitted: Fitted, source: dict[str, Any]) -> Fitted:
    """Labels such as 01 or TRUE are read as values, and `predict` is to write them as the file has them."""
    if fitted.labels is None or source["path"] is None or all(isinstance(label, str) for label in fitted.labels):
        return fitted
    spellings = read_spellings(source["path"], fitted.target, source["reading"])
    typed = [spellings.get(label, str(label).removesuffix(" 00:00:00")) for label in fitted.labels]
    if not isinstance(fitted.labels[0], int | float):  # A model file holds dates and times as text.
        return replace(fitted, labels=tuple(typed))
    changed = {str(label): text for label, text in zip(fitted.labels, typed, strict=True) if text != str(label)}
    return replace(fitted, conventions={**fitted.conventions, "labels": changed}) if changed else fitted


def _file_digest(path: Path | str | None) -> str:
    """Of the bytes, which no later way of reading them can change."""
    if path is None:
        return "demo"
    try:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def _page(run: dict[str, Any], final: dict[str, Any] | None = None) -> str:
    return render(run["diagnosis"], final, run["command"])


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
    """With no path, the demo table."""
    folder = RunFolder(out)
    folder.check(path or out / "none")
    named = [
        options.get("groups"),
        options.get("time"),
        *(name for key in ("drop", "audit") for name in options.get(key, ())),
    ]
    if target in named:
        raise InputError(
            f"{target!r} is the target, so it cannot also be the groups or time, or be dropped or audited."
        )
    source = {
        "path": path and str(path),
        "reading": reading,
        "target": target,
        "digest": _file_digest(path),
    }
    with nullcontext() if cluster is None else connected(cluster), minding_first_run(options.get("n_jobs") != 1):
        result = diagnose(*_read(source), **options)
    source |= {"path": path and str(path.resolve()), "model": options.get("model"), "folder": str(Path.cwd())}
    source["out"] = str(out.resolve())
    run = {"source": source, "recipe": result.recipe, "diagnosis": result.to_dict(), "command": command}
    folder.save(run, _page(run))
    return json_text(result.to_dict()) if as_json else f"{result}\nReport: {folder.report}\n"


def _found_again(folder: RunFolder, run: dict[str, Any]) -> dict[str, Any]:
    """The run's source, with the table and the working folder where they are today."""
    source = run["source"]
    table = source["path"]
    if table is not None:
        places = [folder.moved_along(table, run), Path(table), Path(Path(table).name).absolute()]
        present = [str(place) for place in places if place.is_file()]
        if not present:
            raise InputError(f"The table is no longer at {table}. Put it back, or into the working folder.")
        table = next((place for place in present if _file_digest(place) == source["digest"]), None)
        if table is None:
            raise InputError(f"{present[0]} has changed since its diagnosis. Restore it, or diagnose it again.")
    homes = [folder.moved_along(source["folder"], run), Path(source["folder"])]
    if table == source["path"]:
        homes.reverse()
    module = re.split("[.:]", source["model"] or "")[0]
    home = next((each for each in homes if (each / module).is_dir() or (each / f"{module}.py").is_file()), Path.cwd())
    return source | {"path": table, "folder": str(home)}


def finalize_folder(out: Path, smallest: bool, as_json: bool) -> str:
    folder = RunFolder(out)
    run, openings = folder.run(), folder.openings()
    with folder.refusing_damage(), minding_first_run(with_helper=False):
        return _finalize(folder, run, openings, smallest, as_json)


def _finalize(
    folder: RunFolder, run: dict[str, Any], openings: list[dict[str, Any]], smallest: bool, as_json: bool
) -> str:
    source, record = _found_again(folder, run), run["diagnosis"]
    X, y = _read(source)
    job = Finalizer(X, y, record, run["recipe"], smallest)
    if job.option["model"] is None:
        job = replace(job, estimator=spec.imported(source["model"], Path(source["folder"])))
        now = own_contender(job.estimator).name, plain(spec.changed_settings(job.estimator))
        if now != (record["model"]["name"], record["model"]["params"]):
            raise InputError(f"The model {source['model']} has changed since its diagnosis. Diagnose it again.")
    rows = {name: run["recipe"][name] for name in ("test_rows", "test_groups", "unused_rows")}
    what = [source["digest"], source["target"], source["reading"], rows, job.option, record["model"]["params"]]
    key = hashlib.sha256(
        json.dumps([*what, record["task"], record["plan"]["seed"], record["scores"]]).encode()
    ).hexdigest()
    opening = next((each for each in openings if each["key"] == key), None)
    if opening is None:
        seen = any(
            each["result"]["test"] and {source["digest"], source["path"]} & {*each["table"]} - {None}
            for each in openings
        )
        opening = {"key": key, "table": [source["digest"], source["path"]], "result": job.score(untouched=not seen)}
        # Recorded first, so that no score is ever seen without its record.
        folder.record_openings(openings := [*openings, opening])
    notes = [f"Model: {folder.model}"]
    if job.option["model"] is None:
        notes = ["No model file is written for your own estimator. In Python, finalize() returns it fitted."]
    elif not folder.holds_model(opening.get("model_digest")):
        model: TableModel = job.refit()
        conventions = X.attrs.get("conventions", {}) | {"missing": list(source["reading"].get("missing", ()))}
        fitted = _with_typed_labels(replace(model.fitted_, conventions=conventions), source)
        contents = model_file.to_bytes(fitted)
        if kept := folder.save_model(contents):
            notes.append(f"The earlier model is kept as {kept}")
        opening["model_digest"] = hashlib.sha256(contents).hexdigest()
        folder.record_openings(openings)
    write_files({folder.report: _page(run, opening["result"])})
    return json_text(opening["result"]) if as_json else "\n".join([final_summary(opening["result"]), *notes, ""])

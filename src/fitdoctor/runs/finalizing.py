"""The finalize command: a run folder in, its test score and model file out."""

import hashlib
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from fitdoctor.analysis.scores import plain
from fitdoctor.diagnosis.examination import own_contender
from fitdoctor.diagnosis.finalizing import Finalizer, Opening
from fitdoctor.diagnosis.recipe import Recipe
from fitdoctor.errors import InputError
from fitdoctor.models import spec
from fitdoctor.models.registry import changed_settings
from fitdoctor.models.table_model import Fitted
from fitdoctor.record import FinalResult, Record
from fitdoctor.report.page import render
from fitdoctor.report.summary import final_summary
from fitdoctor.runs.diagnosing import file_digest, read_source
from fitdoctor.solvers.first_run import minding_first_run
from fitdoctor.storage import model_file
from fitdoctor.storage.files import json_text, write_files
from fitdoctor.storage.run_folder import RunFolder
from fitdoctor.tables.read import read_spellings


def finalize_folder(out: Path, smallest: bool, as_json: bool) -> str:
    """Returns the text to print."""
    folder = RunFolder(out)
    run, recorded = folder.run(), folder.openings()
    with folder.refusing_damage(), minding_first_run(with_helper=False):
        openings = [Opening.from_dict(each) for each in recorded]
        source = _found_again(folder, run)
        job = _job(run, source, smallest)
        key = _key(run, job)
        if (opening := next((each for each in openings if each.key == key), None)) is None:
            opening = job.open_test_rows(openings, key, [source["digest"], source["path"]])
            folder.record_openings(plain(openings))  # first, so that no score is ever seen without its record
        notes = [f"Model: {folder.model}"]
        if job.option.model is None:
            notes = ["No model file is written for your own estimator. In Python, finalize() returns it fitted."]
        elif not folder.holds_model(opening.model_digest):
            contents = _model_bytes(job, source)
            if kept := folder.save_model(contents):
                notes.append(f"The earlier model is kept as {kept}")
            opening.model_digest = hashlib.sha256(contents).hexdigest()
            folder.record_openings(plain(openings))
        final = FinalResult.from_dict(opening.result)
        write_files({folder.report: render(job.record, final, run["command"])})
        return json_text(opening.result) if as_json else "\n".join([final_summary(final), *notes, ""])


def _found_again(folder: RunFolder, run: dict[str, Any]) -> dict[str, Any]:
    """The run's source, with the table and the working folder where they are today."""
    source = run["source"]
    table = source["path"]
    if table is not None:
        places = [folder.moved_along(table, run), Path(table), Path(Path(table).name).absolute()]
        present = [str(place) for place in places if place.is_file()]
        if not present:
            raise InputError(f"The table is no longer at {table}. Put it back, or into the working folder.")
        table = next((place for place in present if file_digest(place) == source["digest"]), None)
        if table is None:
            raise InputError(f"{present[0]} has changed since its diagnosis. Restore it, or diagnose it again.")
    homes = [folder.moved_along(source["folder"], run), Path(source["folder"])]
    if table == source["path"]:
        homes.reverse()
    module = re.split("[.:]", source["model"] or "")[0]
    home = next((each for each in homes if (each / module).is_dir() or (each / f"{module}.py").is_file()), Path.cwd())
    return source | {"path": table, "folder": str(home)}


def _job(run: dict[str, Any], source: dict[str, Any], smallest: bool) -> Finalizer:
    """With the user's own model imported again, if that is the one to finalize."""
    record = Record.from_dict(run["diagnosis"])
    job = Finalizer(*read_source(source), record, Recipe.from_dict(run["recipe"]), smallest)
    if job.option.model is not None:
        return job
    estimator = spec.imported(source["model"], Path(source["folder"]))
    now = own_contender(estimator).name, plain(changed_settings(estimator))
    if now != (record.model.name, record.model.params):
        raise InputError(f"The model {source['model']} has changed since its diagnosis. Diagnose it again.")
    return replace(job, estimator=estimator)


def _key(run: dict[str, Any], job: Finalizer) -> str:
    """Of all that a test result depends on. It is taken from the run as stored, so that a new field changes no key."""
    source, recipe, record = run["source"], run["recipe"], run["diagnosis"]
    rows = {name: recipe[name] for name in ("test_rows", "test_groups", "unused_rows")}
    table = source["digest"], source["target"], source["reading"], rows
    model = recipe["options"]["smallest" if job.smallest else "diagnosed"], record["model"]["params"]
    scoring = record["task"], record["plan"]["seed"], record["scores"]
    return hashlib.sha256(json.dumps([*table, *model, *scoring]).encode()).hexdigest()


def _model_bytes(job: Finalizer, source: dict[str, Any]) -> bytes:
    """The refitted model's file, which also says how its table was read."""
    conventions = job.X.attrs.get("conventions", {}) | {"missing": list(source["reading"].get("missing", ()))}
    fitted = replace(job.refit().fitted_, conventions=conventions)
    return model_file.to_bytes(_with_typed_labels(fitted, source))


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

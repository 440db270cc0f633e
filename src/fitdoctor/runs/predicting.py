"""The predict command: a model file and a table in, a CSV out, in bounded memory."""

import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fitdoctor.data.surprises import Surprises
from fitdoctor.data.units import TrainingUnits
from fitdoctor.models.table_model import Fitted
from fitdoctor.storage import model_file
from fitdoctor.storage.files import refuse_to_overwrite, replacing
from fitdoctor.tables.cells import any_number
from fitdoctor.tables.read import read_by_spec
from fitdoctor.text import printable

INTERVAL_PERCENT = 90
HELD_BYTES = 2**26  # of output in memory; more waits on disk


def _as_cell(label: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = label.lstrip()[:1] in ("=", "+", "-", "@") and any_number(label) is None
    return "'" + label if is_formula else label


def _prediction_columns(fitted: Fitted, outputs: np.ndarray, on_terminal: bool) -> dict[str, Any]:
    if fitted.labels is not None:
        cells, typed = fitted.classes, fitted.conventions.get("labels", {})
        texts = pd.Index(cells).astype(str) if cells.dtype.kind == "M" else map(str, cells.tolist())
        labels = [typed.get(text, text) for text in texts]
        labels = [printable(label) for label in labels] if on_terminal else labels
        if typed or cells.dtype.kind not in "if":
            cells = np.array([_as_cell(label) for label in labels], dtype=object)
        return {"prediction": cells[fitted.likeliest(outputs)]} | {
            f"probability_{label}": outputs[:, at] for at, label in enumerate(labels)
        }
    columns = {"prediction": outputs}
    if fitted.half_widths is not None:
        half_width = fitted.half_widths[INTERVAL_PERCENT - 1]
        columns |= {"low": outputs - half_width, "high": outputs + half_width}
    form = fitted.form
    return (
        columns if form is None else {name: pa.array(form.texts(days), pa.string()) for name, days in columns.items()}
    )


def _worth_telling(findings: list[dict[str, Any]], date_columns: list[str]) -> list[str]:
    """Lines that got no prediction, and dates that took a guess."""
    return [
        each["message"]
        for each in findings
        if each["code"] == "skipped_rows" or (each["code"] == "dates" and each["columns"][0] in date_columns)
    ]


def _hand_over(held: IO[bytes], file: IO[bytes]) -> None:
    held.seek(0)
    shutil.copyfileobj(held, file)
    held.seek(0)
    held.truncate()


def predict_file(model: Path, table: Path, out: Path | None, reading: dict[str, Any]) -> list[str]:
    """Write a CSV to `out` or to standard output. Returns notes on the reading, and on cells unlike any in training."""
    fitted = model_file.load(model).fitted_
    if out is not None:
        refuse_to_overwrite(out, model, table)
    schema = fitted.schema
    spec = schema.reading_spec(fitted.conventions)
    markers = [*reading.get("missing", ()), *fitted.conventions.get("missing", ())]
    units = TrainingUnits(schema, spec.units)
    notes: list[str] = []
    surprises = Surprises(schema)
    with (
        nullcontext(sys.stdout.buffer) if out is None else replacing(out) as file,
        SpooledTemporaryFile(HELD_BYTES) as held,
    ):
        for chunk in read_by_spec(table, spec, reading | {"missing": markers}):
            notes += _worth_telling(chunk.attrs["findings"], schema.names("date"))
            units.convert(chunk)
            features = schema.features(chunk, surprises.rows)
            columns = pa.table(_prediction_columns(fitted, fitted.outputs(features), file.isatty()))
            if not surprises.rows:
                held.write(pd.DataFrame(columns=columns.column_names).to_csv(index=False, lineterminator="\n").encode())
            pyarrow.csv.write_csv(columns, held, pyarrow.csv.WriteOptions(include_header=False))
            surprises.add(features)
            # While a column may yet turn out to be empty, and the table be refused, no row is given out.
            if not surprises.has_empty_column:
                _hand_over(held, file)
        notes += [*units.notes, *surprises.notes()]
        _hand_over(held, file)
    return [printable(note) for note in notes]

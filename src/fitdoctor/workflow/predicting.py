"""The predict command: a model file and a table in, a CSV out, in bounded memory."""

import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from fitdoctor.models.table_model import Fitted
from fitdoctor.storage import model_file
from fitdoctor.storage.files import refuse_to_overwrite, replacing
from fitdoctor.tables.read import read_chunks
from fitdoctor.tables.reading.cells import any_number
from fitdoctor.tables.reading.units import TrainingUnits
from fitdoctor.tables.schema import surprises_text
from fitdoctor.text import printable

INTERVAL_PERCENT = 90


def _as_cell(label: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    is_formula = label.lstrip()[:1] in ("=", "+", "-", "@") and any_number(label) is None
    return "'" + label if is_formula else label


def _prediction_columns(fitted: Fitted, outputs: np.ndarray) -> dict[str, Any]:
    if fitted.labels is not None:
        cells, typed = fitted.classes, fitted.conventions.get("labels", {})
        labels = [typed.get(str(label), str(label)) for label in cells.tolist()]
        if typed or cells.dtype.kind not in "if":
            cells = np.array([_as_cell(label) for label in labels], dtype=object)
        return {"prediction": cells[outputs.argmax(axis=1)]} | {
            f"probability_{label}": outputs[:, at] for at, label in enumerate(labels)
        }
    if fitted.reach is None:
        return {"prediction": outputs}
    return {
        "prediction": outputs,
        "low": outputs - fitted.reach[INTERVAL_PERCENT - 1],
        "high": outputs + fitted.reach[INTERVAL_PERCENT - 1],
    }


def _chunks(fitted: Fitted, table: Path, reading: dict[str, Any]) -> Iterator[pd.DataFrame]:
    """The table, read with all that the model knows of its training file."""
    schema = fitted.schema
    options: dict[str, Any] = reading | {
        "missing": [*reading.get("missing", ()), *fitted.conventions.get("missing", ())]
    }
    return read_chunks(
        table,
        **options,
        numbers=schema.names("number"),
        texts=schema.names("text"),
        date_columns=schema.names("date") + schema.names("time"),
        fallback=fitted.conventions,
        levels={column.name: column.levels for column in schema.columns},
        middle_years={column.name: column.middle_year for column in schema.columns if column.kind == "date"},
    )


def _worth_telling(findings: list[dict[str, Any]], date_columns: list[str]) -> list[str]:
    """Lines that got no prediction, and dates that took a guess."""
    return [
        each["message"]
        for each in findings
        if each["code"] == "skipped_rows" or (each["code"] == "dates" and each["columns"][0] in date_columns)
    ]


def predict_file(model: Path, table: Path, out: Path | None, reading: dict[str, Any]) -> list[str]:
    """Write a CSV to `out` or to standard output. Returns notes on the reading, and on cells unlike any in training."""
    fitted = model_file.load(model).fitted_
    if out is not None:
        refuse_to_overwrite(out, model, table)
    schema = fitted.schema
    units = TrainingUnits(schema, fitted.conventions.get("units", {}))
    notes: list[str] = []
    surprises: Counter[tuple[str, str]] = Counter()
    done = 0
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as file:
        for chunk in _chunks(fitted, table, reading):
            notes += _worth_telling(chunk.attrs["findings"], schema.names("date"))
            units.convert(chunk)
            features = schema.features(chunk, done)
            surprises += schema.surprises(features)
            columns = pa.table(_prediction_columns(fitted, fitted.outputs(features)))
            if not done:
                file.write(pd.DataFrame(columns=columns.column_names).to_csv(index=False, lineterminator="\n").encode())
            pyarrow.csv.write_csv(columns, file, pyarrow.csv.WriteOptions(include_header=False))
            done += len(chunk)
    return [printable(note) for note in [*notes, *units.notes, *surprises_text(surprises)]]

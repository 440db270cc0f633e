"""The predict command: a model file and a table in, a CSV out, in bounded memory."""

import sys
from collections import Counter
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
from fitdoctor.tables.schema import surprises_text
from fitdoctor.text import printable

INTERVAL_PERCENT = 90


def _as_cell(label: Any) -> str:
    """A leading apostrophe keeps a spreadsheet from running text as a formula."""
    text = str(label)
    is_formula = text.lstrip()[:1] in ("=", "+", "-", "@") and pd.isna(pd.to_numeric(text, errors="coerce"))
    return "'" + text if is_formula else text


def _prediction_columns(fitted: Fitted, outputs: np.ndarray) -> dict[str, Any]:
    if fitted.labels is not None:
        labels = fitted.classes
        cells = labels if labels.dtype.kind in "if" else np.array([_as_cell(label) for label in labels], dtype=object)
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


def predict_file(model: Path, table: Path, out: Path | None, reading: dict[str, Any]) -> list[str]:
    """Write a CSV to `out` or to standard output. Returns notes on cells unlike any in training."""
    fitted = model_file.load(model).fitted_
    if out is not None:
        refuse_to_overwrite(out, model, table)
    schema, fallback = fitted.schema, dict(fitted.conventions)
    reading = reading | {"missing": [*reading.get("missing", ()), *fallback.pop("missing", ())]}
    reading |= {
        "numbers": schema.names("number"),
        "texts": schema.names("text"),
        "date_columns": schema.names("date") + schema.names("time"),
    }
    surprises: Counter[tuple[str, str]] = Counter()
    done = 0
    with nullcontext(sys.stdout.buffer) if out is None else replacing(out) as file:
        for chunk in read_chunks(table, **reading, fallback=fallback):
            features = schema.features(chunk, done)
            surprises += schema.surprises(features)
            columns = pa.table(_prediction_columns(fitted, fitted.outputs(features)))
            if not done:
                file.write(pd.DataFrame(columns=columns.column_names).to_csv(index=False, lineterminator="\n").encode())
            pyarrow.csv.write_csv(columns, file, pyarrow.csv.WriteOptions(include_header=False))
            done += len(chunk)
    return [printable(note) for note in surprises_text(surprises)]

"""The model file: a zip of one JSON document and plain arrays. Loading it runs nothing. See docs/model-file.md."""

import io
import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import is_dataclass
from datetime import datetime, timedelta
from typing import Any

import numpy as np

from fitdoctor.data.encode import Encoder, LevelMeans
from fitdoctor.data.features import Repair
from fitdoctor.data.forms import TimeForm
from fitdoctor.data.schema import Column, Schema
from fitdoctor.errors import InputError
from fitdoctor.models.foreign import ForeignPredictor
from fitdoctor.models.registry import FAMILIES, Part
from fitdoctor.models.table_model import Fitted, TableModel
from fitdoctor.storage.files import write_files

FORMAT, KIND, DOCUMENT = 2, "fitdoctor model", "model.json"
MAX_BYTES = 2**31
# With those that the families declare, the only things that a file can ask for. A change needs a new format.
TABLE_PARTS = (
    Part("model", Fitted, "target labels schema encoder predictor reach=half_widths conventions form"),
    Part("schema", Schema, "columns width conventions twins"),
    Part("column", Column, "name kind position levels low high repair raw gaps clock notation"),
    Part("repair", Repair, "missing bounds"),
    Part("time_form", TimeForm, "kind step clock"),
    Part("encoder", Encoder, "fills marked_gaps levels cycles level_means shares"),
    Part("level_means", LevelMeans, "column means training"),
)


def parts() -> list[Part]:
    return [*TABLE_PARTS, *(part for family in FAMILIES for part in family.saved)]


def _to_data(value: Any, arrays: list[np.ndarray]) -> Any:
    is_part = is_dataclass(value) or hasattr(value, "_fields")
    if is_part and (part := next((each for each in parts() if each.kind is type(value)), None)):
        held = {name: _to_data(getattr(value, attribute), arrays) for name, attribute in part.attributes.items()}
        return {"part": part.name} | held
    if isinstance(value, np.ndarray) and value.ndim:
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if isinstance(value, Mapping):
        return {"options": dict(value)}
    if isinstance(value, list | tuple):
        return [_to_data(item, arrays) for item in value]
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, datetime):
        return {"date": value.isoformat()}
    if isinstance(value, timedelta):
        return {"microseconds": value // timedelta(microseconds=1)}
    if isinstance(value, ForeignPredictor):
        name = type(value.estimator).__name__
        raise InputError(f"A model file holds built-in models only. Store one around {name} with joblib, say.")
    if not isinstance(value, str | int | float | None):
        raise InputError(f"The label {value!r} cannot be saved. Use text or numbers as labels.")
    return {"number": repr(value)} if isinstance(value, float) and not np.isfinite(value) else value


def _from_data(data: Any, archive: zipfile.ZipFile) -> Any:
    if isinstance(data, list):
        return tuple(_from_data(item, archive) for item in data)
    if not isinstance(data, dict):
        return data
    if "array" in data:
        return np.load(io.BytesIO(archive.read(f"{data['array']}.npy")), allow_pickle=False)
    if "part" in data:
        if (part := next((each for each in parts() if each.name == data["part"]), None)) is None:
            raise InputError(
                f"The model file holds a {data['part']!r}, which this fitdoctor lacks. Upgrade to read it."
            )
        held = {part.attributes[name]: _from_data(item, archive) for name, item in data.items() if name != "part"}
        return part.kind(**held)
    if "date" in data:
        return datetime.fromisoformat(data["date"])
    if "microseconds" in data:
        return timedelta(microseconds=data["microseconds"])
    return data["options"] if "options" in data else float(data["number"])


def to_bytes(fitted: Fitted) -> bytes:
    arrays: list[np.ndarray] = []
    document = {"kind": KIND, "format": FORMAT, "model": _to_data(fitted, arrays)}
    with zipfile.ZipFile(contents := io.BytesIO(), "w") as archive:
        # Members without a date make equal models equal files.
        archive.writestr(zipfile.ZipInfo(DOCUMENT), json.dumps(document, allow_nan=False), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            np.save(member := io.BytesIO(), array, allow_pickle=False)
            archive.writestr(zipfile.ZipInfo(f"{number}.npy"), member.getvalue(), zipfile.ZIP_DEFLATED)
    return contents.getvalue()


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a finalized model, or a fitted built-in estimator, to one file of plain data.

    Parameters
    ----------
    model : TableModel or estimator
        It must be fitted, and built in.
    path : str or path
        The file to write. One that exists is replaced.

    Returns
    -------
    None

    Examples
    --------
    >>> import fitdoctor as fd
    >>> fd.save(fd.LinearRegressor().fit([[0], [1], [2]], [1, 3, 5]), "model.fitdoctor")
    >>> fd.load("model.fitdoctor").predict([[3]]).round().tolist()
    [7.0]
    """
    write_files({path: to_bytes(model.fitted_ if isinstance(model, TableModel) else Fitted.of_estimator(model))})


def _try_on_a_row(fitted: Fitted) -> None:
    """Parts that do not fit together fail here, and not on the user's rows."""
    features = fitted.schema.with_values(np.zeros((1, len(fitted.schema.columns))))
    with np.errstate(all="ignore"):
        outputs = fitted.predictor(fitted.encoder.encode(fitted.encoder.alternatives(features)[0]))
    if outputs.shape[1:] != (() if fitted.labels is None else (len(fitted.labels),)):
        raise ValueError("the predictor does not fit the labels")


def load(path: str | os.PathLike[str]) -> TableModel:
    """Read a model file.

    Parameters
    ----------
    path : str or path
        A file from `save` or `fitdoctor finalize`, of this release or an earlier one.

    Returns
    -------
    TableModel
        Ready to predict raw tables.

    Examples
    --------
    >>> import fitdoctor as fd
    >>> fd.save(fd.LinearRegressor().fit([[0], [1], [2]], [1, 3, 5]), "model.fitdoctor")
    >>> fd.load("model.fitdoctor").predict([[3]]).round().tolist()
    [7.0]
    """
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to over 2 GiB, which no fitdoctor model does.")
            document = json.loads(archive.read(DOCUMENT))
            if document["kind"] == KIND and document["format"] > FORMAT:
                raise InputError(
                    f"{path} has model format {document['format']}, from a newer fitdoctor. Upgrade to read it."
                )
            fitted = _from_data(document["model"], archive)
        _try_on_a_row(fitted)
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Give the path of a model.fitdoctor file.") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        LookupError,
        ValueError,
        TypeError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(
            f"{path} is not a fitdoctor model, or is cut short or damaged. Copy or finalize it again."
        ) from error
    return TableModel.of(fitted)

"""The folder that holds a diagnosis, and the record of each opening of its test set."""

import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.storage.files import json_text, refuse_to_overwrite, write_files

FORMAT = 2
DAMAGED = "is damaged, or was edited. Restore it, or diagnose again into another folder."


def _checksum(data: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True).encode()).hexdigest()


def _with_checksum(contents: dict[str, Any]) -> dict[str, Any]:
    data = json.loads(json.dumps({"format": FORMAT} | contents))  # as it will be read, with every key as text
    return data | {"checksum": _checksum(data)}


def _typed_out(command: list[str]) -> str:
    """Some folders record their own place only in the command that wrote them."""
    words = [part for word in command for part in (word.split("=", 1) if word.startswith("--") else [word])]
    return words[words.index("--out") + 1] if "--out" in words else "fitdoctor-run"


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.report = path / "report.html"
        self.diagnosis = path / "diagnosis.json"
        self.model = path / "model.fitdoctor"
        self._run = path / "run.json"
        self._openings = path / "openings.json"
        self._unchecked: list[str] = []  # the files read that had no checksum

    def check(self, table: Path) -> None:
        """Refuse before the long work what could not be saved after it."""
        existing = next(each for each in (self.path.absolute(), *self.path.absolute().parents) if each.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            cause = f"{existing} is no writable folder"
            raise InputError(f"Cannot write to {self.path}: {cause}. Choose another {option('out')}.")
        for output in (self.report, self.diagnosis, self.model, self._run, self._openings):
            refuse_to_overwrite(output, table)

    def save(self, run: dict[str, Any], page: str) -> None:
        """`run` holds the diagnosis too, so finalizing reads one file, which is whole whenever a run was killed."""
        text = json.dumps(_with_checksum(run), allow_nan=False)
        write_files({self._run: text, self.diagnosis: json_text(run["diagnosis"]), self.report: page})

    def _read(self, path: Path, key: str) -> dict[str, Any]:
        try:
            data = json.loads(path.read_bytes())
            is_newer = data["format"] > FORMAT
        except (FileNotFoundError, NotADirectoryError) as error:
            remedy = f"Run fitdoctor diagnose with this {option('out')}."
            raise InputError(f"{self.path} holds no diagnosis to finalize. {remedy}") from error
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        except (ValueError, LookupError, TypeError, RecursionError) as error:
            raise InputError(f"{path} {DAMAGED}") from error
        if is_newer:
            raise InputError(f"{path} was written by a newer fitdoctor. Upgrade to read it.")
        if "checksum" not in data:
            self._unchecked.append(str(path))
        if key not in data or ("checksum" in data and data.pop("checksum") != _checksum(data)):
            raise InputError(f"{path} {DAMAGED}")
        return data

    @contextmanager
    def refusing_damage(self) -> Iterator[None]:
        """In a file that has no checksum, damage shows only as an error in using its contents."""
        try:
            yield
        except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError) as error:
            if isinstance(error, InputError) or not self._unchecked:
                raise
            cause, suspects = f"{type(error).__name__}: {error}", " or ".join(self._unchecked)
            raise InputError(f"Cannot finalize ({cause}). Most likely {suspects} {DAMAGED}") from error

    def run(self) -> dict[str, Any]:
        return self._read(self._run, "recipe")

    def openings(self) -> list[dict[str, Any]]:
        return self._read(self._openings, "openings")["openings"] if self._openings.exists() else []

    def record_openings(self, openings: list[dict[str, Any]]) -> None:
        write_files({self._openings: json_text(_with_checksum({"openings": openings}))})

    def moved_along(self, place: str, run: dict[str, Any]) -> Path:
        """Where something that lay at `place` during the diagnosis is now, if it has moved with this folder."""
        source = run["source"]
        origin = source.get("out") or Path(source["folder"], _typed_out(run["command"]))
        if Path(place).anchor != Path(origin).anchor:  # on another drive
            return Path(place)
        return Path(os.path.normpath(self.path.resolve() / os.path.relpath(place, origin)))

    def holds_model(self, digest: str | None) -> bool:
        return self.model.is_file() and hashlib.sha256(self.model.read_bytes()).hexdigest() == digest

    def save_model(self, contents: bytes) -> Path | None:
        """An earlier model is kept beside the new one, and its path returned."""
        kept = None
        if self.model.is_file() and (earlier := self.model.read_bytes()) != contents:
            kept = self.path / f"model-{hashlib.sha256(earlier).hexdigest()[:8]}.fitdoctor"
            write_files({kept: earlier})
        write_files({self.model: contents})
        return kept

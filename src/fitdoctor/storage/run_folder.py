"""The folder that holds a diagnosis, and the record of each opening of its test set."""

import hashlib
import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fitdoctor.errors import InputError
from fitdoctor.storage.files import json_text, refuse_to_overwrite, write_files

FORMAT = 1


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def diagnosis(self) -> Path:
        return self.path / "diagnosis.json"

    @property
    def model(self) -> Path:
        return self.path / "model.fitdoctor"

    @property
    def _run(self) -> Path:
        return self.path / "run.json"

    @property
    def _openings(self) -> Path:
        return self.path / "openings.json"

    def check(self, table: Path) -> None:
        """Refuse before the long work what could not be saved after it."""
        existing = next(each for each in (self.path.absolute(), *self.path.absolute().parents) if each.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise InputError(f"Cannot write to {self.path}: {existing} is no writable folder. Choose another --out.")
        for output in (self.report, self.diagnosis, self.model, self._run, self._openings):
            refuse_to_overwrite(output, table)

    def save(self, run: dict[str, Any], page: str) -> None:
        """`run` holds the diagnosis too, so finalizing reads one file, which is whole whenever a run was killed."""
        text = json.dumps({"format": FORMAT} | run, allow_nan=False)
        write_files({self._run: text, self.diagnosis: json_text(run["diagnosis"]), self.report: page})

    def _read(self, path: Path, key: str) -> dict[str, Any]:
        try:
            data = json.loads(path.read_bytes())
            if data["format"] > FORMAT:
                raise InputError(f"{path} was written by a newer fitdoctor. Upgrade to read it.")
            data[key]
        except InputError:
            raise
        except OSError as error:
            raise InputError(
                f"{self.path} holds no diagnosis to finalize. Run fitdoctor diagnose with this --out."
            ) from error
        except (ValueError, LookupError, TypeError) as error:
            raise InputError(f"{path} is damaged. Restore it, or diagnose again into another folder.") from error
        return data

    def run(self) -> dict[str, Any]:
        return self._read(self._run, "recipe")

    def openings(self) -> list[dict[str, Any]]:
        return self._read(self._openings, "openings")["openings"] if self._openings.exists() else []

    def record_openings(self, openings: list[dict[str, Any]]) -> None:
        write_files({self._openings: json_text({"format": FORMAT, "openings": openings})})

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

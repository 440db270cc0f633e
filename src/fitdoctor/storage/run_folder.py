"""The folder that holds one diagnosis."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fitdoctor.errors import InputError
from fitdoctor.storage.files import json_text, write_text


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    @property
    def diagnosis(self) -> Path:
        return self.path / "diagnosis.json"

    def check(self, table: Path | None) -> None:
        """Refuse before the long work what could not be saved after it."""
        existing = next(each for each in (self.path.absolute(), *self.path.absolute().parents) if each.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise InputError(f"Cannot write to {self.path}: {existing} is no writable folder. Choose another --out.")
        if table is not None and table.resolve() in (self.report.resolve(), self.diagnosis.resolve()):
            raise InputError(f"The results would overwrite {table}. Choose another --out.")

    def save(self, record: dict[str, Any], page: str) -> None:
        write_text(self.diagnosis, json_text(record))
        write_text(self.report, page)

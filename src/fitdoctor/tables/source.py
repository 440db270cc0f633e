"""A file's bytes: their format, their size and their text."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path

from charset_normalizer import from_bytes

from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.tables import limits

SAMPLE_BYTES = 2**22
SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}


class Source:
    def __init__(self, path: Path) -> None:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is a folder or a pipe, not a file. Give the path of a saved table.")
        self.path = path
        with path.open("rb") as file:
            self.gzipped = file.read(2) == b"\x1f\x8b"
        with self.open() as file:
            self.sample = file.read(SAMPLE_BYTES)
        # Text may start with PAR1 too, but it holds no zero bytes.
        self.format = SIGNATURES.get(self.sample[:4], "text") if b"\0" in self.sample else "text"

    def open(self) -> io.BufferedReader | gzip.GzipFile:
        return gzip.open(self.path) if self.gzipped else self.path.open("rb")

    def check_size(self) -> None:
        if not self.gzipped:
            limits.check_memory(self.path.stat().st_size)
            return
        # The size that a gzip file states wraps around at 4 GB, so count.
        with self.path.open("rb") as packed, gzip.open(packed) as unpacked:
            while unpacked.read(SAMPLE_BYTES):
                limits.check_unpacked(unpacked.tell(), packed.tell())

    def encoding(self) -> str:
        end = len(self.sample)
        if end == SAMPLE_BYTES:  # Cut between characters: at an even offset, before an ASCII byte.
            end = next((at for at in range(end - 2, 0, -2) if self.sample[at] < 0x80), end)
        matches = from_bytes(self.sample[:end], cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0)
        if (best := matches.best()) is None:
            raise self._not_text()
        # Other text is hardly ever valid UTF-8, yet in a short file the library may rank cp1252 higher.
        return "utf_8" if any("utf_8" in match.could_be_from_charset for match in matches) else best.encoding

    def lines(self, encoding: str) -> Iterator[str]:
        with self.open() as file:
            try:
                text = io.TextIOWrapper(file, encoding)
                line = text.readline(limits.MAX_LINE_LENGTH).lstrip("\ufeff")
                while line:
                    if "\0" in line:
                        raise self._not_text()
                    if len(line) >= limits.MAX_LINE_LENGTH - 1:
                        raise InputError(f"A line is over {limits.MAX_LINE_LENGTH:,} characters. Keep fewer columns.")
                    if line != "\x1a":  # DOS programs end a file with this.
                        yield line
                    line = text.readline(limits.MAX_LINE_LENGTH)
            except LookupError as error:
                raise InputError(f"{option('encoding', encoding)} is unknown. Try utf-8, utf-16 or cp1252.") from error
            except UnicodeError as error:
                raise InputError(
                    f"{self.path} is not {encoding} text throughout. "
                    f"Name its encoding, as in {option('encoding', 'cp1252')}."
                ) from error

    def _not_text(self) -> InputError:
        return InputError(
            f"{self.path} is not a text file, a workbook or Parquet. "
            f"Save it as CSV, or name its encoding with {option('encoding')}."
        )

"""What one reading of a file knows: the user's options, what the file has settled, and what to report."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.tables.spec import TRAINING, ReadingSpec

CHOICES = {"decimal": (".", ","), "dates": ("day-first", "month-first")}
# A pyarrow array, or a numpy array of numbers that were parsed while the file was read.
Cells = Any
Markers = str | float | Iterable[str | float]


@dataclass
class Batch:
    """Rows of a table before their columns are typed. `place` says where in the file a row stands."""

    names: list[str]
    columns: list[Cells]
    place: Callable[[int], str]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    def head(self, rows: int) -> "Batch":
        return Batch(self.names, [cells[:rows] for cells in self.columns], self.place)

    def without(self, rows: list[int]) -> "Batch":
        kept = np.delete(np.arange(len(self)), rows)
        return Batch(self.names, [cells.take(kept) for cells in self.columns], lambda row: self.place(int(kept[row])))


@dataclass
class TextColumn:
    name: str
    texts: Cells  # Stripped, with null for missing.
    place: Callable[[int], str]

    def cite(self, text: str) -> str:
        return f"Column {self.name!r} holds {quoted(text)} on {self.place(pc.index(self.texts, text).as_py())}"


@dataclass
class Context:
    sheet: str | None = None
    encoding: str | None = None
    missing: Markers = ()
    decimal: str | None = None
    dates: str | None = None
    header: bool | None = None
    spec: ReadingSpec = TRAINING
    # A column whose cells are wanted as they were typed, beside their values.
    verbatim: str | None = None
    # The separator of a text file, or "sheet" or "parquet".
    form: str = ""
    findings: list[dict[str, Any]] = field(default_factory=list)
    evidence: defaultdict[str, set[Any]] = field(default_factory=lambda: defaultdict(set))
    assumed: dict[str, str] = field(default_factory=dict)
    # By column, the offsets from UTC that its dates have stated so far, with None for a date that states none.
    offsets: defaultdict[str, set[timedelta | None]] = field(default_factory=lambda: defaultdict(set))
    # By column, the year around which its first two-digit years were read.
    middle_years: dict[str, int] = field(default_factory=dict)
    # What a later file must be compared with, such as the "units" by column.
    notations: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        given = [self.missing] if isinstance(self.missing, str | int | float) else self.missing
        self.markers = [str(marker).strip() for marker in given]
        for keyword, choices in CHOICES.items():
            if (value := getattr(self, keyword)) not in (None, *choices):
                raise InputError(f"Give {' or '.join(option(keyword, each) for each in choices)}, not {value!r}.")
        if self.header not in (None, True, False):
            raise InputError(f"header must be True or False, not {self.header!r}.")

    def report(self, code: str, message: str, columns: Sequence[str] = ()) -> None:
        self.findings.append({"code": code, "columns": list(columns), "message": message})

    def conventions(self) -> dict[str, Any]:
        """The options that the file itself settled, and its notations."""
        settled = {keyword: next(iter(shown)) for keyword, shown in self.evidence.items() if len(shown) == 1}
        return settled | self.notations

    def note_evidence(self, keyword: str, value: str) -> None:
        """Note that some column can be read in one way only."""
        if self.assumed.get(keyword, value) != value:
            raise InputError(
                f"Earlier rows were ambiguous and read as with {option(keyword, self.assumed[keyword])}, "
                f"but later rows need {option(keyword, value)}. Give one of the two."
            )
        self.evidence[keyword].add(value)

    def settle(self, keyword: str, usual: str | None = None) -> str | None:
        """How to read a column that fits both choices of an option, or None if nothing tells."""
        if chosen := getattr(self, keyword) or self.conventions().get(keyword) or usual:
            return chosen
        if self.evidence[keyword] or (trained := getattr(self.spec, keyword)) is None:
            return None
        return self.assumed.setdefault(keyword, trained)


def quoted(text: str) -> str:
    """A cell as a one-line message shows it."""
    return repr(text if len(text) <= 40 else text[:37] + "...")

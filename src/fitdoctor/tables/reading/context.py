"""What one reading of a file knows: the user's options, what the file has settled, and what to report."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitdoctor.errors import InputError

CHOICES = {"decimal": (".", ","), "dates": ("day-first", "month-first")}
# A pyarrow array, or a numpy array of numbers that were parsed while the file was read.
Cells = Any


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
class Context:
    sheet: str | None
    encoding: str | None
    missing: tuple[str, ...]
    decimal: str | None
    dates: str | None
    header: bool | None
    fallback: Mapping[str, Any] = field(default_factory=dict)
    # The columns that a saved model asks for, each with its kind: "number", "text" or "date".
    expected: Mapping[str, str] = field(default_factory=dict)
    predicting: bool = False
    # By column, a saved model's categories, and the year around which two-digit years lie.
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    middle_years: dict[str, int] = field(default_factory=dict)
    # A column whose cells are wanted as they were typed, beside their values.
    verbatim: str | None = None
    # The separator of a text file, or "sheet" or "parquet".
    form: str = ""
    findings: list[dict[str, Any]] = field(default_factory=list)
    evidence: defaultdict[str, set[Any]] = field(default_factory=lambda: defaultdict(set))
    assumed: dict[str, str] = field(default_factory=dict)
    # What a later file must be compared with: "units" by column, the "units_row", and "repeated_names".
    habits: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for option, choices in CHOICES.items():
            if (value := getattr(self, option)) not in (None, *choices):
                raise InputError(f"--{option} must be {choices[0]!r} or {choices[1]!r}, not {value!r}.")
        if self.header not in (None, True, False):
            raise InputError(f"header must be True or False (--header yes|no), not {self.header!r}.")

    def report(self, code: str, message: str, columns: Sequence[str] = ()) -> None:
        self.findings.append({"code": code, "columns": list(columns), "message": message})

    def conventions(self) -> dict[str, Any]:
        """The options that the file itself settled, and its habits."""
        settled = {option: next(iter(shown)) for option, shown in self.evidence.items() if len(shown) == 1}
        return settled | self.habits

    def witness(self, option: str, value: str) -> None:
        """Note that some column can be read in one way only."""
        if self.assumed.get(option, value) != value:
            raise InputError(
                f"Earlier rows were ambiguous and read as --{option} {self.assumed[option]!r}, "
                f"but later rows need {value!r}. Give --{option}."
            )
        self.evidence[option].add(value)

    def settle(self, option: str, usual: str | None = None) -> str | None:
        """How to read a column that fits both choices of `option`, or None if nothing tells."""
        if chosen := getattr(self, option) or self.conventions().get(option) or usual:
            return chosen
        if self.evidence[option] or option not in self.fallback:
            return None
        return self.assumed.setdefault(option, self.fallback[option])


def quoted(text: str) -> str:
    """A cell as a one-line message shows it."""
    return repr(text if len(text) <= 40 else text[:37] + "...")

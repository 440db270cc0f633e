"""What a saved model knows of its training table, for reading a new one in the same way."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class ReadingSpec:
    """Mappings go by the column's name. A table that is read for training has the spec `TRAINING`."""

    kinds: Mapping[str, str] = field(default_factory=dict)  # "number", "text", or "date" for dates and times
    levels: Mapping[str, Sequence[str]] = field(default_factory=dict)
    middle_years: Mapping[str, int] = field(default_factory=dict)  # two-digit years are the nearest to these
    in_hours: Collection[str] = ()  # durations that were too long in training for 45:00 to pass for minutes
    keeps_every_row: bool = True  # since each needs a prediction, where training may leave some out

    # The training table's conventions.
    decimal: str | None = None
    dates: str | None = None
    header: bool | None = None
    units: Mapping[str, str] = field(default_factory=dict)
    units_row: Sequence[str] = ()
    repeated_names: Sequence[str] = ()
    typed_names: Mapping[str, str] = field(default_factory=dict)
    short_times: Mapping[str, str] = field(default_factory=dict)
    hours_spanned: Mapping[str, Sequence[float]] = field(default_factory=dict)

    @classmethod
    def of(cls, conventions: Mapping[str, Any], **columns: Any) -> "ReadingSpec":
        """From the saved conventions that bear on reading, and the fields that describe the model's columns."""
        saved = {each.name: conventions[each.name] for each in fields(cls) if each.name in conventions}
        return cls(**saved | columns)

    def ignores(self, name: str) -> bool:
        """A column that the model does not use is no reason to stop a prediction."""
        return bool(self.kinds) and name not in self.kinds


TRAINING = ReadingSpec(keeps_every_row=False)

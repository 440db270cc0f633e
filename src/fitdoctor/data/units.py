"""Bringing a new file's numbers to the units that a model was trained on."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from fitdoctor.data.schema import Column, Schema
from fitdoctor.errors import InputError
from fitdoctor.tables.cells import may_be_fraction


class TrainingUnits:
    """25% is read as 25, but a workbook stores it as 0.25. Where the training range cannot tell, a file is refused."""

    def __init__(self, schema: Schema, units: Mapping[str, str]) -> None:
        self.columns = [column for column in schema.columns if column.kind == "number"]
        self.units = units
        self.notes: list[str] = []
        # By column and unit. What the first chunk settles holds for the whole file.
        self.divisors: dict[tuple[str, str], int] = {}

    def convert(self, chunk: pd.DataFrame) -> None:
        """Change a chunk from `read_chunks` in place, or refuse it."""
        found = chunk.attrs["conventions"].get("units", {})
        for column in self.columns:
            name, unit = column.name, found.get(column.name, "")
            if unit == self.units.get(name, "") or name not in chunk:
                continue
            values = chunk[name].to_numpy(float, na_value=np.nan)
            sizes = np.abs(values[np.isfinite(values) & (values != 0)])
            if len(sizes) and (name, unit) not in self.divisors:
                self.divisors[name, unit] = self._divisor(column, unit, float(np.median(sizes)))
            chunk[name] = values / self.divisors.get((name, unit), 1)

    def _divisor(self, column: Column, unit: str, typical: float) -> int:
        name, trained = column.name, self.units.get(column.name, "")
        largest = max(abs(column.low), abs(column.high))
        if unit and trained:
            raise InputError(f"Column {name!r} is in {unit}, and the model was trained on {trained}. Convert it.")
        if trained == "%" and may_be_fraction(typical, largest):
            raise InputError(
                f"Column {name!r} had % signs in training, and here {typical:g} may be {typical:g}% or "
                f"{100 * typical:g}%. Save the table as CSV, with % signs in that column."
            )
        if unit != "%":
            return 1
        fits_as_written = typical <= 2 * largest
        if fits_as_written and largest > 2:
            return 1
        if not fits_as_written and largest <= 1:
            self.notes.append(f"{name!r}: percentages were divided by 100, since the model was trained on fractions.")
            return 100
        raise InputError(
            f"Column {name!r} had no % signs in training, and here {typical:g}% may be {typical:g} or "
            f"{typical / 100:g}. Write plain numbers, as in training, where they ran from {column.low:g} to "
            f"{column.high:g}."
        )

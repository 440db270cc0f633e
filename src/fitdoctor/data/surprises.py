"""Cells of new rows that are unlike any in training."""

from collections import Counter

import numpy as np

from fitdoctor.data.features import Features
from fitdoctor.data.schema import Schema
from fitdoctor.text import counted

# A value is far outside the training range if it lies this share of that range beyond it.
FAR = 0.5
UNSEEN, OUT_OF_RANGE = "an unseen category", "a value out of range, far from any in training"
CLIPPED = "a value out of range, which was taken as the nearest usual value"


def _far_more(gaps: int, rows: int, usual: float) -> bool:
    """Whether the share of gaps is above the usual one by more than chance, and by enough to matter."""
    excess = gaps / rows - usual
    return excess > max(3 * np.sqrt(usual * (1 - usual) / rows), 0.05, min(usual, 0.2))


class Surprises:
    """A tally over all the pieces of a table."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.rows = 0
        self.gaps = np.zeros(len(schema.columns), dtype=int)
        self.counts: Counter[tuple[str, str]] = Counter()

    def add(self, features: Features) -> None:
        self.rows += len(features.values)
        self.gaps += np.isnan(features.values).sum(axis=0)
        for column, values in zip(self.schema.columns, features.values.T, strict=True):
            if column.kind == "text":
                self.counts[column.name, UNSEEN] += int(np.sum(values == len(column.levels)))
            else:
                reach = FAR * (column.high - column.low)
                far = (values < column.low - reach) | (values > column.high + reach)
                self.counts[column.name, OUT_OF_RANGE] += int(far.sum())
                self.counts[column.name, CLIPPED] += features.clipped.get(column.name, 0)

    @property
    def has_empty_column(self) -> bool:
        return bool(self.schema.emptied(self.gaps, self.rows))

    def notes(self) -> list[str]:
        """For the whole table, which is refused if a column has gone empty."""
        self.schema.refuse_empty(self.gaps, self.rows)
        notes = [f"{name!r}: {counted(count, 'row')} with {what}." for (name, what), count in (+self.counts).items()]
        for column, gaps in zip(self.schema.columns, self.gaps.tolist(), strict=True):
            if column.gaps is not None and _far_more(gaps, self.rows, column.gaps):
                usual = f"{column.gaps:.1%}" if column.gaps else "none"
                found = f"no value in {gaps:,} of {counted(self.rows, 'row')}"
                notes.append(f"{column.name!r}: {found}, against {usual} in training.")
        return notes

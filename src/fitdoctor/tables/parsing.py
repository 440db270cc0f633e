"""Columns of numbers, dates or times in a local spelling, judged on their distinct cells."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.tables import cells as cell
from fitdoctor.tables import dates, durations
from fitdoctor.tables.clocks import on_their_clock
from fitdoctor.tables.codes import EXACT_INTEGERS, FEW_LEVELS, ROWS_PER_LEVEL
from fitdoctor.tables.context import CHOICES, Context, TextColumn, quoted
from fitdoctor.text import listed

DTYPES = {"number": "float64", "date": "datetime64[us]", "time": "timedelta64[us]"}
# Up to this share of words among values are typos. More make a column of codes.
TYPO_SHARE = 0.1
FEW_WORDS = 5
MARKERS_SHOWN = 20
_CODE = re.compile(r"[A-Za-z][A-Za-z./ -]*\d[\d.]*|\d+[A-Za-z]")


class ParsedColumn:
    """A column's distinct cells, and the readings of them as one kind of value that explain the most cells."""

    def __init__(self, column: TextColumn, kinds: tuple[str, ...], context: Context, suffix: str = "") -> None:
        """`suffix` is the unit that follows each number, such as kg."""
        self.column, self.context, self.suffix = column, context, suffix
        tally = pc.value_counts(column.texts.drop_null())
        counts = dict(zip(tally.field("values").to_pylist(), tally.field("counts").to_pylist(), strict=True))
        self.placeholders = {text: counts.pop(text) for text in list(counts) if self._is_placeholder(text)}
        self.counts = counts
        self.kind, self.explained = kinds[0], -1
        self.readings: dict[str, dict[str, Any]] = {}
        for kind in kinds:
            readings = self._readings(kind)
            scores = {choice: sum(counts[text] for text in reading) for choice, reading in readings.items()}
            if (best := max(scores.values())) > self.explained:
                self.kind, self.explained = kind, best
                self.readings = {choice: readings[choice] for choice, score in scores.items() if score == best}
            if best == sum(counts.values()):
                break
        self.option = "decimal" if self.kind == "number" else "dates"
        self.values = next(iter(self.readings.values()))
        self.unparsed = [text for text in counts if text not in self.values]

    def _is_placeholder(self, text: str) -> bool:
        # A prediction keeps a row of totals, whose label may stand in any column.
        is_total = self.context.spec.keeps_every_row and bool(cell.TOTAL_LABEL.fullmatch(text))
        return is_total or text.lower() in cell.PLACEHOLDERS

    def _readings(self, kind: str) -> dict[str, dict[str, Any]]:
        def read(parse: Callable[..., Any], *choice: str) -> dict[str, Any]:
            return {text: value for text in self.counts if (value := parse(text, *choice)) is not None}

        if kind == "time":
            return {"": read(durations.duration)}
        if kind == "date":
            return {order: read(dates.date, order) for order in CHOICES["dates"]}
        return {decimal: read(cell.quantity, decimal, self.suffix) for decimal in CHOICES["decimal"]}

    def holds_values(self) -> bool:
        """False for words or codes. True also where a few cells are typos, which `refuse_unparsed` then names."""
        if not self.values or not self.unparsed:
            return bool(self.values)
        unparsed_cells = sum(self.counts[text] for text in self.unparsed)
        are_typos = self._are_typos(unparsed_cells)
        if not are_typos and self.explained >= unparsed_cells:
            name, examples = self.column.name, listed([quoted(text) for text in self.unparsed[:3]])
            message = f"{name!r} is read as categories: beside {self.kind}s it holds {examples}. If those mean "
            remedy = option("missing", self.unparsed[:MARKERS_SHOWN])
            self.context.report("mixed_column", f"{message}no value, give {remedy}.", [name])
        return are_typos

    def _are_typos(self, unparsed_cells: int) -> bool:
        is_single = unparsed_cells == 1 < self.explained
        rare = is_single or unparsed_cells <= TYPO_SHARE * (unparsed_cells + self.explained)
        if self.kind != "number":
            return rare and self.kind == "date"
        if len(self.values) <= FEW_LEVELS and all(value.is_integer() for value in self.values.values()):
            numbers_recur = self.explained >= ROWS_PER_LEVEL * len(self.values)  # As levels do, such as 0, 1, 2, 3+.
            return rare and not numbers_recur and unparsed_cells <= FEW_WORDS
        if len(self.unparsed) <= FEW_WORDS:
            return rare or len(self.values) > 4 * len(self.unparsed)
        codes = sum(bool(_CODE.fullmatch(text)) for text in self.unparsed)
        return rare and 2 * codes <= len(self.unparsed)

    def refuse_unparsed(self) -> None:
        if self.unparsed:
            text = self.unparsed[0]
            others = f" (nor {listed([quoted(text) for text in self.unparsed[1:4]])})" if self.unparsed[1:] else ""
            raise InputError(
                f"{self.column.cite(text)}, which is not a {self.kind} like the rest{others}. "
                f"Mend such cells, or give {option('missing', self.unparsed[:MARKERS_SHOWN])} if they mean no value."
            )

    def note_evidence(self) -> None:
        if len(self.readings) == 1 and self.kind != "time":
            self.context.note_evidence(self.option, next(iter(self.readings)))

    def _chosen(self) -> dict[str, Any]:
        first, *others = self.readings.values()
        doubtful = [text for other in others for text in first if first[text] != other.get(text)]
        if not doubtful:
            return first
        if choice := self.context.settle(self.option, self._usual(doubtful)):
            return self.readings[choice]
        text = doubtful[0]
        meanings = [str(each.get(text)).removesuffix(".0").removesuffix(" 00:00:00") for each in (first, *others)]
        options = [option(self.option, choice) for choice in self.readings]
        raise InputError(
            f"{self.column.cite(text)}, which may be {' or '.join(meanings)}. Give {' or '.join(options)}."
        )

    def _usual(self, doubtful: list[str]) -> str | None:
        """The choice that custom makes, where there is one."""
        if self.kind == "date":
            return "day-first" if all(re.match(r"\d+\.", text) for text in doubtful) else None
        points = all("," not in text for text in doubtful)
        if not points and all(cell.unit(text) in ("$", "£") for text in doubtful):
            return "."
        return "." if points and self.context.form in (",", " ", "parquet") else None

    def converted(self) -> Any:
        reading = self._chosen()
        texts, name = self.column.texts, self.column.name
        if self.placeholders:
            shown = listed([quoted(text) for text in self.placeholders])
            self.context.report("missing_markers", f"In {name!r}, {shown} was read as missing.", [name])
        if self.kind == "number":
            self._account_for_unit(reading)
        elif self.kind == "date":
            reading = self._in_their_century(reading)
        else:
            reading = self._in_their_unit(reading)
        distinct = pc.cast(list(reading), texts.type) if reading else texts[:0]
        positions = pc.index_in(texts, distinct).fill_null(len(reading)).to_numpy()
        if self.kind == "date":
            in_utc = [date.replace(tzinfo=None) - (date.utcoffset() or timedelta()) for date in reading.values()]
            moments = pd.Series([*in_utc, None], dtype=DTYPES["date"]).to_numpy()[positions]
            examples: dict[timedelta | None, str] = {}
            for text, date in reading.items():
                examples.setdefault(date.utcoffset(), text)
            return on_their_clock(moments, examples.values(), self.column, self.context)
        values = pd.Series([*reading.values(), None], dtype=DTYPES[self.kind]).to_numpy()[positions]
        if self.kind == "number" and ((np.floor(values) == values) & (np.abs(values) < EXACT_INTEGERS)).all():
            return values if self._has_decimal_mark() else values.astype(np.int64)
        return values

    def _account_for_unit(self, reading: dict[str, float]) -> None:
        name = self.column.name
        signs = sorted({cell.unit(text) for text in reading} - {""})
        if len(signs) > 1:
            raise InputError(f"Column {name!r} mixes {' and '.join(signs)}. Convert it to one unit.")
        if signs == ["%"]:
            self._refuse_fractions(reading)
        if signs or self.suffix:
            self.context.notations.setdefault("units", {})[name] = self.suffix or signs[0]
            what = f"unit {self.suffix}" if self.suffix else f"sign {signs[0]}"
            self.context.report("units", f"In {name!r}, the {what} was dropped from the numbers.", [name])

    def _refuse_fractions(self, reading: dict[str, float]) -> None:
        largest = max(abs(value) for text, value in reading.items() if "%" in text)
        for text, value in reading.items():
            if "%" not in text and cell.may_be_fraction(value, largest):
                raise InputError(
                    f"{self.column.cite(text)}, among percentages: it may be {value:g}% or {100 * value:g}%. "
                    "Write every cell of the column with a % sign, or none."
                )

    def _in_their_century(self, reading: dict[str, datetime]) -> dict[str, datetime]:
        short = {text: date for text, date in reading.items() if dates.has_short_year(text)}
        if not short:
            return reading
        name = self.column.name
        if full := [date.year for text, date in reading.items() if text not in short]:
            middle = (min(full) + max(full)) // 2
        else:
            middle = dates.middle_of_shortest_span([date.year for date in short.values()])
        middle = self.context.spec.middle_years.get(name) or self.context.middle_years.setdefault(name, middle)
        order = next(order for order, each in self.readings.items() if each is reading)
        moved = {text: dates.date(text, order, middle) or date for text, date in short.items()}
        first, last = min(date.year for date in moved.values()), max(date.year for date in moved.values())
        years = str(first) if first == last else f"{first} to {last}"
        self.context.report("dates", f"In {name!r}, two-digit years were read as {years}.", [name])
        return reading | moved

    def _in_their_unit(self, reading: dict[str, timedelta]) -> dict[str, timedelta]:
        """Cells such as 32:15 are read as the column shows, or else as in training and earlier batches, or as hours."""
        name, context = self.column.name, self.context

        def earlier(key: str) -> Any:
            return context.notations.get(key, {}).get(name) or getattr(context.spec, key).get(name)

        short = {text: time for text, time in reading.items() if durations.is_short(text)}
        span = durations.hours_spanned([time for text, time in reading.items() if text not in short])
        if span := [*span, *(earlier("hours_spanned") or ())]:
            span = context.notations.setdefault("hours_spanned", {})[name] = [min(span), max(span)]
        if not short:
            return reading
        shown, known = durations.short_form(short, span), earlier("short_times")
        text = max(short, key=short.__getitem__)
        if (shown, known) == (durations.MINUTES, durations.HOURS):
            raise InputError(
                f"{self.column.cite(text)}, which is minutes and seconds, but such cells were read as hours and "
                "minutes in training or in earlier rows. Write them all as h:mm:ss."
            )
        may_be_minutes = name not in context.spec.in_hours and durations.look_like_minutes(short)
        guess = durations.MINUTES if may_be_minutes else durations.HOURS
        form = context.notations.setdefault("short_times", {})[name] = known or shown or guess
        if not known and (form == durations.MINUTES or short[text] > timedelta(days=1)):
            context.report("durations", f"In {name!r}, cells such as {quoted(text)} were read as {form}.", [name])
        return reading | {text: durations.duration(text, form) or timedelta() for text in short}

    def _has_decimal_mark(self) -> bool:
        return any(re.search(r"[.,](\d{1,2}|\d{4,})(?![\d.,])", text) for text in self.values)

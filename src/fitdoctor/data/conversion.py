"""Numbers, dates and times that a frame holds as text, read as a file's would be."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fitdoctor.data.dtypes import as_text, is_text, standard
from fitdoctor.errors import InputError
from fitdoctor.interface import option, rows_text
from fitdoctor.tables.columns import TypeInference, has_fractions
from fitdoctor.tables.context import CHOICES, Batch, Cells, Context
from fitdoctor.tables.plain import plain_dates, plain_numbers

Conventions = Mapping[str, Any]


def _texts(column: pd.Series) -> Cells:
    return pa.array(column if pd.api.types.infer_dtype(column) == "string" else as_text(column), pa.large_string())


def read_text(column: pd.Series, context: Context, first_row: int = 0) -> pd.Series:
    """The column as the reader would type it in a comma-separated file. The context gets its conventions."""
    name = str(column.name)
    context.form = ","
    batch = Batch([name], [_texts(column)], lambda row: rows_text([first_row + row]))
    try:
        return TypeInference(context).frame(batch)[name].set_axis(column.index)
    except InputError as error:
        cause = re.split(r"\. (?=Give|Mend)", str(error))[0].removesuffix(".")  # A frame has no options for reading.
        remedy = "Convert the column first, or read its file with fitdoctor.read_table."
        if ". Mend such cells" in str(error):
            remedy = "Mend such cells, or make them missing."
            if name not in context.spec.kinds:
                remedy += f" For diagnose to take a feature as categories, give {option('keep', [name])}."
        raise InputError(f"{cause}. {remedy}") from error


def merged(conventions: Iterable[Conventions]) -> dict[str, Any]:
    """What holds for a whole table: the choices that all agree on, and everything that is noted by column."""
    total: dict[str, Any] = {}
    for each in conventions:
        for key, value in each.items():
            if isinstance(value, Mapping):
                total[key] = {**total.get(key, {}), **value}
            elif isinstance(value, list):
                total[key] = [*total.get(key, ()), *value]
            else:
                total[key] = value if total.get(key, value) == value else None
    return {key: value for key, value in total.items() if value is not None}


@dataclass(frozen=True, eq=False)
class Conversion:
    """What was read from a table's text, by column."""

    values: Mapping[str, pd.Series] = field(default_factory=dict)
    examples: Mapping[str, str] = field(default_factory=dict)  # of those not written as plainly as 1.5 or 2024-01-31
    notations: Mapping[str, Conventions] = field(default_factory=dict)  # the decimal mark, or the order in dates
    conventions: Conventions = field(default_factory=dict)  # of the whole table, as `read_table` gives them
    mixed: Mapping[str, str] = field(default_factory=dict)  # why a column of values and words stays categories

    @classmethod
    def of(cls, columns: Mapping[str, pd.Series], exempt: Collection[str], given: Conventions) -> "Conversion":
        """A column that cannot be read with certainty is refused, or stays text if it is exempt."""
        columns = {name: standard(column).rename(name) for name, column in columns.items()}
        texts = {name: column for name, column in columns.items() if is_text(column)}
        mixed: dict[str, str] = {}
        alone = {name: _tried(column, {}, mixed) for name, column in texts.items()}
        # One column may settle what is ambiguous in another. Failing that, fractions were read with a decimal point.
        shown = [given, *(each[1] for each in alone.values() if isinstance(each, tuple))]
        agreed = {key: value for key, value in merged(shown).items() if key in CHOICES}
        floats = (each.to_numpy(float, na_value=np.nan) for each in columns.values() if each.dtype.kind == "f")
        if texts and not any("decimal" in each for each in shown) and any(map(has_fractions, floats)):
            agreed["decimal"] = "."
        values, examples, notations, conventions = {}, {}, {}, [given]
        for name, outcome in alone.items():
            if isinstance(outcome, tuple) and not _holds_values(outcome[0]):
                continue
            if agreed and (isinstance(outcome, InputError) or not outcome[1].keys() & CHOICES):
                outcome = _tried(texts[name], agreed, mixed)
            if isinstance(outcome, InputError):
                if name in exempt:
                    continue
                raise outcome
            values[name], own = outcome
            notations[name] = agreed | {key: value for key, value in own.items() if key in CHOICES}
            conventions.append(own)
            if (example := _example(texts[name], values[name])) is not None:
                examples[name] = example
        return cls(values, examples, notations, (agreed if values else {}) | merged(conventions), mixed)

    def take(self, rows: np.ndarray) -> "Conversion":
        return replace(self, values={name: column.iloc[rows] for name, column in self.values.items()})


def _tried(column: pd.Series, known: Conventions, mixed: dict[str, str]) -> tuple[pd.Series, Conventions] | InputError:
    """The column and its conventions, or the refusal. Notes in `mixed` if words keep its values as categories."""
    context = Context(**known)
    try:
        values = read_text(column, context)
    except InputError as error:
        return error
    except UnicodeEncodeError:  # Arrow cannot hold a lone surrogate, and no number has one.
        return column, {}
    for finding in context.findings:
        cause, is_of_words, _ = finding["message"].partition(" If those mean no value")
        if is_of_words:
            mixed[str(column.name)] = f"{cause} If those mean no value, make them missing."
    return values, context.conventions()


def _holds_values(column: pd.Series) -> bool:
    return column.dtype.kind in "biufmM" and column.notna().any()


def _example(text: pd.Series, values: pd.Series) -> str | None:
    """A cell that shows what was done, unless all are written plainly."""
    texts = as_text(text)
    if (plain_dates if values.dtype.kind == "M" else plain_numbers)(_texts(texts)) is not None:
        return None
    texts = texts[values.notna().to_numpy()]
    return texts.iloc[int(np.argmax(pd.to_numeric(texts, errors="coerce").isna()))]

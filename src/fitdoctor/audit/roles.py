"""Columns that name rows or subjects, and so describe nothing."""

import re
from enum import IntEnum

import numpy as np

from fitdoctor.audit.cuts import are_sorted_draws
from fitdoctor.data.features import Features
from fitdoctor.data.target import Target
from fitdoctor.text import words


def _any_of(text: str) -> frozenset[str]:
    return frozenset(text.split())


IDS = _any_of("id uid uuid guid identifier")
NUMBERINGS = _any_of("no nr nbr num number #")
ID_WORDS = IDS | NUMBERINGS | _any_of("code key name ref tag label hash")
SUBJECTS = _any_of(
    "subject subj patient participant person individual respondent customer client user student pupil employee "
    "player athlete speaker animal mouse rat donor volunteer member driver"
)
SUBJECT_CODES = _any_of("subjid usubjid ptid pid mrn")
# These name a subject only together with a word such as "id".
THINGS = _any_of(
    "household family account device machine vehicle engine unit session specimen sample batch group child pat worker"
)
# An id of one of these is a category's code.
KINDS = _any_of(
    "product item store shop category type class status region state country city zip postal brand model code level "
    "grade department zone year season month week weekday day hour weather color colour gender education job payment "
    "method score mm cm"
)
# A number of one of these names a row, where a Reynolds number does not.
RECORDS = _any_of("s sl sr serial order invoice ticket record rec case entry transaction loan claim policy passenger")
ROW_WORDS = _any_of("index idx row rows unnamed rownames")
CLOCKS = _any_of("year yr month week day hour time t")

# Text is an identifier if this share of its cells are distinct.
DISTINCT_SHARE = 0.7
MIN_IDENTIFIER_ROWS = 8
# A row counter may have lost some of its numbers to the test set and to dropped rows.
COUNTER_DENSITY, MIN_COUNTER_ROWS = 0.4, 20
# A short run that starts in the tens is more likely ages or temperatures than a counter.
MAX_MEASURED_RUN = 120
# A sorted file may have this share of its rows out of order: added later, or starting a new section.
OUT_OF_ORDER = 0.01


class Naming(IntEnum):
    """How plainly a column's name says that it names something."""

    NOT = 0
    SOME_ID = 1
    THING = 2
    SUBJECT = 3


MIN_SUBJECTS = {Naming.SOME_ID: 15, Naming.THING: 8, Naming.SUBJECT: 4}


def _parts(name: str) -> list[str]:
    """The name's words, with patientid as two."""
    parts = []
    for word in words(name):
        joined = word.endswith("id") and word[:-2] in SUBJECTS | THINGS | RECORDS and word not in SUBJECT_CODES
        parts += [word[:-2], "id"] if joined else [word]
    return parts


def _naming(name: str) -> Naming:
    parts = _parts(name)
    stem = [part for part in parts if part not in ID_WORDS]
    if not parts or parts[0] in NUMBERINGS:  # "number of ..." counts
        return Naming.NOT
    if parts in (["id"], ["pid"]):  # a survey's pid is often a scale of party identification
        return Naming.THING
    if stem and (stem[-1] in SUBJECT_CODES or (stem[-1] in SUBJECTS and (len(stem) == 1 or parts[-1] in ID_WORDS))):
        return Naming.SUBJECT
    if len(stem) == 1 and len(parts) > 1 and stem[0] in THINGS:
        return Naming.THING if "id" in parts or stem[0] not in ("group", "unit", "child") else Naming.NOT
    is_id = parts in (["name"], ["email"]) or bool(IDS & {parts[0], parts[-1]})
    return Naming.SOME_ID if is_id and KINDS.isdisjoint(stem) else Naming.NOT


def is_clock(name: str) -> bool:
    return name.strip().lower() in CLOCKS


def _holds_subjects(features: Features, column: int, naming: Naming) -> bool:
    values = features.values[:, column]
    known = values[np.isfinite(values)]
    # A few plain words under "subject" are what a school teaches.
    worded = column in features.levels and not re.search(r"\d", "".join(features.levels[column][:20]))
    least = MIN_SUBJECTS[Naming.SOME_ID if worded else naming]
    most = len(known) * (DISTINCT_SHARE if column in features.levels and naming == Naming.SOME_ID else 0.98)
    return least <= len(np.unique(known)) < most and len(known) > len(values) / 2 and not np.any(known % 1)


def _lies_within(inner: np.ndarray, outer: np.ndarray) -> bool:
    pairs = np.column_stack([inner, outer])
    pairs = np.unique(pairs[np.isfinite(pairs).all(axis=1)], axis=0)
    return len(pairs) == len(np.unique(pairs[:, 0]))


def subject_columns(features: Features, candidates: list[int], timed: bool) -> list[int]:
    """The column that most plainly names a repeated subject, and then those that name the same or parts of it."""
    least = Naming.SUBJECT if timed else Naming.SOME_ID  # forward in time, shops and machines are met again
    namings = {column: _naming(features.names[column]) for column in candidates}
    found = [at for at, naming in namings.items() if naming >= least and _holds_subjects(features, at, naming)]
    if not found:
        return []
    values = features.values.T
    found.sort(key=lambda at: (-namings[at], -len(np.unique(values[at]))))
    # Of patients and their clerks, it is the patients that a model can learn by heart. Nested ids go by the outermost.
    equals = [at for at in found if namings[at] == namings[found[0]]]
    chosen = [at for at in equals if _lies_within(values[found[0]], values[at])][-1]
    return [chosen, *(at for at in found if at != chosen and _lies_within(values[at], values[chosen]))]


def is_named_as_identifier(name: str) -> bool:
    parts = {part for part in _parts(name) if not part.isdigit()}
    names_rows = parts <= ROW_WORDS | RECORDS | ID_WORDS and not parts.isdisjoint(ROW_WORDS | ID_WORDS)
    return names_rows or _naming(name) > Naming.NOT


def is_sorted_by(target: Target) -> bool:
    """Whether the rows were sorted by the target, as opposed to lying along a trend in it."""
    steps = np.diff(target.values.astype(float))
    if target.classes is not None:
        return bool(np.count_nonzero(steps) < len(target.classes) + OUT_OF_ORDER * len(steps))
    steps *= 1 if np.sum(steps > 0) >= np.sum(steps < 0) else -1
    if np.mean(steps < 0) > OUT_OF_ORDER:
        return False
    return are_sorted_draws(steps[steps >= 0])


def is_identifier(features: Features, column: int) -> bool:
    values, name = features.values[:, column], features.names[column]
    if column in features.dates or np.any(np.floor(values[:100]) < values[:100]):
        return False
    known = values[np.isfinite(values)]
    if len(known) < max(MIN_IDENTIFIER_ROWS, len(values) / 2) or np.any(known % 1):
        return False
    distinct, parts = np.unique(known), {part for part in _parts(name) if not part.isdigit()}
    varied = len(distinct) >= (DISTINCT_SHARE if len(known) >= MIN_COUNTER_ROWS else 1) * len(known)
    if column in features.levels:
        return varied
    steps = np.diff(known) * (1 if np.median(np.diff(known)) >= 0 else -1)
    mostly_counts = np.mean(steps == 1) >= COUNTER_DENSITY
    names_rows = bool(parts) and parts <= ROW_WORDS | RECORDS | ID_WORDS
    if names_rows and parts & ROW_WORDS:  # an index starts again where tables were stacked
        return bool(varied or mostly_counts)
    if _naming(name) > Naming.NOT or (names_rows and parts & RECORDS and parts & ID_WORDS):
        return varied
    if names_rows and parts & ID_WORDS and len(distinct) == len(known):
        return True
    measured = 10 < distinct[0] < 100 and len(known) <= MAX_MEASURED_RUN
    counts_rows = len(known) >= MIN_COUNTER_ROWS and mostly_counts and steps.min() >= 1
    return bool(counts_rows and not measured and not is_clock(name))

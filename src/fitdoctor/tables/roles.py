"""Columns that name rows or subjects, and so describe nothing."""

import re

import numpy as np

from fitdoctor.tables.features import Features
from fitdoctor.tables.findings import words

ID_WORDS = {"id", "uid", "uuid", "no", "nr", "num", "number", "#", "code", "key", "name", "ref", "tag"}
SUBJECTS = re.compile(
    "subject|subj|patient|participant|person|individual|respondent|customer|client|user|student|pupil|employee|"
    "player|speaker|animal|mouse|rat|donor|volunteer|member|driver"
)
# These name a subject only together with a word such as "id".
THINGS = re.compile("household|family|account|device|machine|vehicle|engine|unit|session|specimen|sample|batch|group")
KINDS = re.compile(
    "product|item|store|shop|category|type|class|status|region|state|country|city|zip|postal|brand|model|code|level|grade|department"
)
MIN_SUBJECTS, MIN_UNNAMED_SUBJECTS = 8, 15
# Text is an identifier if this share of its cells are distinct. Below it, a subject counts as repeated.
DISTINCT_SHARE = 0.7
MIN_IDENTIFIER_ROWS = 8
# A row counter may have lost some of its numbers to the test set and to dropped rows.
COUNTER_DENSITY, MIN_COUNTER_ROWS = 0.4, 20
CLOCKS = {"year", "yr", "month", "week", "day", "hour", "time", "t"}
ROW_WORDS = {"index", "idx", "row", "rows", "unnamed", "rownames", "0"}
JOINED = re.compile("u?subjid|ptid|pid")


def _naming_strength(name: str) -> int:
    """3 for a subject, 2 for a thing's id, 1 for any other id, and 0 for a name that says no such thing."""
    parts = [
        part
        for word in words(name)
        for part in re.split(r"(?<=\w{3})(id)$" if SUBJECTS.match(word) else "$^", word)
        if part
    ]
    stem = [part for part in parts if part not in ID_WORDS]
    if parts[:1] in (["no"], ["num"], ["number"], ["nr"], ["#"]):  # "number of ..." counts
        return 0
    if stem and (
        JOINED.fullmatch(stem[-1]) or (SUBJECTS.fullmatch(stem[-1]) and (len(stem) == 1 or parts[-1] in ID_WORDS))
    ):
        return 3
    if len(stem) == 1 and len(parts) > 1 and THINGS.fullmatch(stem[0]):
        return 2 if "id" in parts or stem[0] not in ("group", "unit") else 0
    if parts == ["id"]:
        return 2
    return int(bool({"id", "uid", "uuid"} & {*parts[:1], *parts[-1:]}) and not any(map(KINDS.fullmatch, stem)))


def is_clock(name: str) -> bool:
    return name.strip().lower() in CLOCKS


def subject_column(features: Features, candidates: list[int], timed: bool) -> int | None:
    """The column that most plainly names a repeated subject. Forward in time, shops and machines are met again."""
    found = []
    for column in candidates:
        if (strength := _naming_strength(features.names[column])) > 2 * timed:
            values = features.values[:, column]
            known = values[np.isfinite(values)]
            distinct = len(np.unique(known))
            # A few plain words under "subject" are what a school teaches.
            worded = column in features.levels and not re.search(r"\d", "".join(features.levels[column][:20]))
            enough = distinct >= (MIN_SUBJECTS if strength > 1 and not worded else MIN_UNNAMED_SUBJECTS)
            if enough and distinct < 0.95 * len(known) and len(known) > len(values) / 2 and not np.any(known % 1):
                found.append((-strength, distinct, column))
    return min(found)[2] if found else None


def is_identifier(features: Features, column: int) -> bool:
    values, name = features.values[:, column], features.names[column]
    if column in features.dates or np.any(np.floor(values[:100]) < values[:100]):
        return False
    known = values[np.isfinite(values)]
    if len(known) < max(MIN_IDENTIFIER_ROWS, len(values) / 2) or np.any(known % 1):
        return False
    distinct = np.unique(known)
    named = _naming_strength(name) > 0 or bool(
        ROW_WORDS & {*words(name)} and {*words(name)} <= ROW_WORDS | ID_WORDS and name != "0"
    )
    if column in features.levels or named:
        return len(distinct) >= (DISTINCT_SHARE if len(known) >= MIN_COUNTER_ROWS else 1) * len(known)
    steps = np.diff(known) * np.sign(known[-1] - known[0])
    counts_rows = len(known) >= MIN_COUNTER_ROWS and steps.min() >= 1 and np.mean(steps == 1) >= COUNTER_DENSITY
    return bool(counts_rows and not 10 < distinct[0] < 100 and not is_clock(name))

"""Columns that name rows or subjects, and so describe nothing."""

import re

import numpy as np

from fitdoctor.tables.features import Features
from fitdoctor.tables.findings import words

ID_WORDS = {"id", "uid", "uuid", "no", "nr", "num", "number", "#", "code", "key", "name"}
SUBJECTS = re.compile(
    "subject|subj|patient|participant|person|individual|respondent|customer|client|user|student|pupil|employee|"
    "player|speaker|animal|mouse|rat|donor|volunteer|member|driver"
)
# These name a subject only together with a word such as "id".
THINGS = re.compile("household|family|account|device|machine|vehicle|engine|unit|session|specimen|sample|batch|group")
KINDS = re.compile(
    "category|type|class|status|region|state|country|city|zip|postal|brand|model|code|level|grade|department"
)
MIN_SUBJECTS, MIN_UNNAMED_SUBJECTS = 8, 30
# Text is an identifier if this share of its cells are distinct. Below it, a subject counts as repeated.
DISTINCT_SHARE = 0.7
MIN_IDENTIFIER_ROWS = 8
# A row counter may have lost some of its numbers to the test set and to dropped rows.
COUNTER_DENSITY, MIN_COUNTER_ROWS = 0.4, 20
MEASURES = {"year", "yr", "age", "day", "week", "month", "hour", "time", "t", "x"}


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
    if len(stem) == 1 and SUBJECTS.fullmatch(stem[0]):
        return 3
    if len(stem) == 1 and len(parts) > 1 and THINGS.fullmatch(stem[0]):
        return 2 if "id" in parts or stem[0] not in ("group", "unit") else 0
    if parts == ["id"]:
        return 2
    return int(bool({"id", "uid", "uuid"} & {*parts[:1], *parts[-1:]}) and not any(map(KINDS.fullmatch, stem)))


def subject_column(features: Features, candidates: list[int]) -> int | None:
    """The column that most plainly names a repeated subject."""
    found = []
    for column in candidates:
        if strength := _naming_strength(features.names[column]):
            values = features.values[:, column]
            known = values[np.isfinite(values)]
            distinct = len(np.unique(known))
            enough = distinct >= (MIN_SUBJECTS if strength > 1 else MIN_UNNAMED_SUBJECTS)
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
    named = _naming_strength(name) > 0 or bool({"index", "row", "unnamed", "rownames"} & {*words(name)})
    if column in features.levels or named:
        return len(distinct) >= (DISTINCT_SHARE if len(known) >= MIN_COUNTER_ROWS else 1) * len(known)
    if len(distinct) < max(len(known), MIN_COUNTER_ROWS) or (MEASURES & {*words(name)[:1]} and len(words(name)) == 1):
        return False
    return bool(np.mean(np.diff(distinct) == 1) >= COUNTER_DENSITY)

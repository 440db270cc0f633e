"""Checks on a table, each reported as a finding with a stable code."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from fitdoctor.errors import InputError
from fitdoctor.tables.dataset import Dataset
from fitdoctor.tables.target import Target

MIN_ROWS = 8
RARE_CLASS_ROWS = 10
# Text is an identifier if this share of its cells are distinct.
DISTINCT_SHARE = 0.7
MIN_IDENTIFIER_ROWS = 20
# A row counter may have lost this share of its numbers to the test set and to dropped rows.
COUNTER_DENSITY = 0.4


@dataclass(frozen=True)
class Finding:
    code: str
    columns: Sequence[str]
    message: str


def listed(names: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def require_learnable(target: Target, where: str = "") -> None:
    """Refuse a target from which no model could learn."""
    _, first, counts = np.unique(target.values, return_index=True, return_counts=True)
    usual, name = target.labels(first[[counts.argmax()]]).tolist()[0], target.name
    if len(counts) == 1:
        raise InputError(f"The target {name!r} is constant{where}: it is always {usual!r}. Choose another column.")
    if counts.sum() < MIN_ROWS:
        raise InputError(
            f"A diagnosis needs at least {MIN_ROWS} rows with a target, and there are {counts.sum()}{where}."
        )
    if counts.max() == counts.sum() - 1:
        raise InputError(f"The target {name!r} is {usual!r} in all rows but one{where}. Add rows where it differs.")
    if target.classes is not None and np.count_nonzero(counts > 1) < 2:
        raise InputError(f"Fewer than two classes of {name!r} occur twice{where}. Merge classes, or add rows.")


def rare_classes(target: Target) -> list[Finding]:
    if target.classes is None:
        return []
    counts = np.bincount(target.values)
    rare = (counts < RARE_CLASS_ROWS) & (counts < counts.max())
    if not rare.any():
        return []
    shown = ", ".join(f"{label!r} ({n})" for label, n in zip(target.classes[rare].tolist(), counts[rare], strict=True))
    return [Finding("rare_class", [target.name], f"Classes with too few rows to learn or check well: {shown}.")]


def _is_identifier(values: np.ndarray, is_text: bool) -> bool:
    known = values[np.isfinite(values)]
    if len(known) < max(MIN_IDENTIFIER_ROWS, len(values) / 2):
        return False
    if is_text:
        return len(np.unique(known)) >= DISTINCT_SHARE * len(known)
    steps = np.diff(known)
    return bool(steps.min() >= 1 and np.mean(steps == 1) >= COUNTER_DENSITY and not np.any(known % 1))


def useless_columns(
    dataset: Dataset, keep: Collection[str], selected: Collection[str]
) -> tuple[list[str], list[Finding]]:
    """The constant columns and identifiers to leave out. Those that the model selects are only reported."""
    features = dataset.features
    found: dict[str, list[str]] = {"constant": [], "identifier": []}
    for column, name in enumerate(features.names):
        values = features.values[:, column]
        if name in keep:
            continue
        if np.isnan(values).all() or (values == values[0]).all():
            found["constant"].append(name)
        elif _is_identifier(values, column in features.levels):
            found["identifier"].append(name)
    if sum(map(len, found.values())) == len(features.names):
        found["identifier"] = []  # with nothing else to go on, 0, 1, 2, ... is the feature
    left_out, findings = [], []
    for code, why in (("constant", "the same in every row"), ("identifier", "a name or number for each row")):
        if dropped := [name for name in found[code] if name not in selected]:
            findings.append(Finding(code, dropped, f"Left out {listed(dropped)}: {why}."))
        if kept := [name for name in found[code] if name in selected]:
            findings.append(
                Finding(code, kept, f"Kept {listed(kept)}, since your model selects it, though it is {why}.")
            )
        left_out += dropped
    return left_out, findings

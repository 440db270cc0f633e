"""Checks on a table, each reported as a finding with a stable code."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fitdoctor.errors import InputError
from fitdoctor.tables import odd_values, roles
from fitdoctor.tables.copies import copied_patterns
from fitdoctor.tables.dataset import Dataset
from fitdoctor.tables.encode import FEW_LEVELS
from fitdoctor.tables.findings import Finding, rows_text
from fitdoctor.tables.leaks import find_leaks
from fitdoctor.tables.target import Target
from fitdoctor.text import named

MIN_ROWS = 8
MAX_TARGET = 1e60  # intervals take its fourth power
RARE_CLASS_ROWS = 10
STRAY_SHARE = 0.25


def require_learnable(target: Target, where: str = "") -> None:
    """Refuse a target from which no model could learn."""
    _, first, counts = np.unique(target.values, return_index=True, return_counts=True)
    usual, name = target.labels(first[[counts.argmax()]]).tolist()[0], target.name
    if len(counts) == 1:
        raise InputError(f"The target {name!r} is constant{where}: it is always {usual!r}. Choose another column.")
    if np.abs(target.values).max() > MAX_TARGET:
        raise InputError(f"The target {name!r} has values beyond {MAX_TARGET:g}. Rescale it, or mend those cells.")
    if (rows := counts.sum()) < MIN_ROWS:
        raise InputError(f"A diagnosis needs at least {MIN_ROWS} rows with a target, and there are {rows}{where}.")
    if counts.max() == rows - 1:
        raise InputError(f"The target {name!r} is {usual!r} in all rows but one{where}. Add rows where it differs.")
    if target.classes is not None and np.count_nonzero(counts > 1) < 2:
        raise InputError(f"Fewer than two classes of {name!r} occur twice{where}. Merge classes, or add rows.")


def refuse_broken_numbers(dataset: Dataset, exempt: Collection[str]) -> None:
    """A few stray words must not turn a column of numbers into categories."""
    for column, levels in dataset.features.levels.items():
        words = np.isnan(pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(float))
        codes, name = dataset.features.values[:, column], dataset.names[column]
        stray = np.isin(codes, np.flatnonzero(words))
        if name not in exempt and (~words).sum() > FEW_LEVELS and 0 < stray.mean() < STRAY_SHARE and words.sum() < 5:
            raise InputError(
                f"Column {name!r} holds numbers, but also {levels[int(codes[stray][0])]!r}. Make such cells missing, "
                "or keep the column as categories with --keep."
            )


def rare_classes(target: Target) -> list[Finding]:
    if target.classes is None:
        return []
    counts = np.bincount(target.values)
    rare = (counts < RARE_CLASS_ROWS) & (counts < counts.max())
    shown = [f"{label!r} ({n})" for label, n in zip(target.classes[rare].tolist(), counts[rare], strict=True)]
    message = (
        f"Classes with too few rows to learn or check well: {', '.join(shown[:8])}{' and more' * (len(shown) > 8)}."
    )
    return [Finding("rare_class", [target.name], message)] * bool(shown)


def with_subjects(dataset: Dataset, keep: Collection[str], selected: Collection[str]) -> tuple[Dataset, list[Finding]]:
    """The dataset grouped by a column that plainly names a repeated subject, if it has one."""
    column = roles.subject_column(
        dataset.features,
        [at for at, name in enumerate(dataset.names) if name not in keep],
        timed=dataset.structure.time is not None,
    )
    if column is None or len(dataset.names) == 1:
        return dataset, []
    name, codes = dataset.names[column], pd.factorize(dataset.features.values[:, column])[0]
    count, unknown = codes.max() + 1, codes < 0
    codes[unknown] = count + np.arange(unknown.sum())
    role = "Your model selects it, so it stays a feature" if name in selected else "It is no feature"
    message = f"{name!r} names {count:,} repeated subjects, so each stays on one side of every split. {role}. "
    grouped = replace(dataset, structure=replace(dataset.structure, groups=codes))
    return grouped.without([name] * (name not in selected)), [
        Finding("groups", [name], message + "--groups none undoes this.")
    ]


def _copies_in(dataset: Dataset, described: list[int]) -> np.ndarray | None:
    columns = [dataset.features.values[:, at] for at in described or range(len(dataset.names))]
    # The target has a say only where the features alone cannot tell a copy from chance.
    patterns = copied_patterns(columns) if len(columns) > 2 else None
    return copied_patterns([*columns, dataset.target.values.astype(float)]) if patterns is None else patterns


def with_copies_together(dataset: Dataset, dropped: Collection[str]) -> tuple[Dataset, list[Finding]]:
    """The dataset with copied rows as groups. A copy often gets a new identifier or timestamp."""
    features, structure = dataset.features, dataset.structure
    described = [at for at in range(len(features.names)) if not roles.is_identifier(features, at)]
    lasting = [at for at in described if at not in features.dates and features.names[at] not in dropped]
    patterns = _copies_in(dataset, described)
    if patterns is None and 0 < len(lasting) < len(described):
        patterns = _copies_in(dataset, lasting)
    if patterns is None:
        return dataset, []
    size = structure.size
    message = f"{size - len(np.unique(patterns)):,} rows are copies of other rows."
    if structure.time is None:
        message += " Copies stay on one side of every split."
        if structure.groups is not None:
            links = coo_array((np.ones(size), (patterns, size + structure.groups)), shape=(2 * size, 2 * size))
            patterns = connected_components(links, directed=False)[1][patterns]
        dataset = replace(dataset, structure=replace(structure, groups=patterns))
    return dataset, [Finding("duplicates", [], message)]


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
        if np.array_equal(values[:2], values[1::-1], equal_nan=True) and len(np.unique(values)) == 1:
            found["constant"].append(name)
        elif roles.is_identifier(features, column):
            found["identifier"].append(name)
    if sum(map(len, found.values())) == len(features.names):
        found["identifier"] = []  # with nothing else to go on, 0, 1, 2, ... is the feature
    left_out, findings = [], []
    for code, why in (("constant", "the same in every row"), ("identifier", "a name or number for each row")):
        if dropped := [name for name in found[code] if name not in selected]:
            findings.append(Finding(code, dropped, f"Left out {named(dropped)}: {why}."))
        if kept := [name for name in found[code] if name in selected]:
            findings.append(
                Finding(code, kept, f"Kept {named(kept)}, since your model selects it, though it is {why}.")
            )
        left_out += dropped
    return left_out, findings


def suspected_leaks(dataset: Dataset, time: object) -> tuple[list[str], list[Finding]]:
    """The columns to leave out, and a finding for each leak, also the doubtful ones that stay."""
    left_out, findings = [], []
    # A target that only grows follows the clock, and the clock is known at the time of predicting.
    clocks = [name for name in dataset.names if (isinstance(time, str) and name == time) or roles.is_clock(name)]
    candidates = [at for at, name in enumerate(dataset.names) if name not in clocks]
    for leak in find_leaks(dataset.features, dataset.target, candidates):
        names = [dataset.names[column] for column in leak.columns]
        left_out += names * (not leak.doubtful)
        findings.append(Finding("leak", names, f"Suspected leak in {named(names)}: {leak.how}.", leads=True))
    return left_out, findings


def _measured(dataset: Dataset, keep: Collection[str]) -> Iterator[tuple[str, np.ndarray]]:
    if dataset.target.classes is None and dataset.target.name not in keep:
        yield dataset.target.name, dataset.target.values
    features = dataset.features
    yield from (
        (features.names[at], features.values[:, at]) for at in features.numeric if features.names[at] not in keep
    )


def _marks_a_class(target: Target, rows: np.ndarray) -> bool:
    """An extreme value may be just what sets a rare class apart."""
    return target.classes is not None and np.bincount(target.values)[target.values[rows]].min() <= 10 * len(rows)


def odd_cells(dataset: Dataset, keep: Collection[str], positions: np.ndarray) -> tuple[np.ndarray, list[Finding]]:
    """Findings on codes, infinities and entry errors; and the rows to set aside for the last."""
    coded: dict[float, list[str]] = {}
    slips: dict[str, np.ndarray] = {}
    infinite, findings, target = [], [], dataset.target
    for name, column in _measured(dataset, keep):
        values = np.ascontiguousarray(column)
        if (code := odd_values.sentinel(values)) is not None:
            coded.setdefault(code, []).append(name)
        elif len(rows := odd_values.entry_errors(values)) and not _marks_a_class(target, rows):
            slips[name] = rows
        infinite += [name] * bool(np.isinf(values).any())
    for code, names in coded.items():
        message = f"{code:g} looks like a code for a missing value in {named(names)}. If so, pass --missing={code:g}."
        findings.append(Finding("sentinel", names, message, leads=dataset.target.name in names))
    if infinite:
        message = f"Infinite values in {named(infinite)} count as the nearest finite one, and are marked."
        findings.append(Finding("infinite", infinite, message))
    aside = np.unique(np.concatenate([[], *slips.values()])).astype(int)
    if not 0 < len(aside) <= max(odd_values.MAX_ERRORS, dataset.structure.size / 100):
        return aside[:0], findings
    flagged = positions[aside].tolist()
    message = (
        f"Set aside {rows_text(flagged)}, far beyond all others in {named([*slips])} and likely an entry error. "
        "The errors shown do not cover such rows; --keep with that column restores them."
    )
    return aside, [*findings, Finding("outliers", [*slips], message, rows=flagged)]

"""Checks on a table, each reported as a finding with a stable code."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fitdoctor.audit import roles
from fitdoctor.audit.copies import copied_patterns, most_telling
from fitdoctor.audit.findings import Finding
from fitdoctor.audit.leaks import Leak, find_leaks
from fitdoctor.data.dataset import Dataset
from fitdoctor.data.features import stray_word
from fitdoctor.data.target import Target
from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.text import listed, named

MIN_ROWS = 8
MAX_TARGET = 1e60  # intervals take its fourth power
RARE_CLASS_ROWS = 10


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
    for column, levels in dataset.features.levels.items():
        name = dataset.names[column]
        if name not in exempt and (word := stray_word(levels, dataset.features.values[:, column])) is not None:
            raise InputError(
                f"Column {name!r} holds numbers, but also {word!r}. Make such cells missing, "
                f"or keep the column as categories with {option('keep', [name])}."
            )


def rare_classes(target: Target) -> list[Finding]:
    if target.classes is None:
        return []
    counts = np.bincount(target.values)
    rare = (counts < RARE_CLASS_ROWS) & (counts < counts.max())
    if not rare.any():
        return []
    shown = [f"{label!r} ({n})" for label, n in zip(target.classes[rare].tolist(), counts[rare], strict=True)]
    return [Finding("rare_class", [target.name], f"Classes with too few rows to learn or check well: {listed(shown)}.")]


def with_subjects(dataset: Dataset, keep: Collection[str], selected: Collection[str]) -> tuple[Dataset, list[Finding]]:
    """The dataset grouped by a column that plainly names a repeated subject, if it has one."""
    candidates = [at for at, name in enumerate(dataset.names) if name not in keep]
    columns = roles.subject_columns(dataset.features, candidates, timed=dataset.structure.time is not None)
    if not 0 < len(columns) < len(dataset.names):
        return dataset, []
    names, codes = [dataset.names[at] for at in columns], pd.factorize(dataset.features.values[:, columns[0]])[0]
    count, unknown = codes.max() + 1, codes < 0
    codes[unknown] = count + np.arange(unknown.sum())
    left_out = [name for name in names if name not in selected]
    role = f"Left out {named(left_out)}" if left_out else "Your model selects it, so it stays a feature"
    message = f"{names[0]!r} names {count:,} repeated subjects, so each stays on one side of every split. {role}."
    grouped = replace(dataset, structure=replace(dataset.structure, groups=codes))
    return grouped.without(left_out), [Finding("groups", names, message)]


def _copies(dataset: Dataset, dropped: Collection[str]) -> np.ndarray | None:
    """A code per row that copies share. A copy often gets a new identifier, timestamp or batch name."""
    features, y = dataset.features, dataset.target.values.astype(float)
    described = [at for at in range(len(features.names)) if not roles.is_identifier(features, at)]
    lasting = [at for at in described if at not in features.dates and features.names[at] not in dropped]
    found = []
    for chosen in dict.fromkeys(
        tuple(each or range(len(features.names))) for each in (described, lasting or described)
    ):
        columns = [features.values[:, at] for at in chosen]
        # The target has a say only where the features alone cannot tell a copy from chance.
        patterns = copied_patterns(columns, y) if len(columns) > 2 else None
        found.append(copied_patterns([*columns, y], y) if patterns is None else patterns)
        if found[-1] is not None:
            break
    if (telling := most_telling(columns, y)) is not None:
        found.append(copied_patterns([*columns[:telling], *columns[telling + 1 :], y], y))
    return min((each for each in found if each is not None), key=lambda each: len(np.unique(each)), default=None)


def with_copies_together(dataset: Dataset, dropped: Collection[str]) -> tuple[Dataset, list[Finding]]:
    """The dataset with copied rows as groups."""
    structure, patterns = dataset.structure, _copies(dataset, dropped)
    if patterns is None:
        return dataset, []
    size = structure.size
    extra = size - len(np.unique(patterns))
    message = "1 row is a copy of another." if extra == 1 else f"{extra:,} rows are copies of other rows."
    if structure.time is None:
        message += " Copies stay on one side of every split."
        if structure.groups is not None:
            links = coo_array((np.ones(size), (patterns, size + structure.groups)), shape=(2 * size, 2 * size))
            patterns = connected_components(links, directed=False)[1][patterns]
        dataset = replace(dataset, structure=replace(structure, groups=patterns))
    return dataset, [Finding("duplicates", [], message)]


def constant_columns(dataset: Dataset, keep: Collection[str]) -> list[str]:
    def is_constant(values: np.ndarray) -> bool:
        return np.array_equal(values[:2], values[1::-1], equal_nan=True) and len(np.unique(values)) == 1

    columns = zip(dataset.names, dataset.features.values.T, strict=True)
    return [name for name, values in columns if name not in keep and is_constant(values)]


def identifiers(dataset: Dataset, keep: Collection[str]) -> tuple[list[str], list[str]]:
    """The columns that surely name the rows; and those that only look so, and may be measurements such as a cycle."""
    features = dataset.features
    sure: list[str] = []
    doubtful: list[str] = []
    for column, name in enumerate(features.names):
        if name in keep or not roles.is_identifier(features, column):
            continue
        if column in features.levels:
            tells_nothing = len(np.unique(features.values[:, column])) == dataset.structure.size
        else:
            tells_nothing = roles.is_sorted_by(dataset.target)
        (sure if tells_nothing or roles.is_named_as_identifier(name) else doubtful).append(name)
    # With nothing else to go on, 0, 1, 2, ... is the feature.
    return (sure, doubtful) if len(sure) + len(doubtful) < len(features.names) else ([], [])


def suspected_leaks(dataset: Dataset, time: object) -> list[tuple[list[str], Leak]]:
    """Each leak with its columns' names, in the table's order."""
    # A target that only grows follows the clock, and the clock is known at the time of predicting.
    clocks = [name for name in dataset.names if (isinstance(time, str) and name == time) or roles.is_clock(name)]
    # Where several columns would complete a formula, the user's order of columns must not decide.
    ordered = dataset.in_own_order
    candidates = [at for at, name in enumerate(ordered.names) if name not in clocks]
    leaks = [
        (sorted((ordered.names[column] for column in leak.columns), key=dataset.names.index), leak)
        for leak in find_leaks(ordered.features, dataset.target, candidates)
    ]
    return sorted(leaks, key=lambda pair: dataset.names.index(pair[0][0]))

"""Setting the test rows aside, before anything is learned from the table."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from fitdoctor.errors import InputError
from fitdoctor.plan import partition
from fitdoctor.tables import audit
from fitdoctor.tables.audit import Finding
from fitdoctor.tables.dataset import Dataset, column_position, make_dataset, rows_with_target
from fitdoctor.tables.features import as_table, column_names
from fitdoctor.workflow.inputs import stream

MIN_TEST_ROWS = 10
MIN_GROUPS_FOR_TEST = 10


@dataclass(frozen=True, eq=False)
class Intake:
    """A table made ready. `dataset` holds no test row, so nothing that is given it can read one."""

    dataset: Dataset
    test_rows: np.ndarray  # positions in the user's table
    rows_read: int
    findings: list[Finding]


def _seal(dataset: Dataset, test_size: float, seed: int) -> tuple[np.ndarray, np.ndarray, list[Finding]]:
    """The open rows and the test rows."""
    structure, rows = dataset.structure, np.arange(dataset.structure.size)
    if not 0 <= test_size < 1:
        raise InputError(f"The test size must be a share from 0 to under 1, such as 0.2, not {test_size}.")
    if test_size == 0:
        return rows, rows[:0], []
    if round(test_size * structure.size) < MIN_TEST_ROWS or structure.units < MIN_GROUPS_FOR_TEST:
        message = "No test set is kept: it would be too small to tell anything."
        return rows, rows[:0], [Finding("no_test_set", [], message)]
    kept, test = partition(structure, [1 - test_size, test_size], stream(seed, "test"))
    if lost := structure.size - len(kept) - len(test):
        message = f"{lost:,} rows are not used, so that the test rows are both later and of other groups."
        return kept, test, [Finding("unused_rows", [], message)]
    return kept, test, []


def take_in(
    X: Any,
    y: Any,
    *,
    task: str | None,
    groups: Any,
    time: Any,
    test_size: float,
    drop: Collection[str],
    keep: Collection[str],
    selected: Collection[str],
    seed: int,
) -> Intake:
    """Seal the test rows, then audit the others. Columns in `keep`, or `selected` by the model, always stay."""
    table = as_table(X)
    names = column_names(table)
    for name in (*drop, *keep):
        column_position(names, name)
    rows = rows_with_target(table, y)
    whole = make_dataset(table, y, task, groups, time, rows).without([str(name) for name in drop])
    audit.require_learnable(whole.target)
    open_rows, test, findings = _seal(whole, test_size, seed)
    dataset = whole.take(open_rows)
    audit.require_learnable(dataset.target, " outside the test set")
    if missing := len(table) - len(rows):
        findings.append(
            Finding("missing_target", [whole.target.name], f"Left out {missing:,} rows that have no target.")
        )
    findings += audit.rare_classes(whole.target)
    useless, found = audit.useless_columns(dataset, {str(name) for name in keep}, selected)
    return Intake(dataset.without(useless), rows[test], len(table), findings + found)

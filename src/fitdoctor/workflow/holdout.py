"""Setting the test rows aside, and auditing the others."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.errors import InputError
from fitdoctor.plan import partition
from fitdoctor.plan.dealing import deal
from fitdoctor.tables import audit, odd_values
from fitdoctor.tables.dataset import Dataset, column_position, make_dataset, rows_with_target
from fitdoctor.tables.features import Features, as_table, column_names, take
from fitdoctor.tables.findings import Finding, rows_text
from fitdoctor.tables.target import Target
from fitdoctor.text import counted, named
from fitdoctor.workflow.inputs import stream

MIN_TEST_ROWS = 10
MIN_GROUPS_FOR_TEST = 10


@dataclass(frozen=True)
class Roles:
    """What the user has said of the columns."""

    groups: Any = None  # None to look for a subject, or "none"
    time: Any = None
    drop: Collection[str] = ()
    keep: Collection[str] = ()
    audit: Collection[str] = ()
    selected: Collection[str] = ()  # by the user's model, which must therefore get them


@dataclass(frozen=True, eq=False)
class Intake:
    """A table made ready. Its datasets hold no test row, so nothing that is given them can read one."""

    dataset: Dataset
    other_way: Dataset | None  # with the suspected leaks if `dataset` lacks them, and otherwise without
    audited: Features | None  # columns that are no features, to check the error across
    open_rows: np.ndarray  # positions in the user's table
    unused_rows: np.ndarray
    test_rows: np.ndarray
    test_groups: np.ndarray | None
    rows_read: int
    rows_used: int
    findings: list[Finding]

    def sampled(self, count: int, seed: int) -> "Intake":
        """On about this many of the open rows, with classes in proportion and groups whole."""
        structure = self.dataset.structure
        if count >= 0.95 * structure.size or structure.units * count < MIN_GROUPS_FOR_TEST * structure.size:
            return self
        rows = np.flatnonzero(deal(structure, [count, structure.size - count], stream(seed, "sample")) == 0)
        message = (
            f"Diagnosed on a sample of {len(rows):,} of the {structure.size:,} rows outside the test set. The errors, "
            "verdict and forecast are for a table of that size. Finalizing uses all rows."
        )
        return replace(
            self,
            dataset=self.dataset.take(rows),
            other_way=self.other_way and self.other_way.take(rows),
            audited=self.audited and replace(self.audited, values=self.audited.values[rows]),
            open_rows=self.open_rows[rows],
            findings=[*self.findings, Finding("subsample", [], message)],
        )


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


def _structured(table: Any, y: Any, task: str | None, roles: Roles, rows: np.ndarray) -> tuple[Dataset, list[Finding]]:
    """What shapes the split is found on all rows, and on all columns, so that dropping one moves no test row."""
    declined = roles.groups is False or (isinstance(roles.groups, str) and roles.groups == "none")
    whole = make_dataset(table, y, task, None if declined else roles.groups, roles.time, rows, roles.selected)
    whole = whole.with_classes_in_order_of_appearance()
    audit.require_learnable(whole.target)
    audit.refuse_broken_numbers(whole, {*roles.drop, *roles.keep, *roles.audit, *roles.selected})
    subjects: list[Finding] = []
    if roles.groups is None:
        whole, subjects = audit.with_subjects(whole, roles.keep, roles.selected)
    whole, copies = audit.with_copies_together(whole, roles.drop)
    return whole, subjects + copies + audit.rare_classes(whole.target)


def _of_the_target(target: Target, missing: int) -> list[Finding]:
    findings = []
    if missing:
        findings.append(Finding("missing_target", [target.name], f"Left out {counted(missing, 'row')} with no target."))
    if target.merged:
        message = f"Labels that differ only in case or spaces count as one: {named(target.merged)}."
        findings.append(Finding("merged_labels", [target.name], message))
    return findings


def _of_reading(X: Any, dataset: Dataset) -> list[Finding]:
    """What `read_table` reported of the file, and of the columns that are still in use."""
    in_use = {*dataset.names, dataset.target.name}
    findings = [Finding(**finding) for finding in getattr(X, "attrs", {}).get("findings", [])]
    return [each for each in findings if not each.columns or in_use.intersection(each.columns)]


def _set_aside(rows: list[int], columns: list[str]) -> Finding:
    message = (
        f"Set aside {rows_text(rows)}, far beyond all others in {named(columns)} and likely an entry error. "
        "The errors shown do not cover such rows; --keep with that column restores them."
    )
    return Finding("outliers", columns, message, rows=rows)


def take_in(X: Any, y: Any, task: str | None, roles: Roles, test_size: float, seed: int) -> Intake:
    table = as_table(X)
    names = column_names(table)
    audited = [column_position(names, name) for name in roles.audit]
    for name in roles.drop:
        column_position(names, name)
    for name in roles.keep:  # keeping the target keeps its extreme values
        column_position([*names, str(getattr(y, "name", None) or "y")], name)
    rows = rows_with_target(table, y)
    whole, findings = _structured(table, y, task, roles, rows)
    open_rows, test, sealing = _seal(whole, test_size, seed)
    findings += sealing + _of_the_target(whole.target, len(table) - len(rows))

    dataset = whole.take(open_rows).without([*roles.drop, *roles.audit])
    audit.require_learnable(dataset.target, " outside the test set")
    wanted = {*roles.keep, roles.time} if isinstance(roles.time, str) else roles.keep
    useless, found = audit.useless_columns(dataset, wanted, roles.selected)
    findings += audit.values_as_text(dataset, {*roles.keep, *roles.selected}) + found
    dataset = dataset.without(useless)
    findings += odd_values.codes_and_infinities(dataset, roles.keep)
    aside, columns = odd_values.entry_errors(dataset, roles.keep)
    if len(aside):
        findings.append(_set_aside(rows[open_rows[aside]].tolist(), columns))
        dataset, open_rows = dataset.take(np.delete(np.arange(len(open_rows)), aside)), np.delete(open_rows, aside)
    plain_leaks, leaks = audit.suspected_leaks(dataset, roles.time)
    leaking = [name for leak in leaks for name in leak.columns]
    removed = [name for name in plain_leaks if name not in roles.keep and name not in roles.selected]
    other_way = dataset if removed else None
    if not removed and 0 < len(leaking) < len(dataset.names):
        other_way = dataset.without(leaking)
    dataset = dataset.without(removed)
    return Intake(
        dataset,
        other_way=other_way,
        audited=Features.of(take(table, rows[open_rows], audited)) if audited else None,
        open_rows=rows[open_rows],
        unused_rows=np.delete(np.arange(len(table)), rows[np.concatenate([open_rows, test])]),
        test_rows=rows[test],
        test_groups=None if whole.structure.groups is None else whole.structure.groups[test],
        rows_read=len(table),
        rows_used=len(rows),
        findings=[*_of_reading(X, dataset), *leaks, *findings],
    )

"""Setting the test rows aside, and auditing the others."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fitdoctor.audit import checks, odd_values
from fitdoctor.audit.findings import Finding
from fitdoctor.audit.interpolated import interpolated_rows
from fitdoctor.data.dataset import Dataset, column_position, make_dataset, rows_with_target
from fitdoctor.data.features import Features, as_table, column_names, take
from fitdoctor.data.target import Target
from fitdoctor.diagnosis.probes import Prober
from fitdoctor.diagnosis.screening import Guess, Roles, Screening
from fitdoctor.errors import InputError
from fitdoctor.interface import option
from fitdoctor.losses import Task
from fitdoctor.plan import partition
from fitdoctor.plan.dealing import deal
from fitdoctor.plan.seeds import stream
from fitdoctor.sweep import Workers
from fitdoctor.text import counted, listed, named

MIN_TEST_ROWS = 10
MIN_GROUPS_FOR_TEST = 10


@dataclass(frozen=True, eq=False)
class Intake:
    """A table made ready. Its datasets hold no test row, so nothing that is given them can read one."""

    dataset: Dataset
    audited: Features | None  # columns that are no features, to check the error across
    open_rows: np.ndarray  # positions in the user's table
    unused_rows: np.ndarray  # neither open nor sealed
    invalid_rows: np.ndarray  # those of them that no model may learn from
    test_rows: np.ndarray
    test_groups: np.ndarray | None
    groups: np.ndarray | None  # of all the rows that are not invalid
    rows_read: int
    findings: list[Finding]
    guesses: list[Guess]
    sample: tuple[Dataset, np.ndarray] | None = None  # all the open rows, and those of them in `dataset`

    @property
    def rows_used(self) -> int:
        return self.rows_read - len(self.invalid_rows)

    def otherwise(self, guess: Guess) -> Dataset:
        """The table had we guessed otherwise, sampled like the one in use."""
        if self.sample is None:
            return guess.otherwise(self.dataset)
        whole, rows = self.sample
        other = guess.otherwise(whole)
        size = other.structure.size
        return other.take(rows if size == whole.structure.size else np.arange(0, size, size // len(rows)))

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
            sample=(self.dataset, rows),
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
        message = (
            f"{lost:,} rows are neither validated nor tested on, so that the test rows are both later and of other "
            "groups. The model that is handed over learns from them too."
        )
        return kept, test, [Finding("unused_rows", [], message)]
    return kept, test, []


def _dataset_of(table: Any, y: Any, task: Task | None, roles: Roles, rows: np.ndarray) -> Dataset:
    declined = roles.groups is False or (isinstance(roles.groups, str) and roles.groups == "none")
    groups = None if declined else roles.groups
    whole = make_dataset(
        table, y, task, groups, roles.time, rows, roles.selected, [*roles.drop, *roles.audit, *roles.keep]
    )
    return whole.with_classes_in_order_of_appearance()


def _invalid(whole: Dataset, roles: Roles) -> tuple[np.ndarray, list[float], Finding | None]:
    """Rows that are no observations of the target; the codes that stand for its value; and what to say of them."""
    target = whole.target
    rows, codes = odd_values.coded_targets(whole, roles.keep)
    if len(rows):
        shown = listed(f"{code:g}" for code in codes)
        message = f"Left out {counted(len(rows), 'row')} whose {target.name!r} is {shown}, a code for no value."
        return rows, codes, Finding("sentinel", [target.name], message, leads=True)
    if target.name in roles.keep or not len(rows := interpolated_rows(whole.features, target)):
        return rows, [], None
    classes = named(dict.fromkeys(target.labels(rows).tolist()))
    message = (
        f"Left out {counted(len(rows), 'row')} of class {classes} that lie exactly between two others, as oversampling "
        "(SMOTE) makes them. Each would give its parents away."
    )
    return rows, [], Finding("interpolated", [target.name], message, leads=True)


def _of_the_target(target: Target, missing: int) -> list[Finding]:
    findings = []
    if missing:
        findings.append(Finding("missing_target", [target.name], f"Left out {counted(missing, 'row')} with no target."))
    if target.merged:
        message = f"Labels that differ only in case or spaces count as one: {named(target.merged)}."
        findings.append(Finding("merged_labels", [target.name], message))
    return findings


def _of_reading(X: Any, dataset: Dataset) -> list[Finding]:
    """What reading or converting reported of the table, and of the columns that are still in use."""
    in_use = {*dataset.names, dataset.target.name}
    findings = [Finding(**finding) for finding in getattr(X, "attrs", {}).get("findings", [])]
    told = {name for each in findings if each.code == "mixed_column" for name in each.columns}
    mixed = dataset.conversion.mixed
    findings += [Finding("mixed_column", [name], mixed[name]) for name in mixed if name not in told]
    return [each for each in findings if not each.columns or in_use.intersection(each.columns)]


def _converted(dataset: Dataset) -> list[Finding]:
    if not (converted := dataset.converted):
        return []
    message = (
        f"Text such as {next(iter(converted.values()))!r} was read as numbers, dates or times in {named(converted)}, "
        "and will be when predicting."
    )
    return [Finding("values_as_text", [*converted], message)]


def take_in(
    X: Any, y: Any, task: Task | None, roles: Roles, test_size: float, seed: int, workers: Workers | None = None
) -> Intake:
    table = as_table(X)
    names = column_names(table)
    audited = [column_position(names, name) for name in roles.audit]
    for name in roles.drop:
        column_position(names, name)
    for name in roles.keep:  # keeping the target keeps every row that has one
        column_position([*names, str(getattr(y, "name", None) or "y")], name)

    # What shapes the split is found on all rows, and on all columns, so that dropping one moves no test row.
    rows = rows_with_target(table, y)
    ungrouped = _dataset_of(table, y, task, roles, rows)
    of_target = _of_the_target(ungrouped.target, len(table) - len(rows))
    invalid, target_codes, left_out = _invalid(ungrouped, roles)
    if left_out:
        invalid, rows = rows[invalid], np.delete(rows, invalid)
        ungrouped = _dataset_of(table, y, task, roles, rows)
    checks.require_learnable(ungrouped.target)
    checks.refuse_broken_numbers(ungrouped, {*roles.drop, *roles.keep, *roles.audit, *roles.selected})
    whole, subjects = ungrouped, list[Finding]()
    if roles.groups is None:
        whole, subjects = checks.with_subjects(ungrouped, roles.keep, roles.selected)
    whole, copies = checks.with_copies_together(whole, roles.drop)
    open_rows, test, sealing = _seal(whole, test_size, seed)

    unwanted = [*roles.drop, *roles.audit]
    screening = Screening(whole.take(open_rows).without(unwanted), roles, Prober(seed, workers or Workers(1)))
    checks.require_learnable(screening.dataset.target, " outside the test set")

    def with_left_out_rows(used: Dataset) -> Dataset:
        both = np.union1d(rows[open_rows], invalid)
        return _dataset_of(table, y, used.target.task, roles, both).only(used.names).repaired(used.repairs, used.raw)

    def with_subjects_known(used: Dataset) -> Dataset:
        columns = [*used.names, *(name for name in subjects[0].columns if name not in (*used.names, *unwanted))]
        return ungrouped.take(open_rows).only(columns).repaired(used.repairs, used.raw)

    if left_out:
        undo = f"If they are real, use {option('keep', [whole.target.name])}."
        screening.guess(Guess(left_out, with_left_out_rows, True, undo, ("with them", "without")))
    for finding in subjects:
        undo = f"To predict for these same subjects, use {option('groups', 'none')}."
        screening.guess(Guess(finding, with_subjects_known, True, undo, ("for known subjects", "for new ones")))
    screening.run(rows[open_rows], target_codes)
    dataset = screening.dataset
    findings = [*screening.findings, *copies, *checks.rare_classes(whole.target), *sealing, *of_target]
    return Intake(
        dataset,
        audited=Features.of(take(table, rows[open_rows], audited)) if audited else None,
        open_rows=rows[open_rows],
        unused_rows=np.delete(np.arange(len(table)), rows[np.concatenate([open_rows, test])]),
        invalid_rows=np.delete(np.arange(len(table)), rows),
        test_rows=rows[test],
        test_groups=None if whole.structure.groups is None else whole.structure.groups[test],
        groups=whole.structure.groups,
        rows_read=len(table),
        findings=[*_of_reading(X, dataset), *_converted(dataset), *findings],
        guesses=screening.guesses,
    )

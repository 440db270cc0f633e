"""What is done to the open rows' columns before the diagnosis. Each step that is a guess can be measured and undone."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fitdoctor.audit import checks, odd_values
from fitdoctor.audit.findings import Finding
from fitdoctor.audit.leaks import BY_GAPS
from fitdoctor.data.dataset import Dataset
from fitdoctor.data.features import Repair
from fitdoctor.diagnosis.probes import Prober
from fitdoctor.interface import option, rows_text
from fitdoctor.text import counted, named

MAX_TRIED_ALONE = 5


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
class Guess:
    """A finding that rests on a guess, with the table as it would be had we guessed otherwise."""

    finding: Finding
    otherwise: Callable[[Dataset], Dataset]  # from the table in use
    other_has_it: bool  # whether it is that other table that has the column, the rows or the raw cells
    undo: str
    sides: tuple[str, str] = ("with", "without")
    # A wild cell may be nothing to the quick models, and ruin the diagnosed one.
    depends_on_the_model: bool = False


def pulled_in(
    dataset: Dataset, keep: Collection[str], selected: Collection[str], prober: Prober
) -> tuple[Dataset, np.ndarray, list[str]]:
    """With wild cells at the end of their column's usual range, unless the target bears them out.

    Also returns those cells' rows and columns.
    """
    rows, bounds = odd_values.wild_cells(dataset, keep)
    if not bounds:
        return dataset, rows, []
    tamed = dataset.repaired({name: Repair(bounds=ends) for name, ends in bounds.items()}, selected)
    as_written, of_tamed = prober.pair(dataset, tamed, including=rows)
    return dataset if as_written.beats(of_tamed) else tamed, rows, [*bounds]


@dataclass
class Screening:
    """Each step changes `dataset`, and says so in `findings`."""

    dataset: Dataset
    roles: Roles
    prober: Prober
    findings: list[Finding] = field(default_factory=list)
    guesses: list[Guess] = field(default_factory=list)

    def guess(self, guess: Guess) -> None:
        self.findings.append(guess.finding)
        self.guesses.append(guess)

    def _restoring(self, source: Dataset, columns: Collection[str]) -> Callable[[Dataset], Dataset]:
        return lambda used: source.only([name for name in source.names if name in used.names or name in columns])

    def _leave_out(self, finding: Finding, undo: str, source: Dataset) -> None:
        columns = list(finding.columns)
        self.guess(Guess(finding, self._restoring(source, columns), True, f"{undo}, use {option('keep', columns)}."))
        self.dataset = self.dataset.without(columns)

    def _leave_in(self, finding: Finding, undo: str) -> None:
        self.guess(Guess(finding, lambda used: used.without(finding.columns), False, undo))

    def _unselected(self, names: list[str], code: str, what: str) -> list[str]:
        """The others are reported, and stay."""
        if kept := [name for name in names if name in self.roles.selected]:
            finding = Finding(code, kept, f"Kept {named(kept)}, since your model selects it, though it is {what}.")
            if code == "constant":
                self.findings.append(finding)
            else:
                self._leave_in(finding, "If new rows will not follow its order, take it out of your model.")
        return [name for name in names if name not in kept]

    def _wanted(self) -> set[str]:
        return {*self.roles.keep, self.roles.time} if isinstance(self.roles.time, str) else {*self.roles.keep}

    def _borne_out(self, codes: dict[str, list[float]]) -> list[str]:
        """The columns whose codes predict the target better as numbers, as prices of 99 and 999 do."""
        columns = zip(self.dataset.names, self.dataset.features.values.T, strict=True)
        real = []
        for name, values in columns:
            rows = np.flatnonzero(np.isin(values, list({*codes.get(name, ())} - odd_values.UNMISTAKABLE)))
            if len(rows) and len(codes[name]) > 1:  # for one code, its marker says all that the number does
                repaired = self.dataset.repaired({name: Repair(tuple(codes[name]))})
                as_written, as_missing = self.prober.pair(self.dataset, repaired)
                real += [name] if as_written.beats(as_missing) else []
        return real

    def repair_codes(self, known: Collection[float]) -> None:
        features, exempt = self.dataset.features, self.roles.selected
        codes = odd_values.missing_codes(features, self._wanted(), known)
        if real := self._borne_out(codes):
            codes = odd_values.missing_codes(features, {*self._wanted(), *real}, known)
        values = dict(zip(features.names, features.values.T, strict=True))
        for code in sorted({code for each in codes.values() for code in each}):
            counts = {name: int(np.sum(values[name] == code)) for name, each in codes.items() if code in each}
            if holding := [name for name, count in counts.items() if count]:
                cells = counted(sum(counts.values()), "cell")
                message = f"{code:g} is taken as a missing value in {named(holding)} ({cells}), also when predicting."
                if raw := [name for name in holding if name in exempt]:
                    message += f" Your model selects {named(raw)}, so it gets the code as written."
                message += f" If it is a real value, use {option('keep', holding[:MAX_TRIED_ALONE])}."
                self.findings.append(Finding("sentinel", holding, message, leads=bool(raw)))
        self.dataset = self.dataset.repaired({name: Repair(tuple(each)) for name, each in codes.items()}, exempt)
        if infinite := odd_values.infinite_columns(self.dataset.features):
            message = f"Infinite values in {named(infinite)} count as the nearest finite one, and are marked."
            self.findings.append(Finding("infinite", infinite, message))

    def leave_out_constants(self) -> None:
        constant = checks.constant_columns(self.dataset, self._wanted())
        if useless := self._unselected(constant, "constant", "the same in every row"):
            self.findings.append(Finding("constant", useless, f"Left out {named(useless)}: the same in every row."))
            self.dataset = self.dataset.without(useless)

    def leave_out_leaks(self, aside: Collection[str]) -> None:
        """The columns in `aside` look like identifiers, and are judged as such."""
        source, kept = self.dataset, {*self.roles.keep, *self.roles.selected}
        searched = source.without(list(aside))
        # A wild cell would bend every line that is fitted.
        if len(wild := odd_values.wild_cells(searched, ())[0]):
            searched = searched.take(np.delete(np.arange(searched.structure.size), wild))
        leaks = checks.suspected_leaks(searched, self.roles.time)
        # A marker that merely predicts well may stand for a real value, such as a price of 99.
        leaks = [
            (names, leak) for names, leak in leaks if leak.sure or leak.how != BY_GAPS or names[0] not in source.repairs
        ]
        for goes in (True, False):
            alike = [(names, leak) for names, leak in leaks if goes == (leak.sure and kept.isdisjoint(names))]
            if not alike:
                continue
            columns = [name for names, _ in alike for name in names]
            told = [
                f"Suspected leak in {named(names)}: {leak.how}."
                if leak.sure
                else f"Possible leak in {named(names)}: {leak.how}, or nearly so."
                for names, leak in alike
            ]
            if len(told) > MAX_TRIED_ALONE:
                told[MAX_TRIED_ALONE - 1 :] = [f"And {len(told) - MAX_TRIED_ALONE + 1:,} more."]
            finding = Finding("leak", columns, " ".join(told), leads=True)
            stays = f"{'It is' if len(columns) == 1 else 'They are'} still in; if unknown at the time of predicting"
            if goes:
                self._leave_out(finding, f"Left out {named(columns)}; if known at the time of predicting", source)
            elif free := [name for name in columns if name not in self.roles.selected]:
                self._leave_in(finding, f"{stays}, use {option('drop', free)}.")
            else:
                self._leave_in(finding, f"{stays}, change your model.")

    def _helpful(self, doubtful: list[str], others: list[str]) -> list[str]:
        """Those of the doubtful columns that measurably lower the error, beside all but the `others`."""
        bare = self.dataset.without([*doubtful, *others])

        def help_together(names: list[str]) -> bool:
            with_them, without = self.prober.pair(self._restoring(self.dataset, names)(bare), bare)
            return with_them.beats(without)

        if not doubtful or not help_together(doubtful):
            return []
        alone = [name for name in doubtful if help_together([name])] if 1 < len(doubtful) <= MAX_TRIED_ALONE else []
        return alone or doubtful

    def leave_out_identifiers(self, sure: list[str], doubtful: list[str]) -> None:
        what, source = "a name or number for each row", self.dataset
        free = self._unselected([*sure, *doubtful], "identifier", what)
        if used := self._helpful([name for name in doubtful if name in free], [name for name in sure if name in free]):
            message = f"{named(used)} looks like {what}, but it predicts the target, so it is used."
            undo = f"If it only tells where a row stood in the file, use {option('drop', used)}."
            self._leave_in(Finding("counter", used, message, leads=True), undo)
        if useless := [name for name in source.names if name in free and name not in used]:
            finding = Finding("identifier", useless, f"Left out {named(useless)}: {what}.")
            levels = source.features.levels
            if all(len(levels.get(source.names.index(name), ())) == source.structure.size for name in useless):
                self.findings.append(finding)  # text that never repeats can tell nothing
                self.dataset = self.dataset.without(useless)
            else:
                self._leave_out(finding, "If it is a measurement that new rows will have", source)

    def pull_in_wild_cells(self, positions: np.ndarray) -> None:
        """`positions` are the rows' own in the user's table."""
        source = self.dataset
        self.dataset, rows, columns = pulled_in(source, self._wanted(), self.roles.selected, self.prober)
        if not columns:
            return
        where = positions[rows].tolist()
        message = f"A value of {named(columns)} lies far beyond all others, in {rows_text(where)}."
        if self.dataset is source:
            message += " The target bears it out, so it stands as written."
            self.findings.append(Finding("outliers", columns, message, rows=where))
            return
        message += " Such a row stays, and its value counts as the nearest usual one, also when predicting."
        if raw := [name for name in columns if name in self.roles.selected]:
            message += f" Your model selects {named(raw)}, so it gets the value as written."
        finding = Finding("outliers", columns, message, leads=bool(raw), rows=where)
        undo = f"Correct it or, if it is real, use {option('keep', columns)}."
        self.guess(Guess(finding, self._restoring(source, ()), True, undo, ("as written", "as taken"), True))

    def run(self, positions: np.ndarray, target_codes: Collection[float]) -> None:
        self.repair_codes(target_codes)
        self.leave_out_constants()
        sure, doubtful = checks.identifiers(self.dataset, self._wanted())
        self.leave_out_leaks([*sure, *doubtful])
        self.leave_out_identifiers(sure, doubtful)
        self.pull_in_wild_cells(positions)

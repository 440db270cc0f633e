"""A diagnosis and its test result as typed data, from which the report is written.

The fields are the keys of diagnosis.json and of `finalize --json`. Run folders hold both: give a new field a default.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import cattrs

from fitdoctor.analysis.forecast import Forecast
from fitdoctor.analysis.intervals import Estimate
from fitdoctor.analysis.scores import plain
from fitdoctor.analysis.verdict import Decomposition
from fitdoctor.audit.findings import Finding
from fitdoctor.losses import Metric, Task, metric_named, task_named

Data = dict[str, Any]  # plain data: a model's settings, or what a chart draws

_converter = cattrs.Converter(detailed_validation=False)
_converter.register_structure_hook(float, lambda value, _: math.nan if value is None else value)
_converter.register_structure_hook(Task, lambda name, _: task_named(name))
_converter.register_structure_hook(Metric, lambda name, _: metric_named(name))


class Stored:
    """A dataclass that goes to JSON and back. An unknown or infinite number is null there, and comes back NaN."""

    def to_dict(self) -> Data:
        return plain(self)

    @classmethod
    def from_dict(cls, data: Data) -> Self:
        return _converter.structure(data, cls)

    def __reduce__(self) -> tuple[Any, ...]:  # a metric holds lambdas, which pickle refuses
        return self.from_dict, (self.to_dict(),)


@dataclass(frozen=True)
class TargetSummary:
    name: str
    classes: list[Any] | None
    form: str = "number"  # or "duration" or "date", both counted in days


@dataclass(frozen=True)
class RowCounts:
    read: int
    used: int
    test: int


@dataclass(frozen=True)
class PlanSummary:
    folds: int
    repeats: int
    grouped: bool
    forward_in_time: bool
    rows: int
    seed: int


@dataclass(frozen=True)
class Candidate:
    name: str
    params: Data
    tuned: Data
    train: float
    cv: Estimate
    tied: bool  # with the best


@dataclass(frozen=True)
class DiagnosedModel(Candidate):
    chosen: bool  # by fitdoctor, and not given
    reason: str | None


@dataclass(frozen=True)
class Signal:
    """What the best model gains on the constant."""

    gain: float
    measurable: bool
    ranks_rows: bool


@dataclass(frozen=True)
class Floor:
    value: float
    high: float
    reached: float  # the lowest loss of any model


@dataclass(frozen=True)
class GivenFloor:
    value: float
    metric: Metric
    verdict: str
    below_ours: bool


@dataclass(frozen=True)
class TriedStep:
    action: str
    params: Data
    gain: Estimate
    measured: bool  # and not forecast


@dataclass(frozen=True)
class OfferedStep(TriedStep):
    code: str | None
    flags: str | None


@dataclass(frozen=True, kw_only=True)
class Scores:
    """The headline numbers in one metric."""

    train: float
    cv: Estimate
    baseline: float
    reached: float = math.nan
    floor: float


@dataclass(frozen=True, kw_only=True)
class Problem(Stored):
    """What was predicted, and the loss that it was judged by."""

    format: int = 1
    task: Task
    loss: Metric
    target: TargetSummary


@dataclass(frozen=True, kw_only=True)
class Record(Problem):
    """A diagnosis. docs/reading-a-diagnosis.md says what each field holds."""

    rows: RowCounts
    features: list[str]
    findings: list[Finding] = field(default_factory=list)
    plan: PlanSummary
    model: DiagnosedModel
    candidates: list[Candidate]
    dropped_early: list[str]
    baseline: float
    signal: Signal | None = None
    floor: Floor
    given_floor: GivenFloor | None
    verdict: str
    decomposition: Decomposition
    more_data: list[Forecast]
    more_data_outlook: str
    next_steps: list[OfferedStep]
    did_not_help: list[TriedStep]
    metric: Metric
    scores: dict[str, Scores]  # by the metric's name
    learning_curve: list[Data] = field(default_factory=list)
    validation_curves: list[Data]
    subgroups: Data = field(default_factory=dict)
    stable_features: list[Data] = field(default_factory=list)
    sparsity: Data | None = None
    illustrations: Data = field(default_factory=dict)
    options: Data


@dataclass(frozen=True)
class FinalRowCounts:
    fitted_for_test: int
    test: int
    refitted: int


@dataclass(frozen=True)
class FinalScores:
    test: Estimate | None
    cv: Estimate | None


@dataclass(frozen=True, kw_only=True)
class FinalResult(Problem):
    """What opening the test rows showed."""

    model: str
    features: list[str]
    rows: FinalRowCounts
    entry_errors: list[int]  # test rows that hold a value far beyond all others
    test: Estimate | None
    cv: Estimate
    scores: dict[str, FinalScores]
    untouched: bool

"""Model families. A family declares all that the rest needs to know of it, and `register` makes it a built-in one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from fitdoctor.data.dataset import Dataset
from fitdoctor.data.sample import Sample
from fitdoctor.errors import InputError
from fitdoctor.losses import Task
from fitdoctor.models.foreign import ForeignEngine, ForeignPredictor, configured
from fitdoctor.models.known_settings import SETTINGS, Setting
from fitdoctor.models.native import NativeEngine, Predictor
from fitdoctor.models.search import FixedSearch, Grid, Search, expand_grid, is_auto
from fitdoctor.plan import Plan
from fitdoctor.sweep import Engine, Settings


@dataclass(frozen=True)
class Part:
    """A class that a model file may hold. `fields` are the file's names, each as `name`, or as `name=attribute`."""

    name: str
    kind: type
    fields: str

    @property
    def attributes(self) -> dict[str, str]:
        return {field.partition("=")[0]: field.rpartition("=")[2] for field in self.fields.split()}


@dataclass(frozen=True)
class Contender:
    """A model with the settings to try."""

    name: str
    model: Any
    grid: Grid
    # One that we made gets the columns in an order of their own, so that the user's order cannot matter.
    ours: bool = True

    @property
    def family(self) -> "Family":
        return family_of(self.model)

    def search(self, dataset: Dataset) -> Search:
        return self.family.search(self.model, self.grid, dataset, by_user=False)


def changed_settings(model: Any) -> Settings:
    """The model's own settings that differ from its defaults."""
    try:
        defaults = type(model)().get_params(deep=False)
    except TypeError:  # it has required arguments
        defaults = {}
    own = model.get_params(deep=False)
    return {name: value for name, value in own.items() if name not in defaults or repr(value) != repr(defaults[name])}


def _rounded(settings: Settings) -> Settings:
    return {name: float(f"{value:.4g}") if name == "alpha" else value for name, value in settings.items()}


class Family:
    """One kind of model. The defaults suit any `NativeModel`."""

    labels: ClassVar[Mapping[str, str]]  # by each name that --model takes, its own first: what people are shown
    estimators: ClassVar[Mapping[Task, type]]
    order: ClassVar[int]  # of simplicity: among models that tie, the lowest wins
    saved: ClassVar[Sequence[Part]] = ()
    remedies: ClassVar[Sequence[Setting]] = ()
    built_in: ClassVar[bool] = True
    costly: ClassVar[bool] = False  # so that it is raced on large tables, and the first to go under a time budget
    derived: ClassVar[bool] = False  # from the other families' results, with no search of its own
    # The settings for a quick trial of `log_target`, or None if it is too slow for that.
    log_trial: ClassVar[Settings | None] = None

    @property
    def name(self) -> str:
        return next(iter(self.labels))

    def owns(self, model: Any) -> bool:
        # A subclass may fit differently, so it takes the general path.
        return type(model) in self.estimators.values()

    def label(self, name: str, task: Task) -> str:
        return self.labels[name]

    def shown(self, name: str, settings: Mapping[str, Any]) -> Settings:
        """The settings that are worth showing beside the label."""
        return {setting: value for setting, value in settings.items() if (setting, value) != ("log_target", False)}

    def suits(self, dataset: Dataset) -> bool:
        """Whether a diagnosis of this table should try it."""
        return dataset.target.task in self.estimators

    def grid(self, dataset: Dataset) -> Grid:
        return {}

    def contender(self, dataset: Dataset) -> Contender:
        return Contender(self.name, self.estimators[dataset.target.task](), self.grid(dataset))

    def described(self, name: str, given: Settings, dataset: Dataset) -> Contender:
        """The contender that --model names. What the text leaves open, or gives as auto, is tuned."""
        whole = self.contender(dataset)
        fixed = {setting: value for setting, value in given.items() if not is_auto(value)}
        grid = whole.grid
        if isinstance(grid, Mapping):
            grid = {setting: values for setting, values in grid.items() if setting not in fixed}
        return Contender(name, configured(whole.model, fixed), grid)

    def refuse_task(self, name: str, task: Task) -> None:
        if task not in self.estimators:
            raise InputError(f"{name} is not for {task.name}. Use ridge, say.")

    def search(self, model: Any, grid: Grid | None, dataset: Dataset, by_user: bool) -> Search:
        return FixedSearch(expand_grid(model, grid or {}))

    def variants(self, contender: Contender, candidates: Sequence[Settings]) -> dict[str, list[int]]:
        """The candidates of a panel's search by name, where they count as several models."""
        return {contender.name: list(range(len(candidates)))}

    def simplicity(self, name: str, settings: Settings, dataset: Dataset, plan: Plan) -> tuple[float, ...]:
        return (self.order,)

    def reason(self, name: str, tied: list[str], idle: Callable[[], bool], dataset: Dataset, plan: Plan) -> str | None:
        """Why it was chosen, where that is not plain. `idle` tells whether its first candidate would do as well."""
        return None

    def engine(self, model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Engine:
        return NativeEngine(model, candidates, dataset, seed)

    def learn(self, model: Any, sample: Sample, seed: int) -> Predictor:
        return configured(model, {}, seed).learn(*sample.arrays)

    def params(self, model: Any) -> Settings:
        """The settings that a diagnosis records."""
        return changed_settings(model)

    def spec_settings(self, model: Any) -> Settings:
        """Those that --model needs in order to give this very model."""
        tuned_if_open = {name: value for name, value in model.get_params().items() if name != "random_state"}
        return changed_settings(model) if type(self).grid is Family.grid else tuned_if_open

    def spec(self, model: Any) -> str | None:
        """The text for --model."""
        settings = _rounded(self.spec_settings(model)).items()
        texts = [f"{name}={'x'.join(map(str, v)) if isinstance(v, tuple | list) else v}" for name, v in settings]
        return f"{self.name}:{','.join(texts)}" if texts else self.name

    def code(self, model: Any) -> tuple[str, str]:
        """The imports, and the expression."""
        settings = ", ".join(f"{name}={value!r}" for name, value in _rounded(changed_settings(model)).items())
        module = type(model).__module__
        prefix, imports = ("fd", "fitdoctor as fd") if module.startswith("fitdoctor.") else (module, module)
        return f"import {imports}", f"{prefix}.{type(model).__name__}({settings})"

    def to_recipe(self, model: Any) -> dict[str, Any] | None:
        return {"estimator": type(model).__name__, "params": model.get_params()}

    def from_recipe(self, recipe: Mapping[str, Any]) -> Any:
        """None if the recipe is another family's."""
        kind = next((each for each in self.estimators.values() if each.__name__ == recipe.get("estimator")), None)
        params = recipe.get("params", {}).items()
        return kind and kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in params})


class Foreign(Family):
    """Any other estimator that follows scikit-learn's conventions."""

    built_in = False

    def label(self, name: str, task: Task) -> str:
        return name

    def engine(self, model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Engine:
        return ForeignEngine(model, candidates, dataset, seed)

    def learn(self, model: Any, sample: Sample, seed: int) -> Predictor:
        return ForeignPredictor.learn(model, sample, seed)

    def spec(self, model: Any) -> str | None:
        return None

    def to_recipe(self, model: Any) -> dict[str, Any] | None:
        return None


FOREIGN = Foreign()
FAMILIES: list[Family] = []  # simplest first


def register(family: Family) -> None:
    """Add a family to the panel, to --model, to the next steps, to the report and to the model file."""
    FAMILIES.append(family)
    FAMILIES.sort(key=lambda each: each.order)
    SETTINGS[:0] = family.remedies


def family_of(model: Any) -> Family:
    return next((family for family in FAMILIES if family.owns(model)), FOREIGN)


def family_named(name: str) -> Family:
    return next((family for family in FAMILIES if name in family.labels), FOREIGN)


def engine_for(model: Any, candidates: Sequence[Settings], dataset: Dataset, seed: int) -> Engine:
    return family_of(model).engine(model, candidates, dataset, seed)


def from_recipe(recipe: Mapping[str, Any]) -> Any:
    return next(model for family in FAMILIES if (model := family.from_recipe(recipe)) is not None)

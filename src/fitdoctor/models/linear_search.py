"""Grids for linear models that come from the data, and grow while the best candidate lies on an edge."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fitdoctor.data.dataset import Dataset
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.models.linear import LinearModel, check_settings, check_term_count
from fitdoctor.models.search import AUTO, expand_grid, is_auto
from fitdoctor.solvers.terms import monomials, term_count
from fitdoctor.sweep import Settings

MIXES = (0.0, 0.5, 1.0)
STEPS_PER_DECADE = 4
EXTENSION_STEPS = 6
# How far below its natural size a first path takes the penalty.
DECADES, MORE_FOR_RIDGE = 4, 2
# A path stops growing once a step gains less than this share, or its penalty is this far from its natural size.
NEGLIGIBLE_GAIN = 1e-4
MAX_DECADES = 12
# The search tries all degrees up to the first number of weights, and goes on to the second while that pays.
FIRST_WEIGHTS, MAX_WEIGHTS = 130, 1_000
FIRST_DEGREE, MAX_DEGREE = 10, 20
WORTHWHILE_GAIN = 0.01
# Rows × weights² that a degree may cost. A classifier passes over its rows hundreds of times, a regressor once.
MAX_WORK = {REGRESSION: 2e10, CLASSIFICATION: 1e9}
SAMPLE_ROWS = 1_000


def default_grid(model: LinearModel) -> dict[str, Any]:
    """Always the penalty; the degree and the mix unless the model sets them."""
    left_open = {"degree": model.degree == 1, "l1_ratio": model.l1_ratio == 0, "alpha": True}
    return {name: AUTO for name, is_open in left_open.items() if is_open}


class LinearSearch:
    """A grid in which `degree`, `l1_ratio` and `alpha` may be "auto"."""

    def __init__(self, model: LinearModel, grid: Mapping[str, Any], dataset: Dataset, *, to_zero: bool = True) -> None:
        self.model, self.grid, self.dataset, self.to_zero = model, grid, dataset, to_zero
        target = dataset.target
        self._outputs = 1 if target.classes is None or len(target.classes) == 2 else len(target.classes)
        # No standardised term's gradient exceeds this, so neither does any useful L1 penalty.
        self._spread = 0.5 if target.classes is not None else float(np.std(target.values)) or 1.0
        self._unit = self._spread if target.classes is None else 1.0
        self._auto = {name for name in ("degree", "l1_ratio", "alpha") if is_auto(grid.get(name))}

    def _setting(self, settings: Settings, name: str) -> Any:
        return settings.get(name, getattr(self.model, name))

    def _terms(self, degree: int) -> int:
        return term_count(self.dataset.encoded_width, degree)

    def _affordable(self, degree: int) -> bool:
        weights, rows = self._terms(degree) * self._outputs, self.dataset.structure.size
        return (
            degree <= MAX_DEGREE and weights <= MAX_WEIGHTS and rows * weights**2 <= MAX_WORK[self.dataset.target.task]
        )

    def _first_degrees(self) -> list[int]:
        cheap = (d for d in range(3, FIRST_DEGREE + 1) if self._terms(d) * self._outputs <= FIRST_WEIGHTS)
        return [1, *filter(self._affordable, (2, *cheap))]

    def _term_sizes(self, settings: Settings) -> tuple[float, float]:
        """The least and greatest standard deviation of the terms, as the penalty sees them."""
        if self._setting(settings, "scale"):
            return 1.0, 1.0
        size, features = self.dataset.structure.size, self.dataset.features
        rows = np.arange(0, size, max(1, size // SAMPLE_ROWS))
        terms = monomials(self.dataset.encoder(rows).encode(features, rows), self._setting(settings, "degree"))
        with np.errstate(over="ignore", invalid="ignore"):
            sizes = terms.std(axis=0)
        sizes = sizes[(sizes > 0) & (sizes < 1e100)]
        return (sizes.min(), sizes.max()) if len(sizes) else (1.0, 1.0)

    def _natural_alpha(self, ratio: float, size: float = 1.0) -> float:
        """The penalty that about halves a weight, on a term of this size."""
        return 1 / (ratio / (self._unit * size) + (1 - ratio) / size**2)

    def _path(self, settings: Settings, steps: range) -> list[Settings]:
        """Candidates at steps on a lattice that all degrees share, and that follows the target's units."""
        natural = self._natural_alpha(self._setting(settings, "l1_ratio"))
        return [settings | {"alpha": natural * 10 ** (step / STEPS_PER_DECADE)} for step in steps]

    def _step(self, settings: Settings, alpha: float) -> int:
        return round(STEPS_PER_DECADE * np.log10(alpha / self._natural_alpha(self._setting(settings, "l1_ratio"))))

    def _first_path(self, settings: Settings) -> list[Settings]:
        if "alpha" not in self._auto:
            return [settings]
        check_settings(self.model.get_params() | settings)
        ratio, degree = self._setting(settings, "l1_ratio"), self._setting(settings, "degree")
        check_term_count(self.dataset.encoded_width, degree)
        least, greatest = self._term_sizes(settings)
        top = min(
            self._spread * greatest / ratio if ratio else np.inf,
            100 * self._terms(degree) * greatest**2 / (1 - ratio) if ratio < 1 else np.inf,
        )
        # Slight penalties are slow to fit on wide tables and on classes, and are added only if they are called for.
        wide = self._terms(degree) >= self.dataset.structure.size / 2
        decades = DECADES - wide - (self.dataset.target.task is CLASSIFICATION)
        if ratio == 0:  # ridge fits every penalty from one factorisation
            decades += MORE_FOR_RIDGE
        bottom = self._natural_alpha(ratio, least) / 10**decades
        return self._path(settings, range(self._step(settings, bottom), self._step(settings, top) + 3))

    def first(self) -> list[Settings]:
        # A mix is set on the standardised target. The same l1_ratio would act otherwise in other units.
        ratios = [mix * self._unit / (mix * self._unit + (1 - mix)) for mix in MIXES]
        automatic = {"degree": self._first_degrees(), "l1_ratio": ratios, "alpha": [0.0]}
        grid = {name: automatic[name] if name in self._auto else values for name, values in self.grid.items()}
        return [each for settings in expand_grid(self.model, grid) for each in self._first_path(settings)]

    def _longer_path(self, best: Settings, losses: Mapping[float, float]) -> list[Settings]:
        alphas = sorted(losses)
        if best["alpha"] == 0 or alphas[0] < best["alpha"] < alphas[-1]:
            return []
        downward, step = best["alpha"] == alphas[0], self._step(best, best["alpha"])
        neighbour = losses[alphas[1 if downward else -2]]
        flat = neighbour - losses[best["alpha"]] <= NEGLIGIBLE_GAIN * neighbour
        if flat or abs(step) >= MAX_DECADES * STEPS_PER_DECADE:
            return [best | {"alpha": 0.0}] if downward and self.to_zero else []
        return self._path(
            best, range(step - EXTENSION_STEPS, step) if downward else range(step + 1, step + 1 + EXTENSION_STEPS)
        )

    def _higher_degree(self, best: Settings, tried: Sequence[tuple[Settings, float]]) -> list[Settings]:
        lowest = min(loss for _, loss in tried)
        others = [loss for settings, loss in tried if settings["degree"] != best["degree"]]
        on_edge = best["degree"] == max(settings["degree"] for settings, _ in tried)
        if (
            not on_edge
            or not self._affordable(best["degree"] + 1)
            or lowest > (1 - WORTHWHILE_GAIN) * min(others, default=np.inf)
        ):
            return []
        same = [
            settings | {"degree": best["degree"] + 1} for settings, _ in tried if settings["degree"] == best["degree"]
        ]
        return self._first_path(same[0]) if "alpha" in self._auto else same

    def more(self, candidates: Sequence[Settings], losses: np.ndarray) -> list[Settings]:
        """For each kind of penalty, what lies beyond its best candidate, if that is on an edge."""
        kinds = defaultdict(list)
        for settings, loss in zip(candidates, np.nan_to_num(losses, nan=np.inf).tolist(), strict=True):
            kinds[self._setting(settings, "l1_ratio"), self._setting(settings, "scale")].append((settings, loss))
        more = []
        for tried in kinds.values():
            best, lowest = min(tried, key=lambda pair: pair[1])
            if not np.isfinite(lowest):
                continue
            if "alpha" in self._auto:
                path = {each["alpha"]: loss for each, loss in tried if each.get("degree") == best.get("degree")}
                more += self._longer_path(best, path)
            if "degree" in self._auto:
                more += self._higher_degree(best, tried)
        return more

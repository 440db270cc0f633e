"""Problems whose true function and noise are known, and learners to diagnose on them.

The methods' constants were set on DEVELOPMENT. REPORTING has other problems and seeds, and is only scored.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from harness import correlated_columns
from scipy.special import softmax
from sklearn import ensemble, neighbors, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import fitdoctor as fd

LEVELS = np.array(list("abcdef"))
EFFECTS = np.array([-1.2, 0.9, 0.1, -0.4, 1.5, -0.9])
GROUP_SIZE = 4


@dataclass
class Problem:
    """`function` gives the mean, or one score per class after the first. `noise` is its share of the variance."""

    columns: int
    function: Callable
    noise: float | None = None  # None for classes
    inputs: str = "uniform"  # or normal, correlated, skewed, categorical (the first two columns), grouped
    tails: float | None = None  # degrees of freedom of Student's t

    def draw_inputs(self, rows, rng):
        if self.inputs == "correlated":
            return correlated_columns(rows, self.columns, rng)
        if self.inputs == "skewed":
            x = correlated_columns(rows, self.columns, rng, 0.4)
            x[:, 1::3], x[:, 2::3] = np.expm1(0.6 * x[:, 1::3]), np.sign(x[:, 2::3] - 0.5)
            return x
        shape = rows, self.columns
        x = rng.normal(size=shape) if self.inputs == "normal" else rng.uniform(-2, 2, shape)
        if self.inputs == "categorical":
            x[:, :2] = rng.integers(len(LEVELS), size=(rows, 2))
        if self.inputs == "grouped":
            x[:, 1:] = x[np.arange(rows) // GROUP_SIZE * GROUP_SIZE, 1:]
        return x

    @cached_property
    def noise_variance(self):
        signal = self.function(self.draw_inputs(50_000, np.random.default_rng(0)).T).var()
        return signal * self.noise / (1 - self.noise) if signal else 1.0

    def draw(self, rows, rng):
        """The table, its targets, their true means or probabilities, and the groups."""
        x = self.draw_inputs(rows, rng)
        truth, groups = self.function(x.T), np.arange(rows) // GROUP_SIZE if self.inputs == "grouped" else None
        if self.noise is None:
            scores = np.column_stack([np.zeros(rows), np.transpose(truth)])
            truth, y = softmax(scores, axis=1), (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
        else:
            errors = (
                rng.standard_t(self.tails, rows) * np.sqrt(1 - 2 / self.tails) if self.tails else rng.normal(size=rows)
            )
            if groups is not None:
                errors = (errors + rng.normal(size=rows)[groups]) / np.sqrt(2)
            y = truth + np.sqrt(self.noise_variance) * errors
        if self.inputs == "categorical":
            x = pd.DataFrame(x).rename(columns=str)
            x = x.assign(**{name: LEVELS[x[name].astype(int)] for name in ("0", "1")})
        return x, y, truth, groups


def effect(codes):
    return EFFECTS[codes.astype(int)]


DEVELOPMENT = {
    "line": Problem(5, lambda x: x[0] - 0.5 * x[1] + 0.8 * x[2], 0.4, "normal"),
    "parabola": Problem(1, lambda x: x[0] ** 2 + x[0], 0.2),
    "waves": Problem(3, lambda x: np.sin(2 * x[0]) + np.cos(x[1]), 0.05),
    "friedman": Problem(
        10,
        lambda x: 10 * np.sin(np.pi * (x[0] + 2) * (x[1] + 2) / 16) + 1.25 * x[2] ** 2 + 2.5 * x[3] + 1.25 * x[4],
        0.15,
    ),
    "stairs": Problem(4, lambda x: np.floor(x[0]) + 2 * (x[1] > 0.5), 0.25),
    "product": Problem(6, lambda x: x[0] * x[1] + x[2], 0.5, "normal"),
    "noise": Problem(6, lambda x: 0 * x[0], 1),
    "categories": Problem(4, lambda x: effect(x[0]) + effect(x[1]) * x[2], 0.3, "categorical"),
    "wide": Problem(80, lambda x: x[3] - x[20] + x[41], 0.35, "correlated"),
    "heavy tails": Problem(3, lambda x: x[0] + np.abs(x[1]), 0.4, tails=4),
    "grouped": Problem(4, lambda x: x[0] + x[1] ** 2 / 2, 0.4, "grouped"),
    "logistic": Problem(5, lambda x: 1.5 * x[0] - x[1], inputs="normal"),
    "ring": Problem(3, lambda x: 2 * (x[0] ** 2 + x[1] ** 2 - 2.5)),
    "three classes": Problem(4, lambda x: [2 * x[0] + x[1], 2 * np.abs(x[1]) - 2]),
    "coin": Problem(5, lambda x: 0 * x[0]),
}
REPORTING = {
    "plane": Problem(8, lambda x: x[0] + x[1] - x[4] + 0.3 * x[7], 0.25, "correlated"),
    "faint line": Problem(4, lambda x: x[0] + x[2], 0.75),
    "cubic": Problem(2, lambda x: x[0] ** 3 - 2 * x[0] + x[1], 0.3),
    "bump": Problem(4, lambda x: np.exp(-(x[0] ** 2) - x[1] ** 2 / 2), 0.04),
    "saturating": Problem(7, lambda x: np.tanh(2 * x[0]) + np.exp(x[1] / 2) + np.abs(x[2]), 0.45),
    "steps": Problem(5, lambda x: 1.0 * (x[0] > -0.7) + 2.0 * (x[1] > 0.3) * (x[2] > -1), 0.2),
    "checkerboard": Problem(3, lambda x: np.sign(x[0] * x[1]), 0.35),
    "interactions": Problem(6, lambda x: x[0] * np.sin(x[1]) + 0.5 * x[2] * x[3], 0.2),
    "no signal": Problem(12, lambda x: 0 * x[0], 1, "normal"),
    "categorical": Problem(5, lambda x: effect(x[0]) - 0.7 * effect(x[1]) + np.sin(x[2]), 0.4, "categorical"),
    "wide, sparse": Problem(150, lambda x: 2 * x[7] + x[60] - x[61] + x[130], 0.3, "normal"),
    "heavy-tailed": Problem(4, lambda x: x[0] ** 2 - x[3], 0.35, tails=3),
    "subjects": Problem(5, lambda x: np.sin(x[0]) + x[1] - 0.5 * x[2], 0.45, "grouped"),
    "binary, linear": Problem(7, lambda x: x[0] + x[3] - 1.5 * x[5] - 0.5, inputs="correlated"),
    "binary, crossed": Problem(4, lambda x: 2.5 * x[0] * x[1]),
    "binary, wavy": Problem(2, lambda x: 3 * (x[1] - 1.2 * np.sin(1.5 * x[0]))),
    "four classes": Problem(3, lambda x: [2.5 * x[0], 2.5 * x[1], 2 - 1.5 * x[0] ** 2 - x[2]]),
    "binary, no signal": Problem(8, lambda x: 0 * x[0] - 0.8),
}


def learners(problem):
    def make(module, name, *arguments, **settings):
        return getattr(module, name + ("Classifier" if problem.noise is None else "Regressor"))(*arguments, **settings)

    slight = 1e-4 if problem.noise is None else 0.0
    width = problem.columns + 10 * (problem.inputs == "categorical")
    high = {1: 9, 2: 6, 3: 5, 4: 4, 5: 3, 6: 3, 7: 3}.get(width, 2 if width < 20 else 1)

    def true_form(x, columns=0):
        return np.column_stack([np.transpose(problem.function(x.T)), x[:, :columns]])

    # Told the true function's form, these are the well-fitted cases that even the balance.
    informed = {
        f"true form and {extra} columns": make_pipeline(
            FunctionTransformer(true_form, kw_args={"columns": extra}), make(fd, "Linear", alpha=1e-4)
        )
        for extra in (0, 1, 2, 3)
    }
    return ({} if problem.function is None or problem.inputs == "categorical" else informed) | {
        "additive": make(fd, "Additive"),
        "linear": make(fd, "Linear", alpha=slight),
        "strong ridge": make(fd, "Linear", alpha=0.5 if problem.noise is None else 2.0),
        "quadratic lasso": make(fd, "Linear", 2 if width < 20 else 1, 0.01 if problem.noise is None else 0.03, 1),
        "high degree": make(fd, "Linear", high, 10 * slight + 1e-6),
        "shallow tree": make(tree, "DecisionTree", max_depth=2),
        "full tree": make(tree, "DecisionTree"),
        "1 neighbour": make_pipeline(StandardScaler(), make(neighbors, "KNeighbors", 1)),
        "15 neighbours": make_pipeline(StandardScaler(), make(neighbors, "KNeighbors", 15)),
        "forest": make(ensemble, "ExtraTrees", 15, min_samples_leaf=4, max_features=min(1.0, 20 / width)),
        "small network": make(fd, "MLP", (16,), 0.003, 0.01, 40),
    }

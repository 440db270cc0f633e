"""How often 95% ranges hold the true loss, and how wide they are.

    python benchmarks/ranges.py classes|small [--development] [--tables N]

`classes` varies the share of positives, the rows and the kind of split. `small` has the problems of known_truth.py at
100 rows. The truth is the mean loss on new rows of fits on fresh tables, at the folds' training size.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from calibration_cases import numeric, table_of, true_parts
from harness import print_header, print_row
from known_truth import DEVELOPMENT, REPORTING, learners
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

import fitdoctor as fd
from fitdoctor.analysis.intervals import estimate
from fitdoctor.data.dataset import make_dataset
from fitdoctor.losses import BRIER, CLASSIFICATION, REGRESSION, SQUARED_ERROR, WRONG_CLASS
from fitdoctor.models.registry import engine_for
from fitdoctor.plan import make_plan
from fitdoctor.sweep import Request, Workers, fill

MODELS = fd.LinearClassifier(alpha=0.01), DecisionTreeClassifier(max_depth=3, random_state=0), KNeighborsClassifier()
# Name, rows, rows per group, and repeats of 5 folds; 0 repeats stands for one split with a fifth held out.
LAYOUTS = ("100 rows", 100, 1, 3), ("1,000 rows", 1000, 1, 1), ("200 groups", 1000, 5, 1), ("one split", 1000, 1, 0)
SLOW_LEARNERS = "small network", "forest"


def swept(model, dataset, cv, repeats, losses):
    plan = make_plan(cv, dataset.structure, dataset.target.values, np.random.default_rng(0), repeats)
    return fill(engine_for(model, [{}], dataset, 0), plan, Request(losses, training_rows=0), Workers(1), "")


def draw_classes(rows, group_size, slope, offset, rng):
    """A group's rows share their class. A table needs two positive groups to be fitted at all."""
    x = rng.normal(size=(rows // group_size, 3))
    chance, groups = expit(slope * x[:, 0] + offset), np.arange(rows) // group_size
    y = rng.random(len(x)) < chance
    if y.sum() < 2:
        return draw_classes(rows, group_size, slope, offset, rng)
    x = x[groups] + [0, 1, 1] * rng.normal(size=(rows, 3))
    return x, y[groups].astype(int), chance[groups], groups if group_size > 1 else None


def true_losses(model, x, y, new_x, chance):
    predicted = clone(model).fit(x, y).predict_proba(new_x)[:, 1]
    brier = np.square(predicted - chance) + chance * (1 - chance)
    return np.where(predicted > 0.5, 1 - chance, chance).mean(), brier.mean()


def class_cases(development, tables):
    rng = np.random.default_rng(0 if development else 1)
    for share in (0.02, 0.05, 0.5):
        for slope in (1, 6) if development else (0.5, 4):
            normal = rng.normal(size=100_000)
            offset = brentq(lambda c, z=slope * normal, share=share: expit(z + c).mean() - share, -50, 50)
            for layout, rows, group_size, repeats in LAYOUTS:
                shape, size = (group_size, slope, offset, rng), rows * 4 // 5
                for model in MODELS:
                    fresh = ((draw_classes(size, *shape), draw_classes(2_000, *shape)) for _ in range(20))
                    truths = np.mean([true_losses(model, *old[:2], new[0], new[2]) for old, new in fresh], axis=0)
                    for _ in range(tables):
                        x, y, _, groups = draw_classes(rows, *shape)
                        cv = 5 if repeats else [tuple(fd.split(x, y, (0.8, 0.2)))]
                        dataset = make_dataset(x, y, CLASSIFICATION, groups)
                        sweep = swept(model, dataset, cv, repeats or 1, (WRONG_CLASS, BRIER))
                        for loss, truth in zip((WRONG_CLASS, BRIER), truths, strict=True):
                            yield (layout, f"{share:.0%}"), loss, truth, sweep


def small_cases(development, tables):
    for name, problem in (DEVELOPMENT if development else REPORTING).items():
        task, loss = (REGRESSION, SQUARED_ERROR) if problem.noise else (CLASSIFICATION, BRIER)
        for learner, model in learners(problem).items():
            if learner in SLOW_LEARNERS or problem.tails:
                continue
            parts, _ = true_parts(problem, model, 64, 20)
            for seed in range(tables):
                x, y, _, groups = table_of(name, problem, 100, seed)
                sweep = swept(model, make_dataset(numeric(x), y, task, groups), 5, 3, (loss,))
                yield ("100 rows", learner), loss, parts.noise + parts.bias2 + parts.variance, sweep


def report(cases):
    """Widths are relative to the truth."""
    rows = []
    for case, loss, truth, sweep in cases:
        found = estimate(sweep, loss)
        scores = found.low <= truth <= found.high, (found.high - found.low) / truth
        rows += [(", ".join(case), loss.name, *scores), ("all", loss.name, *scores)]
    print_header("Case", "Loss", "Ranges", "Held", "Median width")
    for key, some in pd.DataFrame(rows, columns=["case", "loss", "held", "width"]).groupby(["case", "loss"]):
        print_row(*key, len(some), f"{some.held.mean():.1%}", f"{some.width.median():.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", choices=["classes", "small"])
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--tables", type=int)
    arguments = parser.parse_args()
    cases, tables = (class_cases, 50) if arguments.cases == "classes" else (small_cases, 6)
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        report(cases(arguments.development, arguments.tables or tables))

"""Random problems and learners: what one table shows of each learning curve, beside the curve's true course."""

import warnings
from dataclasses import astuple

import numpy as np
from calibration_cases import true_parts
from known_truth import Problem
from sklearn import ensemble, neighbors, tree
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import fitdoctor as fd
from fitdoctor.analysis.forecast import FACTORS
from fitdoctor.data.dataset import make_dataset
from fitdoctor.diagnosis.examination import own_contender
from fitdoctor.diagnosis.study import Study
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.solvers.terms import term_count
from fitdoctor.sweep import Workers

SHAPES = (
    lambda a, _: a,
    lambda a, _: np.sin(2 * a),
    lambda a, _: 1.5 * np.abs(a),
    lambda a, _: 2.0 * (a > 0.4),
    lambda a, _: 1.5 * np.tanh(2 * a),
    lambda a, b: a * b,
    lambda a, b: 2.0 * (a > 0) * np.cos(b),
)
# Fresh tables behind the true loss, at each factor.
FITS = {2: 4, 4: 2, 10: 2}


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_function(rng, columns, size):
    """A sum of terms of falling weight, a random share of them straight."""
    count = rng.integers(1, 2 * columns + 2)
    weights = rng.choice([-1, 1], count) / np.arange(1, count + 1) ** rng.uniform(0.2, 1.5)
    weights *= size / np.linalg.norm(weights)
    shapes = np.where(rng.random(count) < rng.uniform(0, 1.3), 0, rng.integers(len(SHAPES), size=count))
    terms = list(zip(weights, shapes, rng.integers(columns, size=(count, 2)), strict=True))
    return lambda x: sum(weight * SHAPES[shape](*x[pair]) for weight, shape, pair in terms)


def random_problem(rng):
    columns, inputs = round(log_uniform(rng, 1, 60)), rng.choice(["uniform", "normal", "correlated", "skewed"])
    if rng.random() < 0.6:
        tails = 4 if rng.random() < 0.2 else None
        return Problem(columns, random_function(rng, columns, 1), log_uniform(rng, 0.02, 0.9), inputs, tails)
    scores = [random_function(rng, columns, log_uniform(rng, 0.7, 6)) for _ in range(rng.choice([1, 1, 2, 3]))]
    return Problem(columns, lambda x: [score(x) for score in scores], inputs=inputs)


def random_learner(rng, problem):
    def make(module, name, *arguments, **settings):
        return getattr(module, name + ("Classifier" if problem.noise is None else "Regressor"))(*arguments, **settings)

    degree = int(rng.choice([each for each in range(1, 9) if term_count(problem.columns, each) <= 130]))
    options = [
        (3, make(fd, "Linear", 1, log_uniform(rng, 1e-5, 3))),
        (3, make(fd, "Linear", degree, log_uniform(rng, 1e-5, 1))),
        (2, make(fd, "Linear", degree, log_uniform(rng, 2e-3, 0.2), 1)),
        (1, make(fd, "Additive")),
        (0.3, make(fd, "Kernel")),
        (2, make(fd, "Boosting", int(rng.integers(1, 6)), round(log_uniform(rng, 10, 200)))),
        (1.5, make(fd, "MLP", (round(log_uniform(rng, 4, 48)),), log_uniform(rng, 1e-5, 0.03), 0.01, 25)),
        (2.5, make(tree, "DecisionTree", max_depth=round(log_uniform(rng, 2, 30)))),
        (1.5, make_pipeline(StandardScaler(), make(neighbors, "KNeighbors", round(log_uniform(rng, 1, 15))))),
        (1, make(ensemble, "ExtraTrees", 10, min_samples_leaf=round(log_uniform(rng, 1, 8)), max_features=0.6)),
    ]
    chances = np.array([chance for chance, _ in options])
    return options[rng.choice(len(options), p=chances / chances.sum())][1]


def simulated_curve(seed):
    """Losses by the factor on the rows: as one table shows them up to 1, and the true ones beyond."""
    rng = np.random.default_rng(seed)
    problem, rows = random_problem(rng), round(log_uniform(rng, 50, 1600))
    model, task = random_learner(rng, problem), REGRESSION if problem.noise else CLASSIFICATION
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        try:
            study = Study(make_dataset(*problem.draw(rows, rng)[:2], task), task.metric(), seed, Workers(1))
            tuned = study.tune(own_contender(model))
            response, size = study.response(tuned), round(study.plan.train_sizes.mean())
            if not np.isfinite(response.of_quarters):
                return None
            truths = {factor: true_parts(problem, model, factor * size, FITS[factor])[0] for factor in FACTORS}
        except ValueError:  # a table with a single class
            return None
    shown = {"cv1": response.loss, "cv0.5": response.of_halves, "cv0.25": response.of_quarters}
    shown |= {"train1": response.train, "train0.5": response.train_of_halves}
    return shown | {f"cv{factor}": sum(astuple(parts)) for factor, parts in truths.items()}

"""Diagnosing every learner on every known problem, beside the truth from fresh tables."""

import warnings
import zlib

import numpy as np
import pandas as pd
from known_truth import LEVELS, learners
from threadpoolctl import threadpool_limits

from fitdoctor.analysis.intervals import estimate
from fitdoctor.analysis.verdict import Decomposition
from fitdoctor.data.dataset import make_dataset
from fitdoctor.diagnosis.examination import examine, own_contender
from fitdoctor.diagnosis.next_steps import next_steps
from fitdoctor.diagnosis.panel import tune_panel
from fitdoctor.diagnosis.study import Study
from fitdoctor.losses import CLASSIFICATION, REGRESSION, brier_scale
from fitdoctor.models.foreign import configured
from fitdoctor.sweep import Workers

OPEN_SHARE, POINTS = 0.8, 2_000


def numeric(table):
    if not isinstance(table, pd.DataFrame):
        return table
    return np.hstack([table.iloc[:, 2:], *(table[[name]].to_numpy() == LEVELS for name in ("0", "1"))]).astype(float)


def true_parts(problem, model, rows, fits):
    """Bias², variance and noise of the model at this many training rows, and the best constant's loss."""
    rng = np.random.default_rng(1)
    points, _, truth, _ = problem.draw(POINTS, rng)
    truth, predictions = truth.reshape(POINTS, -1), []
    for seed in range(fits):
        table, y, _, _ = problem.draw(rows, rng)
        fitted = configured(model, {}, seed).fit(numeric(table), y)
        if problem.noise is None:
            predictions.append(fitted.predict_proba(numeric(points)) @ np.eye(truth.shape[1])[fitted.classes_])
        else:
            predictions.append(fitted.predict(numeric(points))[:, None])
    scale = 1 if problem.noise else brier_scale(truth.shape[1])
    noise = problem.noise_variance if problem.noise else scale * np.sum(truth * (1 - truth), axis=1).mean()
    variance = scale * np.var(predictions, axis=0, ddof=1).sum(axis=1).mean()
    bias2 = scale * np.square(np.mean(predictions, axis=0) - truth).sum(axis=1).mean() - variance / fits
    return Decomposition(max(bias2, 0), variance, noise), noise + scale * truth.var(axis=0).sum()


def table_of(name, problem, rows, seed):
    """The rows that a diagnosis of `rows` rows leaves unsealed."""
    return problem.draw(round(OPEN_SHARE * rows), np.random.default_rng([zlib.crc32(name.encode()), rows, seed]))


def true_gain_of_top_step(problem, examination, size):
    """How much the first measured step lowers the true loss, on the same fresh tables. None if none is offered."""
    step = next((each for each in next_steps(examination) if each.helps), None)
    if step is None:
        return None
    before, after = (true_parts(problem, model, size, 5)[0] for model in (examination.subject.model, step.model))
    return before.bias2 + before.variance - after.bias2 - after.variance


def run_cases(name, problem, rows, seeds):
    """A case per seed and learner. The panel is tuned once per table, as it does not depend on the learner."""
    warnings.simplefilter("ignore")
    task, cases, truths = REGRESSION if problem.noise else CLASSIFICATION, [], {}
    with threadpool_limits(1):
        for seed in seeds:
            table, y, _, groups = table_of(name, problem, rows, seed)
            study = Study(make_dataset(table, y, task, groups), task.metric(), seed, Workers(1))
            panel, size = tune_panel(study), round(study.plan.train_sizes.mean())
            for position, (learner, model) in enumerate(learners(problem).items()):
                if learner not in truths:
                    truths[learner] = true_parts(problem, model, size, 20 if rows <= 1000 else 8)
                examination = examine(study, panel, study.tune(own_contender(model)))
                case = {"problem": name, "rows": rows, "seed": seed, "learner": learner, "tails": problem.tails}
                case |= {"truth": truths[learner][0], "baseline": truths[learner][1], "evidence": examination.evidence}
                case |= {"interval": estimate(examination.subject.chosen, study.loss), "high": examination.floor_high}
                if rows <= 1000 and (position + seed + rows // 100 + len(name)) % 7 == 0:
                    case["step_gain"] = true_gain_of_top_step(problem, examination, size)
                cases.append(case)
    return cases

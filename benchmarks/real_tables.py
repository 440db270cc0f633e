"""On real tables: the chosen model against two defaults, and backtests of the more-rows forecast.

    python benchmarks/real_tables.py FOLDER [choice|forecast] [--splits N]

FOLDER holds the tables and a manifest.json that gives each one's target, task, leaks, identifiers and groups.
"""

import argparse
import json
import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_header, print_row
from joblib import Parallel, delayed
from known_truth import Problem, learners
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fitdoctor as fd
from fitdoctor.analysis.choice import choose
from fitdoctor.analysis.forecast import forecast
from fitdoctor.analysis.intervals import estimate
from fitdoctor.data.dataset import make_dataset
from fitdoctor.diagnosis.examination import examine, own_contender
from fitdoctor.diagnosis.panel import tune_panel
from fitdoctor.diagnosis.study import Study
from fitdoctor.losses import CLASSIFICATION, REGRESSION
from fitdoctor.plan import Plan, Split
from fitdoctor.sweep import Workers


def load(folder, entry):
    table = pd.read_csv(folder / entry["file"]).dropna(subset=entry["target"])
    traps = [*entry.get("leak_columns", []), *entry.get("id_columns", []), entry.get("time"), "train"]
    X = table.drop(columns=[entry["target"], *traps], errors="ignore")
    task = REGRESSION if entry["task"] == "regression" else CLASSIFICATION
    return X, table[entry["target"]].to_numpy(), task, entry.get("groups")


def study_of(dataset, seed):
    warnings.simplefilter("ignore")
    return Study(dataset, dataset.target.task.metric(), seed, Workers(1))


def on_unseen_rows(folder, entry, seed):
    X, y, task, groups = load(folder, entry)
    train, test = fd.split(X, y, (0.8, 0.2), groups=groups, task=task.name, random_state=seed)
    dataset = make_dataset(X, y, task, groups)
    study, whole = study_of(dataset.take(train), seed), study_of(dataset, seed)
    chosen, _ = choose(tune_panel(study), study.dataset, study.loss, study.constant.cv(study.loss)[0])
    unseen = Plan(dataset.structure, [Split(test, train)])
    if task is REGRESSION:
        trees, linear = HistGradientBoostingRegressor, RidgeCV(np.logspace(-4, 5, 40))
    else:
        trees, linear = HistGradientBoostingClassifier, LogisticRegressionCV(scoring="neg_log_loss", max_iter=300)
    # Boosting gets categories as such, where it can take them.
    text = [name for name in dataset.names if X[name].dtype.kind in "OT"]
    native = dataset.table.astype(dict.fromkeys(text, "category")).drop(
        columns=[n for n in text if X[n].nunique() > 255]
    )
    boosted = fd.tune(trees(), native, y, cv=[(train, test)], n_jobs=1).table.cv[0]
    plain = whole.fit(own_contender(make_pipeline(StandardScaler(), linear)), [{}], unseen).cv(study.loss)[0]
    return entry["file"], chosen.name, whole.refit(chosen, unseen).cv(study.loss)[0], boosted, plain


def choice(folder, manifest, splits):
    jobs = [(entry, seed) for entry in manifest for seed in range(splits if entry["rows"] < 2000 else 1)]
    results = pd.DataFrame(Parallel(-1)(delayed(on_unseen_rows)(folder, *job) for job in jobs))
    print_header("Table", "Most often chosen", "Loss over that of boosting", "Over that of the linear model")
    ratios = []
    for name, some in results.groupby(0):
        ours, boosted, plain = some[[2, 3, 4]].mean()
        ratios.append(ours / min(boosted, plain))
        print_row(name.removesuffix(".csv"), some[1].mode()[0], f"{ours / boosted:.2f}", f"{ours / plain:.2f}")
    print(f"\nOver the better of the two: geometric mean {np.exp(np.log(ratios).mean()):.2f}, worst {max(ratios):.2f}")


def backtest(folder, entry, rows):
    """Forecasts from a subsample, beside the loss of larger ones on rows that none of them holds."""
    X, y, task, groups = load(folder, entry)
    dataset = make_dataset(X.drop(columns=groups or []), y, task)
    order, results = np.random.default_rng(rows).permutation(len(y)), []
    test, pool = np.split(order, [min(len(y) // 4, 3000)])
    study, whole = study_of(dataset.take(pool[:rows]), 0), study_of(dataset, 0)
    size, panel = int(study.plan.train_sizes.mean()), tune_panel(study)
    models = learners(Problem(dataset.encoded_width, None, 1 if task is REGRESSION else None))

    @cache
    def true_loss(tuned, count):
        draws = [Split(test, np.random.default_rng(i).permutation(pool)[:count]) for i in range(max(3, 1500 // count))]
        return whole.refit(tuned, Plan(dataset.structure, draws)).cv(study.loss)[0]

    for name in ("linear", "strong ridge", "shallow tree", "full tree", "15 neighbours", "forest", "small network"):
        tuned = study.tune(own_contender(models[name]))
        found, today = examine(study, panel, tuned), estimate(tuned.chosen, study.loss)
        response = found.evidence.model
        for each in forecast(found.evidence, found.parts.noise, today):
            if each.factor * size <= len(pool) and np.isfinite(each.value):
                now, ahead = true_loss(tuned, size), true_loss(tuned, each.factor * size)
                falls = np.array(
                    [1, each.factor ** -(np.log2(response.of_quarters / today.value) / 2), each.value / today.value]
                )
                misses = np.abs(np.log([falls * now / ahead, falls * today.value / ahead])).ravel()
                results.append((each.factor, *misses, each.low <= ahead <= each.high))
    return results


def forecasts(folder, manifest):
    jobs = [(entry, rows) for entry in manifest for rows in (150, 400, 1000) if 2.2 * rows <= entry["rows"]]
    results = pd.DataFrame(
        [row for some in Parallel(-1)(delayed(backtest)(folder, *job) for job in jobs) for row in some]
    )
    print_header(
        "Factor", "Cases", "Miss in the fall: no change, power law, forecast", "In the loss itself", "90% interval held"
    )
    for factor, some in results.groupby(0):
        *misses, held = some.drop(columns=0).mean()
        cells = (f"{a:.3f}, {b:.3f}, {c:.3f} ({1 - c / a:.0%} less)" for a, b, c in (misses[:3], misses[3:]))
        print_row(f"{factor}x", len(some), *cells, f"{held:.0%}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=["choice", "forecast"])
    parser.add_argument("--splits", type=int, default=10, help="for tables under 2,000 rows")
    arguments = parser.parse_args()
    entries = json.loads((arguments.folder / "manifest.json").read_text())
    if arguments.part == "choice":
        choice(arguments.folder, entries, arguments.splits)
    else:
        forecasts(arguments.folder, entries)

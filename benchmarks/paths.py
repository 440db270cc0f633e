"""Lasso, elastic-net and logistic paths against their peers: 100 penalties x 10 folds, one thread.

    python benchmarks/paths.py PEERS_PYTHON [--tables FOLDER] [--only TEXT]

PEERS_PYTHON is an interpreter that has scikit-learn, glmstar, adelie, skglm and glum.
"""

import argparse
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from harness import correlated_columns, print_header, print_row, run_peer, sparse_problem, timed
from scipy.special import logsumexp
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import fitdoctor as fd

FOLDS, PENALTIES = 10, 100
# A peer is stopped once it is sure to be this many times slower.
GIVE_UP_RATIO, START_SECONDS = 20, 8


def class_problem(rows, columns, classes):
    rng = np.random.default_rng(0)
    x, used = correlated_columns(rows, columns, rng), min(columns, 20)
    scores = x[:, rng.choice(columns, used, replace=False)] @ rng.normal(0, 1.5 / np.sqrt(used), (used, classes))
    return x, (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)


def polynomial_problem(rows, features, degree):
    x, y = sparse_problem(rows, features)
    return PolynomialFeatures(degree, include_bias=False).fit_transform(x), y + x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2])


def real_table(folder, name, target):
    table = pd.read_csv(Path(folder) / f"{name}.csv")
    y = table.pop(target)
    return pd.get_dummies(table).to_numpy(float), pd.factorize(y)[0] if y.nunique() == 2 else y.to_numpy(float)


def problems(tables):
    yield "lasso", 1, lambda: sparse_problem(100_000, 200)
    yield "lasso", 1, lambda: sparse_problem(5_000, 500)
    yield "lasso, degree 5 in 4 features", 1, lambda: polynomial_problem(2_000, 4, 5)
    yield "lasso", 1, lambda: sparse_problem(200, 5_000)
    for classes in (2, 5):
        for penalty, l1_ratio in (("L2", 0), ("L1", 1)):
            for shape in ((20_000, 100), (200, 5_000)):
                yield (
                    f"logistic, {classes} classes, {penalty}",
                    l1_ratio,
                    lambda s=shape, k=classes: class_problem(*s, k),
                )
    yield "other shapes: lasso", 1, lambda: sparse_problem(150, 12, seed=1)
    yield "other shapes: lasso", 1, lambda: sparse_problem(800, 1_000, seed=1)
    yield "other shapes: elastic net", 0.5, lambda: sparse_problem(3_000, 400, seed=1)
    yield "other shapes: elastic net", 0.5, lambda: sparse_problem(120, 8_000, seed=1)
    yield "other shapes: logistic, 3 classes, elastic net", 0.5, lambda: class_problem(1_500, 40, 3)
    yield "other shapes: logistic, 2 classes, L1", 1, lambda: class_problem(600, 700, 2)
    if tables:
        yield "gasoline_nir: lasso", 1, lambda: real_table(tables, "gasoline_nir", "octane")
        yield "diamonds: lasso", 1, lambda: real_table(tables, "diamonds", "price")
        yield "mammography: logistic, L2", 0, lambda: real_table(tables, "mammography", "calcification")
        yield "mammography: logistic, L1", 1, lambda: real_table(tables, "mammography", "calcification")


def penalties(x, y, l1_ratio):
    """glmnet's default range."""
    targets = y[:, None] if y.dtype.kind == "f" else np.eye(y.max() + 1)[y]
    largest = np.abs(x.T @ (targets - targets.mean(axis=0))).max() / len(y) / max(l1_ratio, 1e-3)
    return largest * np.geomspace(1, 1e-4 if len(y) > x.shape[1] else 1e-2, PENALTIES)


def objective(x, y, alpha, l1_ratio, weights, intercepts):
    scores = x @ weights.reshape(x.shape[1], -1) + intercepts
    if y.dtype.kind == "f":
        loss = np.mean(np.square(y - scores[:, 0])) / 2
    else:
        scores = np.hstack([0 * scores, scores]) if scores.shape[1] == 1 else scores
        loss = np.mean(logsumexp(scores, axis=1) - scores[np.arange(len(y)), y])
    return loss + alpha * (l1_ratio * np.abs(weights).sum() + (1 - l1_ratio) / 2 * np.square(weights).sum())


def run_peers(python, names, problem, ours):
    results = {}
    for name in names:
        allowed = START_SECONDS * (2 if name == "skglm" else 1) + ours * GIVE_UP_RATIO / FOLDS
        try:
            results[name] = run_peer(python, "path_peers.py", name, problem, allowed)
        except subprocess.TimeoutExpired:
            results[name] = {"seconds": np.inf}
    return results


def compare(python, name, l1_ratio, x, y):
    x, regression = StandardScaler().fit_transform(x), y.dtype.kind == "f"
    alphas, folds = penalties(x, y, l1_ratio), np.random.default_rng(0).permutation(len(y)) % FOLDS
    cv = [(np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(FOLDS)]
    kind = fd.LinearRegressor if regression else fd.LinearClassifier

    def job():
        return fd.tune(kind(l1_ratio=l1_ratio), x, y, {"alpha": alphas}, cv=cv, n_jobs=1)

    some = np.argsort(y)[:: max(1, len(y) // 100)]
    for columns in (3, 200):  # compilation, for tall and for wide
        fd.tune(kind(l1_ratio=l1_ratio), x[some, :columns], y[some], {"alpha": alphas[:3]}, cv=2)
    ours, tuning = timed(job)
    assert set(tuning.table.status) == {"ok"}
    tracemalloc.start()
    fd.tune(kind(l1_ratio=l1_ratio), x, y, {"alpha": alphas[:: 1 if ours < 2 else 10]}, cv=cv, n_jobs=1)
    memory = tracemalloc.get_traced_memory()[1] / x.nbytes
    tracemalloc.stop()

    names = ["glmnet", "lasso_cv", "adelie", "skglm"] + ["lars"] * (l1_ratio == 1)
    names = names if regression else ["glmnet", "logistic_cv"] + ["glum"] * int(y.max() == 1)
    results = run_peers(python, names, {"x": x, "y": y, "alphas": alphas, "l1_ratio": l1_ratio, "folds": folds}, ours)
    fastest = min(results, key=lambda each: results[each]["seconds"])
    peer, first = results[fastest], (x[folds != 0], y[folds != 0])
    excess = []
    for point in range(9, len(peer.get("weights", [])), 15):
        model = kind(alpha=alphas[point], l1_ratio=l1_ratio, scale=False).fit(*first)
        own = objective(*first, alphas[point], l1_ratio, model.coef_.T, model.intercept_)
        excess.append(
            objective(*first, alphas[point], l1_ratio, peer["weights"][point], peer["intercepts"][point]) / own - 1
        )
    assert min(excess, default=0) > -1e-9, "a peer reached a lower objective"
    times = ", ".join(f"{each} {float(result['seconds']):.3g}" for each, result in results.items()).replace(
        "inf", "stopped"
    )
    ratio = f"{peer['seconds'] / ours:.1f}x" if excess else f"over {GIVE_UP_RATIO}x"
    print_row(
        name, "{:,} x {:,}".format(*x.shape), ours, times, ratio, f"{max(excess, default=np.nan):.0e}", f"{memory:.1f}x"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--tables", help="a folder with gasoline_nir.csv, diamonds.csv and mammography.csv")
    parser.add_argument("--only", default="", help="run the problems whose name holds this text")
    arguments = parser.parse_args()
    print_header("Problem", "Shape", "fitdoctor, s", "Peers, s", "Ratio", "Peer's objective above ours", "Extra memory")
    for name, l1_ratio, make in problems(arguments.tables):
        if arguments.only in name:
            compare(arguments.python, name, l1_ratio, *make())

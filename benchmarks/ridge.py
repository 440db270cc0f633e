"""Ridge sweeps and learning curves against scikit-learn, one thread each: python benchmarks/ridge.py"""

import numpy as np
from harness import print_header, print_row, sparse_problem, timed
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV, KFold, learning_curve
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import fitdoctor as fd

ALPHAS = np.logspace(-6, 2, 40)
FOLDS = KFold(10, shuffle=True, random_state=0)
SCORING = "neg_mean_squared_error"


def sweep(rows, columns):
    x, y = sparse_problem(rows, columns)
    name = f"40 penalties x 10 folds, {rows:,} x {columns:,}"
    ours, tuning = timed(lambda: fd.tune(fd.LinearRegressor(), x, y, {"alpha": ALPHAS}, cv=FOLDS, n_jobs=1))
    theirs, _ = timed(lambda: RidgeCV(ALPHAS * rows).fit(x, y))
    print_row(name, ours, "RidgeCV (leave-one-out)", theirs, f"{theirs / ours:.1f}x")
    grid = {"ridge__alpha": ALPHAS * rows * 0.9}
    search = GridSearchCV(make_pipeline(StandardScaler(), Ridge()), grid, scoring=SCORING, cv=FOLDS, refit=False)
    theirs, _ = timed(lambda: search.fit(x, y))
    np.testing.assert_allclose(tuning.table.cv, -search.cv_results_["mean_test_score"], rtol=1e-8)
    print_row(name, ours, "GridSearchCV", theirs, f"{theirs / ours:.0f}x")


def curve(rows, columns):
    x, y = sparse_problem(rows, columns)
    sizes, model = np.linspace(0.1, 1, 15), make_pipeline(StandardScaler(), Ridge())
    ours, _ = timed(lambda: fd.learning_curve(fd.LinearRegressor(alpha=1 / rows), x, y, sizes, cv=10, n_jobs=1))
    theirs, _ = timed(lambda: learning_curve(model, x, y, train_sizes=sizes, cv=FOLDS, scoring=SCORING, shuffle=True))
    print_row(f"15 sizes x 10 folds, {rows:,} x {columns:,}", ours, "learning_curve", theirs, f"{theirs / ours:.0f}x")


if __name__ == "__main__":
    print_header("Work", "fitdoctor, s", "scikit-learn", "Its time, s", "Ratio")
    with threadpool_limits(1):
        curve(20_000, 100)
        curve(500, 10)
        sweep(1_000, 20)
        sweep(200, 2_000)
        sweep(100_000, 200)

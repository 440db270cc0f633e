"""False winners among equal models, and the winner's curse: python benchmarks/comparisons.py"""

import numpy as np
from harness import print_header, print_row
from sklearn.base import BaseEstimator, RegressorMixin

import fitdoctor as fd

TABLES = 1_000


class OnColumn(RegressorMixin, BaseEstimator):
    """A line through one column. Where all columns play the same part, these are equally good."""

    def __init__(self, column=0):
        self.column = column

    def fit(self, X, y):
        self.line_ = np.polyfit(X[:, self.column], y, 1)
        return self

    def predict(self, X):
        return np.polyval(self.line_, X[:, self.column])


def table(seed, rows, columns, group_size=1):
    rng = np.random.default_rng(seed)
    groups = np.arange(rows) // group_size
    x = rng.normal(size=(rows, columns))[groups]
    return x, x.sum(axis=1) + rng.normal(size=rows), groups if group_size > 1 else None


if __name__ == "__main__":
    print_header("Equal models", "Rows", "Rows per group", "False winners")
    for count, rows, group_size in ((2, 30, 1), (2, 100, 1), (2, 1000, 1), (2, 120, 10), (2, 300, 10), (4, 300, 1)):
        models, winners = {column: OnColumn(column) for column in range(count)}, 0
        for x, y, groups in (table(seed, rows, count, group_size) for seed in range(TABLES)):
            winners += fd.compare(models, x, y, groups=groups, n_jobs=1).winner is not None
        print_row(count, rows, group_size, f"{winners / TABLES:.1%}")
    # Each line explains 1 of the variance of 41, and its own two coefficients cost 2/80 more.
    tunings = [fd.tune(OnColumn(), *table(seed, 100, 40)[:2], {"column": range(40)}, n_jobs=1) for seed in range(150)]
    truth = 40 * (1 + 2 / 80)
    naive, corrected = np.mean([(each.table.cv.min(), each.estimate.value) for each in tunings], axis=0) / truth - 1
    print(f"\nBest of 40 on 100 rows, against its true loss: the best cv {naive:+.1%}, the estimate {corrected:+.1%}")

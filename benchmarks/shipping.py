"""Prediction intervals, stable features and subgroups in simulation: python benchmarks/shipping.py"""

import warnings

import numpy as np
import pandas as pd

import fitdoctor as fd


def coverage(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(-2, 2, (10_600, 3))
    y = x[:, 0] ** 2 + x[:, 1] + rng.standard_t(4, len(x)) * (1 + np.abs(x[:, 2])) / 3
    low, high = fd.diagnose(x[:600], y[:600]).finalize().model.predict_interval(x[600:]).T
    return np.mean((low <= y[600:]) & (y[600:] <= high))


def stable(seed):
    """Whether a signal with four near-copies is found among 50 columns, and how many false picks there are."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(200, 50))
    x[:, 1:5] = x[:, :1] + 0.15 * x[:, 1:5]
    result = fd.stable_features(x, 0.5 * x[:, 0] + 0.5 * x[:, 5] + rng.normal(size=200), n_jobs=1)
    columns = [int(name[1:]) for name in result.selected]
    return any(column < 5 for column in columns), sum(column > 5 for column in columns)


def flagged(seed, variance):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(2000, 5))).assign(site=rng.choice(list("wxyz"), 2000))
    y = X[0] + rng.normal(size=2000) * np.where(X.site == "z", np.sqrt(variance), 1)
    return list(fd.subgroups(fd.LinearRegressor(), X, y, n_jobs=1).flagged["slice"])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    held = [coverage(seed) for seed in range(8)]
    print(f"90% intervals held for {np.mean(held):.1%} of new rows ({min(held):.1%} to {max(held):.1%} over 8 tables)")
    found, false = np.mean([stable(seed) for seed in range(100, 200)], axis=0)
    print(f"A signal with four near-copies was found in {found:.0%} of 100 tables, with {false:.2f} false picks each")
    alarms = np.mean([bool(flagged(seed, 1)) for seed in range(100, 400)])
    power = np.mean(["z" in flagged(seed, 2) for seed in range(100, 200)])
    print(f"Subgroups: a false alarm on {alarms:.1%} of 300 even tables; a noisy quarter found in {power:.0%} of 100")

"""Tables with known answers, and the public data that some tests read."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs
from sklearn.model_selection import train_test_split

PUBLIC = Path(__file__).resolve().parents[2] / "shared" / "data"


def public(name):
    if not PUBLIC.exists():
        pytest.skip("the public data is not beside this checkout")
    return PUBLIC / name


def public_table(name):
    return pd.read_csv(public(name))


def noisy_square(rows, seed):
    x = np.linspace(0, 49, rows)
    return x[:, None], x**2 * (1 + 0.7 * (np.random.RandomState(seed).random_sample(rows) - 0.5))


def parabola_truth(x):
    return x**2 / 2 + x + 2


def parabola(rows=200, seed=42):
    rng = np.random.default_rng(seed)
    x = 6 * rng.random(rows) - 3
    return x[:, None], parabola_truth(x) + rng.standard_normal(rows)


def one_split(rows, held_out, state):
    return [tuple(train_test_split(np.arange(rows), test_size=held_out, random_state=state))]


def train_and_validation(rows, held_out, test_share, state=1):
    train, rest = train_test_split(np.arange(rows), test_size=held_out, random_state=state)
    return [(train, train_test_split(rest, test_size=test_share, random_state=state)[0])]


def linear_table(rows, columns, seed=0, noise=1.0):
    """Columns on different scales and away from zero."""
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((rows, columns))
    y = z @ rng.standard_normal(columns) + z[:, 0] ** 2 + noise * rng.standard_normal(rows) + 10
    return (z + rng.uniform(-1, 1, columns)) * rng.uniform(0.5, 3, columns), y


def mixed_table(rows=150, seed=0):
    """Numbers with gaps, and a category with gaps."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"size": rng.normal(5, 2, rows), "age": rng.normal(size=rows), "kind": rng.choice(list("abc"), rows)}
    )
    y = 2 * X["size"] + 3 * (X["kind"] == "b") + rng.normal(size=rows)
    X.loc[rng.random(rows) < 0.1, "age"] = np.nan
    X.loc[rng.random(rows) < 0.1, "kind"] = None
    return X, y


CENTRES = np.array([(-1, 0), (1, 0), (0, 1), (0, -1), (-2, 1), (-2, -1)])


def six_clusters():
    return make_blobs(800, centers=CENTRES, cluster_std=0.4, random_state=2)

"""Choose a polynomial and a network by their validation error, then open the test rows once.

Run it as `python examples/choosing_a_model.py FOLDER`. The figures go to that folder.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.colors import ListedColormap
from sklearn.datasets import make_blobs
from sklearn.model_selection import train_test_split

import fitdoctor as fd

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
BLUE, ORANGE = "#0072B2", "#D55E00"
CENTRES = np.array([(-1, 0), (1, 0), (0, 1), (0, -1), (-2, 1), (-2, -1)])
COLOURS = [BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#555555"]


def panels(rows, columns, height=3.4, **options):
    return plt.subplots(rows, columns, figsize=(10, height * rows), layout="constrained", **options)[1]


def save(name):
    FOLDER.mkdir(parents=True, exist_ok=True)
    plt.savefig(FOLDER / f"example-{name}.png", dpi=80)
    plt.close()


def three_parts(rows, held_out, test_share):
    train, rest = train_test_split(np.arange(rows), test_size=held_out, random_state=1)
    return train, *train_test_split(rest, test_size=test_share, random_state=1)


def noisy_square(rows, seed):
    x = np.linspace(0, 49, rows)
    return x[:, None], x**2 * (1 + 0.7 * (np.random.RandomState(seed).random_sample(rows) - 0.5))


def draw_fit(ax, title, model, X, y, train, held_out, held_out_name="validation"):
    along = np.linspace(0, 49, 300)[:, None]
    ax.plot(along, along**2, "--", color="grey", label="truth")
    ax.plot(along, model.fit(X[train], y[train]).predict(along), color="black", label="fit")
    ax.scatter(X[train], y[train], 14, BLUE, label="training")
    ax.scatter(X[held_out], y[held_out], 18, ORANGE, marker="^", label=held_out_name)
    ax.set(title=title, xlabel="x", ylabel="y", ylim=(-400, 3600))
    ax.legend(loc="upper left", fontsize="small", frameon=False)


def training_error_flatters():
    X, y = noisy_square(18, 2)
    train, test = train_test_split(np.arange(18), test_size=0.33, random_state=1)
    draw_fit(panels(1, 1), "Degree 10 on 12 rows", model := fd.LinearRegressor(10), X, y, train, test, "test")
    save("twelve-rows")
    errors = [fd.metrics.half_mse(y[rows], model.predict(X[rows])) for rows in (train, test)]
    print("Degree 10 on 12 rows: training {:.4f}, test {:.2f}".format(*errors))


def degree_and_penalty():
    X, y = noisy_square(40, 5)
    train, validation, test = three_parts(40, 0.4, 0.5)
    print(f"Square rows: {len(train)} training, {len(validation)} validation, {len(test)} test")
    options = {"cv": [(train, validation)], "metric": "half_mse"}
    degrees = fd.tune(fd.LinearRegressor(), X, y, {"degree": range(1, 10)}, **options)
    print(f"Best degree: {degrees.best['degree']}")
    for row in degrees.table.query("degree in (1, 2, 9)").itertuples():
        print(f"Degree {row.degree}: training {row.train:.3f}, validation {row.cv:.3f}")

    # scikit-learn's Ridge(a) is alpha = a / n here.
    penalties = fd.tune(fd.LinearRegressor(10), X, y, {"alpha": np.r_[0, np.logspace(-6, 2, 9)] / 24}, **options)
    print(f"Best ridge at degree 10: {penalties.best['alpha'] * 24:g}, validation {penalties.table.cv.min():.2f}")

    for name, tuning, models in (
        ("degree", degrees, {f"Degree {d}": fd.LinearRegressor(d) for d in (1, 2, 9)}),
        (
            "penalty",
            penalties,
            {f"Ridge {a} (alpha {a / 24:.2g})": fd.LinearRegressor(10, a / 24) for a in (0, 1, 100)},
        ),
    ):
        axes = plt.figure(figsize=(10, 6.4), layout="constrained").subplot_mosaic("sss;abc")
        tuning.plot(axes["s"])
        for key, (title, model) in zip("abc", models.items(), strict=True):
            draw_fit(axes[key], title, model, X, y, train, validation)
        save(name)

    chosen = fd.LinearRegressor(**degrees.best).fit(X[train], y[train])
    print(f"Chosen polynomial: test {fd.metrics.half_mse(y[test], chosen.predict(X[test])):.2f}")


def more_rows():
    sizes, errors = range(50, 751, 50), []
    axes = plt.figure(figsize=(10, 6.4), layout="constrained").subplot_mosaic("sss;abc")
    shown = {50: axes["a"], 100: axes["b"], 750: axes["c"]}
    for rows in sizes:
        (X, y), (train, validation, _) = noisy_square(rows, 5), three_parts(rows, 0.4, 0.5)
        score = fd.tune(fd.LinearRegressor(16), X, y, {}, cv=[(train, validation)], metric="half_mse").table.iloc[0]
        errors.append((score.train, score.cv))
        if rows in shown:
            print(f"Degree 16 on {rows} rows: training {score.train:.2f}, validation {score.cv:.2f}")
            draw_fit(shown[rows], f"Degree 16, {rows} rows", fd.LinearRegressor(16), X, y, train, validation)
    training, held_out = np.transpose(errors)
    axes["s"].plot(sizes, held_out, "o-", color=ORANGE, label="validation")
    axes["s"].plot(sizes, training, "s--", color=BLUE, label="training")
    axes["s"].set(xlabel="rows in the table", ylabel="half mean squared error", yscale="log")
    axes["s"].set_yticks(ticks := [10_000, 20_000, 50_000, 100_000, 200_000], [f"{tick:,}" for tick in ticks])
    axes["s"].legend(frameon=False)
    save("rows")


def nearest_centre(X):
    return np.square(X[:, None] - CENTRES).sum(axis=2).argmin(axis=1)


def network(hidden, l2=0.0):
    return fd.MLPClassifier(hidden, l2, learning_rate=0.01, epochs=1000, scale=False, random_state=0)


def networks():
    X, y = make_blobs(800, centers=CENTRES, cluster_std=0.4, random_state=2)
    train, validation, test = three_parts(800, 0.5, 0.2)
    print(f"Cluster rows: {len(train)} training, {len(validation)} validation, {len(test)} test")
    rules = {"Ideal rule": nearest_centre}
    for name, model in {"Large": network((120, 40)), "Small": network(6), "Penalised": network((120, 40), 0.1)}.items():
        rules[f"{name} network"] = model.fit(X[train], y[train]).predict
        print(f"{name} network's weights: {model.n_weights_}")

    across, up = np.meshgrid(np.linspace(-3.4, 2.4, 300), np.linspace(-2.4, 2.4, 300))
    for ax, (name, rule) in zip(panels(2, 2, sharex=True, sharey=True).flat, rules.items(), strict=True):
        errors = [fd.metrics.error(y[rows], rule(X[rows])) for rows in (train, validation)]
        print("{}: training {:.4f}, validation {:.5f}".format(name, *errors))
        regions = rule(np.c_[across.ravel(), up.ravel()]).reshape(across.shape)
        ax.pcolormesh(across, up, regions, cmap=ListedColormap(COLOURS), alpha=0.2, vmin=0, vmax=5)
        for label, marker in enumerate("os^vDP"):
            ax.scatter(*X[train][y[train] == label].T, 10, COLOURS[label], marker=marker)
        ax.set_title("{}: training {:.1%}, validation {:.1%}".format(name, *errors), fontsize="medium")
    save("regions")

    grid = {"l2": [0, 0.001, 0.01, 0.05, 0.1, 0.2, 0.3]}
    sweep = fd.tune(network((120, 40)), X, y, grid, cv=[(train, validation)], metric="error")
    print(f"Best l2: {sweep.best['l2']}, validation {sweep.table.cv.min():.4f}")
    sweep.plot(panels(1, 1))
    save("l2")

    chosen = network((120, 40), **sweep.best).fit(X[train], y[train]).predict
    errors = [fd.metrics.error(y[test], rule(X[test])) for rule in (chosen, nearest_centre)]
    print("Final test: chosen network {:.4f}, ideal rule {:.4f}".format(*errors))
    print(f"Ideal rule on all rows: {fd.metrics.error(y, nearest_centre(X)):.5f}")


if __name__ == "__main__":
    training_error_flatters()
    degree_and_penalty()
    more_rows()
    networks()

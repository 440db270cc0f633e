"""See bias and variance on a known curve, and what ridge, lasso and the elastic net do about them.

Run it as `python examples/bias_and_variance.py FOLDER`. The figures go to that folder.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split

import fitdoctor as fd

FOLDER = Path(sys.argv[1] if len(sys.argv) > 1 else "figures")
BLUE = "#0072B2"
POINTS = np.linspace(-3, 3, 100)[:, None]


def panels(rows, columns, height=3.4, **options):
    return plt.subplots(rows, columns, figsize=(10, height * rows), layout="constrained", **options)[1]


def save(name):
    FOLDER.mkdir(parents=True, exist_ok=True)
    plt.savefig(FOLDER / f"example-{name}.png", dpi=80)
    plt.close()


def truth(x):
    return x**2 / 2 + x + 2


def parabola(rows, seed):
    rng = np.random.default_rng(seed)
    x = 6 * rng.random(rows) - 3
    return x[:, None], truth(x) + rng.standard_normal(rows)


X, y = parabola(200, 42)
TRAIN, VALIDATION = train_test_split(np.arange(200), test_size=0.3, random_state=42)
ONE_SPLIT = {"cv": [(TRAIN, VALIDATION)], "metric": "rmse"}


def ridge(strength, degree=15, rows=140, **settings):
    """The same model as scikit-learn's Ridge(strength) on that many rows."""
    return fd.LinearRegressor(degree, strength / rows, **settings)


def fitted(model):
    return model.fit(X[TRAIN], y[TRAIN])


def validation_rmse(model):
    return fd.metrics.rmse(y[VALIDATION], fitted(model).predict(X[VALIDATION]))


def twenty_five_fits():
    models = {"Degree 1": ridge(0, 1), "Degree 8": ridge(0, 8), "Degree 8, ridge 1": ridge(1, 8, rows=30)}
    axes = panels(1, 3, 3.8)
    for ax, (name, model) in zip(axes, models.items(), strict=True):
        fits = fd.simulate(model, lambda i: parabola(30, 100 + i), truth, POINTS, repeats=25)
        print(f"{name}: bias squared {fits.bias2:.3f}, variance {fits.variance:.3f}")
        fits.plot(ax).get_legend().remove()
        ax.set(title=f"{name}\nbias² {fits.bias2:.3f}, variance {fits.variance:.3f}", ylim=(-3, 13))
    axes[0].legend(loc="upper left", frameon=False)
    save("fits")


def ridge_strengths():
    for ax, strength in zip(panels(2, 2, 2.8, sharey=True).flat, (1e-4, 0.01, 1, 100), strict=True):
        error = validation_rmse(model := ridge(strength))
        print(f"Ridge {strength:g}: validation {error:.3f}, weights {np.count_nonzero(model.coef_)}")
        ax.scatter(X[TRAIN], y[TRAIN], 8, BLUE, alpha=0.5, label="training rows")
        ax.plot(POINTS, truth(POINTS), "--", color="grey", label="truth")
        ax.plot(POINTS, model.predict(POINTS), color="black", label="fit")
        ax.set(title=f"Ridge {strength:g}: validation RMSE {error:.3f}", ylim=(-2, 13))
        ax.legend(loc="upper left", frameon=False, fontsize="small")
    save("ridge")
    print(f"Scaling: without {validation_rmse(ridge(1, scale=False)):.3f}, with {validation_rmse(ridge(1)):.3f}")


def penalty_sweep():
    sweep = fd.tune(fd.LinearRegressor(15), X, y, {"alpha": np.logspace(-5, 4, 40) / len(TRAIN)}, **ONE_SPLIT)
    for name, at in {"Weakest": 0, "Best": sweep.table.cv.idxmin(), "Strongest": 39}.items():
        row = sweep.table.loc[at]
        print(f"{name} ridge: {row.alpha * len(TRAIN):.5g}, training {row.train:.3f}, validation {row.cv:.3f}")
    sweep.plot(panels(1, 1))
    save("sweep")


def weights():
    for alpha in (1e-4, 0.01, 0.1, 1):
        error = validation_rmse(model := fd.LinearRegressor(15, alpha, l1_ratio=1))
        print(f"Lasso {alpha:g}: validation {error:.3f}, weights {np.count_nonzero(model.coef_)}")
    models = {"No penalty": ridge(0), "Ridge 1": ridge(1), "Lasso 0.01": fd.LinearRegressor(15, 0.01, l1_ratio=1)}
    for ax, (name, model) in zip(panels(1, 3), models.items(), strict=True):
        sizes = fitted(model).coefficients().standardised.to_numpy()
        print(f"{name}, sum of absolute weights: {np.abs(sizes).sum():.1f}")
        ax.bar(range(1, 16), sizes, color=BLUE)
        ax.axhline(0, color="black", linewidth=0.6)
        ax.set(title=name, xlabel="power of x", ylabel="standardised weight", xticks=range(2, 16, 2))
    save("weights")
    print("Powers that the lasso keeps:", *np.flatnonzero(models["Lasso 0.01"].coef_) + 1)


def elastic_net():
    models = {f"l1_ratio {mix:g}": fd.LinearRegressor(15, 0.01, mix) for mix in (0, 0.25, 0.5, 0.75, 1)}
    for name, model in models.items():
        print(f"{name}: validation {validation_rmse(model):.3f}, weights {np.count_nonzero(model.coef_)}")
    comparison = fd.compare(models, X, y, **ONE_SPLIT)
    print(f"Mixes tied for best: {len(comparison.ties)}")
    comparison.plot(panels(1, 1, 2.8))
    save("tie")


if __name__ == "__main__":
    twenty_five_fits()
    ridge_strengths()
    penalty_sweep()
    weights()
    elastic_net()

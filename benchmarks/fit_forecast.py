"""Fit the constants of the more-rows forecast, and score them on held-out data sets.

    python benchmarks/fit_forecast.py learning_curves.csv [--curves FILE]

The table has the columns openml_id, learner, rows, train_error and validation_error, from LCDB 1.1. FILE keeps the
simulated curves, so that fitting again needs no models.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_header, print_row
from joblib import Parallel, delayed
from simulated_curves import simulated_curve

from fitdoctor.analysis import forecast

CREDIT = (
    "Fitted on simulated curves, and on LCDB 1.1 by Yan, Mohr and Viering (CC BY 4.0): "
    "error rates of 27 learners on 265 OpenML tables."
)
# Added to error rates, so that a rate of zero has a logarithm.
SMOOTHING = 0.002
RIDGE, ROUNDS, FOLDS = 1e-4, 50, 5
# LCDB's error rates are bounded and averaged. Simulated squared losses add the steep and noisy curves of one table.
SIMULATED_CURVES, SIMULATED_SHARE = 4_000, 0.2
SHAPE = ("cv1", "cv0.5", "cv0.25", "train1", "train0.5")


def real_points(path):
    """A row per curve and size: its errors there, at half and a quarter of the rows, and ahead."""
    frames = []
    for (table, _), curve in pd.read_csv(path).groupby(["openml_id", "learner"]):
        sizes = np.log(curve.rows.to_numpy())

        def at(factor, column, sizes=sizes, curve=curve):
            wanted = sizes + np.log(factor)
            known = (wanted > sizes[0] - 0.02) & (wanted < sizes[-1] + 0.02)
            return np.where(known, np.interp(wanted, sizes, curve[column]), np.nan) + SMOOTHING

        columns = {f"cv{factor}": at(factor, "validation_error") for factor in (1, 0.5, 0.25, *forecast.FACTORS)}
        frames.append(pd.DataFrame(columns | {f"train{k}": at(k, "train_error") for k in (1, 0.5)} | {"table": table}))
    return pd.concat(frames, ignore_index=True).dropna(subset="cv0.25").assign(simulated=False)


def simulated_points(path):
    if not path.exists():
        curves = Parallel(-1)(map(delayed(simulated_curve), range(SIMULATED_CURVES)))
        pd.DataFrame(filter(None, curves)).to_csv(path, index=False)
    points = pd.read_csv(path)
    return points.assign(table=-1 - points.index, simulated=True)


def terms_of(data):
    return forecast.shape_terms(*(data[name].to_numpy() for name in SHAPE))


def quantile_regression(terms, target, weights, quantile):
    """By iteratively reweighted least squares."""
    current = weights = weights / weights.sum()
    for _ in range(ROUNDS):
        weighted = terms.T * current
        constants = np.linalg.solve(weighted @ terms + RIDGE * np.eye(terms.shape[1]), weighted @ target)
        missed = target - terms @ constants
        current = weights * np.where(missed > 0, quantile, 1 - quantile) / np.maximum(np.abs(missed), 1e-3)
    return constants


def fit(data, factor):
    """(quantiles, terms), for the log of today's loss over the future's."""
    terms, fall, constants = terms_of(data), np.log(data.cv1 / data[f"cv{factor}"]).to_numpy(), []
    for quantile in forecast.QUANTILES:
        # The median is judged in points of error, so larger errors count for more. All count alike for coverage.
        real = np.where(data.simulated, 0, data.cv1 if quantile == 0.5 else 1)
        weights = (1 - SIMULATED_SHARE) * real / real.sum() + SIMULATED_SHARE * data.simulated / data.simulated.sum()
        constants.append(quantile_regression(terms, fall, weights.to_numpy(), quantile))
    return np.array(constants)


def power_laws(data, factor):
    """a·n^-b through the three sizes by least squares, and c + a·n^-b through them exactly where that falls."""
    now, half, quarter = data["cv1"], data["cv0.5"], data["cv0.25"]
    plain = now * factor ** -(np.log2(quarter / now) / 2)
    ratio = ((half - now) / (quarter - half)).fillna(0).clip(0, 0.99)
    return plain, (now - (half - now) * ratio * (1 - ratio ** np.log2(factor)) / (1 - ratio)).clip(0, 1)


def held_out_scores(data, factor):
    """On the real curves, each forecast by constants that never saw its data set."""
    fold, predicted = pd.factorize(data.table)[0] % FOLDS, np.empty((len(data), 3))
    for held_out in (fold == each for each in range(FOLDS)):
        predicted[held_out] = terms_of(data[held_out]) @ fit(data[~held_out], factor).T
    (least, likely, most), real = predicted[~data.simulated].T, data[~data.simulated]
    today, ahead = real.cv1, real[f"cv{factor}"]
    guesses = today, today * np.exp(-np.maximum(likely, 0)), *power_laws(real, factor)
    same, ours, *laws = (100 * np.abs(guess - ahead).mean() for guess in guesses)
    return same, min(laws), ours, f"{1 - ours / same:.1%}", f"{np.log(today / ahead).between(least, most).mean():.0%}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table")
    parser.add_argument("--curves", type=Path, default=Path("simulated-curves.csv"))
    arguments = parser.parse_args()
    points, constants = pd.concat([real_points(arguments.table), simulated_points(arguments.curves)]), []
    print_header("Factor", "No change", "Best power law", "Forecast", "Less error than no change", "90% interval held")
    for factor in forecast.FACTORS:
        known = points.dropna(subset=f"cv{factor}").reset_index(drop=True)
        print_row(f"{factor}x", *held_out_scores(known, factor))
        constants.append(fit(known, factor).round(4).tolist())
    text = json.dumps({"credit": CREDIT, "constants": constants})
    Path(forecast.__file__).with_suffix(".json").write_text(text + "\n")

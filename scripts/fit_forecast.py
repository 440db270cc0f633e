"""Fit the constants of the more-rows forecast, and score them on held-out data sets.

    python scripts/fit_forecast.py learning_curves.csv

The file has the columns openml_id, learner, rows, train_error and validation_error, from LCDB 1.1.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from fitdoctor.analysis import forecast

CREDIT = "Fitted on LCDB 1.1, by Yan, Mohr and Viering (CC BY 4.0): error rates of 27 learners on 265 OpenML tables."
# Added to error rates, so that a rate of zero has a logarithm.
SMOOTHING = 0.002
RIDGE, ROUNDS, FOLDS = 1e-4, 50, 5


def points(path):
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
    return pd.concat(frames, ignore_index=True).dropna(subset="cv0.25")


def quantile_regression(terms, target, weights, quantile):
    """By iteratively reweighted least squares."""
    current = weights = weights / weights.sum()
    for _ in range(ROUNDS):
        constants = np.linalg.solve(
            (terms.T * current) @ terms + RIDGE * np.eye(terms.shape[1]), (terms.T * current) @ target
        )
        missed = target - terms @ constants
        current = weights * np.where(missed > 0, quantile, 1 - quantile) / np.maximum(np.abs(missed), 1e-3)
    return constants


def fit(terms, fall, today):
    # The median is judged in points of error, so larger errors count for more. Every curve counts alike for coverage.
    return np.array(
        [quantile_regression(terms, fall, today if q == 0.5 else np.ones(len(fall)), q) for q in forecast.QUANTILES]
    )


def power_laws(data, factor):
    """a·n^-b through the three sizes by least squares, and c + a·n^-b through them exactly where that falls."""
    now, half, quarter = data["cv1"], data["cv0.5"], data["cv0.25"]
    plain = now * factor ** -(np.log2(quarter / now) / 2)
    ratio = ((half - now) / (quarter - half)).fillna(0).clip(0, 0.99)
    return plain, (now - (half - now) * ratio * (1 - ratio ** np.log2(factor)) / (1 - ratio)).clip(0, 1)


def main(path):
    everything, constants = points(path), []
    print("| Factor | No change | Best power law | Forecast | Less error than no change | 90% interval held |")
    print("|---|---|---|---|---|---|")
    for factor in forecast.FACTORS:
        data = everything.dropna(subset=f"cv{factor}")
        terms = forecast.shape_terms(
            *(data[name].to_numpy() for name in ("cv1", "cv0.5", "cv0.25", "train1", "train0.5"))
        )
        today, ahead = data["cv1"].to_numpy(), data[f"cv{factor}"].to_numpy()
        fall, fold, predicted = np.log(today / ahead), pd.factorize(data.table)[0] % FOLDS, np.empty((len(data), 3))
        for held_out in (fold == each for each in range(FOLDS)):
            predicted[held_out] = terms[held_out] @ fit(terms[~held_out], fall[~held_out], today[~held_out]).T
        guesses = today, today * np.exp(-np.maximum(predicted[:, 1], 0)), *power_laws(data, factor)
        same, ours, *laws = (100 * np.abs(guess - ahead).mean() for guess in guesses)
        held = np.mean((predicted[:, 0] <= fall) & (fall <= predicted[:, 2]))
        print(f"| {factor}x | {same:.2f} | {min(laws):.2f} | {ours:.2f} | {1 - ours / same:.0%} | {held:.0%} |")
        constants.append(fit(terms, fall, today).round(4).tolist())
    Path(forecast.__file__).with_suffix(".json").write_text(
        json.dumps({"credit": CREDIT, "constants": constants}) + "\n"
    )


if __name__ == "__main__":
    main(sys.argv[1])

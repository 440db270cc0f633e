"""How often the verdict, floor, variance, intervals and next steps are right, where the truth is known.

    python benchmarks/calibration.py [--development] [--skore PYTHON] [--cases FILE]

PYTHON is an interpreter that has skore and fitdoctor. FILE keeps the cases, so that scoring again needs no fits.
"""

import argparse
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
from calibration_cases import run_cases
from harness import print_header, print_row
from joblib import Parallel, delayed
from known_truth import DEVELOPMENT, REPORTING

from fitdoctor.analysis.verdict import decompose, verdict

SEEDS_BY_ROWS = {5000: [10], 1000: [10, 11], 300: [10, 11, 12], 100: [10, 11]}
VERDICTS = ("underfit", "overfit", "good")


def true_label(baseline, parts, good=0.10, cuts=(1 / 3, 2 / 3)):
    excess = parts.bias2 + parts.variance
    if baseline - parts.noise < 0.02 * baseline:
        return "no_signal"
    if excess <= good * (parts.noise + excess) or excess <= 0.01 * baseline:
        return "good"
    return (
        "underfit" if parts.variance < cuts[0] * excess else "overfit" if parts.variance > cuts[1] * excess else "both"
    )


def gap_rule(evidence):
    """The textbook rule: a large gap is overfitting, and a training loss near the constant's is underfitting."""
    if evidence.model.train < 0.8 * evidence.loss:
        return "overfit"
    return "underfit" if evidence.model.train > 0.5 * evidence.baseline else "good"


def scored(case):
    truth, evidence, interval = case["truth"], case["evidence"], case["interval"]
    parts, label = decompose(evidence), true_label(case["baseline"], truth)
    moved = (
        true_label(case["baseline"], truth, good, cuts) for good in (0.05, 0.15) for cuts in ((0.25, 0.6), (0.4, 0.75))
    )
    return {key: case.get(key) for key in ("problem", "rows", "seed", "learner", "step_gain", "skore")} | {
        "truth": label,
        "clear": set(moved) == {label},
        "fitdoctor": verdict(evidence, parts),
        "gap rule": gap_rule(evidence),
        "floor_error": abs(parts.noise / truth.noise - 1),
        "floor_holds": case["high"] >= truth.noise,
        "variance_error": abs(parts.variance / truth.variance - 1) if truth.variance else np.nan,
        "covered": np.nan
        if case["tails"]
        else float(interval.low <= truth.noise + truth.bias2 + truth.variance <= interval.high),
    }


def report(cases):
    table = pd.DataFrame(map(scored, cases))
    clear = table[table.clear & (table.rows >= 300) & table.truth.isin(VERDICTS)]
    print(f"{len(table)} cases; clear from 300 rows up: {clear.truth.value_counts().to_dict()}\n")
    print_header("Judge", "Underfit", "Overfit", "Good", "Mean recall", "Swapped")
    for judge in ("fitdoctor", "gap rule", "skore"):
        if len(judged := clear.dropna(subset=judge)):
            recalls = [(judged[judge][judged.truth == each] == each).mean() for each in VERDICTS]
            bad = judged[judged.truth != "good"]
            swapped = (bad[judge].isin(VERDICTS[:2]) & (bad[judge] != bad.truth)).mean()
            print_row(judge, *(f"{share:.1%}" for share in (*recalls, np.mean(recalls), swapped)))
    print()
    print_header(
        "Rows", "Noise found", "Floor error", "Floor bound holds", "Variance error", "95% interval holds", "Unclear"
    )
    for rows, some in [*table.groupby("rows"), ("all", table)]:
        noise = (some.fitdoctor[some.truth == "no_signal"] == "no_signal").mean()
        shares = noise, some.floor_error.median(), some.floor_holds.mean(), some.variance_error.median()
        print_row(
            rows, *(f"{share:.1%}" for share in (*shares, some.covered.mean(), (some.fitdoctor == "unclear").mean()))
        )
    gains = table.step_gain.dropna()
    print(
        f"\nThe top step lowered the true loss in {(gains > 0).sum()} of {len(gains)} sampled cases that offered one."
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--development", action="store_true")
    parser.add_argument("--skore")
    parser.add_argument("--cases", type=Path, default=Path("calibration-cases.pickle"))
    arguments = parser.parse_args()
    if not arguments.cases.exists():
        problems = DEVELOPMENT if arguments.development else REPORTING
        jobs = [delayed(run_cases)(*problem, *size) for size in SEEDS_BY_ROWS.items() for problem in problems.items()]
        arguments.cases.write_bytes(pickle.dumps([case for some in Parallel(-1)(jobs) for case in some]))
    if arguments.skore:
        subprocess.run([arguments.skore, Path(__file__).with_name("calibration_skore.py"), arguments.cases], check=True)
    report(pickle.loads(arguments.cases.read_bytes()))

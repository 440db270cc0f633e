"""Every public function and command, on inputs of five shapes, with peak memory and each stage's share (Unix).

python benchmarks/whole_job.py [functions|commands|predicting|baseline|million] [--tables FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from harness import correlated_columns, print_header, print_row, timed
from plain_study import plain_study

import fitdoctor as fd
from fitdoctor.sweep import Workers

SHAPES = {
    "small": (300, 6, 0, 0),
    "tall": (30_000, 12, 0, 0),
    "wide": (150, 1_500, 0, 0),
    "categorical": (4_000, 4, 5, 0),
    "12 classes": (2_500, 10, 0, 12),
}
# A child's peak memory starts at its parent's, so a small process starts each command.
LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def make_table(rows, numbers, categories, classes):
    rng = np.random.default_rng(1)
    x = correlated_columns(rows, numbers, rng, 0.4)
    X, y = pd.DataFrame(x).add_prefix("x"), x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3] + rng.normal(0, 0.7, rows)
    for column in range(categories):
        codes = rng.integers(levels := 3 ** (column + 1), size=rows)
        X[f"c{column}"], y = [f"level {code}" for code in codes], y + rng.normal(0, 0.5, levels)[codes]
    return X, np.asarray(pd.qcut(y, classes, labels=list("abcdefghijkl"))) if classes else y


@contextmanager
def stage_times():
    """Seconds by the label of each batch of fits."""
    times, run = Counter(), Workers.run

    def timed_run(self, jobs, label, **options):
        started = time.perf_counter()
        yield from run(self, jobs, label, **options)
        times[label.removeprefix("Fitting ")] += time.perf_counter() - started

    with mock.patch.object(Workers, "run", timed_run):
        yield times


def once(job):
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def functions(_):
    for X, y in (make_table(100, 4, 0, 0), make_table(100, 4, 0, 12)):  # compiling
        fd.diagnose(X, y)
    names = "diagnose report finalize predict save+load tune learning_curve compare bias_variance stable_features"
    print_header("Input", *names.split(), "subgroups", "split", "Largest stages of diagnose")
    for name, shape in SHAPES.items():
        print_row(name, *time_functions(*make_table(*shape), fd.LinearClassifier if shape[3] else fd.LinearRegressor))
    table, points = make_table(300, 4, 0, 0), make_table(50, 4, 0, 0)
    seconds, _ = once(lambda: fd.simulate(fd.LinearRegressor(3), lambda _: table, points[1], points[0]))
    print(f"\nsimulate, 25 fits: {seconds:.3g} s")


def time_functions(X, y, kind):
    with stage_times() as stages:
        total, diagnosis = once(lambda: fd.diagnose(X, y))
    report, (finalize, final), model = once(diagnosis.to_html)[0], once(diagnosis.finalize), kind(alpha=0.01)
    with tempfile.TemporaryDirectory() as folder:
        jobs = [
            lambda: final.model.predict(X),
            lambda: (fd.save(final.model, Path(folder, "m")), fd.load(Path(folder, "m"))),
            lambda: fd.tune(model, X, y, {"alpha": "auto"}),
            lambda: fd.learning_curve(model, X, y),
            lambda: fd.compare({"a": model, "b": kind(alpha=0.01, l1_ratio=1)}, X, y),
            lambda: fd.bias_variance(model, X, y),
            lambda: fd.stable_features(X, y),
            lambda: fd.subgroups(model, X, y),
            lambda: fd.split(X, y),
        ]
        seconds = [once(job)[0] for job in jobs]
    stages["outside fits"] = total - stages.total()
    return total, report, finalize, *seconds, ", ".join(f"{k} {v / total:.0%}" for k, v in stages.most_common(4))


def run(*arguments, **environment):
    """A whole process's seconds and peak GiB."""
    command = [sys.executable, "-c", LAUNCHER, sys.executable, *map(str, arguments)]
    printed = subprocess.run(command, stdout=subprocess.PIPE, env=os.environ | environment, check=True).stdout
    seconds, peak = map(float, printed.split())
    return seconds, peak / 2 ** (30 if sys.platform == "darwin" else 20)


def command(*arguments, **environment):
    return run("-m", "fitdoctor", *arguments, **environment)


def commands(tables):
    print_header("Command", "Seconds", "Peak GiB")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        print_row("--help", *min(command("--help") for _ in range(3)))
        for name, target in (("concrete", "compressive_strength"), ("diamonds", "price"), ("penguins", "species")):
            arguments = "diagnose", tables / f"{name}.csv", "--target", target, "--out", out
            print_row(f"diagnose {name}", *command(*arguments))
            if name != "diamonds":
                print_row(f"diagnose {name}, first run", *command(*arguments, NUMBA_CACHE_DIR=str(out / name)))
            else:
                print_row(f"finalize {name}", *command("finalize", out))
                print_row(f"diagnose {name} --time-budget 8", *command(*arguments, "--time-budget", 8))


def predicting(_):
    print_header("Command", "Seconds", "Peak GiB")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        X, y = make_table(1_000_000, 10, 0, 0)
        X.round(4).to_csv(out / "new.csv", index=False)
        fd.save(fd.diagnose(X[:500], y[:500], "ridge").finalize().model, out / "linear")
        print_row(
            "predict 1,000,000 rows", *command("predict", out / "linear", out / "new.csv", "--out", out / "p.csv")
        )
        code = f"import pandas as pd; (pd.read_csv('{out}/new.csv').x0 / 3).to_csv('{out}/q.csv', index=False)"
        print_row("pandas reading them and writing one column", *run("-c", code))


def million(_):
    print_header("diagnose, whole process", "Seconds", "Peak GiB")
    with tempfile.TemporaryDirectory() as scratch:
        for rows in (100_000, 1_000_000):
            code = f"from whole_job import *; X, y = make_table({rows}, 50, 0, 0)"
            code += f"; X.assign(y=y).to_parquet('{scratch}/t.parquet')"
            run("-c", code, PYTHONPATH=os.pathsep.join([str(Path(__file__).parent), *sys.path]))
            print_row(f"{rows:,} x 50", *command("diagnose", f"{scratch}/t.parquet", "--target", "y", "--out", scratch))


def baseline(_):
    X, y = make_table(1_000, 6, 0, 0)
    fd.diagnose(X[:100], y[:100])
    ours, diagnosis = timed(lambda: fd.diagnose(X, y))
    theirs, loss = once(
        lambda: plain_study(*(np.delete(each, diagnosis.test_rows, axis=0) for each in (X.to_numpy(), y)))
    )
    print_header("Study of 1,000 x 6", "Seconds", "Validation mse of its choice")
    print_row("fitdoctor", ours, diagnosis.to_dict()["model"]["cv"]["value"])
    print_row("scikit-learn", f"{theirs:.0f} ({theirs / ours:.1f}x)", loss)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["functions", "commands", "predicting", "baseline", "million"])
    parser.add_argument("--tables", type=Path, help="a folder with concrete.csv, diamonds.csv and penguins.csv")
    options = parser.parse_args()
    for part in options.parts:
        if part != "commands" or options.tables:
            globals()[part](options.tables)
            print()

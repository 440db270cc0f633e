"""Time and peak memory of `read_table` against `pandas.read_csv` on a clean CSV.

python benchmarks/reading.py [--megabytes 500] [--runs 3]
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from fitdoctor.tables.read import read_table

ROWS_PER_BLOCK = 20_000


def numbers_only(rng, rows):
    return pd.DataFrame(rng.normal(size=(rows, 20)).round(6)).add_prefix("x")


def mixed(rng, rows):
    table = numbers_only(rng, rows).iloc[:, :10]
    return table.assign(
        x9=table["x9"].mask(rng.random(rows) < 0.1),
        count=rng.integers(0, 5000, rows),
        label=rng.integers(0, 2, rows),
        city=rng.choice(["Oslo", "Paris, TX", "Lima", ""], rows),
        order=[f"order-{number:x}" for number in rng.integers(0, 2**40, rows)],
        day=np.datetime64("2020-01-01") + rng.integers(0, 1500, rows),
    )


def write(path, table_of, megabytes):
    header, block = table_of(np.random.default_rng(0), ROWS_PER_BLOCK).to_csv(index=False).encode().split(b"\n", 1)
    with path.open("wb") as file:
        file.write(header + b"\n")
        while file.tell() < megabytes * 1e6:
            file.write(block)


def cost(reader, path):
    """Seconds, and the process's peak memory in MB. Both readers start with the same imports."""
    started = time.perf_counter()
    reader(path)
    seconds = time.perf_counter() - started
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def in_fresh_process(job, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(job, *arguments).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=500)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print("| Table | read_csv | read_table | Time | Memory |\n|---|---|---|---|---|")
    for table_of in (numbers_only, mixed):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "table.csv")
            # A child's peak memory starts at its parent's, so the parent must stay small.
            in_fresh_process(write, path, table_of, arguments.megabytes)
            runs = [
                [in_fresh_process(cost, reader, path) for reader in (pd.read_csv, read_table)]
                for _ in range(arguments.runs)
            ]
        theirs, ours = np.min(runs, axis=0)
        costs = [f"{seconds:.2f} s, {peak:.0f} MB" for seconds, peak in (theirs, ours)]
        print("|", " | ".join([table_of.__name__, *costs, *(f"{ratio:.2f}x" for ratio in ours / theirs)]), "|")


if __name__ == "__main__":
    main()

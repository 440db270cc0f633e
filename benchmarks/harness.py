"""Timing, test problems and output that the benchmarks share."""

import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

# Quick jobs run several times and report their best time; slow ones run once.
TIME_PER_JOB = 3.0
MAX_RUNS = 7


def timed(job):
    """The job's best time in seconds, and its result."""
    times = []
    while not times or (sum(times) < TIME_PER_JOB and len(times) < MAX_RUNS):
        started = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - started)
    return min(times), result


def correlated_columns(rows, columns, rng, correlation=0.7):
    x = rng.standard_normal((columns, rows))
    for column in range(1, columns):
        x[column] = correlation * x[column - 1] + np.sqrt(1 - correlation**2) * x[column]
    return np.ascontiguousarray(x.T)


def sparse_problem(rows, columns, seed=0, used=20):
    """Neighbouring columns correlate at 0.7, up to `used` of them matter, and the signal is 3 times the noise."""
    rng = np.random.default_rng(seed)
    x = correlated_columns(rows, columns, rng)
    chosen = rng.choice(columns, min(used, columns), replace=False)
    signal = x[:, chosen] @ rng.standard_normal(len(chosen))
    return x, signal + signal.std() / np.sqrt(3) * rng.standard_normal(rows)


def run_peer(python, script, peer, problem, timeout=None):
    """Run a peer in its own environment on arrays, and return its arrays."""
    with tempfile.TemporaryDirectory() as folder:
        saved, result = Path(folder, "problem.npz"), Path(folder, "result.npz")
        np.savez(saved, **problem)
        subprocess.run([python, Path(__file__).with_name(script), peer, saved, result], check=True, timeout=timeout)
        return dict(np.load(result))


def print_row(*cells):
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def print_header(*names):
    print_row(*names)
    print("|" + "---|" * len(names))

"""The worked examples, run as a user runs them, against published and independently recomputed values."""

import os
import re
import subprocess
import sys
from pathlib import Path

from pytest import approx

ROOT = Path(__file__).resolve().parents[1]


def run(name, page, folder):
    """The numbers on each printed line, by the text before its colon."""
    command = [sys.executable, ROOT / "examples" / f"{name}.py", folder]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "agg"})
    assert (done.returncode, done.stderr) == (0, "")
    shown = re.findall(r"\(images/(.+?)\)", (ROOT / "docs" / page).read_text("utf-8"))
    assert sorted(shown) == sorted(path.name for path in folder.iterdir())
    lines = (line.split(":") for line in done.stdout.splitlines())
    return {label: [float(each) for each in re.findall(r"\d[\d.e+-]*", rest)] for label, rest in lines}


def test_choosing_a_model(tmp_path):
    printed = run("choosing_a_model", "choosing-a-model.md", tmp_path)
    exact = {
        "Degree 10 on 12 rows": [58.0076, 171215.01],
        "Square rows": [24, 8, 8],
        "Best degree": [2],
        "Degree 2": [10284.870, 39591.785],
        "Degree 9": [3780.268, 140864.18],
        "Best ridge at degree 10": [1, 54961.41],
        "Degree 16 on 50 rows": [9738.45, 186616.1],
        "Degree 16 on 100 rows": [16786.97, 22775.35],
        "Degree 16 on 750 rows": [21464.34, 25993.58],
        "Cluster rows": [400, 320, 80],
        "Large network's weights": [5446],
        "Small network's weights": [60],
        "Ideal rule on all rows": [0.08375],
    }
    assert {label: printed[label] for label in exact} == {label: approx(v, rel=1e-6) for label, v in exact.items()}
    assert printed["Ideal rule"][1] == 0.06875
    # Each network is a single run, and float32 sums differ between processors, so these are ranges.
    training, validation = printed["Large network"]
    assert training <= 0.04 and validation >= 0.09
    assert printed["Small network"] == approx([0.07, 0.07], abs=0.025)
    assert printed["Penalised network"] == approx([0.07, 0.07], abs=0.025)
    assert printed["Best l2"][0] >= 0.01
    assert printed["Final test"] == [approx(0.15, abs=0.051), 0.15]


def test_bias_and_variance(tmp_path):
    assert run("bias_and_variance", "bias-and-variance.md", tmp_path) == {
        "Degree 1": [1.884, 0.220],
        "Degree 8": [0.189, 3.261],
        "Degree 8, ridge 1": [0.026, 0.176],
        "Ridge 0.0001": [1.167, 15],
        "Ridge 0.01": [0.985, 15],
        "Ridge 1": [0.970, 15],
        "Ridge 100": [1.276, 15],
        "Scaling": [1.113, 0.970],
        "Weakest ridge": [1e-5, 0.984, 1.149],
        "Best ridge": [1.1938, 0.998, 0.970],
        "Strongest ridge": [1e4, 2.362, 2.186],
        "Lasso 0.0001": [0.994, 10],
        "Lasso 0.01": [0.962, 3],
        "Lasso 0.1": [0.974, 3],
        "Lasso 1": [1.684, 2],
        "No penalty, sum of absolute weights": [9261.0],
        "Ridge 1, sum of absolute weights": [5.5],
        "Lasso 0.01, sum of absolute weights": [3.2],
        "Powers that the lasso keeps": [1, 2, 14],
        "l1_ratio 0": [0.970, 15],
        "l1_ratio 0.25": [0.967, 9],
        "l1_ratio 0.5": [0.965, 7],
        "l1_ratio 0.75": [0.963, 4],
        "l1_ratio 1": [0.962, 3],
        "Mixes tied for best": [5],
    }

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest

from fitdoctor.cli import main
from tests.data import parabola, public


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = parabola(100)
    pd.DataFrame({"x": X[:, 0], "height": y}).to_csv("table.csv", index=False)


def test_the_summary_fits_a_screen_and_the_files_are_written(tmp_path, capsys):
    assert main(["diagnose", "table.csv", "--target", "height", "--model", "linear", "--out", "a/b"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("The model underfits") and "in units of height" in printed.out
    assert len(printed.out.splitlines()) <= 30 and printed.err == ""
    assert json.loads((tmp_path / "a/b/diagnosis.json").read_text())["verdict"] == "underfit"
    page = (tmp_path / "a/b/report.html").read_text(encoding="utf-8")
    charts = ["<svg" + part.partition("</svg>")[0] + "</svg>" for part in page.split("<svg")[1:]]
    texts = ["".join(ElementTree.fromstring(chart).itertext()) for chart in charts]
    assert all(any(label in text for text in texts) for label in ("bias²", "degree", "training rows"))
    assert "<script" not in page and 'src="' not in page


def test_the_users_own_model_as_json(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(
        "from sklearn.tree import *\ndef make(): return DecisionTreeRegressor(max_depth=1)"
    )
    assert main(["diagnose", "table.csv", "--target", "height", "--model", "mine:make", "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "fitdoctor-run/diagnosis.json").read_text())
    assert (printed["model"]["name"], printed["model"]["params"]) == ("DecisionTreeRegressor", {"max_depth": 1})


def test_a_columns_name_stays_text(tmp_path, capsys):
    name = "<b>$a_b$</b>[red]\x1b[2J"
    pd.read_csv("table.csv").rename(columns={"height": name}).to_csv("odd.csv", index=False)
    assert main(["diagnose", "odd.csv", "--target", name, "--model", "linear"]) == 0
    printed, page = capsys.readouterr().out, (tmp_path / "fitdoctor-run/report.html").read_text(encoding="utf-8")
    assert "<b>$a_b$</b>[red]" in printed and "\x1b" not in printed
    assert "&lt;b&gt;$a_b$&lt;/b&gt;" in page and "<b>$a_b$" not in page


@pytest.mark.parametrize(
    ("contents", "arguments", "cause"),
    [
        (None, "absent.csv --target y", "No such file"),
        (None, "table.csv --target hieght", "Did you mean 'height'"),
        (None, "table.csv", "--target"),
        (None, "table.csv --target height --model rigde", "Did you mean 'ridge'"),
        (None, "table.csv --target height --model ridge:depth=2", "no setting"),
        (None, "table.csv --target height --model nowhere:model", "Cannot load"),
        (None, "table.csv --target height --out table.csv", "no writable folder"),
        (None, "table.csv --target height --test-size 1", "test size"),
        (None, "table.csv --target height --drop x", "No feature is left"),
        (None, "table.csv --target height --jobs 0", "number of jobs"),
        ("", "bad.csv --target y", "empty"),
        ("x,y\n", "bad.csv --target y", "empty"),
        ("x,y\n" + "1,5\n2,5\n" * 20, "bad.csv --target y", "constant"),
        ("x,y\n" + "1.5,5\n2,6\n" * 20 + "oops,1\n", "bad.csv --target y", "'oops'"),
        ("x,y\n" + "1,5\n2,6\n" * 20 + "1,oops\n", "bad.csv --target y", "'oops' among numbers"),
    ],
)
def test_bad_input_exits_2_with_its_cause(contents, arguments, cause, tmp_path, capsys):
    if contents is not None:
        (tmp_path / "bad.csv").write_text(contents)
    assert main(["diagnose", *arguments.split()]) == 2
    printed = capsys.readouterr()
    assert cause in printed.err and len(printed.err.splitlines()) == 1 and printed.out == ""


def test_help_imports_no_numerical_library():
    code = "import sys, fitdoctor.cli as c; c.main(['--help']); sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_progress_shows_on_a_terminal():
    code = (
        "import time; from fitdoctor.sweep import Workers;"
        "list(Workers(1).run([lambda: time.sleep(0.3)] * 3, 'Waiting', releases_gil=True))"
    )
    reader, terminal = os.openpty()
    subprocess.run([sys.executable, "-c", code], stderr=terminal, check=True, env=os.environ | {"TERM": "xterm"})
    assert b"Waiting" in os.read(reader, 10_000)


@pytest.mark.parametrize(
    ("name", "target", "task"), [("hitters", "Salary", "regression"), ("penguins", "species", "classification")]
)
def test_real_tables_with_categories_and_gaps(name, target, task, capsys):
    assert main(["diagnose", str(public(f"tables/{name}.csv")), "--target", target, "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert record["task"] == task
    assert record["model"]["cv"]["value"] < 0.7 * record["baseline"]

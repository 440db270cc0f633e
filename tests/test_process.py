"""The command line as a process among others: its output, its files and its limits."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from fitdoctor.cli import main
from fitdoctor.solvers import first_run
from fitdoctor.storage.files import write_files
from tests.data import parabola

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full, ulimit and links")
CHATTY = """
import ctypes, subprocess, sys
from sklearn.linear_model import Ridge
print("on import")
subprocess.run([sys.executable, "-c", "print('from a child')"])
if sys.platform == "linux":
    ctypes.CDLL(None).puts(b"from C")
model = Ridge()
"""


def shell(line, **options):
    line = line.replace("fitdoctor ", f"'{sys.executable}' -m fitdoctor ", 1)
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], capture_output=True, text=True, **options)


def write_table(folder):
    X, y = parabola(60)
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv(folder / "table.csv", index=False)


@pytest.fixture(scope="module")
def diagnosed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    write_table(folder)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        assert main(["diagnose", "table.csv", "--target", "y", "--model", "linear", "--out=run"]) == 0
        assert main(["finalize", "run"]) == 0
    return folder


@pytest.fixture
def project(diagnosed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(diagnosed, tmp_path / "project"))


def edit(path, change):
    data = json.loads(Path(path).read_text())
    change(data)
    Path(path).write_text(json.dumps(data))


def as_first_released(run):
    del run["checksum"], run["source"]["out"]


@linux_only
@pytest.mark.parametrize("command", ["--help", "predict run/model.fitdoctor table.csv"])
def test_a_full_disk_exits_2_with_one_line(project, command):
    done = shell(f"PYTHONUNBUFFERED=1 fitdoctor {command} > /dev/full")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and "No space left" in done.stderr


@linux_only
def test_a_closed_pipe_is_quiet(project):
    pd.read_csv("table.csv").sample(20_000, replace=True).to_csv("many.csv", index=False)
    done = shell("fitdoctor predict run/model.fitdoctor many.csv | head -1")
    assert (done.returncode, done.stderr) == (0, "") and done.stdout.startswith("prediction")


@linux_only
def test_a_link_is_written_through_and_the_mode_kept(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to("real")
    write_files({link: "new"})
    assert link.is_symlink() and real.read_text() == "new" and real.stat().st_mode & 0o777 == 0o600


@linux_only
def test_too_low_a_limit_on_memory_is_named(project):
    done = shell("ulimit -v 700000; fitdoctor finalize run", timeout=60)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1) and "ulimit -v" in done.stderr


@linux_only
def test_a_limit_on_memory_that_suffices_is_no_obstacle(project):
    done = shell("ulimit -v 1500000; fitdoctor diagnose table.csv --target y --model linear --json", timeout=200)
    assert json.loads(done.stdout)["verdict"] == json.loads(Path("run/diagnosis.json").read_text())["verdict"]


def test_an_own_model_is_heard_on_stderr_and_moves_with_its_folder(tmp_path, monkeypatch, capsys):
    (before := tmp_path / "before").mkdir()
    write_table(before)
    (before / "chatty.py").write_text(CHATTY)
    arguments = ["diagnose", "table.csv", "--target", "y", "--model", "chatty:model", "--json"]
    done = subprocess.run([sys.executable, "-m", "fitdoctor", *arguments], cwd=before, capture_output=True, text=True)
    assert json.loads(done.stdout)["model"]["name"] == "Ridge"
    assert "on import" in done.stderr and "from a child" in done.stderr
    (tmp_path / "deeper").mkdir()
    run = before.rename(tmp_path / "deeper" / "after") / "fitdoctor-run"
    edit(run / "run.json", as_first_released)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert main(["finalize", str(run), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["model"] == "Ridge"


@pytest.mark.parametrize("change", [len, as_first_released])
def test_a_moved_folder_is_finalized_on_its_own_table(diagnosed, project, change, monkeypatch, tmp_path):
    edit("run/run.json", change)
    os.remove("run/model.fitdoctor")
    monkeypatch.chdir(tmp_path)
    hidden = (diagnosed / "table.csv").rename(diagnosed / "hidden")
    try:
        assert main(["finalize", "project/run"]) == 0
    finally:
        hidden.rename(diagnosed / "table.csv")
    assert Path("project/run/model.fitdoctor").read_bytes() == (diagnosed / "run/model.fitdoctor").read_bytes()


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("run.json", lambda run: run["recipe"]["test_rows"].pop()),
        ("run.json", lambda run: run.update(format="one")),
        ("run.json", lambda run: (as_first_released(run), run.update(source=[]))),
        ("run.json", lambda run: (as_first_released(run), run["diagnosis"].pop("model"))),
        ("openings.json", lambda file: file["openings"][0]["result"].update(untouched=False)),
        ("openings.json", lambda file: (file.pop("checksum"), file.update(openings=[1]))),
    ],
)
def test_an_edited_run_folder_is_refused_in_a_line(project, name, change, capsys):
    edit(f"run/{name}", change)
    assert main(["finalize", "run"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert name in line and "edited" in line


def test_a_name_in_brackets_is_a_name(project, capsys):
    assert main(["diagnose", "table.csv", "--target", "y", "--drop", "[mm]"]) == 2
    assert "no column named '[mm]'" in capsys.readouterr().err


def test_compiling_is_announced_once_and_only_for_our_kernels(tmp_path, monkeypatch, capsys):
    import numba

    def compile_one(module):
        def function():
            return 1

        function.__module__, function.__qualname__ = module, module
        with first_run.minding_first_run(with_helper=False):
            numba.njit(cache=True)(function)()
        return capsys.readouterr().err.count("Compiling")

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "other"))
    assert compile_one("json") == 0
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "own"))
    assert [compile_one("fitdoctor.cli"), compile_one("fitdoctor.errors")] == [1, 0]

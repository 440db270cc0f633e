"""Time budgets, samples, interrupts and clusters."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from itertools import chain, repeat
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LinearRegression

import fitdoctor as fd
from fitdoctor.cli import main
from fitdoctor.data.dataset import make_dataset
from fitdoctor.diagnosis.effort import Budget, effort_for
from fitdoctor.losses import REGRESSION
from tests.data import linear_table, parabola


def messages(diagnosis):
    return {finding["code"]: finding["message"] for finding in diagnosis.to_dict()["findings"]}


def test_a_slow_model_is_fitted_only_as_often_as_the_budget_allows(monkeypatch):
    class Slow(LinearRegression):
        """Each fit takes a minute on a clock that nothing else moves."""

        fits: ClassVar[list] = []

        def fit(self, X, y):
            self.fits.append(len(y))
            return super().fit(X, y)

    monkeypatch.setattr("fitdoctor.diagnosis.effort.now", lambda: 60.0 * len(Slow.fits))
    diagnosis = fd.diagnose(*parabola(), Slow(), time_budget=1200, n_jobs=1)
    assert 10 <= len(Slow.fits) <= 20
    assert diagnosis.verdict == "underfit" and "2 of 5 folds" in messages(diagnosis)["time_budget"]


@pytest.mark.parametrize("ticks", [[0, 0, 0, 0], [0, 0, 0, 1], [0, 1, 1, 1]])
def test_a_fit_that_ends_within_a_tick_of_the_clock_is_affordable(monkeypatch, ticks):
    readings = chain([0], ticks[:2], ticks[1:2], ticks[2:], repeat(ticks[-1]))
    monkeypatch.setattr("fitdoctor.diagnosis.effort.now", lambda: 0.0156 * next(readings))
    effort = effort_for(make_dataset(*parabola(3000), REGRESSION), LinearRegression(), Budget(60))
    assert (effort.rows, effort.folds) == (3000, 5)


def test_a_budget_that_is_already_spent_still_gives_an_answer_and_a_page():
    X, y = parabola()
    diagnosis = fd.diagnose(np.hstack([X, X[::-1]]), y, "linear", time_budget=1e-3)
    assert diagnosis.verdict == "underfit" and "kernel" in messages(diagnosis)["time_budget"]
    assert "skipped" in diagnosis.to_html() and "skipped" in repr(diagnosis)


def test_a_large_table_is_sampled_says_so_and_is_finalized_whole(monkeypatch):
    monkeypatch.setattr("fitdoctor.diagnosis.effort.MAX_ROWS", 120)
    diagnosis = fd.diagnose(*parabola(1000), "linear:degree=2")
    assert "120 of the 800 rows" in messages(diagnosis)["subsample"]
    assert diagnosis.finalize().to_dict()["rows"] == {"fitted_for_test": 800, "test": 200, "refitted": 1000}


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_an_interrupt_leaves_no_process_and_no_file(tmp_path):
    psutil = pytest.importorskip("psutil")
    X, y = parabola()
    pd.DataFrame({"x": X[:, 0], "y": y}).to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "slow.py").write_text(
        "import multiprocessing, pathlib, time\nfrom sklearn.linear_model import Ridge\n"
        "class Slow(Ridge):\n    def fit(self, X, y):\n"
        "        if multiprocessing.parent_process(): pathlib.Path('working').touch(); time.sleep(600)\n"
        "        time.sleep(0.5); return super().fit(X, y)\n"
    )
    command = ["-m", "fitdoctor", "diagnose", "table.csv", "--target", "y", "--model", "slow:Slow", "--jobs", "2"]
    process = psutil.Popen([sys.executable, *command], cwd=tmp_path, stderr=subprocess.PIPE)
    while not (tmp_path / "working").exists():
        assert process.poll() is None
        time.sleep(0.1)
    children = process.children(recursive=True)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate(timeout=60)[1] and process.returncode == 130
    assert all(each.status() == psutil.STATUS_ZOMBIE for each in psutil.wait_procs(children, timeout=3)[1])
    assert not (tmp_path / "fitdoctor-run").exists()


def test_a_cluster_gives_the_local_answer_also_when_a_worker_dies():
    distributed = pytest.importorskip("distributed")
    X, y = linear_table(1100, 3)
    local = fd.diagnose(X, y, "ridge").to_dict()
    options = {"host": "127.0.0.1", "dashboard_address": None, "n_workers": 2, "threads_per_worker": 1}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        victim, killed = next(iter(client.run(os.getpid).values())), threading.Event()

        def kill_once_busy():
            while len(client.get_task_stream()) < 10:
                time.sleep(0.1)
            os.kill(victim, signal.SIGTERM)
            killed.set()

        client.get_task_stream()
        threading.Thread(target=kill_once_busy, daemon=True).start()
        with parallel_config(backend="dask"):
            assert fd.diagnose(X, y, "ridge").to_dict() == local
        assert killed.is_set()


def test_a_table_is_sent_once_however_many_jobs_read_it():
    pytest.importorskip("distributed")
    from fitdoctor.sweep.cluster import Courier, run_packed

    class Client:
        status, plugins = "closed", []

        def register_plugin(self, plugin, name):
            self.plugins.append(plugin)
            plugin.setup(None)

    table, courier = np.arange(1e5), Courier(Client())
    packed = [courier.pack(lambda row=row: table[row]) for row in range(5)]
    assert list(map(run_packed, packed)) == [0, 1, 2, 3, 4]
    assert len(Client.plugins) == 1 and max(map(len, packed)) < 2000


def test_an_unreachable_cluster_exits_2(tmp_path, monkeypatch, capsys):
    pytest.importorskip("distributed")
    monkeypatch.setattr("fitdoctor.sweep.cluster.CONNECT_SECONDS", 1)
    (tmp_path / "table.csv").write_text("x,y\n1,2\n")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert (
            main(
                ["diagnose", str(tmp_path / "table.csv"), "--target", "y", "--out", str(tmp_path), "--cluster", address]
            )
            == 2
        )
    assert "Cannot reach" in capsys.readouterr().err

"""A new loss and a new family each need one registration, as docs/architecture.md says."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.model_selection import KFold, cross_val_predict

import fitdoctor as fd
from fitdoctor import losses
from fitdoctor.cli import main
from fitdoctor.losses import REGRESSION, Loss, Metric
from fitdoctor.models import known_settings, registry
from fitdoctor.models.known_settings import Setting
from fitdoctor.models.native import NativeRegressor
from fitdoctor.models.registry import Family, Part
from fitdoctor.storage.model_file import FORMAT, parts

SHORTFALL = Loss("shortfall", lambda y, predicted: np.abs(gap := y[:, None] - predicted) * np.where(gap > 0, 3, 1))
FREQUENCY = 90


@dataclass(frozen=True)
class Sine:
    frequency: float
    height: float

    def __call__(self, x):
        return self.height * np.sin(self.frequency * x[:, 0])


class WaveRegressor(NativeRegressor):
    def __init__(self, frequency=1, random_state=None):
        self.frequency, self.random_state = frequency, random_state

    def learn(self, x, y, classes):
        wave = Sine(self.frequency, 1.0)(x)
        return Sine(self.frequency, float(wave @ y / (wave @ wave)))


class Wave(Family):
    labels = {"wave": "sine wave"}
    estimators = {REGRESSION: WaveRegressor}
    order = 5
    saved = (Part("sine", Sine, "rate=frequency height"),)
    remedies = (Setting(["tests.WaveRegressor"], "frequency", 1, {"more_capacity": lambda now: [2 * now]}),)

    def grid(self, dataset):
        return {"frequency": [1, 10, FREQUENCY]}


@pytest.fixture(autouse=True)
def extended():
    families, settings = [*registry.FAMILIES], [*known_settings.SETTINGS]
    losses.register(REGRESSION, Metric("shortfall", "cost of misses", SHORTFALL, unit="target"))
    registry.register(Wave())
    yield
    del REGRESSION.metrics["shortfall"]
    registry.FAMILIES[:], known_settings.SETTINGS[:] = families, settings


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 150)
    return pd.DataFrame({"x": x, "y": 2 * np.sin(FREQUENCY * x) + rng.normal(0, 0.3, 150)})


def test_a_new_loss_is_swept_as_a_refit_would_score_it(table):
    X, y, folds = table[["x"]], table.y.to_numpy(), KFold(5)
    gap = y - cross_val_predict(fd.LinearRegressor(), X, y, cv=folds)
    tuning = fd.tune(fd.LinearRegressor(), X, y, {}, cv=folds, metric="shortfall", n_jobs=1)
    assert tuning.table.cv[0] == approx(np.mean(np.where(gap > 0, 3 * gap, -gap)))


def test_they_are_diagnosed_reported_and_saved(table, tmp_path):
    diagnosis = fd.diagnose(table[["x"]], table.y, metric="shortfall", n_jobs=1)
    assert diagnosis.verdict == "good" and diagnosis.to_dict()["model"]["params"] == {"frequency": FREQUENCY}
    for text in (repr(diagnosis), diagnosis.to_html()):
        assert "sine wave" in text and "cost of misses" in text.lower()
    fd.save(diagnosis.finalize().model, tmp_path / "model")
    new = pd.DataFrame({"x": np.linspace(0, 6, 20)})
    assert fd.load(tmp_path / "model").predict(new) == approx(2 * np.sin(FREQUENCY * new.x), abs=0.15)


def test_the_command_line_names_and_remedies_a_new_family(table, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    table.to_csv("table.csv", index=False)
    assert main(["diagnose", "table.csv", "--target", "y", "--model", f"wave:frequency={FREQUENCY // 2}"]) == 0
    assert f"--model wave:frequency={FREQUENCY}" in capsys.readouterr().out


def test_the_names_in_a_model_file_are_those_of_its_format():
    """A change here needs a new format, with a migration. Renaming a class's attribute does not."""
    names = {part.name: " ".join(part.attributes) for part in parts() if part.kind is not Sine}
    assert (FORMAT, names) == (
        2,
        {
            "model": "target labels schema encoder predictor reach conventions form",
            "schema": "columns width conventions twins",
            "column": "name kind position levels low high repair raw gaps clock notation",
            "repair": "missing bounds",
            "time_form": "kind step clock",
            "encoder": "fills marked_gaps levels cycles level_means shares",
            "level_means": "column means training",
            "linear": "polynomials",
            "polynomials": "degree weights intercepts basis",
            "chebyshev": "centre half_width",
            "log_linear": "polynomials low high factor",
            "smoother": "warp basis weights intercepts calibration",
            "warp": "centre width skewed low span",
            "additive_basis": "curved waves scales",
            "trees": "edges start columns cuts leaves regression",
            "log_target": "of_logs shift low high factor",
            "kernel_basis": "columns stretch heights landmarks whitening",
            "network": "network inputs target training_losses validation_losses",
            "layers": "widths starts weights",
            "standardiser": "mean deviation",
            "blend": "members weights",
        },
    )


def test_a_file_of_a_family_that_is_not_registered_is_refused_by_name(table, tmp_path):
    fd.save(WaveRegressor().fit(table[["x"]], table.y), tmp_path / "model")
    del registry.FAMILIES[0]
    with pytest.raises(fd.InputError, match="holds a 'sine'"):
        fd.load(tmp_path / "model")

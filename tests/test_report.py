import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.neighbors import KNeighborsClassifier

import fitdoctor as fd
from fitdoctor.analysis.verdict import Decomposition
from fitdoctor.audit.findings import Finding
from fitdoctor.record import Record
from fitdoctor.report import statement, wording
from fitdoctor.report.page import render
from fitdoctor.report.summary import summary

ODD = "<b>x</b> $a_b$ 温度"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
# Frames the report at a given width, since a headless window cannot be as narrow as a phone.
PROBE = """<iframe style="width:%dpx;height:800px;border:0" srcdoc="%s" onload="
const page = this.contentDocument, box = each => each.getBoundingClientRect();
const texts = [...page.querySelectorAll('svg text')];
document.body.textContent = JSON.stringify({
  sideways: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  requests: this.contentWindow.performance.getEntriesByType('resource').length,
  clipped: texts.filter(text => {
    const inner = box(text), outer = box(text.ownerSVGElement);
    return Math.max(outer.left - inner.left, inner.right - outer.right,
                    outer.top - inner.top, inner.bottom - outer.bottom) > 2;
  }).map(text => text.textContent),
  smallest: Math.min(...texts.map(text => parseFloat(getComputedStyle(text).fontSize)
    * box(text.ownerSVGElement).width / text.ownerSVGElement.viewBox.baseVal.width)),
})"></iframe>"""


@pytest.fixture(scope="module")
def line():
    """A straight line through a parabola."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 4, 150)
    y = pd.Series(x**2 + rng.normal(0, 0.3, 150), name=ODD + " y")
    return fd.diagnose(pd.DataFrame({ODD: x}), y, fd.LinearRegressor(), n_jobs=1)


@pytest.fixture(scope="module")
def regions():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(-1, 1, (150, 2)), columns=[ODD, "a_very_long_name" * 8])
    y = np.where(X[ODD] + rng.normal(0, 0.2, 150) > 0, "<i>right</i>", "left")
    return fd.diagnose(X, y, KNeighborsClassifier(), n_jobs=1)


def test_the_curve_is_the_models_own_fit(line):
    record = line.to_dict()
    curve = record["illustrations"]["curve"]
    assert np.diff(curve["fit"]) / np.diff(curve["x"]) == approx(4, abs=0.4)
    assert len({tuple(fit) for fit in curve["resampled"]}) == 4
    assert curve["rows"] == record["rows"]["used"] - record["rows"]["test"]


def test_every_validation_row_is_counted_once(line):
    record = line.to_dict()
    for key in ("predictions", "residuals"):
        density = record["illustrations"][key]
        assert np.sum(density["counts"]) + density["outside"] == record["rows"]["used"] - record["rows"]["test"]


def test_a_foreign_models_regions_lie_on_the_right_sides(regions):
    pictures = regions.to_dict()["illustrations"]
    left = np.array(pictures["regions"]["probabilities"])[pictures["regions"]["classes"].index("left")]
    assert left[:, :8].mean() > 0.9 and left[:, -8:].mean() < 0.1
    bins = pictures["calibration"]["bins"]
    assert bins[0]["observed"] < 0.2 and bins[-1]["observed"] > 0.8
    weights = pictures["weights"]
    assert weights["names"][0] == ODD and (weights["values"][0] < 0) == (weights["towards"] == "left")


@pytest.mark.filterwarnings("error")
def test_the_page_is_small_repeatable_and_keeps_text_as_text(regions):
    page = regions.to_html()
    assert regions.to_html() == page
    assert len(page.encode()) < 1_000_000
    assert "<b>x" not in page and "<i>" not in page and f">{html.escape(ODD)}</text>" in page
    assert "diagnose(X, y, model, test_size=0.2, random_state=0)" in page


def test_a_leading_finding_comes_before_the_verdict_and_many_findings_fit_a_screen(line):
    findings = [Finding("", [], f"Finding {at}." + " word" * 25, leads=at < 2) for at in range(30)]
    record = replace(Record.from_dict(line.to_dict()), findings=findings)
    text, page = summary(record), render(record)
    assert len(text.splitlines()) <= 35 and "more in the report" in text
    assert " ".join(text.split()).startswith(" ".join(f"! {each.message}" for each in findings[:2]))
    assert page.index("Finding 1.") < page.index("<h1>") < page.index("Finding 29.")


def test_the_test_result_and_the_command_are_shown(line):
    final = line.finalize().result
    page = html.unescape(render(Record.from_dict(line.to_dict()), final, ["diagnose", "my table.csv"]))
    assert wording.estimate_text(final, final.test, final.loss) in page and "stay sealed" not in page
    assert "fitdoctor diagnose 'my table.csv'" in page


def test_sentences_follow_the_split_of_the_loss(line):
    record = replace(Record.from_dict(line.to_dict()), decomposition=Decomposition(bias2=0, variance=3, noise=1))
    assert "under 1%" in statement.meaning(replace(record, verdict="good"))
    assert "%" not in wording.shares_text(replace(record, verdict="no_signal"))


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")
@pytest.mark.parametrize(("name", "width"), [("line", 375), ("regions", 375), ("regions", 1280)])
def test_in_a_browser(name, width, request, tmp_path):
    page = html.escape(request.getfixturevalue(name).to_html())
    (tmp_path / "probe.html").write_text('<meta charset="utf-8">' + PROBE % (width, page), encoding="utf-8")
    quiet = ["gpu", "quic", "background-networking", "component-update", "sync"]
    flags = ["--headless", "--no-first-run", "--enable-logging=stderr", *(f"--disable-{each}" for each in quiet)]
    flags += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        CHROMIUM,
        *flags,
        f"--user-data-dir={tmp_path}/profile",
        "--dump-dom",
        (tmp_path / "probe.html").as_uri(),
    ]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=90, check=True)
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", done.stdout, re.DOTALL)[1]))
    # The page's policy refuses any request, and the refusal would show on the console.
    assert ":CONSOLE" not in done.stderr
    assert (seen["sideways"], seen["requests"], seen["clipped"]) == (0, 0, [])
    assert seen["smallest"] >= 8.5

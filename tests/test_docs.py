"""The manual's samples run, its links lead somewhere, and it names everything public."""

import ast
import re
from importlib.util import find_spec
from pathlib import Path

import matplotlib
import pytest

import fitdoctor as fd

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def text_of(page):
    return (ROOT / "docs" / page).read_text("utf-8")


def samples(page):
    """Each Python block, padded so that a traceback gives the page's own line numbers."""
    text = text_of(page)
    return [
        "\n" * text.count("\n", 0, each.start(2)) + each[2] for each in FENCED.finditer(text) if each[1] == "python"
    ]


def imported_packages(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.partition(".")[0]


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text_of(page)), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def absent_packages(sample):
    return sorted({name for name in imported_packages(ast.parse(sample)) if not find_spec(name)})


def runs():
    """Each page's samples, which build on each other; and, as skipped, each one that needs an absent package."""
    for page in PAGES:
        if runnable := [sample for sample in samples(page) if not absent_packages(sample)]:
            yield pytest.param(page, runnable, id=page.name)
        for sample in samples(page):
            if absent := absent_packages(sample):
                skip = pytest.mark.skip(reason=f"a sample in {page.name} needs {', '.join(absent)}")
                yield pytest.param(page, [sample], id=f"{page.name}-{absent[0]}", marks=skip)


@pytest.mark.parametrize(("page", "blocks"), list(runs()))
def test_samples_run(page, blocks, tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for sample in blocks:
        exec(compile(sample, page, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_relative_links_resolve(page):
    prose = re.sub("`[^`\n]*`", "", FENCED.sub("", text_of(page)))
    broken = []
    for link in re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and target.suffix == ".md" and anchor not in anchors(target)):
            broken.append(link)
    assert not broken


def test_the_api_page_has_every_public_name():
    assert [name for name in fd.__all__ if not re.search(rf"`(fd\.)?{name}\b", text_of("api.md"))] == []


def test_every_finding_code_is_explained():
    source = "".join(path.read_text("utf-8") for path in Path(fd.__file__).parent.rglob("*.py"))
    codes = set(re.findall(r'Finding\(\s*"(\w+)"', source))
    manual = "".join(map(text_of, PAGES))
    assert "leak" in codes
    assert {code for code in codes if f"`{code}`" not in manual} == set()

"""Every public function and estimator lists its parameters, and has an example that runs."""

import doctest
import inspect
import re

import pytest
from sklearn.base import BaseEstimator

import fitdoctor as fd

PUBLIC = {name: getattr(fd, name) for name in fd.__all__ if name != "metrics"}
PUBLIC |= {f"metrics.{name}": getattr(fd.metrics, name) for name in fd.metrics.__all__}
FUNCTIONS = [name for name, value in PUBLIC.items() if inspect.isfunction(value)]
ESTIMATORS = [name for name, value in PUBLIC.items() if inspect.isclass(value) and issubclass(value, BaseEstimator)]


def sections_of(name):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", inspect.cleandoc(PUBLIC[name].__doc__ or ""), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_documents_its_parameters_and_result(name):
    sections = sections_of(name)
    assert {"Parameters", "Returns", "Examples"} <= set(sections)
    entries = re.findall(r"^[^\s:][^:\n]*", sections["Parameters"], flags=re.MULTILINE)
    documented = [parameter.strip(" *") for entry in entries for parameter in entry.split(",")]
    assert sorted(documented) == sorted(inspect.signature(PUBLIC[name]).parameters)
    assert ">>> " in sections["Examples"]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_an_estimator_documents_its_parameters(name):
    sections = sections_of(name)
    assert {"Parameters", "Examples"} <= set(sections)
    assert ">>> " in sections["Examples"]


@pytest.mark.parametrize("name", PUBLIC)
def test_the_examples_give_what_they_show(name, tmp_path, monkeypatch):
    """Each starts with no names defined, as it would when pasted."""
    monkeypatch.chdir(tmp_path)
    runner, failures = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE), []
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, globs={}):
        runner.run(examples, out=failures.append)
    assert not failures, "".join(failures)

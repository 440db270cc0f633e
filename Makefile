PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
OLDEST := $(VENV)/oldest
# uv installs several times faster than pip, and can pick the oldest versions.
INSTALL := $(BIN)/uv pip install -q

.PHONY: demo test test-oldest lint

demo: $(VENV)/installed
	$(BIN)/fitdoctor demo

test: $(VENV)/installed
	$(BIN)/pytest -q -rs -n auto $(TESTS)

# The same tests on the lowest version of each dependency that pyproject.toml allows.
test-oldest: $(OLDEST)/installed
	$(OLDEST)/bin/pytest -q -rs -n auto $(TESTS)

lint: $(VENV)/installed
	$(INSTALL) --python $(BIN)/python -e ".[lint]"
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q uv

$(VENV)/installed: pyproject.toml | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python -e ".[test]"
	touch $@

$(OLDEST)/installed: pyproject.toml | $(BIN)/uv
	$(PYTHON) -m venv --clear --without-pip $(OLDEST)
	$(INSTALL) --python $(OLDEST)/bin/python --resolution lowest-direct -e ".[test]"
	touch $@

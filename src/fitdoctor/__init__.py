"""Says whether a model underfits or overfits, and how low its error could go."""

import ast
from importlib import import_module
from pathlib import Path
from typing import Any

# The stub lists the public names. They load on first use, so the command line starts without numpy or scikit-learn.
_STUB = ast.parse(Path(__file__).with_suffix(".pyi").read_bytes())
_MODULE_OF = {line.names[0].name: line.module for line in _STUB.body if isinstance(line, ast.ImportFrom)}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _MODULE_OF[name] == __name__:  # a submodule
        return import_module(f"{__name__}.{name}")
    return getattr(import_module(_MODULE_OF[name]), name)


def __dir__() -> list[str]:
    return __all__

"""Options and rows, named as the user would type them: as flags on the command line, and as keywords in Python."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from fitdoctor.text import listed

_on_command_line = ContextVar("on_command_line", default=False)
FLAG_OF_KEYWORD = {"random_state": "seed", "n_jobs": "jobs"}


@contextmanager
def command_line() -> Iterator[None]:
    """Inside, messages are worded for the command line."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def on_command_line() -> bool:
    return _on_command_line.get()


def option(keyword: str, value: object = None) -> str:
    """`--keep a --keep b` or `keep=['a', 'b']`. With no value, `--keep` or `keep=`."""
    if not on_command_line():
        return f"{keyword}={'' if value is None else repr(value)}"
    flag = "--" + FLAG_OF_KEYWORD.get(keyword, keyword).replace("_", "-")
    if value is None or value is True:
        return flag
    texts = [str(each) for each in (value if isinstance(value, list) else [value])]
    # After a space, a value that starts with a hyphen would be taken for another flag.
    return " ".join(flag + ("=" if text.startswith("-") else " ") + shlex.quote(text) for text in texts)


def rows_text(positions: Sequence[int]) -> str:
    """A file's rows of data count from 1, and positions in a Python table from 0."""
    plural = "s" if len(positions) > 1 else ""
    if on_command_line():
        return f"data row{plural} {listed([position + 1 for position in positions], 5)}"
    return f"the row{plural} at position{plural} {listed(positions, 5)}"

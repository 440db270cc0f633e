"""What the commands share: the options for reading a table, and how they print."""

import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from fitdoctor.cli.process import chatter_to_stderr
from fitdoctor.text import printable

DEFAULT_FOLDER = Path("fitdoctor-run")
# What the running command was given, for the report to show how to repeat it.
command_words: list[str] = []


@Parameter(name="*", group="Reading the table")
@dataclass
class Reading:
    sheet: str | None = None
    """The sheet of a workbook."""
    encoding: str | None = None
    """The text encoding, such as cp1250, where it is not UTF-8, UTF-16 or Western Windows text."""
    missing: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None
    """A further marker of a missing cell, as in --missing=-200. Repeat it for more."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file leaves it open."""
    dates: Literal["day-first", "month-first"] | None = None
    """The order of dates such as 01/02/2024, where the file leaves it open."""
    header: Literal["yes", "no"] | None = None
    """Whether the first row names the columns. Without one, they go by number from 0."""


def given(options: Any) -> dict[str, Any]:
    """Those of a group of options that have a value. The group itself is None where none of them was typed."""
    return {} if options is None else {name: value for name, value in asdict(options).items() if value is not None}


def reading_options(reading: Reading | None) -> dict[str, Any]:
    options = given(reading)
    return options | ({"header": options["header"] == "yes"} if "header" in options else {})


def print_result(command: Callable[..., str], /, *arguments: Any, **options: Any) -> None:
    """Standard output gets the command's text and nothing else, with any control characters spelled out."""
    with chatter_to_stderr():
        text = command(*arguments, **options)
    print("\n".join(map(printable, text.split("\n"))), end="")


def tell(message: str) -> None:
    print(f"fitdoctor: {printable(' '.join(message.splitlines()))}", file=sys.stderr)

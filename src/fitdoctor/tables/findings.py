"""What an audit reports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    code: str
    columns: Sequence[str]
    message: str
    # Whether it may invalidate the result, and so comes before the verdict.
    leads: bool = False
    rows: Sequence[int] = ()  # positions in the user's table


def listed(names: Sequence[object], most: int = 5) -> str:
    shown = ", ".join(map(repr, names[:most]))
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"


def rows_text(rows: Sequence[int]) -> str:
    return f"data row{'s' * (len(rows) > 1)} {listed([row + 1 for row in rows])}"


def words(name: str) -> list[str]:
    """Of a column's name, however they are joined."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())

"""What an audit reports."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fitdoctor.text import listed


@dataclass(frozen=True)
class Finding:
    code: str
    columns: Sequence[str]
    message: str
    # Whether it may invalidate the result, and so comes before the verdict.
    leads: bool = False
    rows: Sequence[int] = ()  # positions in the user's table


def rows_text(rows: Sequence[int]) -> str:
    return f"data {'rows' if len(rows) > 1 else 'row'} {listed([row + 1 for row in rows], 5)}"


def words(name: str) -> list[str]:
    """Of a column's name, however they are joined."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())

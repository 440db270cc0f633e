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


def words(name: str) -> list[str]:
    """Of a column's name, however they are joined."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())

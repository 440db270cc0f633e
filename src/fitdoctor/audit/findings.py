"""What an audit reports."""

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

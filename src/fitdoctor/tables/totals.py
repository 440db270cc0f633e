"""Rows of totals, subtotals and other statistics among the data."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from fitdoctor.tables.cells import TOTAL_LABEL, TOTAL_WORDS
from fitdoctor.tables.columns import is_text
from fitdoctor.tables.context import Batch

# Subtotals are made by hand, so they are looked for in the first columns of tables of moderate length.
LABEL_COLUMNS = 3
MAX_ROWS_SEARCHED = 200_000
# A label that only some of its rows live up to is a category, and their sums are chance.
DOUBTFUL_SHARE = 0.2
# Fewer numbers than this add up by chance.
MIN_ADDENDS = 4
# An ordinary row lies within its columns' ranges, as averages do, and its first cells are enough to clear it.
MAX_LEADING_AVERAGES = 3
_HINT = rf"\b({TOTAL_WORDS}|zwischensumme|all|overall)\b"
_STATISTIC = re.compile(
    r"(s\.?d|s\.?e|sem|st(an)?d(ard)?\.? ?(dev(iation)?|err(or)?)?|var(iance)?|median|(min|max)(imum)?|count|n)\.?:?",
    re.I,
)


def _own_label(batch: Batch, row: int) -> str:
    """The row's first text, unless it is a category that earlier rows have too."""
    for cells in filter(is_text, batch.columns):
        if text := cells[row].as_py().strip():
            is_label = TOTAL_LABEL.fullmatch(text) or _STATISTIC.fullmatch(text)
            return text if is_label and pc.index(cells, cells[row]).as_py() == row else ""
    return ""


def start_of_foot(batch: Batch) -> int:
    """Where the last rows begin that are labelled Total, Mean, SD or the like. The table's length if there are none."""
    start = first_total = len(batch)
    while start > 2 and (label := _own_label(batch, start - 1)):
        start -= 1
        if TOTAL_LABEL.fullmatch(label):
            first_total = start
    # Without a total or a mean above them, such words may be data: Max is a name, and SD a state.
    return start if start + 1 < first_total < len(batch) else first_total


def without_hints(batch: Batch) -> tuple[Batch, list[int]]:
    """The batch with labels such as "Total sales" blanked, since they may stand among dates; and their rows."""
    columns, hinted = list(batch.columns), np.zeros(len(batch), bool)
    for at, cells in enumerate(columns[:LABEL_COLUMNS]):
        if is_text(cells) and len(batch) <= MAX_ROWS_SEARCHED:
            hints = pc.match_substring_regex(cells, _HINT, ignore_case=True)
            columns[at] = pc.if_else(hints, "", cells)
            hinted |= hints.to_numpy(zero_copy_only=False)
    return replace(batch, columns=columns), np.flatnonzero(hinted).tolist()


def rows_of_sums(frame: pd.DataFrame, hinted: list[int]) -> list[int]:
    """The rows that add up others: among those whose label hints at it, and the first and the last."""
    numbers = [column.to_numpy() for _, column in frame.items() if column.dtype.kind in "iuf"]
    if not numbers:
        return []
    found = _subtotals(np.column_stack(numbers), hinted) if hinted else []
    if found or len(frame) <= MIN_ADDENDS:
        return found
    if _is_grand_total([(each[-1], each[:-1]) for each in numbers], has_blanks=frame.iloc[-1].isna().any()):
        return [len(frame) - 1]
    return [0] if _is_grand_total([(each[0], each[1:]) for each in numbers], has_blanks=False) else []


def _compare(value: float, others: np.ndarray) -> str:
    """How a cell relates to others. Only a sum outside their range is good evidence: small ones match by chance."""
    if len(others) > MAX_ROWS_SEARCHED and (others[:1000] <= value).any() and (others[:1000] >= value).any():
        return "average"  # Spares a large table a pass over the column.
    others = others[np.isfinite(others)].astype(float)
    if np.isnan(value) or not len(others):
        return "blank"
    within = others.min() <= value <= others.max()
    with np.errstate(over="ignore", invalid="ignore"):
        if abs(others.sum() - value) <= 1e-4 * abs(value) + 1e-8 and np.isfinite(value):
            return "small sum" if within else "sum"
    return "average" if within else "unrelated"


def _is_grand_total(columns: list[tuple[float, np.ndarray]], has_blanks: bool) -> bool:
    """Whether a row without a telling label holds its columns' sums, in too many columns for chance."""
    seen: Counter[str] = Counter()
    for value, others in columns:
        relation = _compare(value, others)
        if relation.endswith("sum") and np.count_nonzero(np.nan_to_num(others)) < MIN_ADDENDS:
            continue
        seen[relation] += 1
        if seen["unrelated"] or seen["average"] > seen["sum"] + MAX_LEADING_AVERAGES:
            return False
    if seen["average"]:
        return seen["sum"] >= max(seen["average"], 2)
    return seen["sum"] > 0 and (seen["sum"] + seen["small sum"] >= 2 or has_blanks)


def _adds_up(row: np.ndarray, group: np.ndarray) -> bool:
    relations = [_compare(value, others) for value, others in zip(row, group.T, strict=True)]
    if len(group) == 1:
        return "small sum" in relations and "unrelated" not in relations
    return relations.count("sum") > relations.count("unrelated")


def _groups(hinted: list[int], length: int) -> Iterator[tuple[int, list[slice]]]:
    """Each hinted row, with the stretches of the table that it may add up."""
    section_start = 0
    for before, row, after in zip([-1, *hinted[:-1]], hinted, [*hinted[1:], length], strict=True):
        groups = [slice(before + 1, row), slice(row + 1, after)]
        if row == before + 1:  # Right after a subtotal comes the total of a whole section.
            groups.append(slice(section_start, row))
            section_start = row
        if row in (0, length - 1):
            groups.append(slice(None))
        yield row, groups


def _subtotals(numbers: np.ndarray, hinted: list[int]) -> list[int]:
    is_data = np.ones(len(numbers), bool)
    is_data[hinted] = False
    addends: dict[int, int] = {}
    for tried, (row, stretches) in enumerate(_groups(hinted, len(numbers)), 1):
        groups = (numbers[stretch][is_data[stretch]] for stretch in stretches)
        if size := next((len(group) for group in groups if _adds_up(numbers[row], group)), 0):
            addends[row] = size
        if tried - len(addends) > DOUBTFUL_SHARE * len(hinted):
            break
    else:
        # A row that equals its neighbour proves nothing.
        if sum(size for size in addends.values() if size > 1) >= MIN_ADDENDS:
            return list(addends)
    # The label is a category, such as All Saints. Only a grand total can still be trusted.
    ends = [row for row in (0, len(numbers) - 1) if not is_data[row] and len(numbers) > MIN_ADDENDS]
    return [row for row in ends if _adds_up(numbers[row], np.delete(numbers, row, axis=0))]

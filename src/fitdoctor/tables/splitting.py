"""From lines of text to rows of cells."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import dropwhile, islice

from fitdoctor.errors import InputError
from fitdoctor.tables.cells import any_number, is_value

# On a tie the earlier one wins: commas and spaces also occur inside numbers and words.
SEPARATORS = ("\t", ";", "|", ",", " ")
ONE_COLUMN = "\x1f"
# A line's number, and its stripped cells.
Record = tuple[int, list[str]]


def records(lines: Iterable[str], separator: str) -> Iterator[Record]:
    """Rows with the numbers of the lines they start on. A space as separator stands for any run of blanks."""
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line.replace("\t", " ").strip() + "\n" if separator == " " else line

    start = 1
    try:
        for row in csv.reader(remembered(), delimiter=separator, skipinitialspace=True):
            if len(consumed) > 1:
                _check_quotes(consumed, separator, len(row))
            yield start, list(map(str.strip, row))
            start += len(consumed)
            consumed.clear()
    except csv.Error as error:
        raise InputError(
            f'Line {start} has a quote (") that is never closed, or a cell of over {csv.field_size_limit():,} '
            "characters. Mend that line."
        ) from error


def _check_quotes(lines: list[str], separator: str, width: int) -> None:
    """A cell may span lines, but a stray quote must not swallow the rows below it."""
    next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    if width > 2 and all(line.count(separator) == width - 1 for line in lines):
        raise csv.Error


def usual_width(rows: Iterable[list[str]]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _regularity(lines: list[str], separator: str) -> float:
    """The share of rows that `separator` splits into the usual number of cells."""
    if separator == " ":  # Comments split at their spaces too.
        lines = list(dropwhile(lambda line: line.startswith("#"), lines)) or lines
    rows: list[list[str]] = []
    with suppress(InputError):  # The sample may end inside quotes, and a wrong separator misreads them.
        for _, row in records(lines, separator):
            if any(row):
                rows.append(row)
    # Titles and notes do not split, and in a short file they may outnumber the rows.
    width = usual_width(row for row in rows if len(row) > 1)
    regular = [row for row in rows if len(row) == width]
    if not regular or (len(regular) == 1 and len(rows) > 1 and len(rows[0]) == 1):
        return 0
    if separator == " ":
        last = regular[-1]
        has_numbers = any(any_number(cell) is not None for cell in last)
        if any(cell.endswith((",", ";", "|")) for cell in last) or not (has_numbers or lines[0].startswith('"')):
            return 0
    if len(rows[0]) == 1 and all(is_value(separator.join(row)) for row in islice(rows, 1, None)):
        return 0  # One column, of cells such as 1,5 or 1 000.
    if len(rows[0]) == width - 1 > 1 and separator != ",":
        return (len(regular) + 0.9) / len(rows)  # R's header, which lacks the row names, counts nearly in full.
    return len(regular) / len(rows)


def _spaces_part_numbers(lines: list[str]) -> bool:
    """Whether most lines have several numbers between two tabs, so that the tabs are only more blanks."""

    def is_several_numbers(cell: str) -> bool:
        parts = cell.split()
        numbers = sum(any_number(part) is not None for part in parts)
        return numbers >= 2 and 2 * numbers > len(parts) and not is_value(cell.strip())

    return 2 * sum(any(map(is_several_numbers, line.split("\t"))) for line in lines) > len(lines)


def find_separator(lines: list[str]) -> str:
    scores = {each: _regularity(lines, each) for each in SEPARATORS if any(each in line for line in lines)}
    scores = {each: score for each, score in scores.items() if score > (0.6 if each == " " else 0.2)}
    if scores.get(" ", 0) >= scores.get("\t", 0) > 0 and _spaces_part_numbers(lines):
        del scores["\t"]
    return max(scores, key=scores.__getitem__, default=ONE_COLUMN)

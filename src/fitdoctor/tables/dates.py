"""Dates, as cells spell them."""

import re
from collections.abc import Collection
from datetime import datetime, timedelta, timezone

import numpy as np

from fitdoctor.text import words

# Where nothing else tells, two-digit years are those of the century around this one.
MIDDLE_YEAR = 2000
DATE_WORDS = {"date", "datum", "fecha", "dob", "birthdate", "birthday", "yyyymmdd"}
# Excel's day numbers from 1970 to 2049. Below them lie the counts of R, SAS and Stata, which start elsewhere.
EXCEL_DAYS = (25_569, 54_788)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_CLOCK = r"(?P<hours>\d{1,3})[:.](?P<minutes>[0-5]\d)(?:[:.](?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
_HALF_OF_DAY = r"\s*(?:(?P<half>[ap])\.?m\.?)?"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:\2 ?|[,.]? )(\d{4}|\d\d?)"
    rf"(?:(?:t|,? +){_CLOCK}{_HALF_OF_DAY} ?"
    r"(?P<utc>z|utc|gmt)?(?P<offset>[-+](?:\d\d(?::?\d\d)?|\d(?::\d\d)?))?)?"
)
_YEAR = r"(?P<year>(?:1[6-9]|20)\d\d)"
_PERIODS = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}(?:[-/]|m)(?P<month>\d\d|[a-z]{{3,9}})",
        rf"(?P<month>\d\d?)[-/.]{_YEAR}",
        rf"(?P<month>[a-z]{{3,9}})[-/.,]? ?{_YEAR}",
        r"(?P<month>[a-z]{3,9})(?:-| ?')(?P<year>\d\d)",
        rf"{_YEAR}[-/ ]?q(?P<quarter>[1-4])",
        rf"q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
    )
]
_SAS = re.compile(r"^(\d\d?)([a-z]{3})(\d{4}|\d\d)(?::|\b)")


def _since_midnight(found: re.Match[str]) -> timedelta:
    hours = int(found["hours"] or 0)
    if found["half"]:
        hours = hours % 12 + (12 if found["half"] == "p" else 0)
    seconds = float((found["seconds"] or "0").replace(",", "."))
    return timedelta(hours=hours, minutes=int(found["minutes"] or 0), seconds=seconds)


def date(text: str, order: str, middle_year: int = MIDDLE_YEAR) -> datetime | None:
    """The cell's date, with its offset if it states one. `order` matters only to spellings such as 01/02/2024."""
    text = text.lower()
    if not (found := _DATE.fullmatch(text) or _DATE.fullmatch(_spelled_out(text))):
        return None
    first, mark, second, third = found.group(1, 2, 3, 4)
    if first.isdigit() and second.isdigit() and (mark == " " or (mark == "." and len(first + second + third) < 6)):
        return None
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif first.isalpha() or (second.isdigit() and order == "month-first"):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) == 1:
        return None
    full_year = int(year) if len(year) == 4 else _full_year(int(year), middle_year)
    hours, minutes = re.findall(r"([-+]\d\d?):?(\d*)", found["offset"] or "+0")[0]
    ahead = timedelta(hours=int(hours), minutes=int(hours[0] + (minutes or "0")))
    try:
        midnight = datetime(full_year, _MONTHS.get(month) or int(month), int(day))
        moment = midnight + _since_midnight(found)
        return moment.replace(tzinfo=timezone(ahead)) if found["utc"] or found["offset"] else moment
    except (ValueError, OverflowError):
        return None


def _spelled_out(text: str) -> str:
    """SAS's 01jan1995 with marks between its parts, and a month or a quarter as its first day."""
    for pattern in _PERIODS:
        if found := pattern.fullmatch(text):
            parts = found.groupdict()
            month = parts.get("month") or str(3 * int(parts["quarter"]) - 2)
            return f"{parts['year']}-{month}-1" if len(parts["year"]) == 4 else f"1-{month}-{parts['year']}"
    return _SAS.sub(r"\1-\2-\3 ", text).strip()


def has_short_year(text: str) -> bool:
    return not re.search(r"\d{4}", text.partition(":")[0])


def middle_of_shortest_span(years: Collection[int]) -> int:
    """With each year in the century that brings them all closest together, and the last before 2050: their middle."""
    short = sorted({year % 100 for year in years})
    # Any of them may be the last, and then the one after it is the first, a century earlier.
    spans = [((last - first) % 100, last) for last, first in zip(short, [*short[1:], short[0]], strict=True)]
    span, last = min(spans)
    return _full_year(last, MIDDLE_YEAR) - span // 2


def _full_year(short: int, middle: int) -> int:
    earliest = middle - 50
    return earliest + (short - earliest) % 100


def are_seasons(texts: Collection[str]) -> bool:
    """2010-11 and 2011-12 pass for months, but each runs from one year into the next."""
    found = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts)
    return len(texts) > 1 and all(each and (int(each[1]) + 1) % 100 == int(each[2]) for each in found)


def names_a_date(name: str) -> bool:
    said = set(words(name))
    return bool(said & DATE_WORDS) and "to" not in said  # Sales to date are no date.


def from_whole_numbers(values: np.ndarray) -> tuple[np.ndarray, str] | None:
    """The dates and their notation, if all the numbers are like 19950131, or all like Excel's day numbers."""
    present = ~np.isnan(values)
    numbers, positions = np.unique(values[present], return_inverse=True)
    if not len(numbers) or (np.floor(numbers) != numbers).any():
        return None
    days: np.ndarray
    if EXCEL_DAYS[0] <= numbers[0] and numbers[-1] <= EXCEL_DAYS[1]:
        days, notation = (numbers - EXCEL_DAYS[0]).astype(np.int64).astype("datetime64[D]"), "Excel's day numbers"
    elif numbers[0] >= 1600_00_00 and numbers[-1] < 2200_00_00:
        try:
            days = np.array([datetime(n // 10_000, n // 100 % 100, n % 100) for n in map(int, numbers)])
        except ValueError:
            return None
        notation = "yyyymmdd"
    else:
        return None
    dates = np.full(len(values), "NaT", "datetime64[us]")
    dates[present] = days[positions]
    return dates, notation

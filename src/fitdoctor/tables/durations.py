"""Durations and times of day, as cells spell them."""

import re
from collections.abc import Collection
from datetime import timedelta

HOURS, MINUTES = "h:mm", "m:ss"

_DURATION = re.compile(
    r"(?:(?P<days>-?\d{1,6}) days?,? )?(?P<sign>[-−+])?"
    r"(?:(?P<hours>\d{1,6}):(?=[0-5]\d:))?(?P<first>\d{1,6}):(?P<second>[0-5]\d(?:[.,]\d+)?)"
    r"\s*(?:(?P<half>[ap])\.?m\.?)?",
    re.I | re.ASCII,
)


def _parts(text: str) -> re.Match[str] | None:
    """18.00.00 is a time, but neither the number 18.00 nor the version 1.10.12."""
    dotted = re.fullmatch(r"([01]\d|2[0-4])\.\d\d\.\d\d", text)
    return _DURATION.fullmatch(text.replace(".", ":") if dotted else text.replace("\u202f", " "))


def duration(text: str, short_form: str = HOURS) -> timedelta | None:
    """1:05:10, -0:45, 6:00 pm or 2 days 01:00:00. `short_form` says what a cell of two parts, such as 32:15, holds."""
    if not (found := _parts(text)):
        return None
    first, second = int(found["first"]), float(found["second"].replace(",", "."))
    if found["hours"] or short_form == MINUTES:
        hours, seconds = int(found["hours"] or 0), 60 * first + second
    else:
        hours, seconds = first, 60 * second
    if found["half"]:
        hours = hours % 12 + (12 if found["half"].lower() == "p" else 0)
    time = timedelta(hours=hours, seconds=seconds)
    return timedelta(days=int(found["days"] or 0)) + (-time if found["sign"] in ("-", "−") else time)


def is_short(text: str) -> bool:
    return text.count(":") == 1


def look_like_minutes(short: dict[str, timedelta]) -> bool:
    """Whether the first parts, read as hours, pass 24 as no clock does, and stop below 60 as minutes do."""
    if any("day" in text.lower() for text in short):
        return False
    return 24 < hours_spanned(short.values())[1] < 60


def hours_spanned(times: Collection[timedelta]) -> list[float]:
    hours = [abs(time) / timedelta(hours=1) for time in times]
    return [min(hours), max(hours)] if hours else []


def short_form(short: dict[str, timedelta], span: list[float]) -> str | None:
    """What cells of two parts hold, if anything tells.

    They come as read in hours. `span` has the hours of the shortest and the longest cell of three parts.
    """
    if any(text[-1] in "mM." for text in short):
        return HOURS
    if any(re.search(r"[.,]\d", text) for text in short):
        return MINUTES
    if not span or not short:
        return None
    (shortest, longest), largest = span, hours_spanned(short.values())[1]
    # A stopwatch leaves out the hours until the first is full, and a clock leaves out the seconds at any hour.
    starts_early = shortest < 2
    if largest > 24:
        return MINUTES if starts_early or longest <= 24 else HOURS
    fits_a_clock = longest > 12 or (shortest < 1 and largest <= 2 * longest)
    return MINUTES if starts_early and not fits_a_clock else HOURS

"""Numbers, lists and users' text, as messages and pages show them."""

import math
import re
import unicodedata
from collections.abc import Iterable


def number(value: float | None, digits: int = 3) -> str:
    """Rounded to significant digits, without an exponent where people would not write one."""
    if value is None or not math.isfinite(value):
        return "unknown"
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0:
        return "0"
    if not 1e-4 <= abs(rounded) < 1e9:
        return f"{rounded:.{digits - 1}e}"
    return f"{rounded:,.{max(0, digits - 1 - math.floor(math.log10(abs(rounded))))}f}"


def clock(days: float, decimals: int = 0) -> str:
    """A duration as h:mm:ss."""
    minutes, seconds = divmod(round(abs(days) * 86_400, decimals), 60)
    sign = "-" if days < 0 and minutes + seconds else ""
    return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:0{3 + decimals if decimals else 2}.{decimals}f}"


def span(days: float, form: str) -> str:
    """The size of an error in a target of this form: 0:04:12, 3.20 days, or a plain number."""
    if form == "number" or not math.isfinite(days):
        return number(days)
    if abs(days) >= 1:
        return f"{number(days)} days"
    if abs(days) * 86_400 < 60:
        return f"{number(days * 86_400)} seconds"
    if form == "duration":
        return clock(days)
    return f"{number(days * 24)} hours" if abs(days) * 24 >= 1 else f"{number(days * 1440)} minutes"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(items: Iterable[object], most: int = 8) -> str:
    texts = list(map(str, items))
    shown = ", ".join(texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"


def named(names: Iterable[object]) -> str:
    """A few names, in quotes."""
    return listed(map(repr, names), 5)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def printable(text: str) -> str:
    """Control characters spelled out, so that a column's name cannot command the terminal."""
    return "".join(each if each.isprintable() else repr(each)[1:-1] for each in text)


def shortened(text: str, width: int) -> str:
    """Printable, and cut in the middle, since similar names often differ at the end. A wide character counts twice."""
    text = printable(text)
    cells = sum(1 + (unicodedata.east_asian_width(each) in "WF") for each in text)
    if cells <= width:
        return text
    kept = max(width * len(text) // cells - 1, 3)
    return f"{text[: kept - kept // 3]}…{text[-(kept // 3) :]}"


def words(name: str) -> list[str]:
    """Of a column's name, however they are joined."""
    return re.findall(r"[^\W\d_]+|\d+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())

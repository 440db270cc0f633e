"""What the text of one cell can mean."""

import re
from datetime import datetime, timedelta

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "\\N", "?", *SPREADSHEET_ERRORS)
# Among numbers or dates these mean "no value". Among words they may be categories.
PLACEHOLDERS = frozenset({"-", "--", "---", "–", "—", ".", "..", "none", "nil", "missing", "n.a.", "n.a", "-nan"})
PLACEHOLDERS |= {marker.lower() for marker in MISSING}
TRUTH = {"true": True, "false": False}

_UNIT = re.compile(r"\s*(%|(?:US|[ACR])?\$|[€£¥₹₩₽₺₪]|\b(?:USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł)\b)\s*")
_GAPS = " \u00a0\u202f\u2009'’"


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_GAPS}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:end]: month for month, name in enumerate(_MONTH_NAMES.split(), 1) for end in (3, 4, None)}
_CLOCK = r"(\d{1,3})[:.]([0-5]\d)(?:[:.]([0-5]\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?"
_TIME = re.compile(_CLOCK, re.I)
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?([-/. ]) ?(\d{1,2}|[a-z]{3,9})(?:st|nd|rd|th)?(?:\2 ?|[,.]? )(\d{4}|\d\d?)"
    rf"(?:(?:t|,? +)(?P<time>{_CLOCK}) ?(?:z|utc|gmt)?(?P<offset>[-+]\d\d(?::?\d\d)?)?)?"
)


def unit(text: str) -> str:
    """The currency or percent sign in a cell, if any."""
    return found[1] if (found := _UNIT.search(text)) else ""


def number(text: str, decimal: str) -> float | None:
    """The cell's number if `decimal` is the decimal mark. Signs of currency and percent are dropped."""
    if not _NUMBER[decimal].fullmatch(text):
        text = text.replace("−", "-").replace("–", "-").removeprefix("'")
        if text.startswith("(") and text.endswith(")"):  # Accountants write negative amounts in these two ways.
            text = "-" + text[1:-1].strip()
        elif text.endswith("-"):
            text = "-" + text[:-1]
        if (sign := _UNIT.search(text)) and (not text[: sign.start()].strip("+-") or sign.end() == len(text)):
            text = text[: sign.start()] + text[sign.end() :]
        if not _NUMBER[decimal].fullmatch(text):
            return float(text) if re.fullmatch(r"[-+]?inf(inity)?", text.lower()) else None
    if decimal == "," and text.count(",") > 1:
        return None
    return float(text.translate(_TO_PLAIN[decimal]))


def any_number(text: str) -> float | None:
    return value if (value := number(text, ".")) is not None else number(text, ",")


def _since_midnight(text: str) -> timedelta | None:
    if not (found := _TIME.fullmatch(text)):
        return None
    hours, half = int(found[1]), (found[4] or "").lower()
    if half:
        hours = hours % 12 + 12 * (half == "p")
    return timedelta(hours=hours, minutes=int(found[2]), seconds=float((found[3] or "0").replace(",", ".")))


def time_of_day(text: str) -> timedelta | None:
    """18:00, 6:00 pm or 18.00.00; not the number 18.00 or the version 1.10.12. Only h:mm:ss may pass 24 hours."""
    if ":" not in text and not re.fullmatch(r"\d\d\.\d\d\.\d\d", text):
        return None
    time = _since_midnight(text)
    return time if time is not None and (time <= timedelta(days=1) or text.count(":") == 2) else None


def date(text: str, order: str) -> datetime | None:
    """The cell's date, in UTC if it states an offset. `order` matters only to spellings such as 01/02/2024."""
    if not (found := _DATE.fullmatch(text.lower())):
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
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    offset = (found["offset"] or "+00").replace(":", "").ljust(5, "0")
    ahead = timedelta(hours=int(offset[:3]), minutes=int(offset[0] + offset[3:]))
    try:
        midnight = datetime(century + int(year), _MONTHS.get(month) or int(month), int(day))
        return midnight + (_since_midnight(found["time"] or "") or timedelta()) - ahead
    except (ValueError, OverflowError):
        return None


def is_value(text: str) -> bool:
    """Whether the cell is a number, a date, a time or a truth value, and so is unlikely to be a name."""
    return (
        any_number(text) is not None
        or text.lower() in TRUTH
        or time_of_day(text) is not None
        or (date(text, "day-first") or date(text, "month-first")) is not None
    )

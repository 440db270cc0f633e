"""What the text of one cell can mean."""

import re
from collections.abc import Collection

from fitdoctor.tables.dates import date
from fitdoctor.tables.durations import duration

SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!")
MISSING = ("", "NA", "N/A", "n/a", "NaN", "nan", "null", "NULL", "<NA>", "NaT", "\\N", "?", *SPREADSHEET_ERRORS)
# Among numbers or dates these mean "no value". Among words they may be categories.
PLACEHOLDERS = frozenset({"-", "--", "---", "–", "—", ".", "..", "none", "nil", "missing", "n.a.", "n.a", "-nan"})
PLACEHOLDERS |= {marker.lower() for marker in MISSING}
TRUTH = {"true": True, "false": False}
# These are words, unless a model knows the column as one of truths.
ANSWERS = TRUTH | dict.fromkeys(("yes", "y", "t", "on", "1"), True) | dict.fromkeys(("no", "n", "f", "off", "0"), False)

TOTAL_WORDS = r"(?:(?:grand|sub|overall)[ -]?)?(?:total[sei]?|totaal|sum|summe|suma|somme|gesamt(?:summe|ergebnis)?)"
TOTAL_LABEL = re.compile(rf"(?:{TOTAL_WORDS}|average|mean|avg)(?: général| general| \(.*\))?:?", re.I)
# Fewer distinct cells than this, such as 36 months and 60 months, serve as well as categories.
MANY_QUANTITIES = 6

_CURRENCY_WORDS = "USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|NZD|INR|SEK|NOK|DKK|PLN|CZK|BRL|MXN|ZAR|kr|zł|Kč|Rs|Rp"
_SIGN = rf"%|(?:US|[ACR])?\$|[€£¥₹₩₽₺₪]|\b(?:{_CURRENCY_WORDS})(?:\.|\b)"
_UNIT = re.compile(rf"\s*({_SIGN})\s*")
# A number with something before or after it. A plain word before a whole number makes a code, as in Group 3.
_QUANTITY = re.compile(
    rf"(?:[<>~≤≥]|[^\W\d]+\. |[^\W\d]+ (?=\d+[.,]\d))? ?[-−]?(?:{_SIGN})? ?"
    r"-?\d(?:[\d.,]|\s\d{3})*\s?(?P<unit>(?:[^\W\d]|°)(?:[^\W\d]|[°/.·^]| (?=[^\W\d]))*[23]?)?"
)
_GAPS = " \u00a0\u202f\u2009'’"


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{thousands}{_GAPS}]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:\d+|{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?", re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", "," + _GAPS), ",": str.maketrans(",", ".", "." + _GAPS)}


def unit(text: str) -> str:
    """The currency or percent sign in a cell, if any."""
    return found[1] if (found := _UNIT.search(text)) else ""


def number(text: str, decimal: str) -> float | None:
    """The cell's number if `decimal` is the decimal mark. Signs of currency and percent are dropped."""
    if not _NUMBER[decimal].fullmatch(text):
        text = _undecorated(text)
        if not _NUMBER[decimal].fullmatch(text):
            return float(text) if re.fullmatch(r"[-+]?inf(inity)?", text.lower()) else None
    if decimal == "," and text.count(",") > 1:
        return None
    return float(text.translate(_TO_PLAIN[decimal]))


def _undecorated(text: str) -> str:
    text = text.replace("−", "-").replace("–", "-")
    if text.startswith("'"):
        text = text[1:].removesuffix("'")
    if sign := _UNIT.search(text):
        before, after = text[: sign.start()], text[sign.end() :]
        if before + after == "-" and sign[1] != "%":
            return "0"  # Excel's accounting format shows zero as $ -.
        if not before.strip("(+- ") or not after.strip(")- "):
            text = before + after
    if text.startswith("(") and text.endswith(")"):  # Accountants write negative amounts in these two ways.
        return "-" + text[1:-1].strip()
    if text.endswith("-"):
        return "-" + text[:-1]
    return re.sub(r"(?<=\d)[dD](?=[-+]\d\d)", "e", text)  # Fortran's exponent.


def may_be_fraction(value: float, largest_percentage: float) -> bool:
    """Whether a number without a % sign would also fit in among percentages as a hundred times as much."""
    return 0 < 100 * abs(value) <= 2 * max(largest_percentage, 100)


def is_quantity(text: str) -> bool:
    return bool(_QUANTITY.fullmatch(text))


def shared_unit(texts: Collection[str]) -> str:
    """The unit that follows the number in every one of many distinct cells, as in 12 kg; or else nothing."""
    texts = [text for text in texts if text.lower() not in PLACEHOLDERS]
    found = _QUANTITY.fullmatch(texts[0]) if len(texts) >= MANY_QUANTITIES else None
    if not found or not (suffix := found["unit"]) or _UNIT.fullmatch(suffix) or is_value(texts[0]):
        return ""
    if all(re.fullmatch(r"\d+(?:[A-Z]|th)", text) for text in texts):  # Seats such as 12A, and ranks.
        return ""
    numbers = (any_number(text.removesuffix(suffix).rstrip()) if text.endswith(suffix) else None for text in texts)
    return "" if None in numbers else suffix


def quantity(text: str, decimal: str, suffix: str) -> float | None:
    """The cell's number, if `suffix` follows it."""
    return number(text.removesuffix(suffix).rstrip(), decimal) if text.endswith(suffix) else None


def any_number(text: str) -> float | None:
    return value if (value := number(text, ".")) is not None else number(text, ",")


def is_value(text: str) -> bool:
    """Whether the cell is a number, a date, a time or a truth value, and so is unlikely to be a name."""
    return (
        any_number(text) is not None
        or text.lower() in TRUTH
        or duration(text) is not None
        or (date(text, "day-first") or date(text, "month-first")) is not None
    )

"""The one exception that bad input raises."""

import difflib
from collections.abc import Iterable

from fitdoctor.text import listed

# Up to this many names are all shown, since the one that is wanted may be any of them.
MAX_SHOWN = 30


class InputError(ValueError):
    """The table, model or settings cannot be used. The message names the cause and the remedy."""


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """An error for a name that is not among `known`, with the nearest one if any is near."""
    names = [str(each) for each in known]
    by_folded = {each.casefold(): each for each in names}
    folded = str(name).casefold()
    nearest = difflib.get_close_matches(folded, by_folded, n=1) or [each for each in by_folded if folded in each]
    if nearest:
        return InputError(f"There is no {kind} named {name!r}. Did you mean {by_folded[nearest[0]]!r}?")
    choices = ", ".join(map(repr, names)) if len(names) <= MAX_SHOWN else listed(map(repr, names))
    return InputError(f"There is no {kind} named {name!r}. Choose from {choices}.")

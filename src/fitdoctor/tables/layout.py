"""Where the table starts among a file's first rows, and what its columns are called."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from fitdoctor.errors import InputError
from fitdoctor.interface import on_command_line, option
from fitdoctor.tables.cells import PLACEHOLDERS, any_number, is_value
from fitdoctor.tables.context import Context, quoted
from fitdoctor.tables.limits import check_columns
from fitdoctor.tables.splitting import Record, usual_width
from fitdoctor.text import counted, listed

# This many columns and rows are enough to tell names from data.
COLUMNS_JUDGED = 200
ROWS_JUDGED = 20


@dataclass
class Layout:
    header: list[str]  # As written; empty if there is none.
    names: list[str]  # One for each cell that is kept; "" where the file gives none.
    first_line: int
    widths: set[int]  # How many cells a sound line has.
    skipped_cells: int = 0  # 1 where rows start with R's row names.
    header_line: int = 1


def as_typed(names: list[str], cells: Sequence[object]) -> list[str]:
    """The names with the blanks that the header's cells have around them."""
    typed = [*map(str, cells), *names[len(cells) :]]
    return [text if name and text.strip() == name else name for name, text in zip(names, typed, strict=False)]


def unique_names(names: Sequence[str], context: Context) -> list[str]:
    """Names are stripped. Blank names become the column's number, and repeats get a suffix."""
    given = [_known_name(name, context) for name in names]
    repeated = [name for name, count in Counter(given).items() if name and count > 1]
    _note_repeats(repeated, context)
    taken, seen, suffixes = set(given), set(), Counter[str]()
    unique, renamed = [], []
    for position, name in enumerate(given):
        if not name or name in seen:
            stem = new = name or str(position)
            while new in taken:
                suffixes[stem] += 1
                new = f"{stem}_{suffixes[stem] + 1}"
            if any(given):
                renamed.append(new)
            name = new
        taken.add(name)
        seen.add(name)
        unique.append(name)
    if renamed:
        message = f"Columns with a blank or repeated name are called {listed([quoted(name) for name in renamed])}."
        context.report("renamed_columns", message, renamed)
    spellings, counts = Counter(names), Counter(given)
    alike = {typed: new for typed, name, new in zip(names, given, unique, strict=True) if name and counts[name] > 1}
    if told_apart := {typed: new for typed, new in alike.items() if spellings[typed] == 1}:
        context.notations["typed_names"] = told_apart
    return unique


def _stripped(name: str) -> str:
    return " ".join(name.splitlines()).strip()


def _known_name(typed: str, context: Context) -> str:
    """Where only blanks told a model's columns apart, they must do so again, since the order may have changed."""
    known = context.spec.typed_names
    if typed in known or typed in context.spec.kinds:
        return known.get(typed, typed)
    name = _stripped(typed)
    if alike := [each for each in known if _stripped(each) == name and known[each] in context.spec.kinds]:
        raise InputError(f"Column {typed!r} is named almost as {alike[0]!r} was in training. Spell it as it was there.")
    return name


def _note_repeats(repeated: list[str], context: Context) -> None:
    """A model cannot choose between two columns of one name, unless its training file had both."""
    for name in repeated:
        known = name in context.spec.repeated_names or f"{name}_2" in context.spec.kinds
        known = known and name not in context.spec.typed_names
        if name in context.spec.kinds and not known:
            raise InputError(f"Two columns are named {name!r}. Rename the one that the model should not read.")
    if repeated:
        context.notations["repeated_names"] = repeated


def filled(row: list[str]) -> int:
    return len(row) - row.count("")


def _is_other_value(cell: str) -> bool:
    return any_number(cell) is None and is_value(cell)


class _Body:
    """The last rows of the sample, which show what data looks like."""

    def __init__(self, rows: list[list[str]], context: Context) -> None:
        self.blanks = PLACEHOLDERS | {marker.lower() for marker in context.markers}
        self.width = usual_width([row for row in rows if len(row) > 1] or rows)
        regular = [row for row in rows if len(row) == self.width]
        self.below_first = regular[1:]
        self.rows = regular[1:][-ROWS_JUDGED:] or regular  # The first may be the header.
        self.columns = list(zip(*(row[:COLUMNS_JUDGED] for row in self.rows), strict=True))
        self.valued = [at for at, column in enumerate(self.columns) if self._mostly_values(column)]
        self.numeric = {at for at in self.valued if not any(map(_is_other_value, self.columns[at]))}
        self.fill = sorted(map(filled, self.rows))[len(self.rows) // 2]

    def _mostly_values(self, column: tuple[str, ...]) -> bool:
        present = [cell for cell in column if cell.lower() not in self.blanks]
        return bool(present) and 2 * sum(map(is_value, present)) >= len(present)

    def words_and_values(self, row: list[str]) -> tuple[int, int]:
        """How many of the row's cells above columns of values are words, and how many are values."""
        above = [at for at in self.valued if at < len(row) and row[at].lower() not in self.blanks]
        # Above numbers, a date such as Jan-95 is a name.
        values = sum(any_number(row[at]) is not None if at in self.numeric else is_value(row[at]) for at in above)
        return len(above) - values, values

    def is_labels(self, row: list[str]) -> bool:
        words, values = self.words_and_values(row)
        return values == 0 and 2 * words > len(self.valued) and 2 * filled(row) > self.fill

    def may_start(self, row: list[str]) -> bool:
        if len(row) == 1 < self.width:
            return False
        words, values = self.words_and_values(row)
        sparse_data = len(row) == self.width and values > 0 and words == 0 and not row[0].endswith(":")
        return 2 * filled(row) > self.fill or sparse_data or (len(row) == 2 and not row[0])

    def is_numbered_header(self, row: list[str]) -> bool:
        """Names such as 0, 1, 2, or years, or wavelengths: they rise, and are unlike the numbers below."""
        numbers = {at: value for at in self.valued if at < len(row) and (value := any_number(row[at])) is not None}
        names = list(numbers.values())
        if len(names) < 2 or any(left >= right for left, right in pairwise(names)):
            return False
        unlike = 0
        for at, name in numbers.items():
            below = [value for cell in self.columns[at] if (value := any_number(cell)) is not None] or [name]
            spread = max(below) - min(below)
            unlike += not min(below) - spread <= name <= max(below) + spread
        years = all(name.is_integer() and 1900 <= name <= 2100 for name in names)
        counting = [cell for cell in row if cell][: len(names)] == [str(at) for at in range(len(names))]
        from_pandas = counting and (len(names) > 2 or not row[0])  # it leaves its index unnamed
        return from_pandas or ((counting or years or len(names) >= 5) and 2 * unlike > len(names))


def _start(rows: list[Record], body: _Body) -> int:
    """The position of the header, or else of the first row of data."""
    start = next((at for at, (_, row) in enumerate(rows) if body.may_start(row)), 0)
    for at in range(start + 1, min(start + 12, len(rows) - 1)):
        (line, row), chosen = rows[at], rows[start][1]
        if row != chosen and body.is_labels(row):
            after_gap = line > rows[at - 1][0] + 1
            fuller = filled(row) > filled(chosen) or len(row) == body.width < len(chosen)
            if fuller or chosen[0].startswith("# ") or (after_gap and not body.is_labels(chosen)):
                start = at
    return start


def _has_header(line: int, row: list[str], body: _Body, context: Context) -> bool:
    if context.header is not None:
        return context.header
    if any(name in context.spec.kinds and not name.isdigit() for name in row):
        return True
    words, values = body.words_and_values(row)
    if body.is_numbered_header(row) or (context.spec.kinds and set(context.spec.kinds) <= set(row) and len(row) > 2):
        found, doubtful = True, not words
    elif words or values:
        found, doubtful = words > 0, words < values
    else:  # Only words: a name does not come back as a cell of its own column.
        others = [other for other in body.below_first if other != row]
        recurring = sum(any(cell and other[at : at + 1] == [cell] for other in others) for at, cell in enumerate(row))
        marks_gaps = any(row[at] for at in body.valued if at < len(row))  # no words and no values, so markers
        doubtful = 2 * recurring > len(row) or marks_gaps
        found = not doubtful if context.spec.header is None else context.spec.header
    if doubtful and found:
        context.report("header", f"Line {line} was taken as the column names. If it is data, give {_header(False)}.")
    elif not found:
        message = f"Line {line} looks like data, so columns go by number from 0. If it holds names, give "
        context.report("header", f"{message}{_header(True)}.")
    return found


def _header(is_there: bool) -> str:
    return option("header", ("yes" if is_there else "no") if on_command_line() else is_there)


def _starts_with_row_names(header: list[str], rows: list[list[str]], context: Context, labels_quoted: bool) -> bool:
    """R leaves the row names out of the header. A decimal comma in a comma-separated file must not pass for that."""
    labels = [row[0] for row in rows]
    if any(len(row) != len(header) + 1 for row in rows) or not any(row[-1] for row in rows):
        return False
    counting = len(rows) > 2 and labels == [str(at + 1) for at in range(len(rows))]
    named = len(rows) > 1 and not any(map(is_value, labels))
    return len(set(labels)) == len(labels) and (context.form != "," or labels_quoted or counting or named)


def _with_whole_comments(rows: list[Record], context: Context) -> list[Record]:
    """Comments above space-separated data, each as one cell. The last is the header if it names every column."""
    count = next((at for at, (_, row) in enumerate(rows) if not row[0].startswith("#")), 0)
    if not count:
        return rows
    comments = [(line, [" ".join(row)]) for line, row in rows[:count]]
    body = _Body([row for _, row in rows[count:]], context)
    line, last = rows[count - 1]
    names = [name for name in (last[0].lstrip("#"), *last[1:]) if name]
    if context.header is not False and not body.is_labels(rows[count][1]):
        if len(names) == body.width:
            comments[-1] = line, names
        elif context.header and len(last) == body.width:  # The first column is called #.
            comments[-1] = line, last
    return comments + rows[count:]


def find_layout(sample: list[Record], context: Context, first_cells_quoted: bool = False) -> Layout:
    rows = [(line, row) for line, row in sample if any(row)]
    if not rows:
        raise InputError("The file is empty. It needs a header row and rows of data.")
    check_columns(max(len(row) for _, row in rows))
    if context.form == " ":
        rows = _with_whole_comments(rows, context)
    body = _Body([row for _, row in rows], context)
    start = _start(rows, body)
    line, top = rows[start]
    if start:
        first = quoted(next(filter(None, rows[0][1])))
        context.report("skipped_rows", f"Skipped {counted(start, 'title line')} above line {line}, from {first} on.")
    has_header = _has_header(line, top, body, context)
    context.evidence["header"].add(has_header)
    if not has_header:
        return Layout([], [""] * body.width, line, {body.width})

    below = rows[start + 1 :]
    data = [row for _, row in below]
    first_line = next((later for later, _ in sample if later > line), line + "".join(top).count("\n") + 1)
    if data and _starts_with_row_names(top, data, context, first_cells_quoted):
        context.report("row_names", "The header is one name short, as R writes it: the row names were left out.")
        return Layout(top, top, first_line, {len(top) + 1}, skipped_cells=1, header_line=line)
    if _starts_with_units(data, body, context):
        context.notations["units_row"] = data[0]
        context.report("skipped_rows", f"Skipped line {below[0][0]}, which holds units or a second row of names.")
        first_line = below[1][0]
    # A separator may end the header only, or the rows only.
    names = top[: body.width] if not any(top[body.width :]) else top
    trailing = all(not any(row[len(names) :]) for row in data if len(row) == body.width) and body.width > len(names)
    return Layout(
        top, names, first_line, {len(names), len(top), body.width if trailing else len(top)}, header_line=line
    )


def _starts_with_units(data: list[list[str]], body: _Body, context: Context) -> bool:
    if not context.spec.keeps_every_row:
        return len(data) > 3 and _is_units(data[0], body)
    # Only the training file's own units are skipped: other words may be slips in a row of data.
    said = {cell for cell in data[0] if cell.lower() not in body.blanks} if len(data) > 1 else set()
    return bool(said) and said <= set(context.spec.units_row)


def _is_units(row: list[str], body: _Body) -> bool:
    """Words, and no values, above the columns of values; or only dashes. A lone word must have the row to itself."""
    words, values = body.words_and_values(row)
    alone = words == sum(cell.lower() not in body.blanks for cell in row) == 1
    return (
        len(body.valued) > 1
        and len(row) == body.width
        and not values
        and (words > 1 or alone or set("".join(row)) == {"-"})
    )

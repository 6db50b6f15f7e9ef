"""Find the table among a file's rows: its header above, and its footnotes below."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal, TypeAlias

from leastwise.errors import DataError, counted, option, quote
from leastwise.options.reading import Reading
from leastwise.read.cells.words import GAPS
from leastwise.read.files.table import File, loosely

Row: TypeAlias = Sequence[str]
Look: TypeAlias = Literal["gap", "date", "figure", "word"]

_DATE = re.compile(r"\d+([-/])\d+\1\d+.*|\d\d?\.\d\d?\.\d{2,4}")
_FIGURE = re.compile(r"[^\w#]*\d[\d\W]*(?:[eE][-+]?\d+)?")
_RULE = re.compile(r"[-=_+:| ]*[-=_]{3}[-=_+:| ]*|```")
# Few files need these two, so they are compiled only then.
_UNIT = (
    r"[(\[].*[)\]]|.*[/%°$€£²³^].*|in .+|[kcmnµμ]?(?:[gmslLVWJ]|Hz|Pa|Wh|mol)|[hK]"
    r"|(?i:sec|min|hr|hour|day|year|yr|lb|ft|unit|deg|degc|ppm|ppb|psi|bar|rpm|usd|eur|gbp)s?"
)
_REMARK = r"[*#†‡©¹²³]|[(\[]?\w[)\]] |[^:]{2,30}:( |$)|(?i:notes?|sources?)\b"


class Headless(DataError):
    """The first row of a table holds values."""


@dataclass(frozen=True)
class Layout:
    top: int
    """The index of the header, or of the first row if there is none."""
    start: int
    """The index of the first row below the header."""
    slots: Mapping[str, int]
    """Each column's name, and its place in a row."""
    twins: Mapping[str, str]
    width: int
    """How many fields most rows have."""
    widths: range
    """How many fields a row may have, since empty columns may trail."""
    looks: Mapping[int, Look]
    """The places that hold figures or dates."""
    titles: int
    """How many lines with something on them stand above the table."""

    def title_notes(self, file: File, place: str) -> tuple[str, ...]:
        if not self.titles:
            return ()
        titles = counted(self.titles, "title line")
        return (f"The table in {file.title} starts at {place}, below {titles}.",)


def look(cell: str) -> Look:
    """A rough idea of a cell: enough to tell a heading from a value."""
    cell = cell.strip()
    if not cell or cell.lower() in GAPS:
        return "gap"
    return "date" if _DATE.fullmatch(cell) else "figure" if _FIGURE.fullmatch(cell) else "word"


def filled(row: Row) -> list[int]:
    return [slot for slot, cell in enumerate(row) if cell.strip()]


def find_layout(
    file: File, rows: Sequence[Row], reading: Reading, labelled: bool = False
) -> Layout:
    """The layout of a table that begins among these rows.

    If the format may be `labelled`, a header that is one name short stands over R's row labels.
    """
    header = reading.header
    written = {i: row for i, row in enumerate(rows) if filled(row) and not _is_rule(row)}
    if not written:
        raise DataError(f"{file} is empty.")
    wide = [row for row in written.values() if len(filled(row)) > 1] or list(written.values())
    lengths = Counter(map(len, wide))
    width = max(lengths, key=lambda length: (length * lengths[length], -length))
    body = [row for row in wide if len(row) == width]
    used = sorted({slot for row in body[header:] or body for slot in filled(row)})
    looks: dict[int, Look] = {}
    for slot in used:
        seen = Counter(look(row[slot]) for row in (body[header:] or body)[-24:])
        sort: Look = "date" if seen["date"] > seen["figure"] else "figure"
        if seen[sort] >= max(1, seen["word"]):
            looks[slot] = sort

    if not header:
        top = next(i for i, row in written.items() if len(used) < 2 or not _is_title(row))
        slots = {f"x{i}": slot for i, slot in enumerate(range(used[0], used[-1] + 1), 1)}
        widths = range(used[-1] + 1, width + 1)
        return Layout(top, top, slots, {}, width, widths, looks, _titles(rows, top))

    found, first = _find_header(written, used, looks), min(written)
    found = _named_header(written, used, reading.columns, found)
    if found is None and not (labelled and len(rows[first]) == width - 1):
        raise Headless(
            f"{file} seems to have no header: its first row holds values, not names. Add a header, "
            "or pass --no-header (header=False in Python) to call the columns x1, x2 and so on."
        )
    top = first if found is None else found
    headings = [" ".join(cell.strip().splitlines()) for cell in rows[top]]
    if labelled and len(headings) == used[-1] == width - 1:
        headings.insert(0, "")
    if used[-1] >= len(headings) or filled(headings)[-1] >= width:
        width = len(headings)  # the rows are at fault, and reading them will say so
    slots, twins = _named(headings, used)
    widths = range(max(slots.values()) + 1, max(width, len(headings)) + 1)
    start = top + 1 + any(map(_is_rule, rows[top + 1 : top + 2]))
    return Layout(top, start, slots, twins, width, widths, looks, _titles(rows, top))


def footnote_notes(first: Row, place: str) -> tuple[str, ...]:
    text = quote(first[filled(first)[0]])
    return (
        f"Left out the footnotes under the table, from {place}: {text}. "
        f"If they are data, pass {option('all_rows')}.",
    )


def find_footnotes(rows: Sequence[Row], layout: Layout, reading: Reading) -> int:
    """The index of the first footnote among a table's last rows, or their number if none is.

    A short last row may be what is left of a cut file, so a footnote must look like one.
    """
    found = len(rows)
    for i in reversed(range(len(rows))):
        row, slots = rows[i], filled(rows[i])
        if not slots or _is_rule(row):
            found = i if slots else found
            continue
        first = row[slots[0]].strip()
        fits = len(row) in layout.widths
        is_full = fits and 2 * len(slots) > max(len(layout.slots), 2 * (len(layout.slots) > 1))
        has_value = any(look(row[slot]) == layout.looks.get(slot) for slot in slots)
        if (
            is_full
            or look(first) != "word"
            or (has_value and (fits or not re.match(_REMARK, first)))
        ):
            break
        is_apart = i > 0 and not filled(rows[i - 1])
        could_be_row = fits and not is_apart and layout.looks.keys().isdisjoint(slots)
        if (reading.all_rows and fits) or (reading.every_row and could_be_row):
            break
        is_phrase = len(slots) == 1 and slots[0] in layout.looks and len(first.split()) > 2 * fits
        if is_apart or is_phrase or re.match(_REMARK, first):
            found = i
    return found


def _titles(rows: Sequence[Row], top: int) -> int:
    return sum(bool(filled(row)) for row in rows[:top])


def _is_rule(row: Row) -> bool:
    return bool(_RULE.fullmatch(" ".join(row))) and any(len(cell) > 2 for cell in row)


def _is_title(row: Row) -> bool:
    looks = [look(row[slot]) for slot in filled(row)]
    return looks == ["word"] or row[0] == "#" or row[0].startswith("# ")


def _find_header(
    rows: Mapping[int, Row], used: Sequence[int], looks: Mapping[int, Look]
) -> int | None:
    """Of the rows above the values, the one that names the most columns."""
    to_name = set(used[1:] or used)  # the first column may be row labels

    def cover(i: int) -> int:
        return len(to_name.intersection(filled(rows[i])))

    if not looks:
        return max(rows, key=cover)
    candidates, run = [], 0
    for (i, row), below in zip(rows.items(), [*list(rows.values())[1:], ()], strict=True):
        seen = [(look(row[slot]), sort) for slot, sort in looks.items() if slot < len(row)]
        has_words = any(found not in (sort, "gap") for found, sort in seen)
        has_values = any(found == sort for found, sort in seen)
        is_heading = has_words or (bool(below) and _counts_up(row) and not _counts_up(below))
        if is_heading and not (run and has_values and i - 1 in rows):
            candidates.append(i)
            run = 0
        elif 2 * cover(i) > len(to_name) and (run := run + 1) == 2:
            break
    most = max(map(cover, candidates), default=0)
    if 2 * most < len(to_name):
        return None
    # Facts about the file end with a blank row, whereas units follow the names at once.
    best = [i for i in candidates if cover(i) == most]
    best = [i for i in best if "word" in map(look, rows[i])] or best
    top = max((i for i in best if i - 1 not in rows), default=best[0])
    while top + 1 in best and _holds_names(rows[top + 1]):
        # With one column of figures, a row of words may be data, so the row above must be lacking.
        groups = {rows[top][slot] for slot in filled(rows[top])}
        if len(looks) < 2 and not 2 < len(filled(rows[top + 1])) > len(groups):
            break
        top += 1
    return top


def _named_header(
    rows: Mapping[int, Row], used: Sequence[int], wanted: Sequence[str], guess: int | None
) -> int | None:
    """The first row that holds the names in a formula, if the `guess` lacks some of them."""
    names = set(map(loosely, wanted))

    def held(i: int) -> int:
        is_full = 2 * len(set(used).intersection(filled(rows[i]))) > len(used)
        return is_full and len(names.intersection(map(loosely, rows[i])))

    if guess is not None and held(guess) == len(names):
        return guess
    best = max(rows, key=held)
    # Below the first row of a table, one cell may equal a mistyped name such as 2020 by chance.
    first = next((i for i, row in rows.items() if not _is_title(row)), best)
    is_below = best > (first if guess is None else guess)
    return best if held(best) > max(is_below, 0 if guess is None else held(guess)) else guess


def _holds_names(row: Row) -> bool:
    """Whether its cells are distinct words, and are not mostly units."""
    cells = [row[slot].strip() for slot in filled(row)]
    units = sum(bool(re.fullmatch(_UNIT, cell)) for cell in cells)
    is_distinct = len(set(cells)) == len(cells)
    return is_distinct and 2 * units < len(cells) and all(look(cell) == "word" for cell in cells)


def _counts_up(row: Row) -> bool:
    """Whether its figures could be headings, such as years or wavelengths."""
    figures = [cell.strip() for cell in row if look(cell) == "figure"]
    if not figures or not all(cell.isdecimal() and len(cell) < 9 for cell in figures):
        return False
    values = list(map(int, figures))
    if all(1800 <= value <= 2200 for value in values):
        return len(set(values)) == len(values)
    if len(values) > 1 and values == list(range(len(values))):  # as pandas numbers them
        return True
    steps = {b - a for a, b in pairwise(values)}
    return len(values) > 2 and len(steps) == 1 and min(steps) > 0


def _named(headings: Row, used: Sequence[int]) -> tuple[dict[str, int], dict[str, str]]:
    """A distinct name for each column that holds anything, and those that share a heading."""
    slots: dict[str, int] = {}
    twins: dict[str, str] = {}
    for slot, heading in enumerate(headings):
        if heading or slot in used:
            name = heading or (f"column {slot + 1}" if slots else "")
            while name in slots:
                twins[name] = heading
                name = f"{name} (column {slot + 1})"
                twins[name] = heading
            slots[name] = slot
    return slots, twins

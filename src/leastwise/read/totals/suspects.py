"""Which rows at an end of a table may be summaries. This is asked of every table, so is quick."""

import re
from collections.abc import Sequence
from numbers import Number
from typing import Any, NamedTuple, TypeAlias

from leastwise.read.totals.words import STATISTICS, statistic_named, words_in

Row: TypeAlias = Sequence[Any]
REACH = 12
"""How many rows at each end of a table are looked at."""
UNREAD = "-"
"""Stands for a cell of a type that is neither a label nor a figure."""
_FIGURE = re.compile(r"(?:[A-Z]{3}|[^\w#])*\d[\d.,'’\s]*(?:[eE][-+]?\d+)?(?:\W|[A-Z]{3}|kr|zł)*")


class Suspect(NamedTuple):
    statistic: str
    label: str
    """Empty if it is blank."""
    says_so: bool = True
    """If its label says something else, the row is data whatever its figures."""


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.strip() in ("", "NA")
    return (
        cell is None
        or type(cell).__name__ == "NAType"
        or (isinstance(cell, float) and cell != cell)
    )


def is_figure(cell: Any) -> bool:
    if isinstance(cell, str):
        return len(cell) < 60 and bool(_FIGURE.fullmatch(cell))
    return isinstance(cell, Number) and not isinstance(cell, bool) and cell == cell


def is_ordinary(row: Row) -> bool:
    """Whether it has no blank and no word for a statistic. A typed table's last row clears it."""
    words = words_in([cell for cell in row if isinstance(cell, str)])
    return STATISTICS.keys().isdisjoint(words) and not any(map(is_blank, row))


def find_suspects(rows: Sequence[Row], names: Sequence[str], is_short: bool) -> dict[int, Suspect]:
    """By their places in `rows`, of which the last is the table's outermost.

    A suspect costs a pass, so unless the table `is_short`, a blank label needs large figures.
    """
    found = {}
    texts = (cell for row in rows for cell in row if isinstance(cell, str))
    if not STATISTICS.keys().isdisjoint(words_in(texts)):
        subjects = {word.removesuffix("s") for word in words_in(names)}
        for column in zip(*rows, strict=True):
            labels = [cell.strip() if isinstance(cell, str) else "" for cell in column]
            for i, label in enumerate(labels):
                if labels.count(label) == 1 and (statistic := statistic_named(label, subjects)):
                    found[i] = Suspect(statistic, label)
    last = next((i for i in reversed(range(len(rows))) if any(map(is_figure, rows[i]))), 0)
    if last >= 3 and last not in found:
        row, others = rows[last], rows[:last]
        words = [cell for cell in row if isinstance(cell, str) and not is_figure(cell)]
        if _lacks_label(row, others) and (is_short or _towers(row, others, 3)):
            found[last] = Suspect("sum", "")
        elif _towers(row, others, 0.99 if is_short else 30):
            found[last] = Suspect("sum", "".join(words[:1]).strip(), says_so=False)
    return found


def has_towering_row(rows: Sequence[Row]) -> bool:
    """Whether one of the last few rows is large enough to be a sum of those above it."""
    last = range(max(2, len(rows) - 4), len(rows))
    return any(_towers(rows[i], rows[:i], 0.99) for i in last)


def _lacks_label(row: Row, others: Sequence[Row]) -> bool:
    """A label stands in the first column or in one without figures, and every other row has one."""
    blanks = ([other[j] for other in others] for j, cell in enumerate(row) if is_blank(cell))
    return any(
        not any(map(is_blank, cells)) and ((i == 0 and is_blank(row[0])) or not is_figure(cells[0]))
        for i, cells in enumerate(blanks)
    )


def _towers(row: Row, others: Sequence[Row], factor: float) -> bool:
    """Whether, in half of the columns, its figure is so many times its neighbours' sum."""
    sizes = {j: _size(cell) / factor for j, cell in enumerate(row) if is_figure(cell)}
    taller = [
        j
        for j, size in sizes.items()
        if size > _size(others[-1][j]) and size > sum(_size(other[j]) for other in others)
    ]
    return 2 * len(taller) >= len(sizes) > 0


def _size(cell: Any) -> float:
    """Roughly, since the decimal mark is not yet known."""
    if not is_figure(cell):
        return 0
    if not isinstance(cell, str):
        return abs(float(cell))
    try:
        return abs(float(cell))
    except ValueError:
        return float(re.sub(r"[.,](?!\d{3}\b)\d*\D*$|\D", "", cell) or 0)

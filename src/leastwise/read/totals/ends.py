"""Totals and other statistics under a table, or at its top."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import DataError, option, quote
from leastwise.read.totals.figures import PROOF, Statistics
from leastwise.read.totals.suspects import Row, Suspect, find_suspects, is_figure

_MOST_COLUMNS = 64
_OVERRULE = f"To take every row as data, pass {option('all_rows')}."


class Totals(NamedTuple):
    """How many rows to leave out at each end of a table."""

    top: int = 0
    bottom: int = 0
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Ends:
    """A table, of any source, as this check needs it."""

    names: Sequence[str]
    head: Sequence[Row]
    tail: Sequence[Row]
    is_short: bool
    figures: Callable[[Sequence[int]], Iterable[Floats]]
    """Reads these columns of all the rows, a run at a time. What is no number is NaN."""
    place: Callable[[int], str]
    """Of a row, for a message. The last row is -1."""


def find_totals(ends: Ends) -> Totals:
    above = find_suspects(ends.head[::-1], ends.names, ends.is_short)
    below = find_suspects(ends.tail, ends.names, ends.is_short)
    suspects = {len(ends.head) - 1 - i: suspect for i, suspect in above.items()}
    leading = next(i for i in range(len(ends.head) + 1) if i not in suspects)
    suspects = {i: suspects[i] for i in range(leading)}
    suspects |= {i - len(ends.tail): suspect for i, suspect in below.items()}
    if not suspects:
        return Totals()
    cells = enumerate(zip(*ends.head, *ends.tail, strict=True))
    columns = [j for j, column in cells if 4 * sum(map(is_figure, column)) >= len(column)]
    if not columns:
        return Totals()
    with np.errstate(all="ignore"):
        first, middle, last = _split(ends, columns[:_MOST_COLUMNS], leading)
        # The last of the leading suspects may be data, such as someone called Max.
        for top in reversed(range(len(first) + 1)):
            rest = middle + Statistics.of(first[top:])
            bottom, notes = _closing(ends, suspects, rest, last)
            rest += Statistics.of(last[: len(last) - bottom])
            chance = np.prod([rest.chance(suspects[i], first[i]) for i in range(top)])
            if chance <= PROOF:
                row = _title(ends, suspects, 0)
                if all(suspects[i].says_so for i in range(top)):
                    note = f"Left out the totals at the top of the table, from {row}. {_OVERRULE}"
                    return Totals(top, bottom, (note, *notes))
                return Totals(0, bottom, (_doubt(row), *notes))
    return Totals(0, bottom, notes)


def _split(ends: Ends, columns: Sequence[int], leading: int) -> tuple[Floats, Statistics, Floats]:
    """The figures of the first rows, the sums of the rows between, and the figures of the last."""
    first = held = np.zeros((0, len(columns)))
    middle = Statistics.of(held)
    for rows in ends.figures(columns):
        lacking = leading - len(first)
        first, held = (
            np.concatenate([first, rows[:lacking]]),
            np.concatenate([held, rows[lacking:]]),
        )
        passed = max(0, len(held) - len(ends.tail))
        middle, held = middle + Statistics.of(held[:passed]), held[passed:]
    return first, middle, held


def _closing(
    ends: Ends, suspects: Mapping[int, Suspect], above: Statistics, last: Floats
) -> tuple[int, tuple[str, ...]]:
    """How many of the last rows are summaries of all the rows above them, and a note."""
    misplaced: dict[int, tuple[float, int]] = {}  # how well a row fits those above another
    notes: tuple[str, ...] = ()
    for start in range(-len(last), 0):
        chances = {i: above.chance(suspects.get(i), last[i]) for i in range(start, 0)}
        above += Statistics.of(last[start][None])
        if suspect := suspects.get(start):
            row = _title(ends, suspects, start)
            if np.prod([*chances.values()]) > PROOF:
                is_likely = suspect.statistic in ("sum", "mean") or chances[start] < 1
                if suspect.label and suspect.says_so and is_likely:
                    notes = (f"Kept {row} as data, since its figures do not prove it a summary.",)
            elif not suspect.says_so:
                notes = (_doubt(row),)
            elif all(i >= start and chances[i] < 100 * best for i, (best, _) in misplaced.items()):
                rules = takewhile(_is_rule, reversed(ends.tail[:start]))
                return len([*rules]) - start, (
                    f"Left out the totals under the table, from {row}. {_OVERRULE}",
                )
        # Each row is tried against a dozen sets of rows, so this takes better proof.
        sure = [i for i, chance in chances.items() if chance <= PROOF**2 and suspects[i].says_so]
        for i in sure:
            if suspects[i].statistic == "sum" or len(sure) > 1:
                misplaced[i] = min(misplaced.get(i, (1, 0)), (chances[i], start))
    if misplaced:
        total, (_, start) = min(misplaced.items())
        stray = f"only the rows above {ends.place(start)}"
        problem = stray if start < total else "the rows above it, but other rows follow"
        raise DataError(
            f"The row at {_title(ends, suspects, total)} sums up {problem}. "
            f"Delete it, and any other row that is not data. {_OVERRULE}"
        )
    return 0, notes


def _is_rule(row: Row) -> bool:
    return all(isinstance(cell, str) and not cell.strip("-=_ ") for cell in row)


def _title(ends: Ends, suspects: Mapping[int, Suspect], row: int) -> str:
    label = suspects[row].label
    return ends.place(row) + (f" ({quote(label)})" if label else "")


def _doubt(row: str) -> str:
    return f"Kept {row} as data, though it is the sum of the others. If it is a total, delete it."

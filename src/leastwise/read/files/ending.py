"""Leave out what stands beside a table's rows: totals and the like, and footnotes."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import polars as pl

from leastwise.arrays import Floats, Mask
from leastwise.errors import DataError, quote
from leastwise.read.files.cells import numbers
from leastwise.read.files.layout import Layout, Row, filled, find_footnotes, look

ROUNDING = 2e-3
"""How far a total may be from the sum of the cells, since each was rounded for show."""
_REACH = 12
"""How many of a table's last rows may be summaries."""
_SUMMARY = re.compile(
    r"(?i)\b(?P<mean>mean|average|avg)\b"
    r"|\b(?P<sum>(?:sub)?tota(?:l|ls|le|al|ux)|sum|summ[ae]|somme|suma|(?:ins)?gesamt\w*)\b"
    r"|^\W*(?:(?P<median>median)|(?P<min>min(?:imum)?)|(?P<max>max(?:imum)?)"
    r"|(?P<count>count|n|obs(?:ervations)?)|(?P<var>var(?:iance)?)"
    r"|(?P<sd>s\.?d|std|(?:std?|standard)[. _]*dev(?:iation)?))\W*$"
)


class _Tally(NamedTuple):
    """What summaries are made of. Each is by decimal mark and column."""

    sums: Floats
    """The number of cells, their sum and sum of squares, and how many flank a claimed median."""
    least: Floats
    most: Floats

    def merged(self, other: "_Tally") -> "_Tally":
        least, most = np.fmin(self.least, other.least), np.fmax(self.most, other.most)
        return _Tally(self.sums + other.sums, least, most)

    def bears_out(self, statistic: str, claimed: Floats) -> Mask:
        n, total, squares, below, above = self.sums
        if statistic == "sum":
            return np.asarray(np.isclose(claimed, total, rtol=ROUNDING, atol=0) & (total != 0))
        if statistic == "median":
            return np.asarray((2 * np.maximum(below, above) <= n) & ~np.isnan(claimed))
        mean = total / n.clip(1)
        variances = (squares - total * mean).clip(0) / np.stack([n, n - 1]).clip(1)
        values = {"mean": [mean], "count": [n], "min": [self.least], "max": [self.most]}
        values |= {"var": list(variances), "sd": list(np.sqrt(variances))}
        agrees = np.isclose(claimed, values[statistic], rtol=ROUNDING, atol=0.005)
        return np.asarray(agrees.any(0))


class _Summaries:
    """Some rows of a table, of which the `suspects` may sum up the others."""

    def __init__(self, rows: Sequence[Row], layout: Layout, span: range, suspects: slice) -> None:
        self.rows, self.layout = rows, layout
        self.body = [i for i in span if filled(rows[i]) and len(rows[i]) in layout.widths]
        self.names = [n for n, slot in layout.slots.items() if layout.looks.get(slot) == "figure"]
        self.suspects = self.body[suspects] if self.names else []
        self.named: dict[int, str] = {}
        """The statistic that each suspect's label names."""
        for i in self.suspects:
            has_word = any(
                _SUMMARY.search(cell) for cell in rows[i] if cell.lower() != cell.upper()
            )
            if has_word and (found := _SUMMARY.search(_label(rows, i, self.body) or "")):
                self.named[i] = str(found.lastgroup)

    def values(self, indices: Sequence[int]) -> Floats:
        cells = [self.rows[i][self.layout.slots[name]] for name in self.names for i in indices]
        return _both_ways(pl.Series(cells, dtype=pl.String), len(self.names))

    def tally(self, cells: Floats) -> _Tally:
        medians = [i for i, statistic in self.named.items() if statistic == "median"]
        offsets = cells - (self.values(medians[-1:]) if medians else 0)
        with np.errstate(over="ignore"):
            terms = ~np.isnan(cells), cells, cells**2, offsets < -0.005, offsets > 0.005
        least, most = (end.reduce(cells, -1, initial=np.nan) for end in (np.fmin, np.fmax))
        return _Tally(np.stack([np.nansum(term, -1) for term in terms]), least, most)

    def tally_all(self, frames: Iterable[pl.DataFrame]) -> _Tally:
        cells = (_both_ways(pl.concat(frame.get_columns()), len(self.names)) for frame in frames)
        return reduce(_Tally.merged, map(self.tally, cells), self.tally(self.values([])))

    def agreement(self, index: int, tally: _Tally) -> float:
        """The share of a row's figures that are what its label says."""
        claimed = self.values([index])[..., 0]
        with np.errstate(all="ignore"):
            agrees = tally.bears_out(self.named.get(index, "sum"), claimed)
        return float(agrees.any(0).sum() / max(1, (~np.isnan(claimed)).any(0).sum()))

    def misses(self, index: int, tally: _Tally) -> Floats:
        """How far each of a total's figures is from the sum, as a share of it."""
        with np.errstate(all="ignore"):
            misses: Floats = np.fmin.reduce(abs(self.values([index])[..., 0] / tally.sums[1] - 1))
        return misses[np.isfinite(misses)]

    def title(self, index: int, place: Callable[[int], str]) -> str:
        label = _label(self.rows, index, self.body)
        return place(index) + (f" ({quote(label)})" if label else "")


def find_opening(
    rows: Sequence[Row],
    layout: Layout,
    below: Callable[[int, list[str]], Iterable[pl.DataFrame]],
    place: Callable[[int], str],
) -> tuple[int, tuple[str, ...]]:
    """The index at which the data begin among a table's first rows, and a note on any totals.

    `below(i, names)` reads those columns of the whole table, from `rows[i]` on.
    """
    span = range(layout.start, min(len(rows), layout.start + 2 * _REACH))
    found = _Summaries(rows, layout, span, slice(0, _REACH))
    block = list(takewhile(found.named.__contains__, found.body[:-2]))
    # The last of these rows may be data, such as someone called Max.
    for last in reversed(block):
        proofs = [i for i in block if i <= last and found.named[i] in ("sum", "mean")]
        tally = found.tally_all(below(last + 1, found.names) if proofs else [])
        if any(found.agreement(i, tally) > 0.5 for i in proofs):
            row = found.title(block[0], place)
            return last + 1, (f"Left out the totals at the top of the table, from {row}.",)
    return layout.start, ()


def find_ending(
    rows: Sequence[Row],
    layout: Layout,
    above: Callable[[int, list[str]], Iterable[pl.DataFrame]],
    place: Callable[[int], str],
) -> tuple[int, tuple[str, ...]]:
    """How many of a table's last rows to keep, and notes on the others.

    `above(i, names)` reads those columns of the whole table, down to just before `rows[i]`.
    """
    end = find_footnotes(rows, layout)
    notes = []
    if end < len(rows):
        text = quote(rows[end][filled(rows[end])[0]])
        notes.append(f"Left out the footnotes under the table, from {place(end)}: {text}.")
    found = _Summaries(rows, layout, range(end), slice(-_REACH, None))
    block = list(takewhile(found.named.__contains__, found.body[:0:-1]))[::-1]
    start = _first_summary(found, block, above, place)
    if start is None and len({found.named[i] for i in block}) > 1:
        start = block[0]  # several statistics in a row are no data, whatever they were taken from
    if start is not None:
        row = found.title(start, place)
        return start, (f"Left out the totals under the table, from {row}.", *notes)
    if block:
        row = found.title(block[0], place)
        notes.append(f"Kept {row} as data, because it does not sum up the rows above it.")
    return end, tuple(notes)


def _first_summary(
    found: _Summaries,
    block: Sequence[int],
    above: Callable[[int, list[str]], Iterable[pl.DataFrame]],
    place: Callable[[int], str],
) -> int | None:
    """The first of the last rows that the rows above bear out. The `block` all name a statistic."""
    totals = [i for i, statistic in found.named.items() if statistic in ("sum", "mean")]
    if not (block or totals or _may_be_total(found)):
        return None
    suspects = [i for i in found.suspects if i != found.body[0]]
    tally = found.tally_all(above(suspects[0], found.names) if suspects else [])
    total = next((j for j in block if found.named[j] == "sum"), None)
    misses: dict[int, Floats] = {}
    for i in suspects:
        if total is not None and i <= block[0]:
            misses[i] = found.misses(total, tally)
            if i == block[0] and (stray := _first_stray(misses)) is not None:
                raise DataError(
                    f"The total at {found.title(total, place)} sums up only the rows above "
                    f"{found.title(stray, place)}. Delete the rows from there on that are not data."
                )
        # One sum proves a row that says it is a total. Anything else needs most columns to agree.
        sums = [j for j in block if j >= i and found.named[j] == "sum"]
        agrees = found.agreement(i, tally) > 0.5
        if i in block and (agrees or any(found.agreement(j, tally) for j in sums)):
            return i
        later = (found.agreement(j, tally) > 0.5 for j in found.named if j > i)
        if agrees and block and i in found.named and any(later):
            return i  # the rows between them are summaries too, such as quartiles
        if agrees and i == suspects[-1] and _may_be_total(found):
            return i
        if agrees and i in totals and tally.sums[0].max() > 1:
            raise DataError(
                f"The row at {found.title(i, place)} sums up the rows above it, but other rows "
                "follow it. Delete it, and any row below it that is not data."
            )
        tally = tally.merged(found.tally(found.values([i])))
    return None


def _first_stray(misses: Mapping[int, Floats]) -> int | None:
    """The row without which, and those after it, a total fits far better."""
    typical = {row: np.median(each) if len(each) else np.inf for row, each in misses.items()}
    best, last = min(typical, key=typical.__getitem__), max(misses)
    # In a single column, a total's own rounding may happen to equal a small last row.
    is_clear = typical[last] > ROUNDING or len(misses[best]) > 1
    is_better = typical[best] < ROUNDING and 100 * typical[best] + 1e-12 < typical[last]
    return best if is_clear and is_better else None


def _may_be_total(found: _Summaries) -> bool:
    """Adding up a large file takes a pass, so an ordinary last row must be cleared without one."""
    body = found.body
    if not found.names or len(body) < 5 or _label(found.rows, body[-1], body) is None:
        return False
    others = np.nansum(abs(found.values(body[:-1])), -1)
    return bool((abs(found.values(body[-1:])[..., 0]) > 0.99 * others).any())


def _label(rows: Sequence[Row], index: int, body: Sequence[int]) -> str | None:
    """A word that sets a row apart from the others in its column, or "" if a blank does."""
    row = rows[index]
    others = [rows[i] for i in body if i != index]
    own = [
        cell.strip()
        for slot, cell in enumerate(row)
        if look(cell) != "figure" and not any(other[slot : slot + 1] == [cell] for other in others)
    ]
    labels = [cell for cell in own if look(cell) == "word" or not cell]
    return max(labels, key=lambda cell: (bool(_SUMMARY.search(cell)), bool(cell)), default=None)


def _both_ways(cells: pl.Series, columns: int) -> Floats:
    """Cells as numbers, by decimal mark, column and row, since the mark is not yet known."""
    cells = cells.str.strip_chars()
    values = np.stack([numbers(cells, mark).to_numpy() for mark in ".,"])
    return np.where(np.isfinite(values), values, np.nan).reshape(2, columns, len(cells) // columns)

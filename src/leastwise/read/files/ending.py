"""Leave out what stands under a table: rows of totals, and footnotes."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from leastwise.arrays import Floats
from leastwise.errors import quote
from leastwise.read.files.cells import numbers
from leastwise.read.files.layout import Layout, Row, filled, find_footnotes, look

_ROUNDING = 2e-3
"""How far a total may be from the sum of the cells, since each was rounded for show."""
_MEAN = re.compile(r"(?i)\b(mean|average|avg)\b")
_SUMMARY = re.compile(
    _MEAN.pattern + r"|\b((sub)?tota(l|ls|le|al|ux)|sum|summ[ae]|somme|suma|(ins)?gesamt\w*)\b"
)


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
    body = [i for i in range(end) if filled(rows[i]) and len(rows[i]) in layout.widths]
    named: list[int] = []
    while len(body) > 1 and _SUMMARY.search(_label(rows, body[-1], body) or ""):
        named.insert(0, body.pop())
    names = [name for name, slot in layout.slots.items() if layout.looks.get(slot) == "figure"]
    if not names or not (named or (len(body) > 4 and _label(rows, body[-1], body) is not None)):
        return end, tuple(notes)

    def values(indices: list[int]) -> Floats:
        cells = [rows[i][layout.slots[name]] for name in names for i in indices]
        return _both_ways(pl.Series(cells), len(names))

    suspects = named or [body.pop()]
    claimed = values(suspects)
    # Adding up a large file takes a pass, so an ordinary last row must be cleared without one.
    if not named and not (abs(claimed[..., 0]) > 0.99 * np.nansum(abs(values(body)), -1)).any():
        return end, tuple(notes)
    sums, counts = np.zeros((2, 2, len(names), 1))
    for frame in above(suspects[0], names):
        cells = _both_ways(pl.concat(frame.get_columns()), len(names))
        sums += np.nansum(cells, -1, keepdims=True)
        counts += (~np.isnan(cells)).sum(-1, keepdims=True)
    adds_up = np.isclose(claimed, sums, rtol=_ROUNDING, atol=0) & (sums != 0)
    label = _label(rows, suspects[0], body)
    agrees = adds_up
    if _MEAN.search(label or ""):
        agrees = np.isclose(claimed, sums / counts.clip(1), rtol=_ROUNDING, atol=0.005)
    # One sum proves a row that says it is a total. Anything else needs most columns to agree.
    most_agree = 2 * agrees[..., 0].any(0).sum() > (~np.isnan(claimed[..., 0])).any(0).sum()
    is_summary = most_agree or (bool(named) and adds_up.any())
    row = place(suspects[0]) + (f" ({quote(label)})" if label else "")
    if is_summary:
        return suspects[0], (f"Left out the totals under the table, from {row}.", *notes)
    if named:
        notes.append(f"Kept {row} as data, because it does not add up the rows above it.")
    return end, tuple(notes)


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

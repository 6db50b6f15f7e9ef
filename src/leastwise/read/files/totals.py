"""The checks for totals, applied to a file's table."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from leastwise.arrays import Floats
from leastwise.options.reading import Reading
from leastwise.read.files.table import Chunk, FileTable, RawRows
from leastwise.read.source import Subtotals
from leastwise.read.totals.ends import Ends, Totals, find_totals
from leastwise.read.totals.subtotals import find_subtotals
from leastwise.read.totals.suspects import find_suspects
from leastwise.read.totals.text import decimal_mark, figures_in


@dataclass(eq=False)
class TotalsCheck:
    """It waits for the chunks at a table's ends, since a compressed file's last comes only once."""

    table: FileTable
    reading: Reading
    _found: Totals | None = None

    def of(self, chunk: Chunk) -> Totals:
        """Which of a chunk's rows are totals."""
        if self.reading.keeps_totals or not (chunk.is_first or chunk.is_last):
            return Totals()
        if self._found is None:
            is_whole, names = chunk.is_first and chunk.is_last, self.table.names
            ends = (
                chunk.head()[::-1] if chunk.is_first else (),
                chunk.tail() if chunk.is_last else (),
            )
            if any(find_suspects(rows, names, is_whole) for rows in ends):
                self._found = self._find()
            elif is_whole:
                self._found = Totals()
        top, bottom, notes = self._found or Totals()
        return Totals(top * chunk.is_first, bottom * chunk.is_last, notes)

    def _find(self) -> Totals:
        table = self.table
        first, (last,) = next(table.chunks()), deque(table.chunks(), maxlen=1)
        head, tail = first.head(), last.tail()
        cells = [cell for row in (*head, *tail) for cell in row if isinstance(cell, str)]
        mark = self.reading.decimal or decimal_mark(pl.Series(cells, dtype=pl.String))

        def figures(columns: Sequence[int]) -> Iterator[Floats]:
            names = [table.names[j] for j in columns]
            for chunk in table.chunks(len(names)):
                yield figures_in(chunk.read(names).frame.get_columns(), mark)

        def place(row: int) -> str:
            rows = (last if row < 0 else first).read([])
            return rows.origin.place(row % rows.frame.height)

        return find_totals(Ends(table.names, head, tail, first.is_last, figures, place))


def subtotals_among(rows: RawRows, reading: Reading) -> list[Subtotals]:
    """In rows of text."""
    if reading.keeps_totals:
        return []
    # Polars would take some of the user's names for patterns.
    columns = {cells.name: cells.alias("cell") for cells in rows.frame}

    found = find_subtotals(columns, reading.decimal)
    return [Subtotals(name, rows.origin.numbers(np.flatnonzero(own))) for name, own in found]

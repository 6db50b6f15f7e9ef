"""The figures in columns of text, before it is decided what each column means."""

from collections.abc import Sequence
from typing import Literal

import polars as pl

from leastwise.arrays import Floats
from leastwise.read.cells.spelling import numbers


def decimal_mark(cells: pl.Series) -> Literal[".", ","]:
    """The one with which more of the cells are numbers."""
    if not cells.str.contains(",", literal=True).any():
        return "."
    dots, commas = (numbers(cells.str.strip_chars(), mark).count() for mark in ".,")
    return "," if commas > dots else "."


def figures_in(columns: Sequence[pl.Series], mark: str | None = None) -> Floats:
    """Side by side, with NaN for what is no number."""
    texts = [column.alias("cell").cast(pl.String) for column in columns]
    mark = mark or decimal_mark(pl.concat(cells[:99] for cells in texts))
    return numbers(pl.concat(texts).str.strip_chars(), mark).to_numpy().reshape(len(texts), -1).T

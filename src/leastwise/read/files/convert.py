"""Read a column of text as the kind that it was decided to be."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from leastwise.arrays import Integers
from leastwise.options.reading import Reading
from leastwise.read.batch import Column
from leastwise.read.columns import without
from leastwise.read.files.cells import GAPS, booleans, dates, numbers, trimmed
from leastwise.read.labels import Labels
from leastwise.read.series import column_of
from leastwise.read.source import Kind

_NONE = np.zeros(0, np.int64)


class Converted(NamedTuple):
    column: Column
    unread: Integers = _NONE
    """The rows whose cells are not of the kind. They are missing in the column."""


def spellings(reading: Reading) -> Sequence[str]:
    """The user's spellings of "missing"."""
    return [word.strip() for word in reading.na if word != "none"]


def convert(cells: pl.Series, kind: Kind, reading: Reading, is_label: bool) -> Converted:
    na = spellings(reading)
    if kind.type == "text":
        return Converted(_levels(cells, na, bool(reading.fold_case)))
    values, unread = cells, _NONE
    if cells.dtype == pl.String:
        cells = trimmed(cells, na)
        match kind.type:
            case "number":
                values = numbers(cells, kind.decimal)
            case "date":
                values = dates(cells, kind.day_first)
            case "boolean":
                values = booleans(cells)
            case "empty":
                values = pl.Series(dtype=pl.Float64).clear(len(cells))
        if values.null_count() > cells.null_count():
            rest = (values.is_null() & cells.is_not_null()).arg_true()
            gaps = [gap for gap in GAPS if not (is_label and gap == "none")]
            unread = rest.filter(~cells.gather(rest).str.to_lowercase().is_in(gaps)).to_numpy()
    column = column_of(values)
    if kind.type != "number":
        return Converted(column, unread)
    if is_label:  # float64 would merge long identifiers
        unread = np.union1d(unread, np.flatnonzero(abs(values.to_numpy()) >= 2**53))
    return Converted(without(column, na) if na else column, unread)


def _levels(cells: pl.Series, na: Sequence[str], fold_case: bool) -> Labels:
    """Only the distinct cells are tidied."""
    raw: Labels = column_of(cells)
    words = pl.Series(raw.levels.tolist(), dtype=pl.String).str.normalize("NFC")
    words = trimmed(words.str.replace_many(["\xa0", "\0"], [" ", ""]), na)
    tidy: Labels = column_of(words.str.to_lowercase() if fold_case else words)
    return Labels(np.append(tidy.codes, np.int32(-1)).take(raw.codes), tidy.levels)

"""Read a column of text as the kind that it was decided to be."""

from typing import NamedTuple

import numpy as np
import polars as pl

from leastwise.arrays import Integers
from leastwise.read.batch import Column
from leastwise.read.cells.decide import TextColumn
from leastwise.read.cells.spelling import booleans, dates, integers, numbers, trimmed
from leastwise.read.cells.words import GAPS, missing_codes, missing_words, without
from leastwise.read.labels import LONG, Labels
from leastwise.read.series import column_of
from leastwise.read.source import Kind

_FEW_LEVELS = 1000
_NO_ROWS = np.zeros(0, np.int64)


class Converted(NamedTuple):
    column: Column
    unread: Integers = _NO_ROWS
    """The rows whose cells are not of the kind. They are missing in the column."""


def convert(cells: pl.Series, kind: Kind, about: TextColumn) -> Converted:
    """`cells` are text, or numbers that were parsed with the file."""
    if kind.type == "text":
        return Converted(_levels(cells, about))
    values, unread = cells, _NO_ROWS
    if cells.dtype == pl.String:
        cells = trimmed(cells, missing_words(about.reading))
        values = _values(cells, kind)
        if values.null_count() > cells.null_count():
            rest = (values.is_null() & cells.is_not_null()).arg_true()
            unread = rest.filter(~_are_gaps(cells.gather(rest), about)).to_numpy()
    column = column_of(values, kind.exact)
    if kind.type != "number":
        return Converted(column, unread)
    if about.is_label and not kind.exact:  # float64 would merge long identifiers
        unread = np.union1d(unread, np.flatnonzero(abs(values.to_numpy()) >= LONG))
    return Converted(without(column, missing_codes(about.reading)), unread)


def _values(cells: pl.Series, kind: Kind) -> pl.Series:
    """Null where a cell is missing or is not of the kind."""
    match kind.type:
        case "number":
            values = numbers(cells, kind.decimal)
            return _exactly(cells, values) if kind.exact else values
        case "date":
            return dates(cells, kind.day_first)
        case "boolean":
            return booleans(cells)
    return pl.Series(dtype=pl.Float64).clear(len(cells))


def _exactly(cells: pl.Series, values: pl.Series) -> pl.Series:
    """As 64-bit integers, if any is too long for float64."""
    if not (values.abs().fill_nan(0) >= LONG).any():
        return values
    short = values.set(((values.abs() >= LONG) | (values != values.round())).fill_null(True), None)
    whole = integers(cells).fill_null(short.cast(pl.Int128, strict=False))
    signed, unsigned = (whole.cast(dtype, strict=False) for dtype in (pl.Int64, pl.UInt64))
    return min(signed, unsigned, key=pl.Series.null_count)


def _are_gaps(cells: pl.Series, about: TextColumn) -> pl.Series:
    lower = cells.str.to_lowercase()
    if about.is_label:
        return lower.is_in(GAPS) & (lower != "none")
    return lower.is_in(GAPS) & ((cells != "none") | ("none" not in about.reading.na))


def _are_tidy(words: list[str], about: TextColumn) -> bool:
    """Most are, and Python sees that of a few words sooner than Polars starts a query."""
    is_plain = all(word.isascii() and word.isprintable() and word == word.strip() for word in words)
    return is_plain and not (about.reading.fold_case or {*missing_words(about.reading)} & {*words})


def _levels(cells: pl.Series, about: TextColumn) -> Labels:
    """Only the distinct cells are tidied, and not those that are a model's levels as they stand."""
    raw: Labels = column_of(cells)
    if len(raw.levels) <= _FEW_LEVELS and _are_tidy(raw.levels.tolist(), about):
        return raw
    words = pl.Series(raw.levels.tolist(), dtype=pl.String)
    tidied = words.str.normalize("NFC").str.replace_many(["\xa0", "\0"], [" ", ""])
    known = about.expected.levels if about.expected else frozenset()
    missing = [word for word in missing_words(about.reading) if word not in known]
    tidied = trimmed(tidied, missing)
    if about.reading.fold_case:
        tidied = tidied.str.to_lowercase()
    if known and len(changed := words.ne_missing(tidied).arg_true()):
        kept = changed.filter([word in known for word in words.gather(changed)])
        tidied = tidied.scatter(kept, words.gather(kept))
    tidy: Labels = column_of(tidied)
    return Labels(np.append(tidy.codes, np.int32(-1)).take(raw.codes), tidy.levels)

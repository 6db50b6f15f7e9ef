"""The form that each cell of text takes, counted over a column."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from leastwise.read.batch import Origin
from leastwise.read.cells.spelling import dates, integers, iso_ticks, numbers, trimmed
from leastwise.read.cells.words import GAPS
from leastwise.read.labels import LONG, Labels

# Some forms prove a convention, and some could follow either. A "long" whole number is beyond
# float64, an "unsigned" one beyond int64 too, and a "huge" one beyond any 64 bits.
WHOLE = ("whole", "long", "unsigned")
NUMBERS = (*WHOLE, "huge", ".", ",", "lone dot", "lone comma")
DATES = ("date", "day first", "month first", "either first")
WORDS = ("word", "measure", "boolean")
_ROUNDED = r"^-?[0-9][.,](?:[0-9]{4,5}E\+1[1-5]|[0-9]+[eE]\+?(?:1[6-9]|[2-9][0-9]))$"
"""A long integer as Excel or a float prints it. Such a cell is also counted as "rounded"."""


class Example(NamedTuple):
    cell: str
    origin: Origin
    row: int


@dataclass(frozen=True)
class FormCounts:
    """How many of a column's cells take each form, and the first that does."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Example] = field(default_factory=dict)
    measures: int = 0
    """At least this many different cells are like '12 kg'."""
    has_minus: bool = False

    def __add__(self, later: "FormCounts") -> "FormCounts":
        return FormCounts(
            self.counts + later.counts,
            self.examples | later.examples | self.examples,
            max(self.measures, later.measures),
            self.has_minus or later.has_minus,
        )

    def count(self, *forms: str) -> int:
        return sum(self.counts[form] for form in forms)

    @property
    def figures(self) -> int:
        return self.count(*NUMBERS)

    @property
    def words(self) -> int:
        return self.count(*WORDS)

    def first(self, *forms: str) -> Example:
        return next(example for form, example in self.examples.items() if form in forms)

    @property
    def marks(self) -> set[Literal[".", ","]]:
        """The decimal marks that it proves, if it is a column of numbers."""
        is_numbers = self.figures > self.count(*WORDS, *DATES)
        return {mark for mark in (".", ",") if is_numbers and self.counts[mark]}


def count_forms(frame: pl.DataFrame, origin: Origin, na: Sequence[str]) -> dict[str, FormCounts]:
    """For each column. They are stacked, so that the patterns run just once."""
    found = dict.fromkeys(frame.columns, FormCounts())
    if frame.is_empty() or not frame.width:
        return found
    cells = trimmed(pl.concat(frame.get_columns(), rechunk=True).alias(""), na)
    column, row = np.divmod(np.arange(len(cells)), frame.height)
    stacked = pl.DataFrame({"cell": cells, "column": column, "row": row, "times": 1})
    names = frame.columns
    return found | {names[i]: counts for i, counts in _counted(stacked, origin).items()}


def count_label_forms(labels: Labels, origin: Origin, na: Sequence[str]) -> FormCounts:
    """The same for one column of labels. The patterns see each level once."""
    codes, row, times = np.unique(labels.codes, return_index=True, return_counts=True)
    cells = trimmed(pl.Series([*labels.levels, None], dtype=pl.String).gather(codes), na)
    stacked = pl.DataFrame({"cell": cells, "column": 0, "row": row, "times": times}).sort("row")
    return _counted(stacked, origin).get(0, FormCounts())


def could_be_figures(cells: pl.Series) -> bool:
    """Whether any cell is a number or a date under some convention."""
    return _forms(cells.cast(pl.String).str.strip_chars()).is_in([*NUMBERS, *DATES]).any()


def _counted(stacked: pl.DataFrame, origin: Origin) -> dict[int, FormCounts]:
    stacked, cell = stacked.drop_nulls(), pl.col("cell")
    if stacked.is_empty():
        return {}
    rounded = stacked.filter(cell.str.contains(_ROUNDED)).with_columns(form=pl.lit("rounded"))
    groups = (
        pl.concat([stacked.with_columns(form=_forms(stacked["cell"])), rounded])
        .group_by("column", "form")
        .agg(
            pl.col("times").cast(pl.Int64).sum(),
            pl.col("cell", "row").first(),
            measures=cell.filter(pl.col("form") == "measure").n_unique(),
            has_minus=cell.str.contains("^-[0-9]").any(),
        )
    )
    found: dict[int, FormCounts] = {}
    for column, form, times, first, row, *rest in groups.sort("row").iter_rows():
        counts = FormCounts(Counter({form: times}), {form: Example(first, origin, row)}, *rest)
        found[column] = found.get(column, FormCounts()) + counts
    return found


def _forms(cells: pl.Series) -> pl.Series:
    is_iso = iso_ticks(cells).is_not_null()
    cells = cells.set(is_iso, None)
    dot, comma = numbers(cells, "."), numbers(cells, ",")
    others = cells.set(dot.is_not_null() | comma.is_not_null(), None)
    readings = {"dmy": dates(others, True), "mdy": dates(others, False), "other": others}
    long = integers(cells.set((dot.abs() < LONG).fill_null(True), None))
    frame = pl.DataFrame({"cell": cells, "dot": dot, "comma": comma, "long": long, **readings})
    cell, dot_, comma_, dmy, mdy = map(pl.col, ("cell", "dot", "comma", "dmy", "mdy"))
    lower = pl.col("other").str.to_lowercase()
    is_number, is_date = dot_.is_not_null(), dmy.is_not_null()
    tests = {
        "none": cell == "none",
        "None": lower == "none",
        "gap": lower.is_in(GAPS) | dot_.is_nan(),
        "long": pl.col("long").cast(pl.Int64, strict=False).is_not_null(),
        "unsigned": pl.col("long").cast(pl.UInt64, strict=False).is_not_null(),
        "huge": (dot_ == comma_) & (dot_.abs() >= LONG),
        "whole": dot_ == comma_,
        ".": is_number & (comma_.is_null() | cell.str.contains("[$£¥][^.]*,")),
        "lone dot": is_number & cell.str.contains(".", literal=True),
        "lone comma": is_number,
        ",": comma_.is_not_null(),
        "date": dmy == mdy,
        "either first": dmy != mdy,
        "day first": is_date,
        "month first": mdy.is_not_null(),
        "boolean": lower.is_in(["true", "false"]),
        "measure": lower.str.contains(r"^(?:[<>~≤≥] ?-?[0-9.,]+|-?[0-9.,]+ ?[^0-9., ]{1,6})$"),
    }
    forms = (pl.when(test).then(pl.lit(form)) for form, test in tests.items())
    return frame.select(pl.coalesce(*forms, pl.lit("word"))).to_series().set(is_iso, "date")

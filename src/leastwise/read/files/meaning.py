"""Decide what a column of text means, and read it so."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from leastwise.errors import DataError, option, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Origin
from leastwise.read.files.cells import CURRENCY, GAPS, dates, numbers, padded, trimmed
from leastwise.read.files.table import Given
from leastwise.read.labels import Labels
from leastwise.read.source import Kind

# The forms that a cell can take. Some prove a convention, and some could follow either.
_NUMBERS = ("whole", "long", ".", ",", "lone dot", "lone comma")
_DATES = ("date", "day first", "month first", "either first")
_WORDS = ("word", "measure", "boolean")

_STRAY_SHARE = 0.25
"""A column with this share of numbers or dates is not text, whatever else it holds."""
_MOST_MEASURES = 20
"""More distinct cells like '12 kg' than this are no factor."""


class Example(NamedTuple):
    cell: str
    origin: Origin
    row: int


@dataclass(frozen=True)
class Evidence:
    """How many of a column's cells take each form, and the first that does."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, Example] = field(default_factory=dict)
    measures: int = 0

    def __add__(self, later: "Evidence") -> "Evidence":
        examples = self.examples | later.examples | self.examples
        return Evidence(self.counts + later.counts, examples, max(self.measures, later.measures))

    def count(self, *forms: str) -> int:
        return sum(self.counts[form] for form in forms)

    @property
    def figures(self) -> int:
        return self.count(*_NUMBERS)

    @property
    def words(self) -> int:
        return self.count(*_WORDS)

    def first(self, *forms: str) -> Example:
        return next(example for form, example in self.examples.items() if form in forms)

    @property
    def marks(self) -> set[Literal[".", ","]]:
        """The decimal marks that it proves, if it is a column of numbers."""
        is_numbers = self.figures > self.count(*_WORDS, *_DATES)
        return {mark for mark in (".", ",") if is_numbers and self.counts[mark]}


def gather(frame: pl.DataFrame, origin: Origin, na: Sequence[str]) -> dict[str, Evidence]:
    """The evidence in each column. They are stacked, so that the patterns run just once."""
    found = {name: Evidence() for name in frame.columns}
    if frame.is_empty() or not frame.width:
        return found
    cells = trimmed(pl.concat(frame.get_columns(), rechunk=True), na)
    stacked = cells.to_frame("cell").with_row_index().drop_nulls()
    stacked = stacked.with_columns(form=_forms(stacked["cell"]))
    groups = stacked.group_by("form", column=pl.col("index") // frame.height).agg(
        pl.len(),
        pl.col("cell", "index").first(),
        measures=pl.col("cell").filter(pl.col("form") == "measure").n_unique(),
    )
    names = frame.columns
    for form, column, count, cell, index, measures in groups.sort("index").iter_rows():
        example = Example(cell, origin, index % frame.height)
        found[names[column]] += Evidence(Counter({form: count}), {form: example}, measures)
    return found


def _forms(cells: pl.Series) -> pl.Series:
    dot, comma = numbers(cells, "."), numbers(cells, ",")
    others = cells.set(dot.is_not_null() | comma.is_not_null(), None)
    readings = {"dmy": dates(others, True), "mdy": dates(others, False), "lower": others}
    frame = pl.DataFrame({"cell": cells, "dot": dot, "comma": comma, **readings})
    cell, dot_, comma_, dmy, mdy = map(pl.col, ("cell", "dot", "comma", "dmy", "mdy"))
    lower = pl.col("lower").str.to_lowercase()
    is_number, is_date = dot_.is_not_null(), dmy.is_not_null()
    tests = {
        "none": lower == "none",
        "gap": lower.is_in(GAPS) | dot_.is_nan(),
        "long": (dot_ == comma_) & (dot_.abs() >= 2**53),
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
    return frame.select(pl.coalesce(*forms, pl.lit("word"))).to_series()


def could_be_figures(cells: pl.Series) -> bool:
    """Whether any cell is a number or a date under some convention."""
    return _forms(cells.str.strip_chars()).is_in([*_NUMBERS, *_DATES]).any()


def looks_numeric(column: Labels) -> bool:
    """Whether so many rows hold figures that the whole column may prove not to be text."""
    levels = pl.Series(column.levels.tolist(), dtype=pl.String)
    if not levels.str.contains(rf"^(?:{CURRENCY}|[A-Za-z]{{3,9}}\W)?[^0-9A-Za-z]*[0-9]").any():
        return False
    forms = _forms(levels)
    counts = np.bincount(column.codes + 1, minlength=len(forms) + 1)[1:]
    figures, words = (
        counts[forms.is_in(sort).to_numpy()].sum() for sort in ((*_NUMBERS, *_DATES), _WORDS)
    )
    has_measures = (forms == "measure").sum() > _MOST_MEASURES
    return bool(has_measures or (figures and figures >= _STRAY_SHARE * (figures + words)))


def namesakes(cells: pl.Series, decimal: str | None) -> list[str]:
    """Some of these labels that are the same number, if any are. 4 and 4.0 are the same label."""
    point = "," if decimal == "," else r"\."
    labels = pl.DataFrame(
        {"cell": cells, "value": numbers(cells, decimal), "padded": padded(cells, decimal)}
    )
    spellings = pl.col("cell").str.replace(f"{point}0*$", "").n_unique()
    groups = labels.drop_nulls().group_by("value").agg("cell", pl.col("padded").any(), n=spellings)
    clashes = groups.filter("padded", pl.col("n") > 1).sort("value")
    return sorted(clashes["cell"][0]) if clashes.height else []


@dataclass(frozen=True)
class Question:
    """What is known of a column apart from its cells."""

    name: str
    reading: Reading
    is_label: bool = False
    expected: Kind | None = None

    def decide(self, found: Evidence, marks: set[Literal[".", ","]]) -> Kind:
        """The column's kind, given the decimal marks that its file uses elsewhere."""
        expected = self.expected.type if self.expected else "empty"
        figures, days, words = found.figures, found.count(*_DATES), found.words
        if expected in ("text", "boolean"):
            return Kind(expected)
        if words and words == found.count("boolean") and not figures + days and expected == "empty":
            return Kind("boolean")
        if self.is_label and not self.expected:
            if figures and not words + days + found.count("long", "none"):
                with suppress(DataError):
                    return self._number(found, marks)
            return Kind("text" if figures + days + words + found.count("none") else "empty")
        if expected != "empty":
            return self._number(found, marks) if expected == "number" else self._date(found)
        if not figures + days + words:
            return Kind("empty")
        if max(figures, days) < _STRAY_SHARE * (figures + days + words):
            if found.measures > _MOST_MEASURES and 2 * found.count("measure") > words:
                raise self.stray(found.first("measure"), "number")
            return Kind("text")
        strays = (*_WORDS, *(_DATES if figures >= days else _NUMBERS))
        if found.count(*strays):
            raise self.stray(found.first(*strays), "number" if figures >= days else "date")
        return self._number(found, marks) if figures else self._date(found)

    def check_unit(self, sign: str) -> None:
        if self.expected and self.expected.unit not in (None, sign):
            raise DataError(
                f"Column {quote(self.name)} is in {quote(sign)}, but the model was fitted in "
                f"{quote(self.expected.unit)}. Convert it, or leave the sign off if it is the same."
            )

    def stray(self, example: Example, noun: str) -> DataError:
        advice = f"Fix the cell, or pass {option('na', example.cell[:60])} if it means missing."
        if noun == "date":
            noun = "date like 2024-03-01"
            advice = "Type it in that form." if isinstance(example.origin, Given) else advice
        if not self.expected:
            advice += " If the column is a factor, put it inside C()."
        return self._error(example, f"is not a {noun}. {advice}")

    def _error(self, example: Example, problem: str) -> DataError:
        place = example.origin.place(example.row)
        return DataError(f"Column {quote(self.name)}, {place}: {quote(example.cell)} {problem}")

    def _number(self, found: Evidence, marks: set[Literal[".", ","]]) -> Kind:
        dots, commas = found.count("."), found.count(",")
        if dots and commas and not self.expected:
            odd, usual = (",", ".") if dots >= commas else (".", ",")
            other = quote(found.first(usual).cell)
            problem = f"has another decimal mark than {other} in the same column. Fix the cell."
            raise self._error(found.first(odd), problem)
        if dots != commas:
            return Kind("number", decimal="." if dots > commas else ",")
        elsewhere = next(iter(marks)) if len(marks) == 1 else None
        trained = self.expected.decimal if self.expected else None
        if mark := self.reading.decimal or elsewhere or trained:
            return Kind("number", decimal=mark)
        if found.count("lone dot") and not marks:
            return Kind("number", decimal=".")
        if found.count("lone comma", "lone dot"):
            raise self._error(
                found.first("lone comma", "lone dot"),
                "could have a decimal mark or a thousands separator. Say which mark is decimal, "
                f"with {option('decimal', '.')} or {option('decimal', ',')}.",
            )
        return Kind("number")

    def _date(self, found: Evidence) -> Kind:
        days, months = found.count("day first"), found.count("month first")
        told = self.reading.day_first
        if days and months and not self.expected:
            odd, usual = ("month first", "day first")[:: 1 if days >= months else -1]
            problem = f"has the {odd}, but {quote(found.first(usual).cell)} has the {usual}."
            raise self._error(found.first(odd), f"{problem} Fix the cell.")
        if days != months:
            return Kind("date", day_first=days > months)
        if told is None and self.expected:
            told = self.expected.day_first
        if told is None and found.count("either first"):
            raise self._error(
                found.first("either first"),
                "could have the day or the month first. "
                "Pass --day-first or --month-first (day_first=True or False in Python).",
            )
        return Kind("date", day_first=told)

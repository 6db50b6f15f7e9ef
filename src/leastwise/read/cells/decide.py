"""Decide from the forms of its cells what a column of text holds."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from leastwise.errors import DataError, option, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Origin
from leastwise.read.cells.forms import (
    DATES,
    NUMBERS,
    WHOLE,
    WORDS,
    Example,
    FormCounts,
    count_label_forms,
)
from leastwise.read.cells.spelling import numbers, padded
from leastwise.read.cells.words import plain_text
from leastwise.read.labels import Labels, Levels
from leastwise.read.source import Kind

_STRAY_SHARE = 0.25
"""A column with this share of numbers or dates is not text, whatever else it holds."""
FEW_LEVELS = 20
"""More different cells like '12 kg' than this are no factor."""

_AS_FACTOR = " If the column is a factor, put it inside C()."

Marks = set[Literal[".", ","]]


class StrayCell(DataError):
    """A word among numbers or dates."""


def looks_numeric(column: Labels) -> bool:
    """Whether so many rows hold figures that the whole column may prove not to be text."""
    if plain_text(column.levels, False) == "words" and not _may_have_measures(column.levels):
        return False
    found = count_label_forms(column, Origin(), ())
    figures = found.count(*NUMBERS, *DATES)
    is_mostly_figures = 0 < figures >= _STRAY_SHARE * (figures + found.words)
    return is_mostly_figures or found.measures > FEW_LEVELS


def _may_have_measures(levels: Levels) -> bool:
    return len(levels) > FEW_LEVELS and any(re.match(r"\W*[0-9]", word) for word in levels[:1000])


def same_numbers(cells: pl.Series, decimal: str | None) -> list[str]:
    """Some of these labels that float64 would merge, if any. 4 and 4.0 are one label anyway."""
    point = "," if decimal == "," else r"\."
    labels = pl.DataFrame(
        {"cell": cells, "value": numbers(cells, decimal), "padded": padded(cells, decimal)}
    )
    spellings = pl.col("cell").str.replace(f"{point}0*$", "")
    groups = labels.drop_nulls().group_by("value")
    found = groups.agg("cell", pl.col("padded").any(), spellings=spellings.n_unique())
    clashes = found.filter("padded", pl.col("spellings") > 1).sort("value")
    return sorted(clashes["cell"][0]) if clashes.height else []


@dataclass(frozen=True)
class TextColumn:
    """What is known of a column of text apart from its cells."""

    name: str
    reading: Reading = field(compare=False)
    is_label: bool = False
    expected: Kind | None = None
    """What a model took it for."""

    def kind(self, found: FormCounts, marks: Marks) -> Kind:
        """What it holds, given the decimal marks that the other columns use."""
        expected = self.expected.type if self.expected else None
        if expected in ("text", "boolean"):
            return Kind(expected)
        if expected:
            return self._number(found, marks) if expected == "number" else self._date(found)
        figures, days, words = found.figures, found.count(*DATES), found.words
        if words and words == found.count("boolean") and not figures + days:
            return Kind("boolean")
        if self.is_label:
            return self._label(found, marks)
        word_forms = (*WORDS, "none") if "none" in self.reading.na else WORDS
        words = found.count(*word_forms)
        if not figures + days + words:
            return Kind("empty")
        if max(figures, days) < _STRAY_SHARE * (figures + days + words):
            if found.measures > FEW_LEVELS and 2 * found.count("measure") > words:
                raise self.stray(found.first("measure"), "number")
            return Kind("text")
        strays = (*word_forms, *(DATES if figures >= days else NUMBERS))
        if found.count(*strays):
            raise self.stray(found.first(*strays), "number" if figures >= days else "date")
        return self._number(found, marks) if figures else self._date(found)

    def stray(self, example: Example, noun: str) -> DataError:
        advice = f"Fix the cell, or pass {option('na', example.cell[:60])} if it means missing."
        if example.cell == "none":
            advice = "Fix the cell, or empty it if it means missing."
        if noun == "date":
            noun = "date like 2024-03-01"
            advice = "Type it in that form." if example.origin.is_typed_in else advice
        if not self.expected:
            advice += _AS_FACTOR
        return StrayCell(self._at(example, f"is not a {noun}. {advice}"))

    def _at(self, example: Example, problem: str) -> str:
        place = example.origin.place(example.row)
        return f"Column {quote(self.name)}, {place}: {quote(example.cell)} {problem}"

    def _label(self, found: FormCounts, marks: Marks) -> Kind:
        """Labels are numbers or dates if they all are, beyond doubt and without loss."""
        figures, days = found.figures, found.count(*DATES)
        others = found.words + found.count("none", "None")
        if found.count("rounded") and not days + others:
            problem = (
                "is a label that has lost its last digits, so different labels may have merged. "
                "Save the column again as integers or as text."
            )
            raise DataError(self._at(found.first("rounded"), problem))
        is_exact = not found.count("long", "unsigned", "huge") or (
            figures == found.count(*WHOLE) and not (found.count("unsigned") and found.has_minus)
        )
        with suppress(DataError):
            if figures and is_exact and not days + others:
                return self._number(found, marks)
            if days and not figures + others:
                return self._date(found)
        return Kind("text" if figures + days + others else "empty")

    def _number(self, found: FormCounts, marks: Marks) -> Kind:
        exact = self.is_label and bool(found.count("long", "unsigned"))
        return Kind("number", decimal=self._decimal_mark(found, marks), exact=exact)

    def _decimal_mark(self, found: FormCounts, marks: Marks) -> Literal[".", ","] | None:
        dots, commas = found.count("."), found.count(",")
        if dots and commas and not self.expected:
            odd, usual = (",", ".") if dots >= commas else (".", ",")
            other = quote(found.first(usual).cell)
            problem = f"has another decimal mark than {other} in the same column. Fix the cell."
            raise DataError(self._at(found.first(odd), problem))
        if dots != commas:
            return "." if dots > commas else ","
        elsewhere = next(iter(marks)) if len(marks) == 1 else None
        trained = self.expected.decimal if self.expected else None
        if mark := self.reading.decimal or elsewhere or trained:
            return mark
        if found.count("lone dot") and not marks:
            return "."
        if found.count("lone comma", "lone dot"):
            problem = (
                "could have a decimal mark or a thousands separator. Say which mark is decimal, "
                f"with {option('decimal', '.')} or {option('decimal', ',')}."
            )
            raise DataError(self._at(found.first("lone comma", "lone dot"), problem))
        return None

    def _date(self, found: FormCounts) -> Kind:
        days, months = found.count("day first"), found.count("month first")
        told = self.reading.day_first
        if days and months and not self.expected:
            odd, usual = ("month first", "day first")[:: 1 if days >= months else -1]
            problem = f"has the {odd}, but {quote(found.first(usual).cell)} has the {usual}."
            raise DataError(self._at(found.first(odd), f"{problem} Fix the cell."))
        if days != months:
            return Kind("date", day_first=days > months)
        if told is None and self.expected:
            told = self.expected.day_first
        if told is None and found.count("either first"):
            problem = (
                "could have the day or the month first. "
                "Pass --day-first or --month-first (day_first=True or False in Python)."
            ) + ("" if self.expected else _AS_FACTOR)
            raise DataError(self._at(found.first("either first"), problem))
        return Kind("date", day_first=told)

"""Text in a frame or a typed file that may spell numbers or dates, judged as a whole column."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from leastwise.errors import quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Column, Origin
from leastwise.read.cells.audit import Findings, amended, judged, spelling_findings
from leastwise.read.cells.convert import convert
from leastwise.read.cells.decide import FEW_LEVELS, Marks, StrayCell, TextColumn, same_numbers
from leastwise.read.cells.forms import DATES, NUMBERS, WHOLE, Example, FormCounts, count_label_forms
from leastwise.read.cells.spelling import dates
from leastwise.read.cells.words import is_digits, missing_words
from leastwise.read.forks import refuse_if_forked
from leastwise.read.labels import Labels
from leastwise.read.merging import merge
from leastwise.read.source import Kind

_TEXT = Kind("text")


@dataclass(frozen=True)
class Survey:
    forms: FormCounts = field(default_factory=FormCounts)
    findings: dict[str, Findings] = field(default_factory=dict)
    """For the column as numbers, and as dates."""
    levels: frozenset[str] = frozenset()
    """Enough of them to tell whether they are few; or all, for decimals."""
    are_decimals: bool = False
    are_digits: bool = True
    has_leading_zero: bool = False

    @classmethod
    def of(cls, column: Labels, origin: Origin, reading: Reading, are_decimals: bool) -> "Survey":
        refuse_if_forked()
        forms = count_label_forms(column, origin, missing_words(reading))
        cells = pl.Series(column.levels.tolist(), dtype=pl.String).str.strip_chars()
        findings = {"number": spelling_findings(cells, None, Kind("number"))}
        if forms.count(*DATES):
            days = dates(cells, bool(forms.count("day first"))).to_numpy()
            findings["date"] = spelling_findings(cells, days, Kind("date"))
        return cls(
            forms,
            findings,
            frozenset(column.levels[: None if are_decimals else FEW_LEVELS + 1]),
            are_decimals,
            all(map(is_digits, column.levels)),
            cells.str.contains("^0[0-9]+$").any(),
        )

    def __add__(self, later: "Survey") -> "Survey":
        is_enough = len(self.levels) > FEW_LEVELS and not self.are_decimals
        return Survey(
            self.forms + later.forms,
            merge(self.findings, later.findings),
            self.levels if is_enough else self.levels | later.levels,
            self.are_decimals,
            self.are_digits and later.are_digits,
            self.has_leading_zero or later.has_leading_zero,
        )

    def verdict(self, column: TextColumn, marks: Marks) -> tuple[Kind, list[str]]:
        """The column's kind, and notes for the user."""
        if self.are_decimals:
            return self._of_decimals(column), []
        if (kind := self._of_words(column, marks)).type not in ("number", "date"):
            return _TEXT, []
        findings = self.findings.get(kind.type, {})
        notes = judged(column, findings)
        if not (column.expected or column.is_label):
            notes.append(
                f"Column {quote(column.name)} is stored as text, and is read as {kind.type}s. "
                "If it is a factor, put it inside C()."
            )
        return amended(kind, findings), notes

    def _of_decimals(self, column: TextColumn) -> Kind:
        cells = pl.Series(list(self.levels), dtype=pl.String)
        if column.expected and self.forms.count("huge"):  # which an old model rounded too
            return Kind("number")
        if column.expected or not same_numbers(cells, "."):
            plain = TextColumn(column.name, Reading(decimal="."), True, column.expected)
            if plain.kind(self.forms, set()).type != "text":
                return Kind("number", decimal=".", exact=True)
        return _TEXT

    def _of_words(self, column: TextColumn, marks: Marks) -> Kind:
        forms = self.forms
        is_whole = 0 < forms.count(*WHOLE, "huge") == forms.figures
        are_codes = is_whole and (self.are_digits or self.has_leading_zero)
        if not column.expected and (are_codes or (column.is_label and forms.figures)):
            return _TEXT
        try:
            return column.kind(forms, marks)
        except StrayCell:
            # The user stored it as text, so only a column that is no factor at all is refused.
            is_figures = forms.count(*NUMBERS, *DATES) > forms.words
            if is_figures and len(self.levels) > FEW_LEVELS:
                raise
            return _TEXT


def parsed(name: str, column: Labels, kind: Kind, reading: Reading, origin: Origin) -> Column:
    """The text as numbers or dates. Each level is parsed once."""
    refuse_if_forked()
    about = TextColumn(name, reading, kind.exact, kind)
    values, unread = convert(pl.Series([*column.levels, None], dtype=pl.String), kind, about)
    if len(unread) and (strays := np.isin(column.codes, unread)).any():
        row = int(strays.argmax())
        raise about.stray(Example(column.levels[column.codes[row]], origin, row), kind.type)
    if isinstance(values, Labels):
        return Labels(values.codes.take(column.codes), values.levels)
    return values.take(column.codes)

"""Turn rows of text into a batch, and notice where they belie the guess about a column."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from leastwise.errors import quote
from leastwise.read.batch import Batch, Column
from leastwise.read.cells.audit import Findings, LetterCases, Range, spelling_findings
from leastwise.read.cells.convert import convert
from leastwise.read.cells.decide import TextColumn, looks_numeric
from leastwise.read.cells.forms import Example, could_be_figures
from leastwise.read.cells.spelling import padded
from leastwise.read.files.table import RawRows
from leastwise.read.labels import Labels
from leastwise.read.source import Kind, Restart, WrongGuess


class PaddedLabel(Restart):
    """The argument is a column of labels in which one number may have several spellings."""


@dataclass(frozen=True)
class TextDecoder:
    kinds: Mapping[str, Kind]
    columns: Mapping[str, TextColumn]
    guesses: Set[str]
    """The columns of which only a sample is known."""
    unaudited: Set[str]
    keeps_cells: bool
    numbered: Set[str]
    """The columns of labels that are taken for numbers until a cell such as 01 is seen."""

    def __call__(self, rows: RawRows) -> Batch:
        columns: dict[str, Column] = {}
        faults: dict[int, str] = {}
        audits: dict[str, Findings] = {}
        doubts, errors = [], []
        for name, kind in self.kinds.items():
            # Polars would take a name like ^a.*$ for a pattern.
            cells, about = rows.frame.get_column(name).alias(""), self.columns[name]
            if name in self.numbered:
                cells = _unpadded(name, cells, kind)
            column, unread = convert(cells, kind, about)
            columns[name] = column
            if name in self.guesses and _contradicts(about, kind, cells, column, unread):
                doubts.append(name)
                continue
            for row in unread[: None if self.keeps_cells else 1].tolist():
                cell = str(cells[row]).strip()
                faults.setdefault(row, f"{quote(cell)} in {quote(name)} is not a {kind.type}")
                errors.append((about, Example(cell, rows.origin, row), kind.type))
            if name in self.unaudited:
                audits[name] = _findings(about, kind, cells, column)
        if doubts:
            raise WrongGuess(*doubts)
        if errors and not self.keeps_cells:
            about, example, noun = errors[0]
            raise about.stray(example, noun)
        return Batch(
            columns,
            rows.frame.height,
            rows.origin,
            from_text=True,
            audit=audits,
            cells=rows.frame if self.keeps_cells else None,
            faults=faults,
        )


def _unpadded(name: str, cells: pl.Series, kind: Kind) -> pl.Series:
    whole = cells.cast(pl.Int64, strict=False)
    if whole.null_count() == cells.null_count() and not (cells.filter(cells < "1") != "0").any():
        # With no sign and no leading zero, no pattern is needed.
        return whole if kind.exact else whole.cast(pl.Float64)
    if padded(cells, kind.decimal).any():
        raise PaddedLabel(name)
    return cells


def _contradicts(
    about: TextColumn, kind: Kind, cells: pl.Series, column: Column, unread: Any
) -> bool:
    """Whether the whole column might be read in another way."""
    if kind.type != "text":
        if about.expected and len(unread):
            return could_be_figures(cells.gather(unread))
        return bool(len(unread))
    if about.is_label or about.expected or not isinstance(column, Labels):
        return False
    return looks_numeric(column)


def _findings(about: TextColumn, kind: Kind, cells: pl.Series, column: Column) -> Findings:
    if isinstance(column, Labels):
        is_open = kind.type == "text" and about.reading.fold_case is None
        return {LetterCases: LetterCases(frozenset(column.levels))} if is_open else {}
    if kind.type == "number" and about.is_label:
        return {}
    may_have_codes = kind.type == "number" and "none" not in about.reading.na
    span = Range.of(np.asarray(column)) if may_have_codes else None
    return {Range: span, **spelling_findings(cells, column, kind)}

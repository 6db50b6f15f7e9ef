"""Turn rows of text into a batch, and notice where they belie the guess about a column."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from leastwise.errors import quote
from leastwise.read.batch import Batch, Column
from leastwise.read.files.audit import Range, Spellings, Units
from leastwise.read.files.cells import padded
from leastwise.read.files.convert import convert
from leastwise.read.files.meaning import (
    Example,
    Question,
    could_be_figures,
    looks_numeric,
)
from leastwise.read.files.table import RawRows
from leastwise.read.labels import Labels
from leastwise.read.source import Kind, Reconsider


class Contradicted(Reconsider):
    """The arguments are columns whose cells do not fit what the sample suggested."""


class Padded(Reconsider):
    """The argument is a column of labels in which one number may have several spellings."""


@dataclass(frozen=True)
class Decoder:
    kinds: Mapping[str, Kind]
    questions: Mapping[str, Question]
    guesses: Set[str]
    """The columns of which only a sample is known."""
    unaudited: Set[str]
    keeps_cells: bool
    numbered: Set[str]
    """The columns of labels that are taken for numbers until a cell such as 01 is seen."""

    def __call__(self, rows: RawRows) -> Batch:
        columns: dict[str, Column] = {}
        faults: dict[int, str] = {}
        audits: dict[str, Any] = {}
        doubts, errors = [], []
        for name, kind in self.kinds.items():
            cells, question = rows.frame.get_column(name), self.questions[name]
            if name in self.numbered:
                cells = _unpadded(name, cells, kind)
            column, unread = convert(cells, kind, question.reading, question.is_label)
            columns[name] = column
            if name in self.guesses and _contradicts(question, kind, cells, column, unread):
                doubts.append(name)
                continue
            for row in unread[: None if self.keeps_cells else 1].tolist():
                cell = str(cells[row]).strip()
                faults.setdefault(row, f"{quote(cell)} in {quote(name)} is not a {kind.type}")
                errors.append((question, Example(cell, rows.origin, row), kind.type))
            if name in self.unaudited:
                audits[name] = _audit(question, kind, cells, column)
        if doubts:
            raise Contradicted(*doubts)
        if errors and not self.keeps_cells:
            question, example, noun = errors[0]
            raise question.stray(example, noun)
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
        return whole.cast(pl.Float64)  # no sign and no leading zero, so no pattern is needed
    if padded(cells, kind.decimal).any():
        raise Padded(name)
    return cells


def _contradicts(
    question: Question, kind: Kind, cells: pl.Series, column: Column, unread: Any
) -> bool:
    """Whether the whole column might be read in another way."""
    if kind.type != "text":
        if question.expected and len(unread):
            return could_be_figures(cells.gather(unread))
        return bool(len(unread))
    if question.is_label or question.expected or not isinstance(column, Labels):
        return False
    return looks_numeric(column)


def _audit(question: Question, kind: Kind, cells: pl.Series, column: Column) -> tuple[Any, Any]:
    if isinstance(column, Labels):
        is_open = kind.type == "text" and question.reading.fold_case is None
        return Spellings(frozenset(column.levels)) if is_open else None, None
    if kind.type != "number" or question.is_label:
        return None, None
    span = None if "none" in question.reading.na else Range.of(np.asarray(column))
    return span, Units.of(cells) if cells.dtype == pl.String else Units(frozenset([""]))

"""Files of text, whose columns are guessed from a sample and checked as the rows go by."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from leastwise.errors import DataError, listing, quote
from leastwise.read.cells.audit import Distinct, Findings, amended, judged, spelling_findings
from leastwise.read.cells.convert import convert
from leastwise.read.cells.decide import Marks, TextColumn, same_numbers
from leastwise.read.cells.forms import FormCounts, count_forms
from leastwise.read.cells.spelling import trimmed
from leastwise.read.cells.words import missing_words
from leastwise.read.files.decode import PaddedLabel, TextDecoder
from leastwise.read.files.source import Decode, Files
from leastwise.read.files.table import RawRows
from leastwise.read.source import Kind, Request, Restart, WrongGuess

_SAMPLE_CELLS = 20_000


@dataclass(eq=False)
class UntypedFiles(Files):
    _sample: pl.DataFrame | None = None
    _forms: dict[str, FormCounts] = field(default_factory=dict)
    _surveyed: set[str] = field(default_factory=set)
    _audited: set[tuple[TextColumn, Kind]] = field(default_factory=set)
    _columns: dict[str, TextColumn] = field(default_factory=dict)
    _findings: dict[tuple[str, str], Findings] = field(default_factory=dict)
    """For a column as numbers or as dates: the sample's, and after a pass the whole column's."""
    _has_same_numbers: dict[str, bool] = field(default_factory=dict)
    """For the labels whose spellings have been compared: whether two are the same number."""

    def _kinds(
        self, names: Sequence[str], labels: Set[str], expected: Mapping[str, Kind] | None
    ) -> dict[str, Kind]:
        for name in names:
            self._check_name(name)
            known = (expected or {}).get(name)
            known = known if known and known.type != "empty" else None
            self._columns[name] = TextColumn(name, self.reading, name in labels, known)
        if self._sample is None:
            self._take_sample()
        marks, sure = self._marks(), set()
        for name in names:
            with suppress(DataError):
                found = self._forms[name]
                kind = self._columns[name].kind(found, marks)
                is_ambiguous = kind.type == "text" and found.count("lone comma", "either first")
                if kind.type != "empty" and not is_ambiguous:
                    sure.add(name)
        # A sample cannot show that a column is faulty, ambiguous or empty.
        self._survey([name for name in names if name not in sure])
        marks = self._marks()
        kinds = {name: self._columns[name].kind(self._forms[name], marks) for name in names}
        kinds = {name: self._amended(name, kind) for name, kind in kinds.items()}
        apart = [name for name in self._numbered(kinds) if self._has_same_numbers.get(name)]
        return kinds | dict.fromkeys(apart, Kind("text"))

    def recover(self, request: Request, signal: Restart) -> None:
        super().recover(request, signal)
        if isinstance(signal, WrongGuess):
            self._survey(signal.args)
        elif isinstance(signal, PaddedLabel):
            self._compare_spellings(signal.args[0], request.kinds[signal.args[0]])

    def _judge(self, request: Request, audits: Any) -> None:
        for name, findings in audits.items():
            self.note(judged(self._column(name), findings))
            self._audited.add(self._audit_key(name, request))
            if findings:
                self._findings[name, request.kinds[name].type] = findings
        if any(
            amended(request.kinds[name], audits[name]) != request.kinds[name] for name in audits
        ):
            raise Restart

    def _amended(self, name: str, kind: Kind) -> Kind:
        """With its unit or its time zone."""
        key = name, kind.type
        if key not in self._findings and self._sample is not None and not self._is_plain(name):
            cells = self._sample_of(name)
            days = convert(cells, kind, self._column(name)).column if kind.type == "date" else None
            self._findings[key] = spelling_findings(cells, days, kind)
        return amended(kind, self._findings.get(key, {}))

    def _audit_key(self, name: str, request: Request) -> tuple[TextColumn, Kind]:
        return self._column(name), request.kinds[name]

    def _column(self, name: str) -> TextColumn:
        return self._columns.get(name) or TextColumn(name, self.reading)

    def _decoder(self, request: Request) -> tuple[Decode, frozenset[str]]:
        kinds = dict(request.kinds)
        columns = {name: self._column(name) for name in kinds}
        unaudited = {name for name in kinds if self._audit_key(name, request) not in self._audited}
        guesses = unaudited - self._surveyed  # a whole pass has borne out the others
        if request.cells:  # each new row's level is judged against the model's instead
            unaudited = {name for name in unaudited if kinds[name].type != "text"}
        plain = frozenset(
            name
            for name, kind in kinds.items()
            if kind.type == "number" and kind.decimal != "," and self._is_plain(name)
        )
        numbered = (self._numbered(kinds) & unaudited) - self._has_same_numbers.keys()
        decoder = TextDecoder(kinds, columns, guesses, unaudited, request.cells, numbered)
        return decoder, plain - numbered - {name for name in plain if kinds[name].exact}

    def _numbered(self, kinds: Mapping[str, Kind]) -> set[str]:
        """The columns of labels that are numbers, unless a model says how to read them."""
        asked = (self._column(name) for name, kind in kinds.items() if kind.type == "number")
        return {column.name for column in asked if column.is_label and not column.expected}

    def _is_plain(self, name: str) -> bool:
        if self._sample is None:
            return False
        cells = self._sample_of(name)
        return cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()

    def _sample_of(self, name: str) -> pl.Series:
        assert self._sample is not None
        return self._sample.get_column(name).alias("")

    def _check_name(self, name: str) -> None:
        for table in self.tables:
            if name in table.twins:
                heading = quote(table.twins[name])
                raise DataError(
                    f"{table.file} has duplicate columns: more than one is called {heading}. "
                    "Give them different names in the header."
                )

    def _marks(self) -> Marks:
        return {mark for found in self._forms.values() for mark in found.marks}

    def _take_sample(self) -> None:
        """The first rows of every column, since each may show the file's decimal mark."""
        height = max(20, min(1000, _SAMPLE_CELLS // len(self.names)))
        rows, is_everything = self._first_rows()
        self._sample = rows.frame.head(height)
        self._forms = (
            count_forms(self._sample, rows.origin, missing_words(self.reading)) | self._forms
        )
        if is_everything and rows.frame.height <= height:
            self._surveyed.update(self.names)

    def _survey(self, names: Sequence[str]) -> None:
        """Count the forms in whole columns."""
        names = [name for name in names if name not in self._surveyed]

        def counted(rows: RawRows) -> dict[str, FormCounts]:
            return count_forms(rows.frame, rows.origin, missing_words(self.reading))

        if names:
            self._forms |= self._pass(names, counted)
            self._surveyed.update(names)

    def _compare_spellings(self, name: str, kind: Kind) -> None:
        def distinct(rows: RawRows) -> Distinct:
            cells = trimmed(rows.frame[name].alias("").unique(), missing_words(self.reading))
            return Distinct(frozenset(cells.drop_nulls()))

        words = self._pass([name], distinct).values
        same = same_numbers(pl.Series(list(words), dtype=pl.String), kind.decimal)
        self._has_same_numbers[name] = bool(same)
        if same:
            apart = listing(map(quote, same), 4)
            self.note([f"Column {quote(name)} is read as text, to keep {apart} apart."])

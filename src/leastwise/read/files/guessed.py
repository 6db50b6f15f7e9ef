"""Files of text, whose columns are guessed from a sample and checked as the rows go by."""

from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Literal

import polars as pl

from leastwise.errors import DataError, listing, quote
from leastwise.read.files.audit import Seen, Units
from leastwise.read.files.cells import trimmed
from leastwise.read.files.convert import spellings
from leastwise.read.files.decode import Contradicted, Decoder, Padded
from leastwise.read.files.meaning import (
    Evidence,
    Question,
    gather,
    namesakes,
)
from leastwise.read.files.source import Decode, Files
from leastwise.read.files.table import RawRows
from leastwise.read.source import Kind, Reconsider, Request

_SAMPLE_CELLS = 20_000


@dataclass(eq=False)
class Guessed(Files):
    _sample: pl.DataFrame | None = None
    _evidence: dict[str, Evidence] = field(default_factory=dict)
    _surveyed: set[str] = field(default_factory=set)
    _audited: set[tuple[Question, Kind]] = field(default_factory=set)
    _questions: dict[str, Question] = field(default_factory=dict)
    _units: dict[str, str] = field(default_factory=dict)
    _has_namesakes: dict[str, bool] = field(default_factory=dict)
    """For the labels whose spellings have been compared: whether two are the same number."""

    def _kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        for name in names:
            self._check_name(name)
            known = (expected or {}).get(name)
            known = known if known and known.type != "empty" else None
            self._questions[name] = Question(name, self.reading, name in labels, known)
        if self._sample is None:
            self._take_sample()
        marks, kinds = self._marks(), {}
        for name in names:
            with suppress(DataError):
                found = self._evidence[name]
                kind = self._questions[name].decide(found, marks)
                if kind.type != "empty" and not (kind.type == "text" and found.count("lone comma")):
                    kinds[name] = kind
        # A sample cannot show that a column is faulty, ambiguous or empty.
        self._survey([name for name in names if name not in kinds])
        marks = self._marks()
        kinds = {name: self._questions[name].decide(self._evidence[name], marks) for name in names}
        for name, kind in kinds.items():
            if kind.type == "number":
                kinds[name] = kind._replace(unit=self._unit(name))
        apart = [name for name in self._numbered(kinds) if self._has_namesakes.get(name)]
        return kinds | dict.fromkeys(apart, Kind("text"))

    def recover(self, request: Request, signal: Reconsider) -> None:
        super().recover(request, signal)
        if isinstance(signal, Contradicted):
            self._survey(signal.args)
        elif isinstance(signal, Padded):
            self._compare_spellings(signal.args[0], request.kinds[signal.args[0]])

    def _judge(self, request: Request, audits: Any) -> None:
        for name, findings in audits.items():
            for finding in filter(None, findings):
                self.note(finding.judge(name))
                if isinstance(finding, Units) and finding.sign:
                    self._question(name).check_unit(finding.sign)
                    self._units[name] = finding.sign
            self._audited.add(self._audit_key(name, request))
        if any(request.kinds[n].unit != self._units[n] for n in audits if n in self._units):
            raise Reconsider

    def _unit(self, name: str) -> str | None:
        assert self._sample is not None
        early = None if self._is_plain(name) else Units.of(self._sample[name]).sign
        return self._units.get(name) or early

    def _audit_key(self, name: str, request: Request) -> tuple[Question, Kind]:
        return self._question(name), request.kinds[name]

    def _question(self, name: str) -> Question:
        return self._questions.get(name) or Question(name, self.reading)

    def _decoder(self, request: Request) -> tuple[Decode, frozenset[str]]:
        kinds = dict(request.kinds)
        questions = {name: self._question(name) for name in kinds}
        unaudited = {name for name in kinds if self._audit_key(name, request) not in self._audited}
        guesses = unaudited - self._surveyed  # a whole pass has borne out the others
        if request.cells:  # each new row's level is judged against the model's instead
            unaudited = {name for name in unaudited if kinds[name].type != "text"}
        plain = frozenset(
            name
            for name, kind in kinds.items()
            if kind.type == "number" and kind.decimal != "," and self._is_plain(name)
        )
        numbered = (self._numbered(kinds) & unaudited) - self._has_namesakes.keys()
        decoder = Decoder(kinds, questions, guesses, unaudited, request.cells, numbered)
        return decoder, plain - numbered

    def _numbered(self, kinds: Mapping[str, Kind]) -> set[str]:
        """The columns of labels that are numbers, unless a model says how to read them."""
        asked = (self._question(name) for name, kind in kinds.items() if kind.type == "number")
        return {question.name for question in asked if question.is_label and not question.expected}

    def _is_plain(self, name: str) -> bool:
        if self._sample is None:
            return False
        cells = self._sample[name]
        return cells.cast(pl.Float64, strict=False).null_count() == cells.null_count()

    def _check_name(self, name: str) -> None:
        for table in self.tables:
            if name in table.twins:
                heading = quote(table.twins[name])
                raise DataError(
                    f"{table.file} has duplicate columns: more than one is called {heading}. "
                    "Give them different names in the header."
                )

    def _marks(self) -> set[Literal[".", ","]]:
        return {mark for found in self._evidence.values() for mark in found.marks}

    def _take_sample(self) -> None:
        """The first rows of every column, since each may show the file's decimal mark."""
        height = max(20, min(1000, _SAMPLE_CELLS // len(self.names)))
        rows, is_everything = self._first_rows()
        self._sample = rows.frame.head(height)
        self._evidence = gather(self._sample, rows.origin, spellings(self.reading)) | self._evidence
        if is_everything and rows.frame.height <= height:
            self._surveyed.update(self.names)

    def _survey(self, names: Sequence[str]) -> None:
        """Gather the evidence of whole columns."""
        names = [name for name in names if name not in self._surveyed]

        def evidence(rows: RawRows) -> dict[str, Evidence]:
            return gather(rows.frame, rows.origin, spellings(self.reading))

        if names:
            self._evidence |= self._pass(names, evidence)
            self._surveyed.update(names)

    def _compare_spellings(self, name: str, kind: Kind) -> None:
        def distinct(rows: RawRows) -> Seen:
            cells = trimmed(rows.frame[name].unique(), spellings(self.reading))
            return Seen(frozenset(cells.drop_nulls()))

        words = self._pass([name], distinct).words
        same = namesakes(pl.Series(list(words), dtype=pl.String), kind.decimal)
        self._has_namesakes[name] = bool(same)
        if same:
            apart = listing(map(quote, same), 4)
            self.note([f"Column {quote(name)} is read as text, to keep {apart} apart."])

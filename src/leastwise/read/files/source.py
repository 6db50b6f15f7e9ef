"""Files as one source of rows, whatever their format."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import polars as pl

from leastwise.errors import DataError, FormulaError, OptionError, listing, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch
from leastwise.read.files.subtotals import find_subtotals
from leastwise.read.files.table import Chunk, FileTable, RawRows, frame_of, matches
from leastwise.read.files.text import Miscut
from leastwise.read.scan import fold
from leastwise.read.series import refuse_if_forked
from leastwise.read.source import Kind, Part, Reconsider, Request, Source, Subtotals
from leastwise.read.threads import ordered_map

Decode: TypeAlias = Callable[[RawRows], Batch]
T = TypeVar("T")
Sizes: TypeAlias = list[list[tuple[int, int]]]
"""The rows and the lines in each chunk of each table."""


@dataclass(frozen=True)
class Selection:
    """The columns that a pass wants of one table."""

    table: FileTable
    names: Sequence[str]
    required: Collection[str]
    """Those that it must have. The others are null if it does not."""
    plain: frozenset[str] = frozenset()

    def read(self, chunk: Chunk) -> RawRows:
        own = {name: self.own_name(name) for name in self.names}
        stored = [found for found in own.values() if found in self.table.names]
        rows = chunk.read(stored, {own[name] or name for name in self.plain} & {*stored})
        if stored == list(self.names):
            return rows
        partitions, height = self.table.file.partitions, rows.frame.height
        columns = {
            name: rows.frame[found]
            if found in self.table.names
            else pl.repeat(partitions.get(name), height, dtype=pl.String, eager=True)
            for name, found in own.items()
        }
        return rows._replace(frame=frame_of(columns, height))

    def own_name(self, name: str) -> str | None:
        """What this table calls a column, if it stores it."""
        table = self.table
        if len(found := matches(name, table.names)) == 1:
            return found[0]
        if name in table.file.partitions or name not in self.required:
            return None
        raise DataError(
            f"{table.file} has no column {quote(name)}, which another file has. "
            "Leave out the file or the column."
        )


@dataclass(eq=False)
class Files(Source):
    tables: Sequence[FileTable] = ()
    reading: Reading = field(default_factory=Reading)
    paths: tuple[Path, ...] = ()
    """The input files, which no output may replace."""
    is_local: bool = False
    """Whether some rows exist only on this machine."""
    subtotals: Sequence[Subtotals] = ()
    _sizes: Sizes | None = None

    def __post_init__(self) -> None:
        groups = [names for table in self.tables for names in (table.names, table.file.partitions)]
        names = dict.fromkeys(groups[0])
        for group in dict.fromkeys(map(tuple, groups[1:])):
            names |= dict.fromkeys([name for name in group if not matches(name, names)])
        self.names = tuple(names)
        self.note(self.tables[0].notes)

    @property
    def doubts_case(self) -> bool:
        return self.reading.fold_case is None

    def note(self, notes: Iterable[str]) -> None:
        self.notes += [note for note in dict.fromkeys(notes) if note not in self.notes]

    def match(self, name: str) -> str:
        found = matches(name, self.names)
        if len(found) > 1:
            choices = listing(map(quote, found))
            raise FormulaError(f"{quote(name)} fits the columns {choices}. Type one exactly.")
        return super().match(found[0] if found else name)

    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        refuse_if_forked()
        return self._kinds(names, labels, expected)

    def conclude(self, request: Request, audit: Any) -> None:
        notes, findings = audit or ([], None)
        self.note(notes)
        self._judge(request, findings or {})

    def recover(self, request: Request, signal: Reconsider) -> None:
        if isinstance(signal, Miscut):
            self._cut_in_turn()

    def count(self) -> int:
        return sum(rows for sizes in self._measured() for rows, _ in sizes)

    def parts(self, request: Request) -> Iterator[Part]:
        refuse_if_forked()
        if request.remote and self.is_local:
            raise OptionError(
                "The workers of a scheduler cannot read standard input or a pipe. "
                "Save the rows to a file that they can reach."
            )
        decode, plain = self._decoder(request)
        names = self.names if request.cells else list(request.kinds)
        is_single = len(self.tables) == 1 and self.tables[0].is_one_chunk
        sizes = self._measured(len(names)) if request.positions and not is_single else None
        total, start = sum(table.file.size for table in self.tables) or 1, 0
        for i, table in enumerate(self.tables):
            table.file.check()
            table = table.with_blanks() if self.reading.every_row else table
            wanted = Selection(table, names, frozenset(request.kinds), plain)
            share, known = table.file.size / total, sizes[i] if sizes else []
            if request.remote and table.serial:
                yield Part(partial(_load_table, wanted, decode, start), share)
                start += sum(rows for rows, _ in known)
                continue
            above = 0
            for j, chunk in enumerate(table.chunks(len(names))):
                if known:
                    chunk.follow(above)
                yield Part(partial(_load, wanted, decode, chunk, start), share * chunk.share)
                if known:
                    start, above = start + known[j][0], above + known[j][1]

    @abstractmethod
    def _decoder(self, request: Request) -> tuple[Decode, frozenset[str]]:
        """What makes a batch of rows, and the columns that it would take as plain numbers."""

    @abstractmethod
    def _kinds(
        self, names: Sequence[str], labels: Set[str], expected: Mapping[str, Kind] | None
    ) -> dict[str, Kind]:
        """As `Source.kinds`."""

    def _judge(self, request: Request, audits: Any) -> None:
        """As `Source.conclude`, with the merged audits of the decoder's batches."""

    def _first_rows(self) -> tuple[RawRows, bool]:
        """Every column of the first chunk that has rows, and whether those are all the rows."""

        def first() -> tuple[RawRows, bool]:
            for table in self.tables:
                for chunk in table.chunks():
                    rows = Selection(table, self.names, required=()).read(chunk)
                    if rows.frame.height:
                        return rows, len(self.tables) == 1 and table.is_one_chunk
            raise DataError(f"{self.tables[0].file} has a header but no rows.")

        rows, is_everything = self._recutting(first)
        self.note(rows.notes)
        counts = {c.name: c.alias("")[:99].str.contains("^[-0-9.,]+$").mean() for c in rows.frame}
        figures = [name for name, share in counts.items() if cast(float, share or 0) > 0.5]
        words = [name for name in counts if name not in figures]
        decimal = (
            "," if any(rows.frame[n].alias("").str.contains(",").any() for n in figures) else "."
        )
        self.subtotals = find_subtotals(rows, words, figures, decimal)
        return rows, is_everything

    def _pass(self, names: Sequence[str], work: Callable[[RawRows], Any]) -> Any:
        """The merged results of `work` on these columns, as they are stored."""

        def run() -> Any:
            selections = (Selection(table, names, names) for table in self.tables)
            items = ((wanted, chunk) for wanted in selections for chunk in wanted.table.chunks())
            return fold(ordered_map(lambda item: work(item[0].read(item[1])), items))

        return self._recutting(run)

    def _recutting(self, job: Callable[[], T]) -> T:
        while True:
            try:
                return job()
            except Miscut:
                self._cut_in_turn()

    def _cut_in_turn(self) -> None:
        # Files that come together are usually written alike, and each signal costs a restart.
        for table in self.tables:
            table.cut_in_turn()
        self._sizes = None

    def _measured(self, columns: int = 0) -> Sizes:
        refuse_if_forked()

        def measure() -> Sizes:
            sizes: Sizes = [[] for _ in self.tables]
            tables = enumerate(self.tables)
            chunks = ((i, chunk) for i, table in tables for chunk in table.chunks(columns))
            for i, size in ordered_map(lambda item: (item[0], item[1].measure()), chunks):
                sizes[i].append(size)
            return sizes

        return self._recutting(measure)


def _load(wanted: Selection, decode: Decode, chunk: Chunk, start: int) -> Iterable[Batch]:
    rows = wanted.read(chunk)
    if rows.frame.height:
        batch = decode(rows._replace(origin=replace(rows.origin, start=start)))
        batch.audit = list(rows.notes), batch.audit
        yield batch


def _load_table(wanted: Selection, decode: Decode, start: int) -> Iterable[Batch]:
    for chunk in wanted.table.chunks():
        for batch in _load(wanted, decode, chunk, start):
            start += batch.size
            yield batch

"""Files as one source of rows, whatever their format."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

from leastwise.errors import DataError, FormulaError, OptionError, counted, listing, quote
from leastwise.options.reading import Reading
from leastwise.read.batch import Batch
from leastwise.read.files.cache import ParseCache
from leastwise.read.files.runs import Run, Selection, joined, runs_of
from leastwise.read.files.table import FileTable, Miscut, RawRows, matches
from leastwise.read.files.totals import TotalsCheck, subtotals_among
from leastwise.read.forks import refuse_if_forked
from leastwise.read.merging import merge_all
from leastwise.read.source import Kind, Part, Request, Restart, Source, Subtotals
from leastwise.read.threads import ordered_map

T = TypeVar("T")
Key: TypeAlias = tuple[int, int]
Decode: TypeAlias = Callable[[RawRows], Batch]

_NOTES_ON_FILES = 6


class _Task(NamedTuple):
    """A run that is to be parsed, or taken from the cache."""

    key: Key
    share: float
    read: Callable[[], list[RawRows]]


@dataclass(eq=False)
class Files(Source):
    tables: Sequence[FileTable] = ()
    reading: Reading = field(default_factory=Reading)
    paths: tuple[Path, ...] = ()
    """The input files, which no output may replace."""
    is_local: bool = False
    """Whether some rows exist only on this machine."""
    subtotals: Sequence[Subtotals] = ()

    def __post_init__(self) -> None:
        groups = [names for table in self.tables for names in (table.names, table.file.partitions)]
        names = dict.fromkeys(groups[0])
        for group in dict.fromkeys(map(tuple, groups[1:])):
            names |= dict.fromkeys([name for name in group if not matches(name, names)])
        self.names = tuple(names)
        self.note(self.tables[0].notes)
        self._checks = [TotalsCheck(table, self.reading) for table in self.tables]
        self._streams = all(table.streams for table in self.tables)
        self.is_text = self._streams
        self._cache = ParseCache()
        self._asked: dict[str, Kind] = {}
        self._shares: dict[Key, float] = {}
        """Of all the runs, once a pass has found them."""
        self._heights: dict[int, dict[Key, int]] = {}
        """Of the chunks, by how many columns they were sized for."""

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
        kinds = self._kinds(names, labels, expected)
        self._asked |= kinds
        self.note(table.remarks[n] for table in self.tables for n in names if n in table.remarks)
        return kinds

    def rough_rows(self) -> int:
        return sum(table.rough_rows for table in self.tables)

    def expect_more_passes(self) -> None:
        self._cache.expect_more_passes()

    def count(self) -> int:
        return sum(self._measured().values())

    def parts(self, request: Request) -> Iterator[Part]:
        if request.remote and self.is_local:
            raise OptionError(
                "The workers of a scheduler cannot read standard input, a pipe, or a compressed "
                "file that is not text. Save the rows to a plain file that they can reach."
            )
        decode, plain = self._decoder(request)
        names = self.names if request.cells else list(request.kinds)
        wanted = Selection(names, frozenset(request.kinds), plain)
        # Subtotals are known by their lines in the first file, so it must be a batch of its own.
        load = _Load(decode, joins=not self.subtotals)
        heights = self._measured(len(names)) if request.positions else {}
        starts = dict(zip(heights, accumulate(heights.values(), initial=0), strict=False))
        if request.remote:
            yield from self._remote_parts(wanted, load, starts)
            return
        for task in self._tasks(wanted, cached=not request.cells):
            yield Part(partial(load.rows, task.read, starts.get(task.key, 0)), task.share)

    def conclude(self, request: Request, audit: Any) -> None:
        self.expect_more_passes()  # if a second pass comes, then a third may
        notes, findings = audit or ([], None)
        notes = [*dict.fromkeys(notes)]
        if (more := len(notes) - _NOTES_ON_FILES) > 1:
            notes[-more:] = [f"Other files gave {counted(more, 'more note')} of these kinds."]
        self.note(notes)
        self._judge(request, findings or {})

    def recover(self, request: Request, signal: Restart) -> None:
        if isinstance(signal, Miscut):
            self._cut_in_turn()

    @abstractmethod
    def _kinds(
        self, names: Sequence[str], labels: Set[str], expected: Mapping[str, Kind] | None
    ) -> dict[str, Kind]:
        """As `Source.kinds`."""

    @abstractmethod
    def _decoder(self, request: Request) -> tuple[Decode, frozenset[str]]:
        """What makes a batch of rows, and the columns that it would take as plain numbers."""

    def _judge(self, request: Request, audits: Any) -> None:
        """As `Source.conclude`, with the merged audits of the decoder's batches."""

    def _first_rows(self) -> tuple[RawRows, bool]:
        """Every column of the first chunk that has rows, and whether those are all the rows."""

        def first() -> tuple[RawRows, bool]:
            for check in self._checks:
                for run in runs_of([check]):
                    (rows,) = run.read(Selection(self.names, required=()))
                    if rows.frame.height:
                        return rows, len(self.tables) == 1 and run.chunks[0][1].is_last
            raise DataError(f"{self.tables[0].file} has a header but no rows.")

        rows, is_everything = self._recutting(first)
        self.note(rows.notes)
        self.subtotals = subtotals_among(rows, self.reading)
        return rows, is_everything

    def _pass(self, names: Sequence[str], work: Callable[[RawRows], Any]) -> Any:
        """The merged results of `work` on these columns, as they are stored."""

        def on_task(task: _Task) -> Any:
            return merge_all(map(work, joined(task.read())))

        wanted = Selection(names, names)
        return self._recutting(lambda: merge_all(ordered_map(on_task, self._tasks(wanted, False))))

    def _tasks(self, wanted: Selection, cached: bool) -> Iterator[_Task]:
        self._check()
        cache, cached = self._cache, cached and self._streams
        held = {key: cache.get(key, wanted.names, wanted.plain) for key in self._shares if cached}
        if held and all(held.values()):  # so that nothing need be opened or unpacked
            for key, share in self._shares.items():
                yield _Task(key, share, partial(list, held[key] or ()))
            return

        read = self._read if cached else Run.read
        del held
        shares = {}
        for run in runs_of(self._checks, len(wanted.names)):
            shares[run.key] = run.share
            yield _Task(run.key, run.share, partial(read, run, wanted))
        self._shares = shares

    def _read(self, run: Run, wanted: Selection) -> list[RawRows]:
        if not (found := self._cache.get(run.key, wanted.names, wanted.plain)):
            self._cache.put(run.key, found := run.read(wanted), run.share)
        return found

    def _remote_parts(
        self, wanted: Selection, load: "_Load", starts: Mapping[Key, int]
    ) -> Iterator[Part]:
        """A table whose chunks carry their rows is one part, which a worker reads for itself."""
        self._check()
        total = sum(table.file.size for table in self.tables) or 1
        for i, check in enumerate(self._checks):
            share = check.table.file.size / total
            if check.table.serial:
                yield Part(partial(load.table, check, wanted, starts.get((i, 0), 0)), share)
                continue
            for j, run in enumerate(runs_of([check], len(wanted.names))):
                read = partial(run.read, wanted)
                yield Part(partial(load.rows, read, starts.get((i, j), 0)), share * run.share)

    def _measured(self, columns: int = 0) -> dict[Key, int]:
        """The height of each chunk. A pass will follow, so text is parsed now if it can be kept."""
        self._check()
        columns = 0 if self._streams else columns
        if columns in self._heights:
            return self._heights[columns]
        self.expect_more_passes()
        parses = self._streams and bool(self._asked)
        plain = self._decoder(Request(self._asked))[1] if parses else frozenset()
        wanted = Selection([*self._asked], [*self._asked], plain)

        def measure(run: Run) -> dict[Key, int]:
            if parses and self._cache.has_room:
                heights = [rows.frame.height for rows in self._read(run, wanted)]
            else:
                heights = run.heights()
            return {(run.key[0] + i, run.key[1]): height for i, height in enumerate(heights)}

        def measure_all() -> dict[Key, int]:
            found = ordered_map(measure, runs_of(self._checks, columns))
            return {key: height for each in found for key, height in each.items()}

        return self._heights.setdefault(columns, self._recutting(measure_all))

    def _check(self) -> None:
        refuse_if_forked()
        for table in self.tables:
            table.file.check()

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
        self._cache.clear()
        self._shares, self._heights = {}, {}


@dataclass(frozen=True)
class _Load:
    """The part of a pass that may travel to workers."""

    decode: Decode
    joins: bool

    def rows(self, read: Callable[[], list[RawRows]], start: int) -> Iterator[Batch]:
        for rows in joined(read()) if self.joins else read():
            if rows.frame.height:
                batch = self.decode(rows._replace(origin=replace(rows.origin, start=start)))
                batch.audit = list(rows.notes), batch.audit
                start += batch.size
                yield batch

    def table(self, check: TotalsCheck, wanted: Selection, start: int) -> Iterator[Batch]:
        for run in runs_of([check], len(wanted.names)):
            for batch in self.rows(partial(run.read, wanted), start):
                start += batch.size
                yield batch

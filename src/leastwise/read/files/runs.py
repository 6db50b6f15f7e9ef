"""A run is what one task reads: a chunk of a large file, or several small files."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import polars as pl

from leastwise.arrays import Array, Integers
from leastwise.errors import DataError, quote
from leastwise.read.batch import Origin
from leastwise.read.files.table import Chunk, FileTable, RawRows, frame_of, matches
from leastwise.read.files.totals import TotalsCheck

_JOINED_BYTES = 1 << 20


@dataclass(frozen=True)
class Selection:
    """The columns that a pass wants."""

    names: Sequence[str]
    required: Collection[str]
    """Those that each table must have. The others are null in one that does not."""
    plain: frozenset[str] = frozenset()

    def own_name(self, table: FileTable, name: str) -> str | None:
        """What a table calls a column, if it stores it."""
        if len(found := matches(name, table.names)) == 1:
            return found[0]
        if name in table.file.partitions or name not in self.required:
            return None
        raise DataError(
            f"{table.file} has no column {quote(name)}, which another file has. "
            "Leave out the file or the column."
        )

    def completed(self, table: FileTable, rows: RawRows) -> RawRows:
        """Under the source's names, and with the columns that the file's folders spell out."""
        partitions, height = table.file.partitions, rows.frame.height
        columns = {
            name: rows.frame[own]
            if (own := self.own_name(table, name)) is not None
            else pl.repeat(partitions.get(name), height, dtype=pl.String, eager=True)
            for name in self.names
        }
        return rows._replace(frame=frame_of(columns, height))


class Run(NamedTuple):
    key: tuple[int, int]
    """The index of its first table, and of its first chunk in that table."""
    share: float
    chunks: list[tuple[TotalsCheck, Chunk]]

    def read(self, wanted: Selection) -> list[RawRows]:
        """The rows of each chunk, without totals."""
        (check, first), *others = self.chunks
        own = {name: wanted.own_name(check.table, name) for name in wanted.names}
        stored = [name for name in own.values() if name is not None]
        plain = {name for name in map(own.get, wanted.plain) if name is not None}
        totals = [check.of(chunk) for check, chunk in self.chunks]
        rest = [chunk for _, chunk in others]
        found = first.read_with(rest, stored, plain) if rest else [first.read(stored, plain)]
        for i, (top, bottom, notes) in enumerate(totals):
            if notes:
                found[i] = found[i].without_ends(top, bottom)._replace(notes=notes + found[i].notes)
            if stored != list(wanted.names):
                found[i] = wanted.completed(self.chunks[i][0].table, found[i])
        return found

    def heights(self) -> list[int]:
        return [chunk.measure() - sum(check.of(chunk)[:2]) for check, chunk in self.chunks]


def runs_of(checks: Sequence[TotalsCheck], columns: int = 0) -> Iterator[Run]:
    total = sum(check.table.file.size for check in checks) or 1
    run, size = None, 0
    for i, check in enumerate(checks):
        file = check.table.file
        for j, chunk in enumerate(check.table.chunks(columns)):
            share = chunk.share * file.size / total
            is_whole = chunk.is_first and chunk.is_last
            size += file.size * (8 if file.packing else 1)
            if run and is_whole and size < _JOINED_BYTES and run.chunks[0][1].joins(chunk):
                run.chunks.append((check, chunk))
                run = run._replace(share=run.share + share)
                continue
            if run:
                yield run
            run, size = Run((i, j), share, [(check, chunk)]), file.size
            if not is_whole:
                yield run
                run = None
    if run:
        yield run


@dataclass(frozen=True)
class _Joined(Origin):
    """The rows of several files."""

    origins: Sequence[Origin] = ()
    starts: Integers = field(default_factory=lambda: np.zeros(1, int))
    noun: str = "row"

    def numbers(self, rows: Integers) -> Integers:
        return np.concatenate([origin.numbers(own) for origin, own in self._rows()])[rows]

    def files(self, rows: Integers) -> Array | None:
        files: list[Array] = [origin.files(own) for origin, own in self._rows()]
        return np.concatenate(files)[rows]

    def place(self, row: int) -> str:
        i = int(np.searchsorted(self.starts, row, "right")) - 1
        return self.origins[i].place(row - int(self.starts[i]))

    def _rows(self) -> Iterator[tuple[Origin, Integers]]:
        return zip(self.origins, map(np.arange, np.diff(self.starts)), strict=True)


def joined(found: Sequence[RawRows]) -> list[RawRows]:
    """As one, if their types agree, since every batch has a cost of its own."""
    frames, origins, notes = zip(*found, strict=True)
    if len(found) == 1 or any(frame.dtypes != frames[0].dtypes for frame in frames):
        return list(found)
    starts = np.cumsum([0, *(frame.height for frame in frames)])
    frame = pl.concat(frames, rechunk=True) if frames[0].width else frame_of({}, int(starts[-1]))
    return [RawRows(frame, _Joined(0, origins, starts, origins[0].noun), sum(notes, ()))]

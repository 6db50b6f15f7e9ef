"""What every format offers: a table whose rows come in chunks."""

import os
import unicodedata
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import numpy as np
import polars as pl

from leastwise.arrays import Array, Integers
from leastwise.errors import DataError, quote
from leastwise.read.batch import Origin
from leastwise.read.source import Restart
from leastwise.read.totals.suspects import REACH, Row

HEAD = 1 << 16
"""How many of a file's first bytes are read to tell its format."""


@dataclass(frozen=True)
class File:
    path: Path
    name: str
    """What the user calls it."""
    stamp: tuple[int, int] | None
    """Its size and time of change when it was opened, unless it is no real file."""
    among: str | None = None
    """If the source has other files too, its path from the folder that holds them all."""
    partitions: Mapping[str, str | None] = field(default_factory=dict)
    """The columns that its folders spell out, as in `year=2024`."""
    packing: str | None = None
    """The module that unpacks it, if it is compressed."""
    checksum: int | None = None
    """Of its two ends, once it has been sent to a worker, whose copy has another time of change."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "checksum": self.checksum or self._own_checksum}

    def __str__(self) -> str:
        return quote(self.name, 200)

    @property
    def size(self) -> int:
        return self.stamp[0] if self.stamp else 0

    @property
    def title(self) -> str:
        """For notes, which are saved with a model and so must hold no path."""
        return "the file" if self.among is None else quote(self.among, 200)

    def place(self, spot: str) -> str:
        return spot if self.among is None else f"{self.title}, {spot}"

    def check(self) -> None:
        with suppress(OSError):
            if not self.stamp or (now := stamp_of(self.path)) == self.stamp:
                return
            if self.checksum and now[0] == self.size and _checksum(self.path) == self.checksum:
                return
        raise DataError(f"{self} has changed since it was opened. Read it again.")

    @cached_property
    def _own_checksum(self) -> int | None:
        with suppress(OSError):
            return _checksum(self.path) if stamp_of(self.path) == self.stamp else None
        return None


def _checksum(path: Path) -> int:
    with path.open("rb") as stream:
        head = stream.read(HEAD)
        stream.seek(max(stream.seek(0, os.SEEK_END) - HEAD, 0))
        return 1 + zlib.crc32(head + stream.read())


def is_hidden(name: str) -> bool:
    """Dot files, markers such as _SUCCESS, and Excel's lock files."""
    return name.startswith((".", "_", "~$"))


def stamp_of(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, kw_only=True)
class Lines(Origin):
    """Rows that are known by their lines in a file."""

    source: File
    first: int | Callable[[], int]
    """The number of the chunk's first line, or a slow way to learn it."""
    offsets: Integers | None = None
    """How far below the first line each row begins, unless each row is one line."""
    noun: str = "line"

    def numbers(self, rows: Integers) -> Integers:
        first = self.first if isinstance(self.first, int) else self.first()
        return (rows if self.offsets is None else self.offsets[rows]) + first

    def place(self, row: int) -> str:
        spot = f"{self.noun} {self.numbers(np.array([row]))[0]}"
        return self.source.place(spot)

    def files(self, rows: Integers) -> Array | None:
        return None if self.source.among is None else np.full(len(rows), self.source.among)


@dataclass(frozen=True, kw_only=True)
class Given(Lines):
    """Rows that were typed."""

    height: int
    is_typed_in = True

    def place(self, row: int) -> str:
        return "the values given" if self.height == 1 else f"row {row + 1} of the values given"


class RawRows(NamedTuple):
    """Columns as the file stores them, before it is decided what they mean."""

    frame: pl.DataFrame
    origin: Origin
    notes: tuple[str, ...] = ()

    def without_ends(self, top: int, bottom: int) -> "RawRows":
        origin, height = self.origin, self.frame.height
        if top and isinstance(origin, Lines):
            offsets = np.arange(height) if origin.offsets is None else origin.offsets
            origin = replace(origin, offsets=offsets[top:])
        return RawRows(self.frame[top : height - bottom], origin, self.notes)


def frame_of(columns: Mapping[str, pl.Series], height: int) -> pl.DataFrame:
    """A frame that keeps its height even with no columns."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


class Miscut(Restart):
    """A chunk of a file may begin or end inside a quoted cell."""


@dataclass
class Chunk(ABC):
    """A run of rows that can be read by itself."""

    share: float
    """Its fraction of the table."""
    is_first: bool
    is_last: bool

    @abstractmethod
    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        """These columns. Those that are likely `plain` numbers may come as such, not as text."""

    @abstractmethod
    def measure(self) -> int:
        """How many rows it has."""

    def head(self) -> Sequence[Row]:
        """Its first few rows, if they may be totals."""
        return ()

    def tail(self) -> Sequence[Row]:
        """Its last few rows, if they may be totals."""
        return ()

    def joins(self, other: "Chunk") -> bool:
        """Whether a chunk of another file has the same columns, and can be read with this one."""
        return False

    def read_with(
        self, others: Sequence[Any], names: Sequence[str], plain: Set[str]
    ) -> list[RawRows]:
        """The rows of this chunk, and of each of some that it joins."""
        return [chunk.read(names, plain) for chunk in (self, *others)]


@dataclass
class HeldChunk(Chunk):
    """Rows that are already in memory."""

    rows: RawRows

    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        frame = self.rows.frame
        return self.rows._replace(frame=frame_of({n: frame[n] for n in names}, frame.height))

    def measure(self) -> int:
        return self.rows.frame.height

    def head(self) -> Sequence[Row]:
        return self.rows.frame[:REACH].rows()

    def tail(self) -> Sequence[Row]:
        return self.rows.frame[-REACH:].rows()


class FileTable(ABC):
    """A format is a subclass, made from a `File` and a `Reading`, and listed in `formats`."""

    is_typed: ClassVar[bool] = False
    """Whether its columns have types. Otherwise every cell is text."""
    has_sheets: ClassVar[bool] = False
    streams: ClassVar[bool] = False
    """Whether each pass parses it from a stream of bytes, which may then be compressed."""

    file: File
    rough_rows: int = 0
    names: tuple[str, ...]
    notes: tuple[str, ...] = ()
    twins: Mapping[str, str] = {}
    """The columns whose heading is not theirs alone, with that heading."""
    remarks: Mapping[str, str] = {}
    """A note for some columns, to be given if they are used."""
    serial: bool = False
    """Whether the chunks can only be found in turn, and so carry their rows with them."""

    @abstractmethod
    def chunks(self, columns: int = 0) -> Iterator[Chunk]:
        """The rows in order. A format that stores columns apart sizes them by how many are read."""

    def twin(self, file: File, head: bytes) -> "FileTable | None":
        """Another file, if it is so like this one that it can be opened more quickly."""
        return None

    def cut_in_turn(self) -> None:
        self.serial = True


def matches(name: str, names: Iterable[str]) -> list[str]:
    """The column called `name`, or else those that differ from it only in how they are typed."""
    if name in names:
        return [name]
    return [other for other in names if loosely(other) == loosely(name)]


def loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())

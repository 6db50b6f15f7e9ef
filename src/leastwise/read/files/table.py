"""What every format offers: a table whose rows come in chunks."""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from leastwise.arrays import Integers
from leastwise.errors import DataError, quote
from leastwise.read.batch import Origin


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
        if self.stamp and not (self.path.exists() and stamp_of(self.path) == self.stamp):
            raise DataError(f"{self} has changed since it was opened. Read it again.")


def stamp_of(path: Path) -> tuple[int, int]:
    status = path.stat()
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

    @property
    def file(self) -> str | None:
        return self.source.among


@dataclass(frozen=True, kw_only=True)
class Given(Lines):
    """Rows that were typed."""

    height: int

    def place(self, row: int) -> str:
        return "the values given" if self.height == 1 else f"row {row + 1} of the values given"


class RawRows(NamedTuple):
    frame: pl.DataFrame
    origin: Lines
    notes: tuple[str, ...] = ()


def frame_of(columns: Mapping[str, pl.Series], height: int) -> pl.DataFrame:
    """A frame that keeps its height even with no columns."""
    return pl.DataFrame(columns) if columns else pl.DataFrame(height=height)


class Chunk(ABC):
    """A run of rows that can be read by itself."""

    share: float

    @abstractmethod
    def read(self, names: Sequence[str], plain: Set[str] = frozenset()) -> RawRows:
        """These columns. Those that are likely `plain` numbers may come as such, not as text."""

    @abstractmethod
    def measure(self) -> tuple[int, int]:
        """How many rows it has, and how many lines they take."""

    def follow(self, lines: int) -> None:  # noqa: B027
        """Learn how many lines the table's earlier chunks take."""


class FileTable(ABC):
    file: File
    names: tuple[str, ...]
    notes: tuple[str, ...] = ()
    twins: Mapping[str, str] = {}
    """The columns whose heading is not theirs alone, with that heading."""
    serial: bool = False
    """Whether the chunks can only be found in turn, and so carry their rows with them."""
    keeps_blanks: bool = False
    """Whether a row of empty cells counts, if some row with values comes after it."""

    @abstractmethod
    def chunks(self, columns: int = 0) -> Iterator[Chunk]:
        """The rows in order. A format that stores columns apart sizes them by how many are read."""

    @property
    def is_one_chunk(self) -> bool:
        return len(list(islice(self.chunks(), 2))) < 2

    def cut_in_turn(self) -> None:
        self.serial = True

    def with_blanks(self) -> "FileTable":
        twin = object.__new__(type(self))  # `copy` would drop what is not pickled
        vars(twin).update(vars(self), keeps_blanks=True)
        return twin


def matches(name: str, names: Iterable[str]) -> list[str]:
    """The column called `name`, or else those that differ from it only in how they are typed."""

    def key(text: str) -> list[str]:
        return unicodedata.normalize("NFKC", text).casefold().split()

    return [name] if name in names else [other for other in names if key(other) == key(name)]

"""What every source of rows offers, be it a file, a frame or an array."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from leastwise.arrays import Array, Integers
from leastwise.errors import FormulaError, quote, suggestion

T = TypeVar("T")


class Kind(NamedTuple):
    """What a column holds. A model saves this, so that new rows are read as the old ones were."""

    type: Literal["number", "date", "text", "boolean", "empty"]
    order: tuple[str, ...] = ()
    """The levels as a frame declares them, if it does."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, if the numbers were text."""
    day_first: bool | None = None
    """The order of day and month, if the dates were text that puts the year last."""
    unit: str | None = None
    """The sign of currency or percent, if the numbers were text that had one."""
    zone: str | None = None
    """The time zone of dates that have one, by its name or as an offset like +05:30."""
    exact: bool = False
    """Whether whole numbers serve as labels. A batch holds them as `Labels` if they are long."""
    levels: frozenset[str] = frozenset()
    """The words that a model knows as this column's levels. It is set only in `expected`."""


class Stored(NamedTuple):
    """The type that a frame or a typed file declares for a column."""

    kind: Kind
    form: Literal["plain", "words", "integers", "decimals", "durations"] = "plain"
    """Words may spell numbers or dates. Integers and decimals may be too long for float64."""


@dataclass(frozen=True)
class Request:
    """What one pass needs of a source."""

    kinds: Mapping[str, Kind]
    """The columns to read, each as `Source.kinds` said that it is."""
    positions: bool = False
    """Whether each batch must know its first row's position and its rows' numbers."""
    ordered: bool = False
    """Whether the result depends on the order of the rows, as it does with positions."""
    cells: bool = False
    """Whether to keep every cell, and to list the rows that cannot be read rather than stop."""
    remote: bool = False
    """Whether the parts will be pickled and loaded on other machines, which see the same paths."""
    any_device: bool = False
    """Whether the work leaves rows on their device, where batches may then be far longer."""


class Subtotals(NamedTuple):
    """Rows that sum up others."""

    column: str
    """The one that tells them apart."""
    numbers: Integers


class Part(NamedTuple):
    """A piece of a source that any thread or worker can load."""

    load: "partial[Any]"
    """Returns its batches."""
    share: float = 0.0
    """Its fraction of the source, for the progress bar; 0 if that is unknown."""


class Restart(Exception):
    """A late row has changed how the source must be read, so the work must start again."""


class WrongGuess(Restart):
    """The arguments are columns whose cells do not fit what their first rows suggested."""


@dataclass(eq=False)
class Source(ABC):
    names: tuple[str, ...] = ()
    notes: list[str] = field(default_factory=list)
    """What the user should know of how the rows were read."""
    device: Array | None = field(default=None, kw_only=True)
    """One of its arrays that is not NumPy's, once any has been read."""

    needs_dask = False
    is_text = False
    """Whether its numbers must be parsed, which takes far longer than summing them."""

    @property
    def at_once(self) -> int:
        """How many parts to work on at a time. A file's take memory, and Polars has threads too."""
        return 8

    @property
    def paths(self) -> tuple[Path, ...]:
        """The files that it reads."""
        return ()

    @property
    def subtotals(self) -> Sequence[Subtotals]:
        """Those in its first part, once `kinds` has looked at it."""
        return ()

    @property
    def doubts_case(self) -> bool:
        """Whether levels that differ only in letter case may be slips, as in a typed file."""
        return False

    @abstractmethod
    def kinds(
        self,
        names: Sequence[str],
        labels: Set[str] = frozenset(),
        expected: Mapping[str, Kind] | None = None,
    ) -> dict[str, Kind]:
        """What these columns hold.

        `labels` are those used only to tell groups apart. They may mix words with numbers, and
        keep every digit. `expected` is what a model learned in training: text is then read in that
        way, not guessed afresh.
        """

    @abstractmethod
    def parts(self, request: Request) -> Iterable[Part]:
        """The whole source in order, in pieces of bounded size."""

    @abstractmethod
    def count(self) -> int:
        """The number of rows. This may take a quick pass."""

    def rough_rows(self) -> int:
        """About how many rows there are, without a pass. The kernels are chosen by it."""
        return 1 << 20

    def expect_more_passes(self) -> None:  # noqa: B027
        """A hint that the next pass will not be the last."""

    def match(self, name: str) -> str:
        """The column that a user means by `name`."""
        if name not in self.names:
            offer = suggestion(name, self.names, "columns")
            raise FormulaError(f"There is no column {quote(name)}. {offer}")
        return name

    def conclude(self, request: Request, audit: Any) -> None:  # noqa: B027
        """Judge the merged audits of a whole pass: add notes, raise an error, or restart."""

    def recover(self, request: Request, signal: Restart) -> None:  # noqa: B027
        """Learn from the signal that a part raised, so that the next attempt gets further."""

    def release(self) -> None:  # noqa: B027
        """Forget the rows that were held between the passes of one call."""


def restarting(source: Source, job: Callable[[], T]) -> T:
    """Run a job, and again from its start whenever the source asks."""
    try:
        while True:
            try:
                return job()
            except Restart:
                continue
    finally:
        source.release()

"""The rows that a fit refers to, for the questions that need them again."""

import os
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from leastwise.api.dataset import Dataset
from leastwise.errors import DataError, FileError, quote
from leastwise.read.source import settled

T = TypeVar("T")


@dataclass(frozen=True)
class Training:
    data: Dataset | None = None
    """With the held-out rows too. None for a model that was loaded or updated."""
    other: Dataset | None = None
    """A separate set of test rows."""

    def run(self, job: Callable[[Callable[[], Dataset]], T]) -> T:
        """Run a job that can ask for the training rows. Only if it asks must they be at hand."""
        with ExitStack() as stack:

            def rows() -> Dataset:
                return stack.enter_context(self.require().training().connected())

            return settled(self.data.source, lambda: job(rows)) if self.data else job(rows)

    def require(self) -> Dataset:
        if self.data is None:
            raise DataError(
                "This needs the training rows, which a saved or updated model does not hold. Pass "
                "them with fit.attach(data), or on the command line with --data FILE."
            )
        return self.data

    @property
    def paths(self) -> list[Path]:
        sources = (data.source for data in (self.data, self.other) if data)
        return [path for source in sources for path in source.paths]


def refuse_overwriting(
    output: str | os.PathLike[str], inputs: Iterable[str | os.PathLike[str]]
) -> None:
    path = Path(output).expanduser()
    if path.exists() and any(Path(other).exists() and path.samefile(other) for other in inputs):
        raise FileError(f"{quote(output, 200)} is an input. Write the output to another file.")

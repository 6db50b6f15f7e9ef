"""`Output`: the one way that a result reaches a file, which is never over an input."""

import os
from collections.abc import Collection
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any, BinaryIO, NamedTuple

from leastwise import atomic
from leastwise.errors import FileError, listing, quote

_FORMATS = {
    *(".csv", ".tsv", ".parquet", ".feather", ".arrow", ".json", ".html", ".htm", ".xls", ".xlsx"),
    *(".pdf", ".doc", ".docx", ".pptx", ".png", ".svg", ".md", ".tex", ".dta", ".sav"),
    *(".gz", ".zip", ".bz2", ".xz", ".zst"),
}
"""The suffixes that promise a format."""


MODEL, PAGE, TABLE = (".json",), (".html", ".htm"), (".csv", ".tsv", ".parquet", ".xlsx")


class Output(NamedTuple):
    path: str | os.PathLike[str]
    inputs: Collection[Path]
    """The files that it must not replace."""

    def check(self, *suffixes: str) -> None:
        """Refuse what would do harm or mislead. `suffixes` are those of the formats on offer."""
        path, shown = Path(self.path).expanduser(), quote(self.path, 200)
        if path.exists() and any(other.exists() and path.samefile(other) for other in self.inputs):
            raise FileError(f"{shown} is an input. Write the output to another file.")
        if path.suffix.lower() in _FORMATS.difference(suffixes):
            raise FileError(f"Cannot write {shown}. End it in {listing(suffixes, joint='or')}.")

    def replacing(self, *suffixes: str) -> AbstractContextManager[BinaryIO]:
        self.check(*suffixes)
        return atomic.replacing(self.path)


def write_model(
    text: str, file: str | os.PathLike[str] | IO[Any], inputs: Collection[Path]
) -> None:
    """To a path, or to a file that is open for text or for bytes."""
    if isinstance(file, str | os.PathLike):
        with Output(file, inputs).replacing(*MODEL) as stream:
            stream.write(text.encode())
    else:
        file.write(text if hasattr(file, "encoding") else text.encode())

"""Write a file whole, or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from leastwise.errors import FileError, quote


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A stream whose bytes take the place of `path` only if the block ends without an error."""
    target = Path(path).expanduser().resolve()
    draft = target.parent / f".leastwise-{os.urandom(6).hex()}.part"
    try:
        if target.exists() and not target.is_file():
            raise OSError("it is not a regular file")
        try:
            with draft.open("xb") as stream:
                if target.exists():
                    draft.chmod(target.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise FileError(f"Cannot write {quote(path, 200)}: {error.strerror or error}.") from error

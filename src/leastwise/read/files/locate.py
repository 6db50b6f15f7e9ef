"""From what the user typed to the files that it means."""

import glob
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import unquote

from leastwise.errors import DataError, listing, quote
from leastwise.read.files.table import File, stamp_of

_SUFFIXES = {"", ".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".gz"}
_SUFFIXES |= {".parquet", ".parq", ".pq", ".xlsx", ".xlsm", ".xls"}


def locate(typed: Sequence[str], notes: list[str], spools: list[Path]) -> list[File]:
    """The files in order. What can be read only once is copied to a file, listed in `spools`."""
    try:
        found = [entry for name in typed for entry in _expand(name, notes, spools)]
        if not found:
            raise DataError("The list of files is empty.")
        top = os.path.commonpath([os.path.abspath(path.parent) for path, _, _ in found])

        def among(path: Path) -> str | None:
            return os.path.relpath(path, top) if len(found) > 1 else None

        return [
            File(path.absolute(), name, stamp_of(path), among(path), _partitions(folders))
            for path, name, folders in found
        ]
    except OSError as error:
        name = quote(error.filename or typed[0], 200)
        raise DataError(f"Cannot read {name}: {error.strerror or error}.") from error


def _expand(
    name: str, notes: list[str], spools: list[Path]
) -> Iterator[tuple[Path, str, Sequence[str]]]:
    """Each file, its name for messages, and the folders that may hold its partitions."""
    path = Path(os.path.expanduser(name))
    if name == "-" or path.is_fifo() or path.is_char_device():
        yield _spool(name, spools), "standard input" if name == "-" else name, ()
    elif path.is_file():
        yield path, name, ()
    elif name and path.is_dir():
        for file in _walk(path, notes):
            yield file, str(file), file.relative_to(path).parts[:-1]
    else:
        found = sorted(map(Path, glob.glob(str(path), recursive=True))) if name else []
        files = [file for file in found if file.is_file() and not _is_hidden(file.name)]
        files = files or [file for each in found if each.is_dir() for file in _walk(each, notes)]
        if not files:
            problem = "No file matches" if glob.has_magic(name) else "There is no file"
            raise DataError(f"{problem} {quote(name, 200)}. Check the path.")
        for file in files:
            yield file, str(file), file.parts[:-1]


def _walk(folder: Path, notes: list[str]) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders[:] = [name for name in folders if "=" in name or not _is_hidden(name)]
        files += [Path(parent, name) for name in names if not _is_hidden(name)]
    tables = sorted(file for file in files if file.suffix.lower() in _SUFFIXES)
    if not tables:
        raise DataError(f"The folder {quote(folder, 200)} holds no CSV, Parquet or Excel file.")
    if others := sorted(set(files) - set(tables)):
        notes.append(f"Skipped what is not a table: {listing(quote(f.name) for f in others)}.")
    return tables


def _is_hidden(name: str) -> bool:
    """Dot files, markers such as _SUCCESS, and Excel's lock files."""
    return name.startswith((".", "_", "~$"))


def _partitions(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }


def _spool(name: str, spools: list[Path]) -> Path:
    with ExitStack() as stack:
        copy = stack.enter_context(tempfile.NamedTemporaryFile(prefix="leastwise-", delete=False))
        spools.append(Path(copy.name))
        stream = sys.stdin.buffer if name == "-" else stack.enter_context(open(name, "rb"))
        shutil.copyfileobj(stream, copy)
    return spools[-1]

"""From what the user typed to the files that it means."""

import glob
import os
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Set
from fnmatch import fnmatch
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from leastwise.errors import DataError, listing, quote
from leastwise.read.files import packing
from leastwise.read.files.table import File, is_hidden, stamp_of

_VERSIONED = {
    "_delta_log": ("a Delta", "pl.scan_delta(path)"),
    "metadata/*.metadata.json*": ("an Iceberg", "pl.scan_iceberg(table)"),
    ".hoodie": ("a Hudi", "a frame of its rows"),
}
"""Folders that keep superseded files beside current ones, by what marks them."""


def locate(
    typed: Sequence[str], suffixes: Set[str], notes: list[str], spools: list[Path]
) -> list[File]:
    """The files in order. What can be read only once is copied to a file, listed in `spools`."""
    try:
        found = [entry for name in typed for entry in _expand(name, suffixes, notes, spools)]
        if not found:
            raise DataError("The list of files is empty.")
        paths = [os.path.abspath(path) for path, _, _ in found]
        if twice := [path for path, count in Counter(paths).items() if count > 1]:
            notes.append(
                f"{quote(os.path.basename(twice[0]))} is named, and so read, twice or more."
            )
        folders = {os.path.dirname(path) for path in paths}
        if len(found) > 1 or not Path(typed[0]).is_file():
            _refuse_versioned(folders)
        top = os.path.join(os.path.commonpath([*folders]), "")
        return [
            File(
                path.absolute(),
                name,
                stamp_of(path),
                whole.removeprefix(top) if len(found) > 1 else None,
                _partitions(above),
            )
            for whole, (path, name, above) in zip(paths, found, strict=True)
        ]
    except OSError as error:
        name = quote(error.filename or typed[0], 200)
        raise DataError(f"Cannot read {name}: {error.strerror or error}.") from error


def spool(stream: IO[bytes], spools: list[Path]) -> Path:
    with tempfile.NamedTemporaryFile(prefix="leastwise-", delete=False) as copy:
        spools.append(Path(copy.name))
        shutil.copyfileobj(stream, copy)
    return spools[-1]


def _expand(
    name: str, suffixes: Set[str], notes: list[str], spools: list[Path]
) -> Iterator[tuple[Path, str, Sequence[str]]]:
    """Each file, its name for messages, and the folders that may hold its partitions."""
    path = Path(os.path.expanduser(name))
    if name == "-":
        yield spool(sys.stdin.buffer, spools), "standard input", ()
    elif path.is_file():
        yield path, name, ()
    elif path.is_fifo() or path.is_char_device():
        with path.open("rb") as stream:
            yield spool(stream, spools), name, ()
    elif name and path.is_dir():
        holds = f"The folder {quote(path, 200)} holds"
        for file in _unlinked(_tables(_walk(path), suffixes, notes, holds)):
            yield file, str(file), file.parts[len(path.parts) : -1]
    else:
        found = _matching(path) if name else []
        files = [file for file in found if file.is_file()]
        if not files or path.name.endswith("*"):  # otherwise the pattern says what a table is
            files = files or [file for each in found if each.is_dir() for file in _walk(each)]
            files = files and _tables(files, suffixes, notes, f"{quote(name, 200)} matches")
        if not files:
            problem = "No file matches" if glob.has_magic(name) else "There is no file"
            raise DataError(f"{problem} {quote(name, 200)}. Check the path.")
        for file in _unlinked(files):
            yield file, str(file), file.parts[:-1]


def _matching(pattern: Path) -> list[Path]:
    """A hidden name is matched only by a part of the pattern that begins in the same way."""
    meant = [part for part in pattern.parts if is_hidden(part)]

    def is_skipped(part: str) -> bool:
        return _is_skipped(part) and not any(fnmatch(part, each) for each in meant)

    found = map(Path, set(glob.glob(str(pattern), recursive=True)))
    return sorted(path for path in found if not any(map(is_skipped, path.parts)))


def _walk(folder: Path) -> list[Path]:
    def fail(error: OSError) -> None:
        raise error

    files = []
    for parent, folders, names in os.walk(folder, onerror=fail, followlinks=True):
        folders[:] = [name for name in folders if not _is_skipped(name)]
        files += [Path(parent, name) for name in names if not is_hidden(name)]
    return files


def _unlinked(files: list[Path]) -> list[Path]:
    """Without the links, such as `latest`, that lead to another of these files."""
    folders = {folder: folder.resolve() for folder in {file.parent for file in files}}
    named: dict[Path, Path] = {}
    for file in sorted(files, key=lambda file: (file.parent.is_symlink(), len(file.parts))):
        named.setdefault(folders[file.parent] / file.name, file)
    kept = {file for file in named.values() if not (file.is_symlink() and file.resolve() in named)}
    return [file for file in files if file in kept]


def _is_skipped(name: str) -> bool:
    return is_hidden(name) and "=" not in name


def _tables(files: list[Path], suffixes: Set[str], notes: list[str], holds: str) -> list[Path]:
    tables = {file for file in files if file.suffix.lower() in suffixes}
    # An archive beside what was unpacked from it would give each row twice.
    tables = {file for file in tables if file.suffix.lower() != ".zip"} or tables
    tables -= {f for f in tables if f.suffix in packing.SUFFIXES and f.with_suffix("") in tables}
    if not tables:
        raise DataError(f"{holds} no CSV, Parquet, Excel or other table.")
    if others := sorted(set(files) - tables):
        names = listing(quote(file.name) for file in others)
        notes.append(f"Skipped what is not a table, or is an archive beside tables: {names}.")
    return sorted(tables, key=lambda file: file.parts)


def _refuse_versioned(folders: Iterable[str]) -> None:
    for folder in sorted({each for name in folders for each in (Path(name), *Path(name).parents)}):
        for mark, (kind, remedy) in _VERSIONED.items():
            if glob.glob(os.path.join(glob.escape(str(folder)), mark)):
                raise DataError(
                    f"{quote(folder, 200)} is {kind} table, so some of its files may hold rows "
                    f"that were since changed or deleted. In Python, pass {remedy}; or export the "
                    "current table as Parquet."
                )


def _partitions(folders: Sequence[str]) -> dict[str, str | None]:
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder[1:])
    return {
        unquote(key): None if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, value in pairs
    }

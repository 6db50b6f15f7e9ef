"""Compressed files, read as streams."""

import importlib
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

from leastwise.errors import DataError, LeastwiseError, listing, printable, quote
from leastwise.read.files.table import File, is_hidden

SUFFIXES = (".gz", ".bz2", ".xz", ".zst", ".zip")
_MODULES = {
    rb"\x1f\x8b": "gzip",
    rb"BZh[1-9]1AY&SY": "bz2",
    rb"\xfd7zXZ\0": "lzma",
    rb"\x28\xb5\x2f\xfd": "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
    rb"PK\x03\x04": "zipfile",
}
_SIGNATURE = re.compile(b"|".join(b"(%s)" % signature for signature in _MODULES))
_PARTS_OF_WORKBOOKS = {"[Content_Types].xml", "mimetype"}


def packing_of(file: File, head: bytes) -> str | None:
    """The module that unpacks a file which begins with these bytes."""
    found = _SIGNATURE.match(head)
    module = [*_MODULES.values()][found.lastindex - 1] if found and found.lastindex else None
    if module == "zipfile":
        import zipfile

        with _reading(file, Exception), zipfile.ZipFile(file.path) as archive:
            return None if _PARTS_OF_WORKBOOKS & set(archive.namelist()) else module
    return module


@contextmanager
def unpacked(file: File) -> Iterator[tuple[IO[bytes], IO[bytes]]]:
    """A file's content, and the file beneath."""
    # Each library has errors of its own for a damaged stream.
    damage = Exception if file.packing else (OSError, UnicodeError)
    with _reading(file, damage), open(file.path, "rb") as raw:
        if not file.packing:
            yield raw, raw
            return
        module = importlib.import_module(file.packing)
        is_zip = file.packing == "zipfile"
        with _only_table(file, module.ZipFile(raw)) if is_zip else module.open(raw) as stream:
            yield stream, raw


@contextmanager
def _reading(file: File, damage: Any) -> Iterator[None]:
    try:
        yield
    except LeastwiseError:
        raise
    except damage as error:
        reason = printable(getattr(error, "strerror", None) or error)
        raise DataError(f"{file} is damaged or cannot be read: {reason}.") from error


def _only_table(file: File, archive: Any) -> Any:
    paths = {name: PurePosixPath(name) for name in archive.namelist() if not name.endswith("/")}
    names = [name for name, path in paths.items() if not any(map(is_hidden, path.parts))]
    papers = r"(?i)(read.?me|licen[cs]e)\b.*|.*\.(md|pdf|html?|docx?|json|xml|png|jpe?g)"
    tables = [name for name in names if not re.fullmatch(papers, paths[name].name)]
    if len(tables) != 1:
        found = listing(map(quote, tables)) if tables else "no table"
        raise DataError(f"{file} holds {found}. Unzip it, and name the file that you want.")
    return archive.open(tables[0])

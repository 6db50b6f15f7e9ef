"""A text file's bytes, whatever its packing, encoding and line ends."""

import codecs
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any, NoReturn

from leastwise.errors import DataError, option
from leastwise.read.files.packing import unpacked
from leastwise.read.files.table import HEAD, File

LONGEST_ROW = 1 << 25


@dataclass(frozen=True)
class TextStream:
    file: File
    encoding: str | None = None
    """If it is known. Otherwise ASCII is itself, and the rest is judged a chunk at a time."""
    returns: bool = False
    """Whether the lines end in CR alone."""

    @classmethod
    def of(cls, file: File, encoding: str | None) -> tuple["TextStream", bytes]:
        """The stream and its first lines."""
        head = b"" if encoding else cls(file)._head()
        if b"\0" in head or head[:2] in (codecs.BOM_LE, codecs.BOM_BE):
            found = _encoding_of(head) or ""
            encoding = found if found.startswith("utf_16") else None
        stream = cls(file, encoding)
        head = stream._head() if encoding else head
        if head.count(b"\r") > head.count(b"\n") and b"\r\n" not in head:
            return replace(stream, returns=True), head.replace(b"\r", b"\n")
        return stream, head

    @property
    def can_seek(self) -> bool:
        return not (self.file.packing or self.encoding or self.returns)

    @contextmanager
    def opened(self) -> Iterator[tuple[Any, Any]]:
        """The text as bytes in which ASCII is itself, and the file beneath."""
        self.file.check()
        with unpacked(self.file) as (stream, raw):
            try:
                is_recoded = self.encoding or self.returns
                yield _Recoded(stream, self.encoding, self.returns) if is_recoded else stream, raw
            except UnicodeError:
                raise DataError(
                    f"{self.file} is damaged, or is not in {self.encoding}. Name its encoding "
                    f"with {option('encoding', 'NAME')}."
                ) from None

    def utf8(self, data: bytes) -> bytes:
        """Judged a chunk at a time, since the first accent may come anywhere."""
        if self.encoding or data.isascii():
            return data
        encoding = _encoding_of(data) or self.refuse_binary()
        return data if encoding == "utf_8" else data.decode(encoding).encode()

    def refuse_binary(self) -> NoReturn:
        raise DataError(
            f"{self.file} is binary, or text in an unusual encoding. Name the encoding with "
            f"{option('encoding', 'NAME')}, or save it as CSV in UTF-8."
        )

    def _head(self) -> bytes:
        """At least eight lines. The last may be cut short if there are `HEAD` bytes or more."""
        with self.opened() as (stream, _):
            head: bytes = stream.read(HEAD)
            while len(head.splitlines()) < 8 and len(head) < LONGEST_ROW:
                if not (more := stream.read(len(head))):
                    return head + b"\n" * (len(head) >= HEAD)
                head += more
        return head


class _Recoded:
    """A stream in some encoding as UTF-8, or of lines that end in CR as lines that end in LF."""

    def __init__(self, stream: Any, encoding: str | None, returns: bool) -> None:
        self.stream, self.decoder = stream, codecs.getincrementaldecoder(encoding or "latin-1")()
        self.encoding, self.returns, self.spare = "utf-8" if encoding else "latin-1", returns, b""

    def read(self, size: int) -> bytes:
        data, more = self.spare, True
        while len(data) < size and more:
            raw = self.stream.read(size)
            more = bool(raw)
            data += self.decoder.decode(raw, final=not more).encode(self.encoding)
        data, self.spare = data[:size], data[size:]
        return data.replace(b"\r", b"\n") if self.returns else data


def _encoding_of(data: bytes) -> str | None:
    """The encoding, or None if the bytes are not text."""
    if b"\0" not in data:  # the library can take short, valid UTF-8 for Windows-1252
        with suppress(UnicodeDecodeError):
            data.decode()
            return "utf_8"
    from charset_normalizer import from_bytes

    wide = ["utf_8", "utf_16", "utf_16_le", "utf_16_be"] if b"\0" in data else []
    best = from_bytes(data, cp_isolation=[*wide, "cp1252"], threshold=1).best()
    return best.encoding if best else None

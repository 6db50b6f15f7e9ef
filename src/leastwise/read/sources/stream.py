"""Rows that can be read only once: an Arrow stream, a database cursor or an iterator of frames."""

import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.util import find_spec
from itertools import chain, count, islice
from typing import Any

from leastwise.errors import DataError, OptionError, printable
from leastwise.options.reading import Reading
from leastwise.read.cells.stored import StoredKinds
from leastwise.read.source import Source
from leastwise.read.sources import memory
from leastwise.read.sources.chunked import Chunked
from leastwise.read.sources.tables import named_columns, spent

CHUNK_BYTES = 1 << 24
_MOST_HELD_BYTES = 1 << 26


def open_data(
    data: Any, reading: Reading, beside: Mapping[str, Any], names: Sequence[str] | None
) -> Source:
    is_arrow = hasattr(data, "__arrow_c_stream__")
    if is_arrow and (beside or not find_spec("pyarrow")):
        return memory.open_data(data, reading, beside, names)
    is_cursor = hasattr(data, "fetch_record_batch")
    chunks = _arrow_chunks(data, is_arrow) if is_arrow or is_cursor else iter(data)
    if not (first := list(islice(chunks, 1))):
        raise spent()
    if (columns := named_columns(first[0], None)) is None:
        raise DataError(
            f"An iterator must give frames, not {type(first[0]).__name__}. For a database's rows, "
            "pass polars.read_database(query, connection)."
        )
    spool = _Spool(chain(first, chunks))
    if len(first := list(islice(spool, 2))) == 1:
        return memory.open_data(first[0], reading, beside, names)
    if beside:
        raise OptionError("With a stream, name the target and any weights as its columns.")
    return Stream(tuple(columns[0]), [], StoredKinds(reading), spool=spool)


def _arrow_chunks(data: Any, is_stream: bool) -> Iterator[Any]:
    """Tables of a good size, since a driver's own batches may be a thousand rows each."""
    import pyarrow

    batches, size = [], 0
    try:
        reader = (
            pyarrow.RecordBatchReader.from_stream(data) if is_stream else data.fetch_record_batch()
        )
        for batch in reader:
            batches.append(batch)
            if (size := size + batch.nbytes) >= CHUNK_BYTES:
                yield pyarrow.Table.from_batches(batches)
                batches, size = [], 0
    except (OSError, pyarrow.ArrowException) as error:
        raise DataError(f"The Arrow stream cannot be read: {printable(error)}") from error
    if size or not hasattr(data, "read_next_batch"):  # a reader with no rows has been spent
        yield pyarrow.Table.from_batches(batches, reader.schema)


class _Spool:
    """The chunks so far, kept since only the first pass can show whether another is needed.

    Beyond a few they go to a file that has no name, so nothing else can read or change it. Only
    copies are handed out, since a generator may refill its arrays while threads still read them.
    """

    def __init__(self, chunks: Iterator[Any]) -> None:
        self._chunks, self._starts, self._lock = chunks, [0], threading.Lock()
        self._failure: BaseException | None = None
        self._file = tempfile.SpooledTemporaryFile(_MOST_HELD_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __iter__(self) -> Iterator[Any]:
        for index in count():
            if (chunk := self._chunk(index)) is None:
                return
            yield chunk

    def _chunk(self, index: int) -> Any:
        with self._lock:
            self._file.seek(self._starts[index])
            if index + 1 == len(self._starts) and not self._keep_another():
                return None
            self._file.seek(self._starts[index])
            return pickle.load(self._file)

    def _keep_another(self) -> bool:
        if self._failure:  # or a broken stream would seem to have ended
            raise self._failure
        try:
            if (chunk := next(self._chunks, None)) is not None:
                pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
                self._starts.append(self._file.tell())
        except BaseException as failure:
            self._failure = failure
            raise
        return chunk is not None


@dataclass(eq=False)
class Stream(Chunked):
    spool: _Spool = field(kw_only=True)

    def chunks(self, names: Sequence[str]) -> Iterator[Any]:
        return iter(self.spool)

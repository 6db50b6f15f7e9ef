"""Where the records of delimited text end, found 64 bytes at a time with a bit for each byte."""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from leastwise.arrays import Integers, Mask

Bits: TypeAlias = NDArray[np.uint64]
_CACHE = 1 << 19


class RecordEnds(NamedTuple):
    places: Integers
    """Of the line ends that are not inside quotes."""
    fields: Integers
    """How many each record has."""
    lines: int


def record_ends(data: bytes, separator: str) -> RecordEnds | None:
    """None if some quote neither opens nor closes a cell."""
    separators, ends = _bits(data, separator), _bits(data, "\n")
    lines = int(np.bitwise_count(ends).sum())
    if b'"' in data:
        quotes = _bits(data, '"')
        quoted = _running_parity(quotes)
        ordinary = ~(separators | ends | quotes | (_bits(data, "\r") if b"\r" in data else 0))
        follows, precedes = ordinary << 1, ordinary >> 1
        follows[1:] |= ordinary[:-1] >> 63
        precedes[:-1] |= ordinary[1:] << 63
        if (quotes & ((quoted & follows) | (~quoted & precedes))).any():
            return None
        separators, ends = separators & ~quoted, ends & ~quoted
    places = np.flatnonzero(np.unpackbits(ends.view(np.uint8), bitorder="little").view(bool))
    words, later = places >> 6, separators[places >> 6] >> (places & 63).astype(np.uint64)
    before = np.bitwise_count(separators).cumsum(dtype=np.int64)[words] - np.bitwise_count(later)
    return RecordEnds(places, np.diff(before, prepend=0) + 1, lines)


def occurrences(data: bytes, character: str) -> int:
    """Ten times as fast as `bytes.count`, and it lets other threads run."""
    return sum(int(np.count_nonzero(run)) for run in _matches(data, character))


def _matches(data: bytes, character: str) -> Iterator[Mask]:
    text, code = np.frombuffer(data, np.uint8), ord(character)
    return (text[start : start + _CACHE] == code for start in range(0, len(text), _CACHE))


def _bits(data: bytes, character: str) -> Bits:
    runs = [np.packbits(run, bitorder="little") for run in _matches(data, character)]
    padding = np.zeros(8 - sum(map(len, runs)) % 8, np.uint8)
    return np.concatenate([*runs, padding]).view("<u8")


def _running_parity(bits: Bits) -> Bits:
    """Set from each odd mark up to, but not at, the next."""
    bits = bits.copy()
    for shift in 1, 2, 4, 8, 16, 32:
        bits ^= bits << np.uint64(shift)
    bits[1:] ^= -np.bitwise_xor.accumulate(bits[:-1] >> 63)
    return bits

"""A column's values and levels, as the user knows them."""

import sys
from typing import Any

import numpy as np

from leastwise.read.cells.zones import date_name
from leastwise.read.labels import Levels, level_name
from leastwise.read.source import Kind

_MISSING = "\U0010ffff", 2**63 - 1024, sys.float_info.max
"""Levels that sort last: a word, the greatest that both int64 and float64 hold, and a float."""
_OTHER = "\U0010fffe", 2**63 - 2048, sys.float_info.max / 2
_NARROW_FLOATS = (np.float32, np.float16)


def missing_level(kind: Kind) -> Levels:
    return _last_level(kind, *_MISSING)


def other_level(kind: Kind) -> Levels:
    """The level that rare ones are pooled into."""
    return _last_level(kind, *_OTHER)


def _last_level(kind: Kind, word: str, whole: int, number: float) -> Levels:
    """Beside a float, long IDs would lose digits."""
    if kind.type == "text":
        return np.array([word], object)
    return np.array([whole if kind.exact else number])


def level_names(levels: Levels, kind: Kind) -> list[str]:
    return [shown_level(level, kind) for level in levels]


def shown_level(level: Any, kind: Kind) -> str:
    if not isinstance(level, _NARROW_FLOATS) and level in (*_MISSING, *_OTHER):
        return "(missing)" if level in _MISSING else "(other)"
    if kind.type == "number" and kind.order:
        return kind.order[int(level) - 1]
    if isinstance(level, str) or kind.type not in ("boolean", "date"):
        return level_name(level)
    return str(bool(level)) if kind.type == "boolean" else date_name(level, kind.zone)


def value_of(value: float, kind: Kind) -> str:
    """A value of a column, as the column spells it."""
    if kind.type == "date" and abs(value) < 3e6:
        return date_name(round(value * 86400) / 86400, kind.zone)
    return f"{value:.13g}"

"""A column's values and levels, as the user knows them."""

import sys
from typing import Any

import numpy as np

from leastwise.read.cells.zones import date_name
from leastwise.read.labels import Levels, level_name
from leastwise.read.source import Kind

_MISSING_WORD, _MISSING_NUMBER = "\U0010ffff", sys.float_info.max
_MISSING_WHOLE = 2**63 - 1024  # the greatest that int64 and float64 both hold
_NARROW_FLOATS = (np.float32, np.float16)


def missing_level(kind: Kind) -> Levels:
    """The level of missing values, which sorts last. Beside a float, long IDs would lose digits."""
    if kind.type == "text":
        return np.array([_MISSING_WORD], object)
    return np.array([_MISSING_WHOLE if kind.exact else _MISSING_NUMBER])


def level_names(levels: Levels, kind: Kind) -> list[str]:
    return [shown_level(level, kind) for level in levels]


def shown_level(level: Any, kind: Kind) -> str:
    missing = (_MISSING_WORD, _MISSING_WHOLE, _MISSING_NUMBER)
    if not isinstance(level, _NARROW_FLOATS) and level in missing:
        return "(missing)"
    if isinstance(level, str) or kind.type not in ("boolean", "date"):
        return level_name(level)
    return str(bool(level)) if kind.type == "boolean" else date_name(level, kind.zone)


def value_of(value: float, kind: Kind) -> str:
    """A value of a column, as the column spells it."""
    if kind.type == "date" and abs(value) < 3e6:
        return date_name(round(value * 86400) / 86400, kind.zone)
    return f"{value:.13g}"

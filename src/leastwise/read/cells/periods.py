"""Months, quarters and other periods, which a column holds as text."""

import datetime as dt
import re
from functools import lru_cache

import numpy as np

from leastwise.arrays import Array, Floats
from leastwise.read.batch import Column
from leastwise.read.cells.words import MONTH_NUMBERS
from leastwise.read.labels import Labels, Levels

_YEAR, _GAP = r"(?P<year>[12][0-9]{3})", r"[-/., ]*"
_NAMED = r"(?:(?P<name>[a-z]{3,9})|q(?P<quarter>[1-4])|h(?P<half>[12]))"
_FORMS = (
    rf"{_YEAR}(?:[-/]| ?m)(?P<month>[0-9]{{1,2}})",
    rf"(?P<month>[0-9]{{1,2}})[-/]{_YEAR}",
    rf"{_YEAR}{_GAP}{_NAMED}",
    rf"{_NAMED}{_GAP}{_YEAR}",
    rf"{_YEAR}[- ]?w(?P<week>[0-9]{{1,2}})",
    rf"{_YEAR}-(?P<month>[0-9]{{2}})-(?P<day>[0-9]{{2}})",
)


@lru_cache(4096)
def first_day(period: str) -> float:
    """In days since 1970; NaN if it is no period."""
    tidy = period.strip().lower()
    found = next(filter(None, (re.fullmatch(form, tidy) for form in _FORMS)), None)
    if found is None:
        return np.nan
    parts = {key: word for key, word in found.groupdict().items() if word}
    month = MONTH_NUMBERS.get(parts.pop("name"), 0) if "name" in parts else 1
    n = {key: int(word) for key, word in parts.items()}
    month = n.get("month", month) + 3 * (n.get("quarter", 1) - 1) + 6 * (n.get("half", 1) - 1)
    try:
        if "week" in n:
            day = dt.date.fromisocalendar(n["year"], n["week"], 1)
        else:
            day = dt.date(n["year"], month, n.get("day", 1))
    except ValueError:
        return np.nan
    return float((day - dt.date(1970, 1, 1)).days)


def first_days(words: Levels) -> Floats:
    return np.array([first_day(word) for word in words], float)


def are_periods(levels: Levels) -> bool:
    return levels.dtype == object and all(first_day(str(word)) > -np.inf for word in levels)


def as_numbers(column: Column) -> Array:
    """Labels as their values, and words as the periods that they name."""
    if not isinstance(column, Labels):
        return column
    levels = column.levels
    is_text = len(levels) and isinstance(levels[0], str)
    return np.append(first_days(levels) if is_text else levels.astype(float), np.nan)[column.codes]

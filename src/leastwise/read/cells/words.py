"""The words for missing values, and a first look at text. Nothing here needs Polars."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

import numpy as np

from leastwise.arrays import beside, namespace
from leastwise.options.reading import Reading
from leastwise.read.batch import Column
from leastwise.read.labels import Labels, Levels, level_name

GAPS = (
    *("na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "\\n"),
    *("?", ".", "..", "...", "…", "-", "--", "–", "—", ":"),
    *("#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
)
"""What is missing, in any letter case, in a column that is not text."""
CURRENCY = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪฿₫₴₦]|USD|EUR|GBP|CHF|JPY|kr\.?|zł|Kč)"
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
MONTH_NUMBERS = {word: n for n, name in enumerate(MONTHS, 1) for word in (name, name[:3], name[:4])}
MICROSECONDS_A_DAY = 864e8

# These two match everything that `spelling` can read, and little else.
_SIGN = rf"\W*(?:{CURRENCY}\W*)?"
_NUMBER = re.compile(rf"{_SIGN}[0-9][0-9.,'’\s]*(?:[eE][-+]?[0-9]+)?{_SIGN}")
_MONTH = "|".join(name[:3] for name in MONTHS)
_DATE = re.compile(
    rf"\s*(?:[0-9]+[-/.] ?[0-9]+[-/.] ?|(?:[0-9]+[a-z.]*\W?)?(?:{_MONTH})[a-z]*\W*)[0-9]",
    re.IGNORECASE,
)
_LONGEST_FIGURE = 100
_LEVELS_LOOKED_AT = 1000


def missing_codes(reading: Reading) -> list[str]:
    """The user's own spellings of "missing". The word `none` is not one: it says there are none."""
    return [word.strip() for word in reading.na if word != "none"]


def missing_words(reading: Reading) -> list[str]:
    """What is missing in any column of a text file."""
    return ["", *(() if "none" in reading.na else ["NA"]), *missing_codes(reading)]


def looks_like_date(word: str) -> bool:
    return bool(_DATE.match(word))


def is_digits(word: str) -> bool:
    return word.isascii() and word.isdigit()


def plain_text(levels: Levels, is_label: bool) -> Literal["words", "codes"] | None:
    """What these levels of a frame's column are, if a glance shows that they stay text."""
    words = [word[:_LONGEST_FIGURE] for word in levels[:: 1 + len(levels) // _LEVELS_LOOKED_AT]]
    if any(map(looks_like_date, words)):
        return None
    if not is_label and any(map(_NUMBER.fullmatch, words)):
        return "codes" if all(map(is_digits, levels)) else None
    return "words" if any(word.strip().lower() not in ("", *GAPS) for word in words) else None


def without(column: Column, codes: Sequence[str]) -> Column:
    """The column with these values missing."""
    if not codes:
        return column
    if isinstance(column, Labels):
        barred = np.array([*(level_name(level) in codes for level in column.levels), True])
        return Labels(np.where(barred.take(column.codes), -1, column.codes), column.levels)
    xp = namespace(column)
    is_whole = xp.isdtype(column.dtype, "integral")
    # PyTorch would compare its integers with a float in float32, and so match their neighbours.
    values = xp.astype(column, xp.float64) if is_whole else column
    for code in codes:
        with suppress(ValueError):
            if (coded := values == float(code)).any():
                column = values = xp.where(coded, beside(np.array(np.nan), values), values)
    return column

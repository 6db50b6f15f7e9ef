"""`Window`: which rows each of a rolling regression's fits takes."""

import datetime
import re
from typing import Any, NamedTuple

from leastwise.errors import OptionError, quote
from leastwise.options.declare import whole

# There is no bare m: some mean a minute by it, and others a month.
_DURATION = re.compile(r"([1-9][0-9]{0,8}) ?(ms|s|min|h|d|w|mo|q|y)")
_MICROSECONDS = {"ms": 10**3, "s": 10**6, "min": 6 * 10**7, "h": 36 * 10**8}
_DAYS, _MONTHS = {"d": 1, "w": 7}, {"mo": 1, "q": 3, "y": 12}
_MICROSECOND = datetime.timedelta(microseconds=1)
_LONGEST_YEARS = 10_000


class Window(NamedTuple):
    """A count of rows, or a duration in one of three units. With none of them, it expands."""

    rows: int = 0
    microseconds: int = 0
    days: int = 0
    months: int = 0
    min_rows: int = 1

    @classmethod
    def of(cls, window: Any, min_rows: Any, is_timed: bool) -> "Window":
        found = _parsed(window)
        if found.is_duration and not is_timed:
            raise OptionError("A duration needs a column of dates: add --time (time= in Python).")
        years = found.months / 12 + (found.days + found.microseconds / 864e8) / 366
        if years > _LONGEST_YEARS:
            raise OptionError(f"A window lasts at most {_LONGEST_YEARS:,} years. Use 'expanding'.")
        if min_rows is None:
            return found._replace(min_rows=found.rows or 1)
        return found._replace(min_rows=whole(1, found.rows or 2**62)("min_rows", min_rows))

    @property
    def is_duration(self) -> bool:
        return bool(self.microseconds or self.days or self.months)

    @property
    def expands(self) -> bool:
        return not (self.rows or self.is_duration)


def _parsed(window: Any) -> Window:
    if isinstance(window, datetime.timedelta) and window >= _MICROSECOND:
        return Window(microseconds=window // _MICROSECOND)
    if type(window).__name__ == "timedelta64":  # NumPy's would pass for a count of rows
        window = str(window)
    if window is None or (isinstance(window, str) and window.lower() == "expanding"):
        return Window()
    if not isinstance(window, str) or window.isdecimal():
        return Window(whole(1, 2**62)("window", int(window) if isinstance(window, str) else window))
    # In pandas, MS is the start of a month.
    if "MS" in window or not (found := _DURATION.fullmatch(window.strip().lower())):
        raise OptionError(
            f"window must be a count of rows, 'expanding', or a duration like '30d', not "
            f"{quote(window)}. The units are ms, s, min, h, d, w, mo (months), q and y."
        )
    count, unit = int(found[1]), found[2]
    return Window(0, *(count * units.get(unit, 0) for units in (_MICROSECONDS, _DAYS, _MONTHS)))

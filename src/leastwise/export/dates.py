"""Calendars, time zones and periods, in operations that every language has."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from leastwise.arrays import Floats
from leastwise.export.expression import UNKNOWN, Value, lookup, operation, otherwise, step
from leastwise.read.cells.periods import first_day
from leastwise.read.cells.words import MONTH_NUMBERS
from leastwise.read.cells.zones import UNKNOWN_ZONE, local_days, minutes_east, utc_days
from leastwise.transforms.primitives import applied, compare, logical, quotient, where

_DAYS = np.arange(-1.0, 47481)
"""The clocks of a named zone are written out from 1970 to 2099."""
_MILLISECONDS = 864e5
_WEEK = 100
"""A period's place in its year is its first month, or this much more than its week."""


def instant(column: str, zone: str | None) -> Value:
    """In days since 1970 in UTC. A time with no offset is in the zone."""
    days = operation("date", column)
    if zone in (None, "UTC"):
        return days
    placed = UNKNOWN if zone == UNKNOWN_ZONE else _moved(days, str(zone), utc_days)
    return where(operation("zoneless", column), placed, days)


def calendar_part(part: str, days: Value, zone: str | None) -> Value:
    local = days if zone in (None, "UTC") else _moved(days, str(zone), local_days)
    if part == "hour":
        return _remainder(applied("floor", local * 24.0 + 1e-9), 24)
    whole = applied("floor", local)
    if part == "weekday":
        return _remainder(whole + 3.0, 7) + 1.0
    if part == "quarter":
        return _whole(operation("month", whole) + 2.0, 3)
    return operation(part, whole)


def period_start(text: Value) -> Value:
    """The first day of a period like 2024-03, Q1 2024 or 2024-W07."""
    text = operation("lower", text)
    first, last = operation("first four", text), operation("last four", text)
    year = otherwise(_year(first), _year(last))
    rest = _without(text, operation("where", operation("missing", _year(first)), last, first))
    # Marks may go from around a word, but not from between digits: 2024-1-2 is not December.
    named = MONTH_NUMBERS | {w: _month(f"2000 {w}") for w in ("q1", "q2", "q3", "q4", "h1", "h2")}
    named |= {f"w{n:0{width}}": _WEEK + n for n in range(1, 54) for width in (1, 2)}
    forms = [form for n in ("{}", "{:02}") for form in (f"{n}-", f"{n}/", f"-{n}", f"/{n}")]
    forms += ["m{}", "m{:02}", " m{}", " m{:02}"]
    numbered = {form.format(n): n for form in forms for n in range(1, 13)}
    place = otherwise(
        lookup(rest, numbered, numbered.values(), UNKNOWN),
        lookup(reduce(_without, "-/., ", rest), named, named.values(), UNKNOWN),
    )
    fourth = _first_of(year, 1.0) + 3.0
    monday = fourth + -_remainder(fourth + 3.0, 7) + (place + -(_WEEK + 1.0)) * 7.0
    return where(compare(">", place, _WEEK), monday, _first_of(year, place))


def _month(period: str) -> int:
    return (
        int(np.datetime64(int(first_day(period)), "D").astype("datetime64[M]").view(int)) % 12 + 1
    )


def _year(text: Value) -> Value:
    n = operation("digits", text)
    return where(logical("&", compare(">=", n, 1000.0), compare("<", n, 3000.0)), n, UNKNOWN)


def _without(text: Value, part: Value) -> Value:
    return operation("replace", text, part, "")


def _first_of(year: Value, month: Value) -> Value:
    """Counted in years that start in March, so that a leap day comes last."""
    is_early = compare("<", month, 3.0)
    years, months = year + -is_early, month + -3.0 + is_early * 12.0
    leap_days = _whole(years, 4) + -_whole(years, 100) + _whole(years, 400)
    return years * 365.0 + leap_days + _whole(months * 153.0 + 2.0, 5) + -719468.0


def _whole(a: Value, b: float) -> Value:
    return applied("floor", quotient(a, float(b)))


def _remainder(a: Value, b: float) -> Value:
    return a + _whole(a, b) * -b


def _moved(days: Value, zone: str, move: Callable[[Floats, str], Floats]) -> Value:
    """In whole milliseconds, so that midnight is the same float however it was reached."""

    def shifts(days: Floats) -> Floats:
        return np.round((move(days, zone) - days) * _MILLISECONDS)

    daily = shifts(_DAYS if minutes_east(zone) is None else _DAYS[:1])
    shift: Value = daily[0]
    if len(daily) > 1:
        changed = np.flatnonzero(np.diff(daily))
        minutes = (_DAYS[changed, None] * 1440 + np.arange(1441)) / 1440
        is_after = shifts(minutes.ravel()).reshape(minutes.shape) == daily[changed + 1, None]
        breaks = [_DAYS[0], *minutes[np.arange(len(changed)), is_after.argmax(axis=1)], _DAYS[-1]]
        shift = step(days, breaks, [UNKNOWN, daily[0], *daily[changed + 1], UNKNOWN])
    return quotient(applied("floor", days * _MILLISECONDS + 0.5) + shift, _MILLISECONDS)

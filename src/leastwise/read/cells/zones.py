"""Time zones. A date is held as days since 1970 in UTC, and its column's kind names the zone."""

import datetime as dt
import re
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from leastwise.arrays import Array
from leastwise.errors import DataError
from leastwise.read.cells.words import MICROSECONDS_A_DAY
from leastwise.read.forks import refuse_if_forked

UNKNOWN_ZONE = "unknown"
"""For times whose offsets from UTC differ, and fit no one zone."""

_OFFSET = re.compile(r"([-+])([0-9]{2}):?([0-9]{2})?")
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)


def minutes_east(zone: str) -> int | None:
    """Of a zone that is a fixed offset, like +05:30 or Z."""
    if found := _OFFSET.fullmatch(zone):
        sign, hours, minutes = found.groups("0")
        return int(f"{sign}1") * (60 * int(hours) + int(minutes))
    return 0 if zone.upper() in ("Z", "UTC", "GMT") else None


def zone_name(zone: dt.tzinfo | None) -> str | None:
    if zone is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:
        return _offset_name(round(offset.total_seconds() / 60))
    # zoneinfo, pytz and dateutil each keep the name in their own way.
    name = getattr(zone, "key", None) or getattr(zone, "zone", None)
    return name or getattr(zone, "_filename", "").partition("zoneinfo/")[2] or UNKNOWN_ZONE


@lru_cache(16)
def zone_with(offsets: frozenset[tuple[int, int]]) -> str | None:
    """A zone whose clocks were so many minutes east of UTC at some time on each of these days."""
    import zoneinfo

    distinct = {minutes for _, minutes in offsets}
    if len(distinct) < 2:
        return _offset_name(distinct.pop()) if distinct else None
    names = sorted(zoneinfo.available_timezones() - {"localtime"})
    return next((name for name in names if _fits(zoneinfo.ZoneInfo(name), offsets)), UNKNOWN_ZONE)


def local_days(days: Array, zone: str | None) -> Array:
    """These instants as the zone's clocks and calendars show them."""
    return days if zone is None else _shifted(days, zone, to_local=True)


def utc_days(days: Array, zone: str | None) -> Array:
    """The instants at which the zone's clocks show these times."""
    return days if zone is None else _shifted(days, zone, to_local=False)


def date_name(days: float, zone: str | None = None) -> str:
    """A date as it prints, with its time of day if it has one."""
    if zone == UNKNOWN_ZONE:
        return f"{date_name(days)} UTC"
    ticks = round(local_days(np.array([days], float), zone)[0] * MICROSECONDS_A_DAY)
    day, time = str(np.datetime64(ticks, "us")).split("T")
    time = time.rstrip("0").removesuffix(".").removesuffix(":00")
    return day if time == "00:00" else f"{day} {time}"


def parse_date(text: str, zone: str | None = None) -> float | None:
    """Days since 1970, if the text can be read in only one way. With no offset, it is in `zone`."""
    import polars as pl

    from leastwise.read.cells.spelling import dates, offsets

    refuse_if_forked()
    cell = pl.Series([text.strip()])
    days: float | None = dates(cell, None)[0]
    if days is None or offsets(cell)[0] is not None:
        return days
    return float(utc_days(np.array([days]), zone)[0])


def _offset_name(minutes: int) -> str:
    hours, rest = divmod(abs(minutes), 60)
    return f"{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}" if minutes else "UTC"


def _fits(zone: dt.tzinfo, offsets: Collection[tuple[int, int]]) -> bool:
    def offset(day: int) -> dt.timedelta | None:
        return (_EPOCH + dt.timedelta(day)).astimezone(zone).utcoffset()

    return all(dt.timedelta(minutes=east) in map(offset, (day, day + 1)) for day, east in offsets)


def _shifted(days: Array, zone: str, to_local: bool) -> Array:
    """In whole microseconds, so that midnight is the same float however it was reached."""
    ticks = np.round(np.asarray(days, float) * MICROSECONDS_A_DAY)
    if (minutes := minutes_east(zone)) is not None:
        return (ticks + 6e7 * (minutes if to_local else -minutes)) / MICROSECONDS_A_DAY
    if zone == UNKNOWN_ZONE:
        raise DataError(
            "These times have several offsets from UTC, so it is not clear when a day begins. "
            "Give the date with its offset, like '2024-03-01 00:00+01:00', or convert the column "
            "to one zone."
        )
    import polars as pl

    refuse_if_forked()
    times = pl.Series(ticks).cast(pl.Int64, strict=False).cast(pl.Datetime("us"))
    if to_local:
        moved = times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
        return moved.dt.replace_time_zone(None).to_physical().to_numpy() / MICROSECONDS_A_DAY

    def placed(times: pl.Series) -> pl.Series:
        return times.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")

    # A time that the clocks skipped is taken as an hour later.
    moved = placed(times).fill_null(placed(times + dt.timedelta(hours=1)))
    return moved.to_physical().to_numpy() / MICROSECONDS_A_DAY

"""How people spell numbers and dates."""

from collections.abc import Callable, Sequence
from functools import cache

import polars as pl

from leastwise.read.cells.words import CURRENCY, MICROSECONDS_A_DAY, MONTH_NUMBERS

PIVOT = 69
"""A year of two digits is 19xx from here on, and 20xx below."""
_STAMP = (
    r"^(?<date>.+?)(?:(?:t|,? +)(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])"
    r"(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))? ?(?<half>[ap]m)? ?"
    r"(?:z|utc|gmt|(?<zone>[-+][0-9]{2}):?(?<zone_minute>[0-9]{2})?)?)?$"
)


def trimmed(cells: pl.Series, na: Sequence[str]) -> pl.Series:
    """The cells without the spaces around them, and null where they are missing."""
    cells = cells.str.strip_chars()
    return cells.set(cells.is_in(list(na)).fill_null(False), None)


def numbers(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Trimmed cells as numbers, or null. With no decimal mark, a comma is not read."""
    plain = cells
    if decimal == ",":  # a dot is then no plain number
        plain = cells.str.replace_all(".", "x", literal=True).str.replace(",", ".", literal=True)
    quick = plain.cast(pl.Float64, strict=False)
    return _completed(quick, cells, lambda: _spelled_number(decimal))


def integers(cells: pl.Series) -> pl.Series:
    """Trimmed cells that are whole numbers, with every digit; or null."""
    return cells.str.replace(r"\.0*$", "").cast(pl.Int128, strict=False)


def dates(cells: pl.Series, day_first: bool | None) -> pl.Series:
    """Trimmed cells as days since 1970, or null. With no order, 01/02/2024 is not read."""
    ticks = _completed(iso_ticks(cells), cells, lambda: _spelled_date(day_first))
    # NumPy divides exactly, as it does a frame's times, so one label is one float in both.
    return pl.Series(ticks.to_numpy() / MICROSECONDS_A_DAY, nan_to_null=True)


def iso_ticks(cells: pl.Series) -> pl.Series:
    """Microseconds since 1970 for the two commonest forms, which need no patterns; or null."""
    lengths = cells.str.len_bytes().fill_null(0)
    is_day = lengths == 10
    days = (cells if is_day.all() else cells.set(~is_day, None)).str.to_date(
        "%Y-%m-%d", strict=False
    )
    ticks = days.cast(pl.Float64) * MICROSECONDS_A_DAY
    if not (lengths == 19).any():
        return ticks
    stamps = cells.set(lengths != 19, None).str.replace("T", " ", literal=True)
    times = stamps.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    return ticks.fill_null(times.to_physical().cast(pl.Float64))


def offsets(cells: pl.Series) -> pl.Series:
    """What trimmed dates say of their zone, like +05:30 or Z; or null."""
    return cells.str.extract(r"(?i):[0-9.]+ ?(?:[ap]m)? ?(z|utc|gmt|[-+][0-9]{2}:?(?:[0-9]{2})?)$")


def padded(cells: pl.Series, decimal: str | None) -> pl.Series:
    """Which numbers are spelled as a label might be: 01, 1.10, 1E2 or beyond 15 digits; not 4.0."""
    point = "," if decimal == "," else r"\."
    is_long = (cells.str.len_bytes() > 16) & cells.str.contains(rf"{point}0*[1-9]")
    return is_long | cells.str.contains(rf"^\s*[-+]?0[0-9]|{point}[0-9]*[1-9]0+\s*$|[0-9][eE]")


def booleans(cells: pl.Series) -> pl.Series:
    return cells.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)


def _completed(
    quick: pl.Series, cells: pl.Series, steps: Callable[[], Sequence[pl.Expr]]
) -> pl.Series:
    """Patterns are slow, so they see only the cells that a plain cast could not read."""
    if quick.null_count() == cells.null_count():
        return quick
    rest = (quick.is_null() & cells.str.contains("[0-9]")).arg_true()
    if rest.is_empty():
        return quick
    frame = cells.gather(rest).to_frame("cell")
    for step in steps():
        frame = frame.with_columns(step)
    return quick.scatter(rest, frame["value"])


@cache
def _spelled_number(decimal: str | None) -> Sequence[pl.Expr]:
    cell = pl.col("cell")
    bare = (
        cell.str.replace_many(["−", "–", "\xa0", "\u202f", "\u2009", "’"], [*"--   '"])
        .str.replace(rf"^([-+(]?) *{CURRENCY} *", "${1}")
        .str.replace(rf" *(?:{CURRENCY}|%)(\)?)$", "${1}")
        .str.replace(r"^\((.*)\)$|^(.*)-$", "-${1}${2}")
    )
    point = "," if decimal == "," else r"\."
    group = {".": "[, ']", ",": "[. ']", None: "[ ']"}[decimal]
    lakhs = "(?:,[0-9]{2})*" if decimal == "." else ""
    whole = rf"(?:[1-9][0-9]{{0,2}}{lakhs}(?:{group}[0-9]{{3}})+|[0-9]*)"
    valid = cell.str.contains(rf"^[-+]?{whole}(?:{point}[0-9]*)?(?:[eE][-+]?[0-9]+)?$")
    plain = cell.str.replace_all(group, "").str.replace(",", ".", literal=True)
    return bare, pl.when(valid).then(plain).cast(pl.Float64, strict=False).alias("value")


@cache
def _spelled_date(day_first: bool | None) -> Sequence[pl.Expr]:
    stamp = pl.col("cell").str.to_lowercase().str.extract_groups(_STAMP).struct.unnest()
    # Each spelling is rewritten as "year month day". 24-03-01 could be any of three, so is none.
    date = (
        pl.col("date")
        .str.replace(r"^([0-9]{4})[-/.]([0-9]{1,2})[-/.]([0-9]{1,2})$", "$1|$2|$3")
        .str.replace(r"^([0-9]{1,2})(?:st|nd|rd|th|\.)?[- /]?([a-z]+)[-,. /]*([0-9]+)$", "$3|$2|$1")
        .str.replace(r"^([a-z]+)[-. ]+([0-9]{1,2})(?:st|nd|rd|th)?[-, ]+([0-9]+)$", "$3|$1|$2")
    )
    if day_first is not None:
        date = date.str.replace(r"^([0-9]+)-([0-9]+)-([0-9]{4})$", "$1/$2/$3").str.replace(
            r"^([0-9]{1,2})[/.] ?([0-9]{1,2})[/.] ?([0-9]+)$",
            "$3|$2|$1" if day_first else "$3|$1|$2",
        )
    parts = r"^(?<year>[0-9]{2}|[0-9]{4})\|(?<month>[0-9a-z]+)\|(?<day>[0-9]+)$"

    def part(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    year = pl.col("year").cast(pl.Int32)
    year += pl.when(year < PIVOT).then(2000).when(year < 100).then(1900).otherwise(0)
    month = pl.col("month").replace({word: str(n) for word, n in MONTH_NUMBERS.items()})
    day = pl.concat_str(year, month, "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    half = pl.col("half")
    hour = pl.when(half.is_null()).then(part("hour"))
    hours = hour.otherwise(part("hour") % 12 + 12 * (half == "pm")) - part("zone")
    east = pl.when(pl.col("zone").str.starts_with("-")).then(-1).otherwise(1)
    seconds = 3600 * hours + 60 * (part("minute") - east * part("zone_minute")) + part("second")
    ticks = day.cast(pl.Float64) * MICROSECONDS_A_DAY + (seconds * 1e6 + 1e-4).floor()
    return stamp, date.str.extract_groups(parts).struct.unnest(), ticks.alias("value")

"""Group and time columns in a result, in the type that they had in the data."""

import re
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from leastwise.arrays import Integers
from leastwise.design.groups import Groups
from leastwise.design.shown import level_names
from leastwise.read.cells.words import MICROSECONDS_A_DAY
from leastwise.read.cells.zones import UNKNOWN_ZONE, minutes_east
from leastwise.read.labels import Levels
from leastwise.read.source import Kind, Source

if TYPE_CHECKING:
    import polars as pl

_TYPES = {
    r"int(8|16|32|64)\b": r"Int\1",
    r"uint(8|16|32|64)\b": r"UInt\1",
    r"float32|float$": "Float32",
    r"float64|double": "Float64",
    r"(?:datetime|timestamp).*?\b(ms|us|ns)\b": r"Datetime \1",
    r"date$|date32|datetime64\[d\]": "Date",
    r"datetime|timestamp": "Datetime us",
    r"enum": "Enum",
    r"categor|dictionary": "Categorical",
    r"(large_)?str": "String",
}
"""From a type's name in Polars, pandas, NumPy or Arrow, to the name that we save."""


def declared_type(data: Any, source: Source, name: str) -> str:
    """Empty if the data has no types, as a CSV file has none."""
    if source.paths and source.paths[0].suffix.lower() in (".parquet", ".parq", ".pq"):
        import polars as pl

        declared = pl.read_parquet_schema(source.paths[0]).get(name)
    elif hasattr(type(data), "collect_schema"):
        declared = data.collect_schema().get(name)
    elif name in getattr(data, "column_names", ()):
        declared = data.schema.field(name).type
    elif isinstance(data, Mapping) or name in getattr(data, "columns", ()):
        declared = getattr(data[name], "dtype", None) if name in list(data) else None
        if (levels := getattr(declared, "categories", None)) is not None:
            declared = levels.dtype if np.asarray(levels).dtype.kind in "iuf" else declared
    else:
        return ""
    matches = ((re.match(form, str(declared).lower()), own) for form, own in _TYPES.items())
    return next((found.expand(own) for found, own in matches if found), "")


def type_of(values: Levels, kind: Kind, declared: str) -> str:
    """That which was declared or, if none was, the narrowest that holds these values."""
    if declared or values.dtype == object or kind.type not in ("number", "date"):
        return declared or ("Boolean" if kind.type == "boolean" else "String")
    is_whole = values.dtype.kind != "f" or bool(((values % 1 == 0) & (abs(values) < 2**63)).all())
    if kind.type == "date":
        return "Date" if is_whole and not kind.zone else "Datetime us"
    return ("UInt64" if values.dtype == np.uint64 else "Int64") if is_whole else "Float64"


def typed(values: Levels, kind: Kind, declared: str) -> "pl.Series":
    import polars as pl

    name, _, unit = type_of(values, kind, declared).partition(" ")
    if name in ("String", "Categorical", "Enum"):
        words = pl.Series(level_names(values, kind), dtype=pl.String)
        return words.cast(pl.Enum(kind.order) if name == "Enum" else getattr(pl, name))
    if kind.type != "date":
        return pl.Series(values.tolist() if values.dtype == object else values).cast(
            getattr(pl, name)
        )
    times = pl.Series(np.rint(values * MICROSECONDS_A_DAY).astype("M8[us]"))
    if name == "Date":
        return times.dt.date()
    if zone := kind.zone:  # Polars takes no offset like +05:30
        is_named = zone != UNKNOWN_ZONE and minutes_east(zone) is None
        times = times.dt.replace_time_zone("UTC").dt.convert_time_zone(zone if is_named else "UTC")
    return times.dt.cast_time_unit(unit)  # type: ignore[arg-type]


def key_columns(
    groups: Groups, by: Mapping[str, str], kinds: Mapping[str, Kind], chosen: Integers
) -> dict[str, "pl.Series"]:
    """With a row for each of the chosen groups."""
    each = zip(by.items(), groups.levels, groups.codes, strict=True)
    return {
        name: typed(levels, kinds[name], declared).gather(codes.take(chosen))
        for (name, declared), levels, codes in each
    }


def fresh(name: str, taken: Collection[str]) -> str:
    """The name of one of our columns, in brackets if the user has a column of that name."""
    return fresh(f"({name})", taken) if name in taken else name


def worded(codes: Integers, sentences: list[str]) -> "pl.Series":
    """Null where the code is -1."""
    import polars as pl

    if not sentences:
        return pl.repeat(None, len(codes), dtype=pl.String, eager=True)
    return pl.Series([*sentences, None], dtype=pl.String).gather(codes)

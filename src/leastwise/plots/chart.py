"""What a plot shows, as plain data. Text here is raw: whoever draws it escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leastwise.arrays import Floats, Integers

Role = Literal["train", "test", "fit", "guide", "crowd"]


@dataclass(frozen=True)
class Axis:
    title: str
    scale: Literal["linear", "log", "date"] = "linear"
    """Dates are days since 1970."""
    levels: Sequence[str] = ()
    """Names for the positions 0, 1, 2, ..."""


@dataclass(frozen=True, eq=False)
class Mark:
    shape: Literal["points", "line", "estimates", "surface"]
    role: Role | int
    """It decides the colour. A number picks one of several for things of equal rank."""
    name: str
    """For the legend, which leaves out a mark that has none."""
    x: Floats
    y: Floats
    z: Floats | None = None
    """For a surface, it has a row for each y and a column for each x."""
    bounds: tuple[Floats, Floats] | None = None
    """A line's band, or the intervals of estimates."""
    rows: Integers | None = None
    """Each point's number in the source."""


@dataclass(frozen=True, eq=False)
class Panel:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    z: Axis | None = None


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    panels: Sequence[Panel]

"""What a plot shows, as plain data. Text here is raw: whoever draws it escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from leastwise.arrays import Floats, Integers

Role = Literal["train", "test", "fit", "guide", "crowd"]


@dataclass(frozen=True)
class Axis:
    title: str
    scale: Literal["linear", "log", "count", "date"] = "linear"
    """A count is on a log scale that starts at 0. Dates are days since 1970."""
    levels: Sequence[str] = ()
    """Names for the positions 0, 1, 2, ..."""
    ends: tuple[float, float] | None = None
    """They hold it still while the marks move."""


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
    rows: tuple[str, Integers] | None = None
    """Where each point lies in the source: "line" or "row", and its number."""


@dataclass(frozen=True, eq=False)
class Panel:
    x: Axis
    y: Axis
    marks: Sequence[Mark]
    z: Axis | None = None


@dataclass(frozen=True, eq=False)
class Frame:
    """One moment of a chart that moves."""

    epoch: int
    words: str
    marks: Sequence[Mark]
    """For each panel, what takes the place of its last mark."""


@dataclass(frozen=True, eq=False)
class Chart:
    title: str
    caption: str
    panels: Sequence[Panel]
    frames: Sequence[Frame] = ()
    """The panels show the last."""

"""The sections that results are shown in: headings, paragraphs and tables of raw strings."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from leastwise.show.numbers import number, p_value


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Note:
    text: str


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many columns on the left hold names rather than numbers."""

    @classmethod
    def of(cls, columns: Mapping[str, Sequence[Any]], labels: int = 1) -> "Table":
        """From columns of values, headed by their keys. A user may have named the labels."""
        cells = [[as_cell(value, key) for value in values] for key, values in columns.items()]
        header = [key if i < labels else key.replace("_", " ") for i, key in enumerate(columns)]
        return cls(header, list(zip(*cells, strict=True)), labels)


Section: TypeAlias = Heading | Note | Table | str


def as_cell(value: Any, key: str = "") -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    if isinstance(value, str | int):
        return f"{value:,}" if isinstance(value, int) else value
    return p_value(value) if key in ("p", "f_p") else number(value, 4 if key == "t" else 5)

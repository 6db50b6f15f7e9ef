"""A Polars frame that shows all of a small result, where Polars would cut its rows and words."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from typing import Any

import polars as pl

from leastwise.errors import printable
from leastwise.show.markup import as_html
from leastwise.show.tables import Section
from leastwise.show.terminal import as_text

_MOST_ROWS = 100


class Frame(pl.DataFrame):
    sections: Sequence[Section] = ()
    """What to show in place of the cells. A frame that is derived from this one has none."""

    @classmethod
    def of_pieces(cls, frames: Iterable[pl.DataFrame]) -> "Frame":
        return cls(pl.concat(frames, rechunk=False))

    def __str__(self) -> str:
        if self.sections:
            return as_text(self.sections)
        # On Windows, output to a file or a pipe is in a code page that has no lines for boxes.
        is_plain = "utf" not in (getattr(sys.stdout, "encoding", None) or "utf-8").lower()
        with self._whole(), pl.Config(ascii_tables=True) if is_plain else nullcontext():
            text = str(self._spelled_out())
        return text.replace("\N{GREEK SMALL LETTER MU}", "\N{MICRO SIGN}") if is_plain else text

    def _repr_html_(self, **options: Any) -> str:
        with self._whole():
            return as_html(self.sections) if self.sections else super()._repr_html_(**options)

    def _spelled_out(self) -> pl.DataFrame:
        """With no control character for a terminal to obey."""

        def spelled(column: pl.Series) -> pl.Series:
            if column.dtype == pl.String and column.str.contains(r"\p{C}").any():
                return column.map_elements(printable, pl.String)
            return column

        return pl.DataFrame({printable(column.name): spelled(column) for column in self})

    def _whole(self) -> pl.Config:
        if self.height > _MOST_ROWS:
            return pl.Config()
        return pl.Config(tbl_rows=-1, fmt_str_lengths=200)

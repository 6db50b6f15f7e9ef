"""A Polars frame that shows all of a small result, where Polars would cut its rows and words."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from leastwise.show.markup import as_html
from leastwise.show.tables import Section
from leastwise.show.terminal import as_text

_MOST_ROWS = 100


class Frame(pl.DataFrame):
    sections: Sequence[Section] = ()
    """What to show in place of the cells. A frame that is derived from this one has none."""

    def __str__(self) -> str:
        with self._whole():
            return as_text(self.sections) if self.sections else super().__str__()

    def _repr_html_(self, **options: Any) -> str:
        with self._whole():
            return as_html(self.sections) if self.sections else super()._repr_html_(**options)

    def _whole(self) -> pl.Config:
        if self.height > _MOST_ROWS:
            return pl.Config()
        return pl.Config(tbl_rows=-1, fmt_str_lengths=200)

"""Results as Polars frames, and as strict JSON."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars as pl

    from leastwise.show.frame import Frame
    from leastwise.show.tables import Section


def frame(columns: Mapping[str, Any], sections: Sequence["Section"] = ()) -> "Frame":
    """What is undefined is null. It shows as the `sections`, if there are any."""
    from leastwise.read.forks import refuse_if_forked
    from leastwise.show.frame import Frame

    refuse_if_forked()
    table = Frame(Frame(dict(columns), strict=False).fill_nan(None))
    table.sections = sections
    return table


def records(columns: Mapping[str, Any]) -> Any:
    """A dict for each row."""
    return strict(
        [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    )


def frame_records(table: "pl.DataFrame") -> Any:
    """A dict for each row, with dates as ISO text."""
    rows = json.dumps(table.to_dicts(), default=lambda date: date.isoformat())
    return json.loads(rows, parse_constant=lambda _: None)


def strict(value: Any) -> Any:
    """With plain numbers, and None for those that JSON cannot hold."""
    return json.loads(json.dumps(value, default=np.generic.item), parse_constant=lambda _: None)

"""A model's score on new rows, as sections."""

import math
from collections.abc import Mapping
from typing import Any

from leastwise.errors import counted
from leastwise.show.numbers import number, share
from leastwise.show.tables import Heading, Note, Section, Table

_LOSSES = {
    "rows_dropped": "with a missing value",
    "rows_unknown": "with a level, or a mix of values, that was not in training",
    "rows_excluded": "outside the model's condition",
}


def score_sections(found: Mapping[str, Any], target: str, level: float) -> list[Section]:
    cells = {key.upper(): number(found[key]) for key in ("mse", "rmse", "mae")}
    cells |= {"R²": share(found["r2"]), "bias": number(found["bias"])}
    words = "The bias is the mean of the predictions less that of the actual values."
    if not math.isnan(found["coverage"]):
        words += (
            f" The {100 * level:g}% intervals held {found['coverage']:.1%} of the actual values."
        )
    return [
        Heading(f"Errors in {target}, on {counted(found['n'], 'new row')}"),
        Table(list(cells), [list(cells.values())], 0),
        words,
        *(
            Note(f"Left out {counted(found[k], 'row')} {why}.")
            for k, why in _LOSSES.items()
            if found[k]
        ),
    ]

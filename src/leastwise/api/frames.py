"""Results as Polars frames, and as strict JSON."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import polars as pl


def frame(columns: Mapping[str, Any]) -> "pl.DataFrame":
    """What is undefined is null."""
    import polars as pl

    from leastwise.read.series import refuse_if_forked

    refuse_if_forked()
    return pl.DataFrame(dict(columns), strict=False).fill_nan(None)


def records(columns: Mapping[str, Any]) -> list[dict[str, Any]]:
    return [
        strict(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True)
    ]


def strict(value: Any) -> Any:
    """With plain numbers, and None for those that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not math.isfinite(value) else value

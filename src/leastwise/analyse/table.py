"""What every answer here is: named columns of equal length."""

from collections.abc import Sequence
from typing import Any


def columns_of(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}

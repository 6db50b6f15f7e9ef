"""Numbers as people read them."""

import math
from collections.abc import Sequence
from typing import Any


def number(value: Any, digits: int = 5) -> str:
    """To so many significant digits, but never rounding a whole part that fits a column."""
    if value is None or value != value:
        return "-"
    if 10.0 ** (digits - 1) <= abs(value) < 1e8:
        return f"{value:,.0f}"
    return f"{value + 0.0:.{digits}g}"


def p_value(value: Any) -> str:
    if value is None or math.isnan(value):
        return "-"
    return "<0.0001" if value < 1e-4 else f"{value:.4f}"


def share(value: float) -> str:
    """An R², with enough digits to show that it is not 1."""
    if math.isnan(value) or not 0.9999 < value < 1:
        return number(value, 4)
    return f"{value:.{min(2 - math.floor(math.log10(1 - value)), 15)}f}"


def combination(terms: Sequence[tuple[float, str]], most: int) -> str:
    """'2 + 3·x - z' from weights and names, where the empty name is the constant's."""
    parts = []
    for weight, name in terms[:most]:
        size = number(abs(weight)).replace(",", "")
        body = size if not name else name if size == "1" else f"{size}·{name}"
        parts.append(f"{'-' if weight < 0 else '+'} {body}")
    if len(terms) > most:
        parts.append(f"+ ... ({len(terms) - most:,} more)")
    whole = " ".join(parts) or "+ 0"
    return whole[2:] if whole[0] == "+" else "-" + whole[2:]

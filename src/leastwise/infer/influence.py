"""How unusual and how influential each row is, from its residual and its leverage."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.infer.leverage import FULL_LEVERAGE


def influence(
    residuals: Floats, leverage: Floats, sigma: float, rank: int, df: float
) -> dict[str, Floats]:
    """`residuals` are scaled by the roots of their weights. A row of leverage 1 gets NaN."""
    room = np.where(leverage < FULL_LEVERAGE, 1 - leverage, np.nan)
    standardised = residuals / (sigma * np.sqrt(room))
    squares, odds = standardised * standardised, leverage / room
    studentised = standardised * np.sqrt((df - 1 if df > 1 else np.nan) / (df - squares))
    return {
        "leverage": leverage,
        "standardised": standardised,
        "studentised": studentised,
        "cooks_distance": squares * odds / rank,
        "dffits": studentised * np.sqrt(odds),
    }

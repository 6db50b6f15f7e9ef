"""Arrays to about 48 digits, each held as three float64 arrays that add up to it."""

import numpy as np

from leastwise.arrays import Floats
from leastwise.moments.twofold import two_product, two_sum

PARTS = 3


def accumulate(parts: Floats, addend: Floats) -> None:
    """Add into parts, each of which takes the rounding error of the one before."""
    for part in parts[:-1]:
        part[:], addend = two_sum(part, addend)
    parts[-1] += addend


def normalise(parts: Floats) -> None:
    """Make the first part the whole, rounded, even if it has mostly cancelled."""
    for _ in range(2):
        parts[1], parts[2] = two_sum(parts[1], parts[2])
        parts[0], parts[1] = two_sum(parts[0], parts[1])


def add_product(parts: Floats, a: Floats, b: Floats) -> None:
    """Add the product of two arrays in parts. A term skips the parts that are far above it."""
    for i, j in np.ndindex(len(a), len(b)):
        if i + j < PARTS - 1:
            high, low = two_product(a[i], b[j])
            accumulate(parts[i + j :], high)
            accumulate(parts[i + j + 1 :], low)
        elif i + j == PARTS - 1:
            parts[-1] += a[i] * b[j]

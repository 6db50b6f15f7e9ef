"""How coarsely a column was rounded before it reached us, as its own values show."""

from decimal import Decimal

import numpy as np

from leastwise.arrays import Floats

_SHOWN = 15
"""Values with so many digits were not rounded, beyond what arithmetic leaves."""
_EVIDENCE = 32
COARSEST = 1e-6
"""Steps larger than this share of the values, such as a price's cents, are taken as exact."""


def rounding_error(values: Floats) -> float:
    """The most that a typical value can be off: 0 if they are whole, and NaN if they are unrounded.

    They may have been cut to so many decimals, or to so many digits, or have been float32s.
    """
    if (np.abs(values) >= 10.0**_SHOWN).any():  # whole only for want of bits
        return np.nan
    values = values[np.abs(values - np.rint(values)) > 0][:_EVIDENCE]
    if not len(values):
        return 0.0
    written = [Decimal(f"{value:.{_SHOWN}g}") for value in values.tolist()]
    digits = max(len(number.as_tuple().digits) for number in written)
    last = min(int(number.as_tuple().exponent) for number in written)
    steps = 10.0 ** np.maximum([number.adjusted() + 1 - digits for number in written], last)
    with np.errstate(over="ignore", under="ignore"):
        single = values.astype(np.float32)
    if (single == values).all() or (single.astype(str).astype(float) == values).all():
        steps = np.maximum(steps, np.abs(np.spacing(single)))
    elif digits == _SHOWN:
        return np.nan
    error = float(np.sqrt(np.mean(steps**2))) / 2
    return error if error <= COARSEST * np.sqrt(np.mean(values**2)) else 0.0

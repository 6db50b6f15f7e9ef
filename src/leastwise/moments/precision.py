"""`Precision`: how many digits a pass is to give its sums, and in which columns."""

from dataclasses import dataclass
from typing import Literal

from leastwise.arrays import Floats


@dataclass(frozen=True, eq=False)
class Precision:
    digits: Literal[16, 27, 34] = 16
    columns: frozenset[int] | None = None
    """Those whose products get the digits, or None for all."""
    centre: Floats | None = None
    """One for all the batches, which spares moving their sums."""
    if_cheap: bool = False
    """Whether to settle for 16 digits in a block where more would take long."""
    reads_coarseness: bool = False
    """Whether also to see how coarsely those columns' values were rounded."""

    @property
    def keeps_errors(self) -> bool:
        """Whether a block's powers and products should come with their rounding errors."""
        return self.digits > 16

    def covers(self, other: "Precision") -> bool:
        """Whether sums of this precision will do where the other is asked for."""
        return other.digits == 16 or (
            self.digits >= other.digits
            and self.if_cheap <= other.if_cheap
            and self.reads_coarseness >= other.reads_coarseness
            and (self.columns is None or self.columns >= (other.columns or {-1}))
        )


PLAIN, HIGH, HIGHEST = Precision(16), Precision(27), Precision(34)

"""`Precision`: how many digits a pass is to give its sums."""

from dataclasses import dataclass

from leastwise.arrays import Floats


@dataclass(frozen=True, eq=False)
class Precision:
    slices: int = 1
    """Each beyond the first adds about six digits."""
    centre: Floats | None = None
    """One for all the batches, which spares re-centring them in wide numbers."""

    @property
    def keeps_errors(self) -> bool:
        """Whether a block's powers and products should come with their rounding errors."""
        return self.slices > 1

    def covers(self, other: "Precision") -> bool:
        """Whether sums of this precision will do where the other is asked for."""
        return self.slices >= other.slices


PLAIN, HIGH, HIGHEST = Precision(1), Precision(3), Precision(4)
"""About 16, 27 and 34 digits, in every column."""

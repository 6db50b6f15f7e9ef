"""`warm_up`."""

import numpy as np

from leastwise.moments import compiled
from leastwise.moments.block import Block


def warm_up() -> None:
    """Load the usual compiled kernels now, rather than in the first large fit.

    >>> lw.warm_up()
    """
    for width in (1, 100):
        block, zeros = Block([np.zeros((1, width))], 1), np.zeros(width + 1)
        compiled.gram(block, zeros, None, None, None)
    compiled.dot(block, zeros, zeros, None)
    compiled.overlaps(block, zeros, zeros, None)

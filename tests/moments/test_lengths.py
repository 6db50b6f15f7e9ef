import numpy as np
import pytest
from support import digits

from leastwise.moments.block import Block, Strip
from leastwise.moments.lengths import Lengths
from leastwise.moments.products import densified


@pytest.mark.parametrize("is_tame", [False, True])
@pytest.mark.parametrize(
    ("width", "strips", "rank"), [(1, 0, 1), (11, 0, 10), (60, 0, 9), (3, 2, 12)]
)
def test_lengths_are_those_of_the_product(kernels, width, strips, rank, is_tame):
    rng, size = np.random.default_rng(0), 700
    factors = [Strip(rng.integers(0, 5, size), 5, v) for v in (None, rng.normal(size=size))]
    block = Block([rng.normal(size=(size, width))], size, factors[:strips])
    centre = np.r_[0, rng.normal(size=width), np.zeros(5 * strips)]
    matrix = rng.normal(size=(block.width, rank))
    want = ((densified(block, centre).T @ matrix) ** 2).sum(axis=1)
    assert digits(Lengths(centre, matrix, is_tame)(block), want, 1) >= 13

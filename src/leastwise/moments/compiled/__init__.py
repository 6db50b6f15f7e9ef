"""The dense kernels of `portable`, as machine code. Importing this package loads LLVM."""

from leastwise.moments.compiled.combinations import centred_tile, dot, overlaps
from leastwise.moments.compiled.cross_products import gram
from leastwise.moments.compiled.levels import level_products, level_sums, precise_level_sums

__all__ = [
    "centred_tile",
    "dot",
    "gram",
    "level_products",
    "level_sums",
    "overlaps",
    "precise_level_sums",
]

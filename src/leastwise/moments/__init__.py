"""Blocks of numbers become moments: the kernels, and the sums that merge."""

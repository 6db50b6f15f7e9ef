"""The batched solver is right wherever it says that it is sure."""

import numpy as np
import pytest
from support import digits, exact_fit, with_ones

from leastwise.arrays import EPSILON
from leastwise.moments import engine
from leastwise.moments.stacking import Columns, by_group
from leastwise.solve.stacked import solve_stack

ROWS, COUNT = 20, 26


def problems():
    """From easy to hopeless: in the first half the columns close in, and then the fit does."""
    a, b, noise = np.random.default_rng(0).normal(size=(3, COUNT, ROWS))
    gaps, ones = 10.0 ** -np.arange(COUNT // 2), np.ones(COUNT // 2)
    b = a + b * np.append(gaps, ones)[:, None]
    return 100 + a, b, a - 3 * b + noise * np.append(ones, gaps)[:, None]


def stack_of(columns, is_twofold):
    rows = Columns([each.ravel() for each in columns], centred=3)
    return by_group(rows, np.repeat(np.arange(COUNT), ROWS), COUNT, is_twofold)[0]


def solved(stack):
    return solve_stack(stack, np.ones((4, COUNT)), np.full(COUNT, float(ROWS)), EPSILON)


@pytest.mark.parametrize(("is_twofold", "least"), [(False, 4), (True, 16)])
def test_a_sure_solution_has_ten_digits(is_twofold, least, kernels):
    a, b, y = problems()
    found = solved(stack_of((a, b, y), is_twofold))
    assert least <= found.is_sure.sum() < COUNT
    for i in np.flatnonzero(found.is_sure):
        want = exact_fit(with_ones(a[i], b[i]), y[i])
        se = np.sqrt(found.variances[:, i] * found.rss[i] / (ROWS - 3))
        assert min(digits(found.coef[:, i], want.coef, want.se), digits(se, want.se)) >= 10


@pytest.mark.parametrize("is_twofold", [False, True])
def test_numpy_and_the_kernel_give_the_same_bits(is_twofold, monkeypatch):
    stack = stack_of(problems(), is_twofold)
    in_numpy = solved(stack)
    monkeypatch.setattr(engine, "LARGE", 0)
    for name, values in vars(solved(stack)).items():
        np.testing.assert_array_equal(values, getattr(in_numpy, name), name)

"""Stacks of sums, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest

from leastwise.moments.stacking import Columns, by_group, by_window


def some_rows(width, size=150):
    rng = np.random.default_rng(width)
    values = rng.normal(size=(width - 1, size)) + 10.0 ** rng.integers(0, 9, (width - 1, 1))
    return Columns(list(values), rng.uniform(0.5, 2, size), (), width - 2)


def assert_within_noise(stack, index, rows, members):
    exact = np.vectorize(Fraction, [object])
    values = exact([np.ones(rows.size), *rows.values])[:, members] - exact(stack.centre[:, [index]])
    want = (values * exact(rows.weights[members])) @ values.T
    lower, noise = np.tril_indices(rows.width), np.sqrt(stack.noise[:, index])
    errors = (exact(stack.sums[..., index]).sum(axis=0) - want[lower]).astype(float)
    assert (np.abs(errors) <= 4 * np.outer(noise, noise)[lower]).all()
    assert (noise**2 <= (1e-28 if stack.is_twofold else 1e-14) * want.diagonal()).all()


@pytest.mark.parametrize("width", [3, 11])
@pytest.mark.parametrize("is_twofold", [False, True])
def test_groups_add_across_batches(width, is_twofold, kernels):
    rows, codes = some_rows(width), np.arange(150) % 7 // 2
    codes[:40][codes[:40] == 3] = 0  # so that a group is empty in the first batch
    (first, *_), (second, sizes, ranges) = (
        by_group(rows.take(part), codes[part], 4, is_twofold)
        for part in (slice(40), slice(40, 150))
    )
    for group in range(4):
        assert_within_noise(first + second, group, rows, codes == group)
        own = np.array(rows.values)[:, 40:][:, codes[40:] == group]
        assert sizes[group] == own.shape[1]
        assert ranges[..., group].tolist() == [own.min(axis=1).tolist(), own.max(axis=1).tolist()]


@pytest.mark.parametrize("width", [3, 11])
@pytest.mark.parametrize("is_twofold", [False, True])
def test_windows_of_any_lengths(width, is_twofold, kernels):
    starts, stops = np.array([[0, 0, 1, 4, 4, 30, 31, 90, 149], [1, 5, 5, 5, 60, 61, 99, 99, 150]])
    stack = by_window(rows := some_rows(width), starts, stops, is_twofold)
    for window, span in enumerate(map(slice, starts, stops)):
        assert stack.centre[1, window] in rows.values[0][span]
        assert_within_noise(stack, window, rows, span)

import numpy as np
import pytest
from support import digits

from leastwise.moments.block import Block
from leastwise.moments.gaps import filled, present_means


@pytest.mark.parametrize("size", [3, 256, 1001])
@pytest.mark.parametrize(("order", "dtype"), [("C", float), ("F", float), ("C", np.float32)])
def test_means_and_filled_columns_are_those_of_numpy(kernels, size, order, dtype):
    rng = np.random.default_rng(size)
    X = np.array(rng.normal(50, 1, (size, 11)), dtype, order=order)
    X[1:][rng.random((size - 1, 11)) < 0.3] = np.nan
    counts, means = present_means(Block([X[:, 0], X[:, 1:]], size), None)
    assert counts.tolist() == (~np.isnan(X)).sum(axis=0).tolist()
    assert digits(means, np.nanmean(X.astype(float), axis=0)) >= 14
    assert np.array_equal(filled(X, means), np.where(np.isnan(X), means, X))

"""The lasso's path, by each of its two methods, against scikit-learn's."""

import numpy as np
import pytest

from leastwise.solve import lasso


@pytest.mark.parametrize("few", [0, 99], ids=["coordinate descent", "active set"])
@pytest.mark.parametrize("l1_ratio", [1, 0.3])
@pytest.mark.parametrize(("rows", "width"), [(5, 3), (37, 12), (10, 15)])
def test_the_path(monkeypatch, few, l1_ratio, rows, width):
    from sklearn.linear_model import enet_path

    monkeypatch.setattr(lasso, "FEW", few)
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, width)), rng.normal(size=rows)
    alphas = np.abs(y @ X).max() / l1_ratio * np.geomspace(1, 0.03, 20)
    want = enet_path(X, y, l1_ratio=l1_ratio, alphas=alphas / rows, tol=1e-14, max_iter=10**6)[1].T
    got = lasso.lasso_path(X.T, y, alphas, l1_ratio, np.zeros(width, bool))
    assert got @ X.T == pytest.approx(want @ X.T, abs=1e-9 if few else 3e-3)
    assert np.count_nonzero(got[-1]) == np.count_nonzero(want[-1]) > 0

"""`Regressor` beside `LinearRegression`, on sparse input and with bounds."""

import numpy as np
from measure import case
from peers import M, arrays


def beside_scikit_learn(X, y, target, **options):
    from sklearn.linear_model import LinearRegression

    from leastwise.sklearn import Regressor

    return (
        lambda: Regressor(**options).fit(X, y).coef_,
        ("scikit-learn", lambda: LinearRegression(**options).fit(X, y).coef_, target),
    )


def sparse_rows(columns, values):
    from scipy.sparse import csr_matrix

    rng = np.random.default_rng(1)
    X = csr_matrix((values, columns.ravel(), np.arange(M + 1) * 10), shape=(M, 1000))
    X.sum_duplicates()
    return X, X @ rng.normal(size=1000) + rng.normal(size=M)


@case("Stand-in", "sparse 1M × 1,000, 10 entries a row, anywhere")
def scattered():
    rng = np.random.default_rng(0)
    return beside_scikit_learn(*sparse_rows(rng.integers(0, 1000, (M, 10)), rng.random(10 * M)), 2)


@case("Stand-in", "sparse 1M × 1,000, 10 one-hot factors with uneven levels")
def one_hot():
    shares = 1 / np.arange(1, 101)
    levels = np.random.default_rng(0).choice(100, (M, 10), p=shares / shares.sum())
    return beside_scikit_learn(*sparse_rows(levels + np.arange(10) * 100, np.ones(10 * M)), 2)


@case("Stand-in", "100,000 × 100, no negative slope")
def positive():
    return beside_scikit_learn(*arrays(100_000, 100), 2, positive=True)

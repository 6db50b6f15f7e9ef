"""Clustered errors as the papers define them, with n × n matrices."""

from types import SimpleNamespace

import numpy as np
from scipy import stats


def bias_reduced(X, y, clusters, weights=None, power=0.5, effects=None, shared=None):
    """CR2 or CR3, with Imbens and Kolesár's df. `effects` are dummies to take out first."""
    X, y, n = np.asarray(X, float), np.asarray(y, float), len(y)
    w = np.ones(n) if weights is None else np.asarray(weights, float)
    root = np.sqrt(w)
    X, y = X * root[:, None], y * root
    if effects is not None:
        D = np.asarray(effects, float) * root[:, None]
        X, y = (v - D @ np.linalg.lstsq(D, v)[0] for v in (X, y))
    inverse = np.linalg.pinv(X)
    M = np.eye(n) - X @ inverse
    e, same = M @ y, np.equal.outer(*[np.asarray(clusters)] * 2)
    pairs = same * np.outer(root, root) * ~np.eye(n, dtype=bool)
    if shared is None:
        shared = max(e @ pairs @ e / (pairs**2).sum(), 0)
    omega = np.eye(n) * max((e @ e - shared * w.sum()) / n, 0) + shared * same * np.outer(
        root, root
    )
    maps = []  # from the errors to each cluster's part of the coefficients' variance
    for rows in np.unique(same, axis=0):
        values, vectors = np.linalg.eigh(M[rows][:, rows])
        A = (vectors * np.where(values > 1e-9, values, np.inf) ** -power) @ vectors.T
        maps.append(inverse[:, rows] @ A @ M[rows])
    maps, coef = np.array(maps), inverse @ y
    vcov = (maps @ y).T @ (maps @ y)

    def wishart_df(C):
        flat = (C @ maps).reshape(-1, n)
        gamma = (flat @ omega @ flat.T).reshape(len(maps), len(C), len(maps), len(C))
        whiten = np.linalg.inv(np.linalg.cholesky(np.einsum("gsgt->st", gamma)))
        gamma = np.einsum("as,gsht,bt->gahb", whiten, gamma, whiten, optimize=True)
        total = np.einsum("gshs,gtht->", gamma, gamma) + np.einsum("gsht,gths->", gamma, gamma)
        return min(len(C) * (len(C) + 1) / total, len(maps) - 1)

    def test(C):
        q, df = len(C), wishart_df(C)
        f = (C @ coef) @ np.linalg.solve(C @ vcov @ C.T, C @ coef) * (df - q + 1) / (df * q)
        return f, stats.f.sf(f, q, df - q + 1)

    return SimpleNamespace(
        coef=coef,
        vcov=vcov,
        se=np.sqrt(vcov.diagonal()),
        df=lambda rows: np.array([wishart_df(row[None]) for row in np.asarray(rows, float)]),
        test=test,
    )

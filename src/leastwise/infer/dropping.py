"""What a least-squares fit loses without some of its coefficients, with no new solve."""

from collections.abc import Sequence

import numpy as np

from leastwise.arrays import Integers
from leastwise.moments.moments import Moments
from leastwise.solve.closed import SLACK_MARGIN, participants
from leastwise.solve.solution import Solution


def rss_gains(solution: Solution, moments: Moments, sets: Sequence[Integers]) -> list[float]:
    """The rise in the RSS without each set. An aliased column takes over wherever it can."""
    assert solution.whitening
    lengths = np.sqrt(moments.gram.diagonal()[solution.columns]).clip(1e-300)
    root = np.nan_to_num(solution.root()) * lengths[:, None]
    real = participants(solution.nulls, moments, solution.slack / SLACK_MARGIN)
    real[range(len(real)), solution.columns[np.isnan(solution.coef)]] = True
    nulls = (solution.nulls * real)[:, solution.columns] * lengths
    nulls /= np.abs(nulls).max(axis=1, keepdims=True, initial=0)
    gains = []
    for own in sets:
        # Setting these to zero restricts the fit only in the directions that no null can undo.
        restricted, undoing = root[own], nulls[:, own][nulls[:, own].any(axis=1)]
        if len(undoing):
            _, sizes, directions = np.linalg.svd(undoing, full_matrices=len(undoing) < len(own))
            restricted = directions[np.count_nonzero(sizes > 1e-9) :] @ restricted
        shares = solution.whitening.target @ np.linalg.qr(restricted.T)[0]
        gains.append(float(shares @ shares))
    return gains

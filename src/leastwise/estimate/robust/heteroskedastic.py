"""HC0 to HC3: each row's squared residual stands for its own variance."""

from functools import partial

import numpy as np

from leastwise.arrays import Floats, namespace
from leastwise.estimate.robust.decided import deciding_rows, full_rows, row_leverage
from leastwise.estimate.robust.residuals import Basis, Residuals, one_copy
from leastwise.infer.covariance import Covariance
from leastwise.infer.leverage import FULL_LEVERAGE
from leastwise.moments.lengths import Lengths
from leastwise.moments.products import cross_products
from leastwise.passes.fitted import FittedRows

_POWERS = {"HC2": 1, "HC3": 2}
"""Of 1 − leverage, by which a squared residual is divided."""


def heteroskedastic(residuals: Residuals, kind: str) -> Covariance:
    model, basis, power = residuals.model, residuals.basis, _POWERS.get(kind, 0)
    lengths = residuals.lengths if power or model.absorbed else None
    meat, full = residuals.run(
        partial(_sums, basis, lengths, power), dense=not basis.is_own, any_device=True
    )
    meat = basis.whitened(meat)
    if kind == "HC1":
        meat *= residuals.company.n / (residuals.company.n - residuals.parameters())
    deciders = deciding_rows(residuals, None if full else meat)
    remarks = residuals.remarks() if kind == "HC1" else ()
    return deciders.marked(Covariance(kind, model.df, meat=meat, remarks=remarks), model)


def _sums(
    basis: Basis, lengths: Lengths | None, power: int, rows: FittedRows
) -> tuple[Floats, int]:
    """The meat, and the count of rows that are seen to decide something."""
    weights, full = one_copy(rows) ** 2, 0
    if lengths:
        net, leverage = row_leverage(lengths, rows)
        full = len(full_rows(rows, net, leverage))
        if power:
            weights /= (
                namespace(leverage).where(leverage > FULL_LEVERAGE, np.inf, 1 - leverage) ** power
            )
    if rows.sample.frequency is not None:
        weights *= rows.sample.frequency
    return cross_products(*basis.of(rows), weights), full

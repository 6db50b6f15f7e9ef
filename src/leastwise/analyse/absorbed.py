"""The absorbed effects on the target, as a table."""

from typing import Any

import numpy as np

from leastwise.design.absorbed import absorbed_names
from leastwise.errors import OptionError
from leastwise.model.record import Model


def absorbed_effects(model: Model) -> dict[str, Any]:
    """A row's fitted value is its levels' effects, plus its predictors times their coefficients.

    The first factor takes the constant, so each other's first level is 0 in each linked set.
    """
    absorbed, spec, solution = model.absorbed, model.spec, model.solution
    if absorbed is None:
        raise OptionError("The model absorbs no factor. Put one after a |, as in y ~ x | firm.")
    mixture, factors = solution.residual, absorbed.factors
    effects = [factor.table @ mixture[1:] for factor in factors]
    effects[0] += mixture[1:] @ absorbed.centre[1:] + mixture @ solution.centre - mixture[0]
    for factor, own in zip(factors[1:], effects[1:], strict=True):
        firsts = own[np.unique(factor.component, return_index=True)[1]]
        own -= firsts[factor.component]
        effects[0] += firsts[factors[0].component]
    each = list(zip(spec.absorbed, factors, strict=True))
    counts = [factor.weights if spec.weights is None else factor.rows for factor in factors]
    is_counted = all(own is not None for own in counts)  # not in a weighted model of format 1 or 2
    names = [name for variable, factor in each for name in absorbed_names(spec, variable, factor)]
    return {
        "factor": [variable.label for variable, factor in each for _ in factor.levels],
        "level": names,
        "rows": np.concatenate(counts).astype(np.int64) if is_counted else [None] * len(names),  # type: ignore[arg-type]
        "effect": np.concatenate(effects),
    }

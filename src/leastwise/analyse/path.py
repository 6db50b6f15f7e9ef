"""The alphas that a penalised fit tried, as a table."""

from typing import Any

import numpy as np

from leastwise.arrays import Floats
from leastwise.errors import OptionError
from leastwise.model.record import Model, Penalised
from leastwise.solve.penalty import Path
from leastwise.solve.solution import TARGET


def path_of(model: Model) -> tuple[Penalised, Path]:
    if model.penalised is None or model.penalised.path is None:
        raise OptionError(
            "Only a fit whose alpha was chosen by cross-validation has a path. Give a penalty with "
            "no alpha, like penalty=lw.Lasso()."
        )
    return model.penalised, model.penalised.path


def path_columns(model: Model) -> dict[str, Any]:
    penalised, path = path_of(model)
    is_chosen, (mse, se) = path.alphas == penalised.penalty.alpha, path.errors
    coefs = _in_units(model, path)
    coefs[is_chosen] = model.solution.coef  # which has all its digits
    kept = np.count_nonzero(coefs[:, int(model.solution.intercept) :], axis=1)
    columns = {"alpha": path.alphas, "mse": mse, "mse_se": se, "kept": kept, "chosen": is_chosen}
    names = [f"{term} (term)" if term in columns else term for term in model.design.names]
    return columns | dict(zip(names, coefs.T, strict=True))


def _in_units(model: Model, path: Path) -> Floats:
    if (margins := model.margins or model.moments) is None:
        raise OptionError("This model was saved without its path's units. Fit it again.")
    columns, means, spreads = model.design.columns, margins.means, margins.spreads
    slopes = columns[int(model.solution.intercept) :]
    coefs = path.coefs / np.where(spreads[slopes] > 0, spreads[slopes], 1)
    intercepts = [means[TARGET] - coefs @ means[slopes]] * model.solution.intercept
    return np.column_stack([*intercepts, coefs])

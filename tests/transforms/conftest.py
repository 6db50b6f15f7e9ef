import numpy as np
import pytest

from leastwise.design.evaluate import Evaluator
from leastwise.read.batch import Batch


@pytest.fixture
def columns():
    """The columns of a fit's first predictor, at some values of x."""

    def at(fit, x, lift=None):
        spec, batch = fit._model.spec, Batch({"x": np.array(x, float)}, len(x))
        with np.errstate(all="ignore"):
            found = Evaluator(batch, spec.learned, lift)(spec.variables[1].node)
        return found if isinstance(found, list) else [found]

    return at


@pytest.fixture
def curve():
    """In R, x <- ((1:23)^2 %% 37) / 4."""
    x = np.arange(1, 24) ** 2 % 37 / 4
    return {"x": x, "y": np.sin(x) + np.cos(np.arange(23))}

"""Multiple linear regression: right to the last digit, fast, and one call at any size."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from leastwise.errors import (
    DataError,
    ExtrapolationWarning,
    FileError,
    FormulaError,
    LeastwiseError,
    LeastwiseWarning,
    OptionError,
)

if TYPE_CHECKING:
    from leastwise.api.compare import Comparison, compare
    from leastwise.api.describe import describe
    from leastwise.api.figures import plot
    from leastwise.api.fit import fit, load
    from leastwise.api.result import Fit
    from leastwise.moments.engine import warm_up
    from leastwise.solve.descent import GradientDescent
    from leastwise.solve.penalty import ElasticNet, Lasso, Ridge

__version__ = "0.2.0"

__all__ = [  # noqa: RUF022
    "fit", "load", "compare", "describe", "plot", "warm_up", "Fit", "Comparison",
    "GradientDescent", "Ridge", "Lasso", "ElasticNet",
    "LeastwiseError", "DataError", "FormulaError", "OptionError", "FileError",
    "LeastwiseWarning", "ExtrapolationWarning",
]  # fmt: skip

# Imported on first use, so that `leastwise --help` does not wait for NumPy.
_HOMES = {
    "fit": "api.fit", "load": "api.fit", "Fit": "api.result", "describe": "api.describe",
    "compare": "api.compare", "Comparison": "api.compare", "plot": "api.figures",
    "warm_up": "moments.engine", "GradientDescent": "solve.descent",
    "Ridge": "solve.penalty", "Lasso": "solve.penalty", "ElasticNet": "solve.penalty",
}  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'leastwise' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"leastwise.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__

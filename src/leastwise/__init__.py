"""Multiple linear regression: accurate, fast, and one call at any size."""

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
    from leastwise.api.each import fit_each
    from leastwise.api.explore import describe, plot
    from leastwise.api.fit import fit, load
    from leastwise.api.fits import Fits
    from leastwise.api.result import Fit
    from leastwise.api.rolling import Rolling, rolling
    from leastwise.api.select import select
    from leastwise.moments.warm import warm_up
    from leastwise.options.methods import ElasticNet, GradientDescent, Lasso, Ridge

__version__ = "0.3.0"

__all__ = [  # noqa: RUF022
    "fit", "select", "load", "compare", "describe", "plot", "warm_up", "Fit", "Comparison",
    "fit_each", "rolling", "Fits", "Rolling",
    "GradientDescent", "Ridge", "Lasso", "ElasticNet",
    "LeastwiseError", "DataError", "FormulaError", "OptionError", "FileError",
    "LeastwiseWarning", "ExtrapolationWarning",
]  # fmt: skip

# Imported on first use, so that `leastwise --help` does not wait for NumPy.
_HOMES = {
    "api.fit": ("fit", "load"),
    "api.select": ("select",),
    "api.result": ("Fit",),
    "api.explore": ("describe", "plot"),
    "api.compare": ("compare", "Comparison"),
    "api.each": ("fit_each",),
    "api.fits": ("Fits",),
    "api.rolling": ("rolling", "Rolling"),
    "moments.warm": ("warm_up",),
    "options.methods": ("GradientDescent", "Ridge", "Lasso", "ElasticNet"),
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            value = globals()[name] = getattr(import_module(f"leastwise.{home}"), name)
            return value
    raise AttributeError(f"module 'leastwise' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__


def _unpickle(kind: str, version: int, document: dict[str, Any]) -> Any:
    """Pickles name only this function, so it must keep its name and its place."""
    return __getattr__(kind)._restored(version, document)

"""Name a function in a table without importing its file, which most runs never need."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any


def later(name: str) -> Callable[..., Any]:
    """The function at "module:function", imported when it is first called."""
    return partial(_call, *name.split(":"))


def _call(module: str, function: str, *args: Any) -> Any:
    return getattr(import_module(f"leastwise.{module}"), function)(*args)

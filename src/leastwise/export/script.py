"""What Python and JavaScript share: each operation is a call, and NaN is the unknown value."""

from collections.abc import Iterable
from importlib.resources import files
from typing import Any

from leastwise.export.printer import Printer

_RELATIONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_OF_ONE = "log log1p log2 log10 exp expm1 sqrt sin cos floor missing trim lower digits year month"
_OF_TWO = "quotient power maximum minimum otherwise unless"

CALLS = {
    **{name: f"{name}({{0}})" for name in (*_OF_ONE.split(), "abs", "finite")},
    **{name: f"{name}({{0}}, {{1}})" for name in _OF_TWO.split()},
    **{name: f"{name}(row, {{0}})" for name in ("number", "text", "date", "zoneless")},
    **{
        t + sign: f"{name}({{0}}, {{1}})"
        for sign, name in _RELATIONS.items()
        for t in ("", "text ")
    },
    "&": "both({0}, {1})",
    "|": "either({0}, {1})",
    "where": "where({0}, {1}, {2})",
    "replace": "replace({0}, {1}, {2})",
    "first four": "first_four({0})",
    "last four": "last_four({0})",
}


class Script(Printer):
    spellings = CALLS

    def __init__(self) -> None:
        super().__init__()
        self.tables: dict[str, str] = {}
        """Their names by their text. They are made once, not for each row."""

    def lookup(
        self, key: str, default: float, keys: tuple[Any, ...], values: tuple[float, ...]
    ) -> str:
        places = self._table(f"places({self._list(keys)})")
        return (
            f"lookup({key}, {places}, {self._table(self._list(values))}, {self.constant(default)})"
        )

    def step(
        self, x: str, breaks: tuple[float, ...], values: tuple[float, ...], right: bool
    ) -> str:
        tables = (self._table(self._list(each)) for each in (breaks, values))
        return f"step({x}, {', '.join(tables)}, {right:d})"

    def _list(self, values: Iterable[Any]) -> str:
        return f"[{', '.join(map(self.constant, values))}]"

    def _table(self, text: str) -> str:
        return self.tables.setdefault(text, f"T{len(self.tables) + 1}")


def runtime(name: str) -> str:
    """The functions that those calls need, which are copied into the export."""
    return (files("leastwise.export") / name).read_text("utf-8")

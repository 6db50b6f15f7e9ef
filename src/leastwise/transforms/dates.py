"""`date(x)` reads periods as dates, and `year`, `month` and the rest take a date apart."""

from typing import Any, cast

from leastwise.errors import FormulaError, quote
from leastwise.formula.syntax import Node, text
from leastwise.read.cells.words import MONTHS
from leastwise.read.source import Kind
from leastwise.transforms.base import Check, Evaluate, Learned, Transform, Variable
from leastwise.transforms.primitives import Part, calendar

_NAMES = {
    "quarter": ("Q1", "Q2", "Q3", "Q4"),
    "month": tuple(month[:3].title() for month in MONTHS),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
}


class Date(Transform):
    """A period is its first day."""

    names = ("date",)
    usage = "date(column), for a column of periods like 2024-03, 2024Q1 or Mar 2024"
    no_value = "is not a period like 2024-03, 2024Q1 or Mar 2024. Fix the cell"

    def bind(self, call: Node, check: Check) -> Variable:
        if len(call.args) != 1 or call.args[0].op != "name":
            raise self.misuse(call)
        if (kind := check.kinds[str(call.args[0].value)]).zone:
            raise FormulaError(
                f"{quote(call.args[0].value)} holds dates already. Leave out date()."
            )
        if kind.type not in ("text", "date"):
            raise _needs_dates(call)
        return Variable(text(call), call)

    def kind(self, call: Node, learned: Learned) -> Kind:
        return Kind("date")

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        return evaluate(call.args[0])


class Calendar(Transform):
    """As a whole term, each but `year` is a factor. Within an expression, it is a number."""

    names = ("year", "quarter", "month", "weekday", "hour")

    def bind(self, call: Node, check: Check) -> Variable:
        days, kind = check(self.only_argument(call))
        if kind == "text" and days.op == "name":
            days = check(Node("call", (days,), "date"))[0]
        elif kind != "date":
            raise _needs_dates(call)
        checked = call._replace(args=(days, Node("text", (), check.zone(days) or "")))
        return Variable(text(call), checked, "number" if call.value == "year" else "factor")

    def kind(self, call: Node, learned: Learned) -> Kind:
        return Kind("number", _NAMES.get(str(call.value), ()))

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        days, zone = call.args
        return calendar(cast(Part, call.value), evaluate(days), str(zone.value) or None)


def _needs_dates(call: Node) -> FormulaError:
    shown = text(call.args[0])
    return FormulaError(
        f"{quote(text(call))} needs dates, but {quote(shown)} is not a column of them. Use it as "
        f"it is, or as a factor with {quote(f'C({shown})')}."
    )

"""What each part of a formula is: the target, a predictor or an absorbed factor."""

from collections.abc import Iterable
from functools import reduce

from leastwise.design.check import Checker
from leastwise.errors import DataError, FormulaError, quote
from leastwise.formula.syntax import Node, backticked, columns_in, name, text, walk
from leastwise.transforms.base import Variable


def target_of(node: Node, check: Checker) -> Variable:
    if node.op == "+":
        raise FormulaError(f"A model has one target. For a sum, write I({text(node)}).")
    kind = check(node)[1]
    if kind == "text" and node.op == "name":
        raise DataError(
            f"The target, {quote(node.value)}, is text. Regression needs numbers: choose another "
            f"column, or model one level with I({backticked(str(node.value))} == 'level')."
        )
    if not columns_in(node) or kind == "text":
        raise FormulaError(f"The target, {quote(text(node))}, must be a column of numbers.")
    return check.variable(node)._replace(role="number")


def predictor_of(node: Node, check: Checker) -> Variable:
    variable = check.variable(node)
    if not columns_in(variable.node):
        raise FormulaError(f"{quote(text(node))} uses no column, so it cannot be a predictor.")
    return variable._replace(sorts_periods=True) if variable.role == "factor" else variable


def absorbed_of(nodes: Iterable[Node], check: Checker) -> tuple[Variable, ...]:
    return tuple(dict.fromkeys(_absorbed(node, check) for node in nodes))


def _absorbed(node: Node, check: Checker) -> Variable:
    if all(part.op in ("name", "^", ":") for part in walk(node)):
        columns = columns_in(node)
        crossed = reduce(lambda a, b: Node(":", (a, b)), map(name, columns))
        return Variable("^".join(columns), crossed, "factor")
    variable = predictor_of(node, check) if node.op == "call" else None
    if variable and variable.min_rows:
        raise FormulaError(f"{quote(text(node))} cannot be absorbed. Put it before the |.")
    if variable is None or variable.role != "factor":
        raise FormulaError(
            f"{quote(text(node))} cannot be absorbed. After | come columns, with + between them "
            "and ^ for their combinations, as in y ~ x | firm + state^year."
        )
    return variable

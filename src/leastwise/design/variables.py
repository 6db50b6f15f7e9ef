"""What each part of a formula is: the target, a predictor or an absorbed factor."""

from collections.abc import Iterable

from leastwise.design.check import Checker
from leastwise.errors import DataError, FormulaError, quote
from leastwise.formula.syntax import Node, backticked, columns_in, text
from leastwise.transforms.base import Variable
from leastwise.transforms.factor import Factor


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
    return variable


def absorbed_of(nodes: Iterable[Node], check: Checker) -> tuple[Variable, ...]:
    groups = tuple(
        predictor_of(node, check)._replace(role="factor")
        for node in dict.fromkeys(nodes)
        if node.op == "name" or (node.op == "call" and node.value in Factor.names)
    )
    if len(groups) != len(set(nodes)) or len(groups) > 2:
        raise FormulaError(
            "After | come one or two columns to absorb, as in y ~ x | firm + year. Put any other "
            "factor before the |, as C(column)."
        )
    return groups

"""What each part of a formula is: the target, a number, a factor or a polynomial."""

from collections.abc import Iterable, Sequence

from leastwise.design.check import Checker
from leastwise.design.evaluate import MOST_DEGREE
from leastwise.design.spec import Variable
from leastwise.errors import DataError, FormulaError, quote
from leastwise.formula.syntax import Node, backticked, columns_in, name, text

TRUTHS = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "T": 1.0}
TRUTHS |= {"FALSE": 0.0, "False": 0.0, "false": 0.0, "F": 0.0}


def _label(node: Node) -> str:
    return str(node.value) if node.op == "name" else text(node)


def target_of(node: Node, check: Checker) -> Variable:
    if node.op == "+":
        raise FormulaError(f"A model has one target. For a sum, write I({text(node)}).")
    checked, kind = check(node)
    if kind == "text" and node.op == "name":
        raise DataError(
            f"The target, {quote(node.value)}, is text. Regression needs numbers: choose another "
            f"column, or model one level with I({backticked(str(node.value))} == 'level')."
        )
    if not columns_in(node) or kind == "text":
        raise FormulaError(f"The target, {quote(text(node))}, must be a column of numbers.")
    return Variable(_label(node), checked)


def predictor_of(node: Node, check: Checker) -> Variable:
    if node.op == "call" and node.value in ("C", "factor"):
        variable = _factor(node, check)
    elif node.op == "call" and node.value == "poly":
        variable = _polynomial(node, check)
    else:
        checked, kind = check(node)
        role = "factor" if kind in ("text", "boolean") else "number"
        variable = Variable(_label(node), checked, role)  # type: ignore[arg-type]
    if not columns_in(variable.node):
        raise FormulaError(f"{quote(text(node))} uses no column, so it cannot be a predictor.")
    return variable


def _arguments(node: Node, names: Sequence[str], usage: str) -> dict[str, Node]:
    """A call's arguments by name."""
    plain = [arg for arg in node.args if arg.op != "keyword"]
    found = dict(zip(names, plain, strict=False))
    found |= {str(arg.value): arg.args[0] for arg in node.args if arg.op == "keyword"}
    if len(found) < len(node.args) or not plain or not set(found) <= set(names):
        raise FormulaError(f"{quote(text(node))} is not a form that is known. Write {usage}.")
    return found


def _factor(node: Node, check: Checker) -> Variable:
    usage = 'C(x), C(x, ref="level") or C(x, missing="level")'
    args = _arguments(node, ("x", "ref", "missing"), usage)
    baseline, missing = args.get("ref"), args.get("missing")
    if baseline and baseline.op == "-" and isinstance(number := baseline.args[0].value, float):
        baseline = Node("number", (), -number)
    if (missing and missing.value != "level") or (baseline and baseline.args):
        raise FormulaError(f"{quote(text(node))} is not a form that is known. Write {usage}.")
    label = f"{node.value}({text(args['x'])})"
    value = check(args["x"])[0]
    return Variable(label, value, "factor", 1, baseline and check.word(baseline), bool(missing))


def _polynomial(node: Node, check: Checker) -> Variable:
    usage = f"poly(x, 2) or poly(x, 2, raw=TRUE), with a degree from 1 to {MOST_DEGREE}"
    args = _arguments(node, ("x", "degree", "raw"), usage)
    degree = args.get("degree", Node("number", (), 1.0)).value
    raw = args.get("raw", name("FALSE")).value
    raw = TRUTHS.get(raw) if isinstance(raw, str) else raw
    if (
        not isinstance(degree, float)
        or degree not in range(1, MOST_DEGREE + 1)
        or raw not in (0, 1)
    ):
        raise FormulaError(f"{quote(text(node))} is not a form that is known. Write {usage}.")
    return Variable(text(node), check.number(args["x"]), "powers" if raw else "poly", int(degree))


def absorbed_of(nodes: Iterable[Node], check: Checker) -> tuple[Variable, ...]:
    groups = tuple(
        predictor_of(node, check)._replace(role="factor")
        for node in dict.fromkeys(nodes)
        if node.op == "name" or (node.op == "call" and node.value in ("C", "factor"))
    )
    if len(groups) != len(set(nodes)) or len(groups) > 2:
        raise FormulaError(
            "After | come one or two columns to absorb, as in y ~ x | firm + year. Put any other "
            "factor before the |, as C(column)."
        )
    return groups

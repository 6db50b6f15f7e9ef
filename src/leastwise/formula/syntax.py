"""The tree of a parsed formula or condition, and its text."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
CONDITIONS = (*COMPARISONS, "&", "|", "!")

TRUTHS = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "T": 1.0}
TRUTHS |= {"FALSE": 0.0, "False": 0.0, "false": 0.0, "F": 0.0}
CONSTANTS = {"pi": math.pi, "np.pi": math.pi, "math.pi": math.pi}
CONSTANTS |= dict.fromkeys(("Inf", "inf", "np.inf", "math.inf"), math.inf)

_BINDING = {"~": 0, "|": 1, "&": 2, "!": 3, **dict.fromkeys(COMPARISONS, 4)}
_BINDING |= {"+": 5, "*": 6, "/": 6, ":": 7, "-": 8, "^": 9}
_ATOM = 10

NAME = r"(?:[^\W\d]|\.(?!\d))[\w.\u0300-\u036f]*"


class Node(NamedTuple):
    """`op` is an operator, or one of name, number, text, word, call, keyword, vector and dot.

    A sum has any number of arguments, and `-` has one: a − b is a + (−b).
    """

    op: str
    args: "tuple[Node, ...]" = ()
    value: str | float | None = None


def name(column: str) -> Node:
    return Node("name", (), column)


def number(value: float) -> Node:
    return Node("number", (), float(value))


def vector(values: Iterable[float]) -> Node:
    return Node("vector", tuple(map(number, values)))


def numbers_in(node: Node) -> tuple[float, ...]:
    """Of a checked vector."""
    return tuple(float(arg.value or 0) for arg in node.args)


def walk(node: Node) -> Iterator[Node]:
    """Every node of the tree, each after its arguments."""
    for arg in node.args:
        yield from walk(arg)
    yield node


def columns_in(node: Node | None) -> tuple[str, ...]:
    if node is None:
        return ()
    return tuple(dict.fromkeys(str(n.value) for n in walk(node) if n.op == "name"))


def columns_needed(node: Node) -> tuple[str, ...]:
    """Those without which it has no value. It makes its own provision for one that it tests."""
    tested = {n.args[0].value for n in walk(node) if n.op == "call" and n.value == "is.na"}
    return tuple(column for column in columns_in(node) if column not in tested)


def backticked(column: str) -> str:
    """A column's name as a formula must spell it."""
    if re.fullmatch(NAME, column) and column != ".":
        return column
    return "`" + column.replace("\\", "\\\\").replace("`", "\\`") + "`"


def text(node: Node, binding: int = 0) -> str:
    """The node as R would print it, in brackets if it binds less tightly than `binding`."""
    own = _BINDING.get(node.op, _ATOM)
    match node.op:
        case "name" | "word":
            shown = backticked(str(node.value))
        case "number":
            shown = repr(node.value).removesuffix(".0")
        case "text":
            shown = '"' + str(node.value).replace("\\", "\\\\").replace('"', '\\"') + '"'
        case "dot":
            shown = "."
        case "call" | "vector":
            shown = f"{node.value or 'c'}({', '.join(map(text, node.args))})"
        case "keyword":
            shown = f"{node.value}={text(node.args[0])}"
        case "-" | "!":
            shown = node.op + text(node.args[0], own)
        case "+":
            shown = text(node.args[0], own + 1) + "".join(
                f" - {text(arg.args[0], own + 1)}" if arg.op == "-" else f" + {text(arg, own + 1)}"
                for arg in node.args[1:]
            )
        case "^":
            shown = f"{text(node.args[0], own + 1)}^{text(node.args[1], own)}"
        case op:
            joint = op if op in ":/" else f" {op} "
            shown = text(node.args[0], own) + joint + text(node.args[1], own + 1)
    return f"({shown})" if own < binding else shown

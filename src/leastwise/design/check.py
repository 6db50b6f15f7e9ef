"""Check an expression against the kinds of its columns, before any row is read."""

from collections.abc import Mapping
from dataclasses import dataclass

from leastwise.errors import FormulaError, quote, suggestion
from leastwise.formula.syntax import COMPARISONS, Node, columns_in, text
from leastwise.read.cells.zones import parse_date
from leastwise.read.labels import level_name
from leastwise.read.source import Kind
from leastwise.transforms import TRANSFORMS
from leastwise.transforms.base import Variable


@dataclass(frozen=True)
class Checker:
    kinds: Mapping[str, Kind]
    fold_case: bool = False

    def __call__(self, node: Node) -> tuple[Node, str]:
        """The node with its quoted dates as numbers, and the type of its value."""
        match node.op:
            case "name":
                kind = self.kinds[str(node.value)].type
                return node, "number" if kind == "empty" else kind
            case "number":
                return node, "number"
            case "text":
                return node._replace(value=self.word(node)), "text"
            case "call":
                return self._call(node)
            case "+" | "-" | "*" | "/" | "^":
                return node._replace(args=tuple(self.number(arg) for arg in node.args)), "number"
            case "&" | "|" | "!":
                return node._replace(args=tuple(self.truth(arg) for arg in node.args)), "boolean"
            case op if op in COMPARISONS:
                left, right = map(self, node.args)
                args = self._alike(node, left, right), self._alike(node, right, left)
                return node._replace(args=args), "boolean"
        raise FormulaError(f"{quote(text(node))} has no value here. Use columns and numbers.")

    def number(self, node: Node) -> Node:
        checked, kind = self(node)
        if kind == "text":
            raise FormulaError(
                f"{quote(text(node))} is text, but a number is needed here. A column's name goes "
                "bare or in backticks, and a column of numbers must hold nothing else."
            )
        return checked

    def truth(self, node: Node) -> Node:
        checked, kind = self(node)
        if kind != "boolean":
            raise FormulaError(
                f"{quote(text(node))} is not true or false. Compare it with something, as in "
                "age >= 18 or zone == 'west'."
            )
        return checked

    def word(self, node: Node) -> str:
        word = level_name(node.value)
        return word.lower() if self.fold_case else word

    def variable(self, node: Node) -> Variable:
        """The node as a whole variable, which may also be a factor or a basis."""
        if node.op != "call" or node.value == "I":
            checked, kind = self(node)
            label = str(node.value) if node.op == "name" else text(node)
            return Variable(label, checked, "factor" if kind in ("text", "boolean") else "number")
        if (function := str(node.value)) not in TRANSFORMS:
            offer = suggestion(function, ("I", *TRANSFORMS), "functions")
            raise FormulaError(
                f"A formula has no function {quote(function)}, and is never run as code. {offer}"
            )
        return TRANSFORMS[function].bind(node, self)

    def _call(self, node: Node) -> tuple[Node, str]:
        if node.value == "I":  # which only keeps the formula's operators out
            if len(node.args) != 1:
                raise FormulaError(f"In {quote(text(node))}, I takes exactly one argument.")
            return self(node.args[0])
        if (variable := self.variable(node)).role != "number":
            raise FormulaError(f"{quote(text(node))} must be a whole term among the predictors.")
        return variable.node, "number"

    def _alike(self, whole: Node, side: tuple[Node, str], other: tuple[Node, str]) -> Node:
        """One side of a comparison, as a value of the other's type."""
        (node, kind), wanted = side, other[1]
        is_equality = whole.op in ("==", "!=")
        if is_equality and isinstance(node.value, float) and node.value >= 2**53:
            raise FormulaError(
                "A number of 16 digits or more cannot be matched exactly. Hold such labels as text "
                "in a frame, and put the one to match in quotes."
            )
        if not is_equality and node.op == "name" and self.kinds[str(node.value)].order:
            raise FormulaError(
                f"{quote(node.value)} is categorical, so {whole.op} could mean its declared order "
                "or the alphabet's. Name the levels with == and |."
            )
        if node.op == "text" and wanted == "date":
            kinds = (self.kinds[column] for column in columns_in(other[0]))
            zone = next((each.zone for each in kinds if each.zone), None)
            if (days := parse_date(str(node.value).upper(), zone)) is None:
                raise FormulaError(f"{quote(node.value)} is not a date. Write it as '2024-03-01'.")
            return Node("number", (), days)
        if node.op == "text" and wanted == "boolean":
            if (word := str(node.value).lower()) not in ("true", "false"):
                raise FormulaError(f"In {quote(text(whole))}, compare with TRUE or FALSE.")
            return Node("number", (), float(word == "true"))
        if node.op == "number" and wanted == "text" and is_equality:
            return Node("text", (), self.word(node))
        if node.op == "text" and wanted == "number":
            raise FormulaError(f"{quote(text(whole))} compares numbers with text. Drop the quotes.")
        if kind == "date" and other[0].op not in ("name", "text") and not columns_in(other[0]):
            raise FormulaError(f"In {quote(text(whole))}, put the date in quotes: '2024-03-01'.")
        converts = node.op == "text" or (other[0].op == "number" and is_equality)
        if kind == "text" and wanted != "text" and not converts:
            raise FormulaError(f"{quote(text(whole))} compares text with numbers.")
        return node

"""Check an expression against the kinds of its columns, before any row is read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from leastwise.design.evaluate import Evaluator, kind_of
from leastwise.errors import FormulaError, listing, quote, suggestion
from leastwise.formula.syntax import COMPARISONS, CONSTANTS, Node, columns_in, number, text
from leastwise.read.batch import Batch
from leastwise.read.cells.periods import first_day
from leastwise.read.cells.zones import parse_date, utc_days
from leastwise.read.labels import level_name
from leastwise.read.source import Kind
from leastwise.transforms import TRANSFORMS, learning_calls, own_name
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
            case "word" if node.value in CONSTANTS:
                return number(CONSTANTS[str(node.value)]), "number"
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
                "bare or in backticks, and a column of numbers must hold nothing else. For periods "
                "like 2024-03, use date(column)."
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

    def constants(self, node: Node, like: Node) -> list[float]:
        """The numbers in c(...), or a lone one. Where `like` is a date, they may be dates."""

        def constant(each: Node) -> float:
            if each.op == "text" and kind_of(like, self.kinds, {}).type == "date":
                return self._days(each, like)
            checked = self.number(each)
            if not (columns_in(checked) or any(learning_calls(checked))):
                with np.errstate(all="ignore"):
                    if not math.isnan(value := float(Evaluator(Batch({}, 1), {})(checked))):
                        return value
            raise FormulaError(f"{quote(text(each))} is not a fixed number, as c(10, 20) has.")

        return [*map(constant, node.args if node.op == "vector" else [node])]

    def zone(self, node: Node) -> str | None:
        return next(filter(None, (self.kinds[column].zone for column in columns_in(node))), None)

    def variable(self, node: Node) -> Variable:
        """The node as a whole variable, which may also be a factor or a basis."""
        if node.op != "call" or node.value == "I":
            checked, kind = self(node)
            label = str(node.value) if node.op == "name" else text(node)
            return Variable(label, checked, "factor" if kind in ("text", "boolean") else "number")
        if (function := own_name(str(node.value))) not in TRANSFORMS:
            raise _unknown_function(str(node.value))
        variable = TRANSFORMS[function].bind(node._replace(value=function), self)
        return variable if function == node.value else variable._replace(label=text(node))

    def _call(self, node: Node) -> tuple[Node, str]:
        if node.value == "I":  # which only keeps the formula's operators out
            if len(node.args) != 1:
                raise FormulaError(f"In {quote(text(node))}, I takes exactly one argument.")
            return self(node.args[0])
        call = self.variable(node).node
        if not TRANSFORMS[own_name(str(node.value))].is_nestable:
            raise FormulaError(f"{quote(text(node))} must be a whole term among the predictors.")
        return call, kind_of(call, self.kinds, {}).type

    def _days(self, date: Node, like: Node) -> float:
        """A date or a period in quotes, in the time zone of another."""
        word, zone = str(date.value).upper(), self.zone(like)
        if not math.isnan(start := first_day(word)):
            return float(utc_days(np.array([start]), zone)[0])
        if (days := parse_date(word, zone)) is None:
            raise FormulaError(f"{quote(date.value)} is not a date. Write it as '2024-03-01'.")
        return days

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
            return number(self._days(node, other[0]))
        if node.op == "text" and wanted == "boolean":
            if (word := str(node.value).lower()) not in ("true", "false"):
                raise FormulaError(f"In {quote(text(whole))}, compare with TRUE or FALSE.")
            return Node("number", (), float(word == "true"))
        if node.op == "number" and wanted == "text" and is_equality:
            return Node("text", (), self.word(node))
        if node.op == "text" and wanted == "number":
            names = kind_of(other[0], self.kinds, {}).order
            if places := [
                k for k, n in enumerate(names, 1) if n.lower() == str(node.value).lower()
            ]:
                return number(places[0])
            advice = f"Its levels are {listing(names, 12)}." if names else "Drop the quotes."
            raise FormulaError(f"{quote(text(whole))} compares numbers with text. {advice}")
        if kind == "date" and other[0].op not in ("name", "text") and not columns_in(other[0]):
            raise FormulaError(f"In {quote(text(whole))}, put the date in quotes: '2024-03-01'.")
        converts = node.op == "text" or (other[0].op == "number" and is_equality)
        if kind == "text" and wanted != "text" and not converts:
            raise FormulaError(f"{quote(text(whole))} compares text with numbers.")
        return node


def _unknown_function(function: str) -> FormulaError:
    known = sorted(("I", *TRANSFORMS), key=str.lower)
    offer = suggestion(function.rpartition(".")[2], known, "functions")
    return FormulaError(
        f"A formula has no function {quote(function)}, and is never run as code. "
        + (f"{offer} " if offer.endswith("?") else "")
        + f"The functions are {listing(known, len(known))}."
    )

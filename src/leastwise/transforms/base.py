"""`Transform`: a function in a formula."""

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from leastwise.arrays import Array, Floats
from leastwise.errors import FormulaError, quote
from leastwise.formula.syntax import TRUTHS, Node, number, text
from leastwise.read.labels import Labels
from leastwise.read.source import Kind

Learned: TypeAlias = Mapping[str, tuple[Any, ...]]
"""The numbers or words that each call learned in training, by its text. They are saved."""


class Variable(NamedTuple):
    """One of the things that a formula's terms are made of."""

    label: str
    node: Node
    """Its value, checked."""
    role: Literal["number", "factor", "basis", "offset"] = "number"
    width: int = 1
    """How many columns a basis has."""
    baseline: str | None = None
    missing_level: bool = False
    min_rows: int = 0
    """A factor's levels that have fewer rows are pooled."""
    sorts_periods: bool = False
    """Whether levels that all name periods are in order of time, as they are from format 3 on."""

    @property
    def pooling(self) -> Node | None:
        """The call that learns which levels are rare."""
        return Node("call", (self.node, number(self.min_rows)), "C") if self.min_rows else None

    @property
    def column(self) -> str | None:
        """The column whose values it takes as they are, if there is one."""
        return str(self.node.value) if self.node.op == "name" else None

    @property
    def is_crossed(self) -> bool:
        """Whether it is an absorbed factor with a level for each combination of some columns."""
        return self.node.op == ":"


class Check(Protocol):
    """Checks an expression against the kinds of its columns."""

    @property
    def kinds(self) -> Mapping[str, Kind]: ...
    def __call__(self, node: Node) -> tuple[Node, str]: ...
    def variable(self, node: Node) -> Variable: ...
    def truth(self, node: Node) -> Node: ...
    def constants(self, node: Node, like: Node) -> list[float]: ...
    def zone(self, node: Node) -> str | None: ...
    def number(self, node: Node) -> Node: ...
    def word(self, node: Node) -> str: ...


class Evaluate(Protocol):
    """Gives an expression's value on some rows."""

    @property
    def learned(self) -> Learned: ...
    def __call__(self, node: Node) -> Any: ...
    def lacks(self, column: str) -> Any: ...
    def labels(self, node: Node) -> Labels: ...
    def plain(self, node: Node) -> Array: ...
    def with_errors(self, node: Node) -> Any: ...


Gather: TypeAlias = Callable[[Evaluate, Floats | None], Any]
"""From some complete rows and their frequencies to something that adds with `+`."""
Learning: TypeAlias = Generator[Gather, Any, tuple[Any, ...]]


class Transform:
    names: tuple[str, ...] = ()
    usage = ""
    """How to write it, for a message."""
    no_value = ""
    """What is wrong with an argument for which it has no value, if there is more to say."""
    is_nestable = True
    """Whether it may stand inside an expression."""
    is_affine = False
    """Whether what it learns only shifts and mixes its columns, which changes no prediction."""

    def bind(self, call: Node, check: Check) -> Variable:
        """The call as a variable, with its arguments checked. By default it takes one number."""
        return Variable(text(call), call._replace(args=(check.number(self.only_argument(call)),)))

    def kind(self, call: Node, learned: Learned) -> Kind:
        """Of its value. Numbers with an `order` count from 1, and stand for those names."""
        return Kind("number")

    def learns(self, call: Node) -> bool:
        return type(self).learn is not Transform.learn

    def learn(self, call: Node) -> Learning:
        """Yield what to gather from the training rows, receive its sum, and return what is learned.

        Each yield is a pass, which it shares with the other calls.
        """
        raise NotImplementedError

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        """Its value, or a list of them for a basis.

        Written with +, * and `primitives`, it also gives the derivative, the rounding error and
        the expression, since the arguments' values carry those along when they are wanted.
        """
        raise NotImplementedError

    def direction(self, call: Node, column: int) -> Hashable:
        """What a column adds to a model. Models that have the same directions are the same."""
        return call, column

    def arguments(self, call: Node, names: Sequence[str]) -> dict[str, Node]:
        """A call's arguments by name. The first is required."""
        plain = [arg for arg in call.args if arg.op != "keyword"]
        found = dict(zip(names, plain, strict=False))
        found |= {str(arg.value): arg.args[0] for arg in call.args if arg.op == "keyword"}
        if len(found) < len(call.args) or not plain or not set(found) <= set(names):
            raise self.misuse(call)
        return found

    def only_argument(self, call: Node) -> Node:
        if len(call.args) != 1:
            raise FormulaError(f"In {quote(text(call))}, {call.value} takes exactly one argument.")
        return call.args[0]

    def whole(self, call: Node, argument: Node, least: int, most: int) -> int:
        sign, node = (-1, argument.args[0]) if argument.op == "-" else (1, argument)
        size = node.value
        if not (isinstance(size, float) and size.is_integer() and least <= sign * size <= most):
            raise self.misuse(call)
        return sign * int(size)

    def flag(self, call: Node, argument: Node | None, default: bool = False) -> bool:
        given = float(default) if argument is None else argument.value
        if (truth := TRUTHS.get(given) if isinstance(given, str) else given) not in (0, 1):
            raise self.misuse(call)
        return bool(truth)

    def shown(self, call: Node) -> str:
        """A checked call, for a message."""
        return quote(f"{call.value}({text(call.args[0])})")

    def misuse(self, call: Node) -> FormulaError:
        return FormulaError(f"{quote(text(call))} is not a form that is known. Write {self.usage}.")

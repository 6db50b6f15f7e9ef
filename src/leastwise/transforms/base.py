"""`Transform`: a function in a formula."""

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

from leastwise.arrays import Array, Floats
from leastwise.errors import FormulaError, quote
from leastwise.formula.syntax import Node, text

Learned: TypeAlias = Mapping[str, tuple[float, ...]]
"""What each call learned in training, by its text. This is all that is saved of it."""


class Variable(NamedTuple):
    """One of the things that a formula's terms are made of."""

    label: str
    node: Node
    """Its value, checked."""
    role: Literal["number", "factor", "basis"] = "number"
    width: int = 1
    """How many columns a basis has."""
    baseline: str | None = None
    missing_level: bool = False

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

    def __call__(self, node: Node) -> tuple[Node, str]: ...
    def number(self, node: Node) -> Node: ...
    def word(self, node: Node) -> str: ...


class Evaluate(Protocol):
    """Gives an expression's value on some rows."""

    @property
    def learned(self) -> Learned: ...
    def __call__(self, node: Node) -> Any: ...
    def plain(self, node: Node) -> Array: ...
    def with_errors(self, node: Node) -> Any: ...


Gather: TypeAlias = Callable[[Evaluate, Floats | None], Any]
"""From some complete rows and their frequencies to something that adds with `+`."""
Learning: TypeAlias = Generator[Gather, Any, tuple[float, ...]]


class Transform:
    names: tuple[str, ...] = ()
    usage = ""
    """How to write it, for a message."""
    is_affine = False
    """Whether what it learns only shifts and mixes its columns, which changes no prediction."""

    def bind(self, call: Node, check: Check) -> Variable:
        """The call as a variable, with its arguments checked. By default it takes one number."""
        if len(call.args) != 1:
            raise FormulaError(f"In {quote(text(call))}, {call.value} takes exactly one argument.")
        return Variable(text(call), call._replace(args=(check.number(call.args[0]),)))

    def learns(self, call: Node) -> bool:
        return type(self).learn is not Transform.learn

    def learn(self, call: Node) -> Learning:
        """Yield what to gather from the training rows, receive its sum, and return what is learned.

        Each yield is a pass, which it shares with the other calls.
        """
        raise NotImplementedError

    def apply(self, call: Node, evaluate: Evaluate) -> Any:
        """Its value, or a list of them for a basis.

        Written with + and *, it also gives the derivative and the rounding error, since the
        arguments' values carry those along when they are wanted.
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

    def misuse(self, call: Node) -> FormulaError:
        return FormulaError(f"{quote(text(call))} is not a form that is known. Write {self.usage}.")

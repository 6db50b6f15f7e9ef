"""`Printer`: an expression as text, from a language's table of spellings."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, NamedTuple

from leastwise.errors import OptionError
from leastwise.export.expression import Expression, Value
from leastwise.formula.syntax import COMPARISONS

SIGNS = dict(zip(COMPARISONS, ("=", "<>", "<", "<=", ">", ">="), strict=True))
"""The relations, as SQL and Excel spell them."""
_INPUTS = ("number", "text", "date", "zoneless")
"""The operations that read a column, by its name."""


class Printed(NamedTuple):
    text: str
    depth: int = 0
    """How many operations are nested in it."""
    stage: int = 0
    """The length of the longest chain of named steps that it rests on."""


class Step(NamedTuple):
    name: str
    text: str
    stage: int


class Printer(ABC):
    """A part that is long and shared, or nested too deeply, becomes a step with a name."""

    spellings: ClassVar[Mapping[str, str]]
    """For each operation, with {0}, {1} and {2} for its arguments. Each binds as a call does."""
    unknown: str
    deepest = 12
    longest: float = math.inf
    """Of a text. Beyond it, the arguments become steps."""
    most_repeated = 0
    """How many characters may be spent on repeating a part rather than naming it."""

    def __init__(self) -> None:
        self.steps: list[Step] = []
        self._uses: Counter[Expression] = Counter()
        self._printed: dict[Expression, Printed] = {}

    def print(self, values: Iterable[Value]) -> list[str]:
        """They may refer to `steps`, in which each comes after those that it refers to."""
        values = list(values)
        for value in values:
            self._count(value, 1)
        return [self._print(value).text for value in values]

    @abstractmethod
    def text(self, text: str) -> str: ...

    @abstractmethod
    def lookup(
        self, key: str, default: float, keys: tuple[Any, ...], values: tuple[float, ...]
    ) -> str:
        """The keys ascend."""

    @abstractmethod
    def step(
        self, x: str, breaks: tuple[float, ...], values: tuple[float, ...], right: bool
    ) -> str: ...

    def column(self, name: str) -> str:
        return self.text(name)

    def number(self, number: float) -> str:
        return repr(number)

    def step_name(self, index: int) -> str:
        return f"v{index + 1}"

    def repeats(self, expression: Expression, place: int) -> int:
        """How often its spelling holds the argument at this place."""
        return self.spellings.get(expression.op, "").count(f"{{{place}}}") or 1

    def constant(self, value: float | str) -> str:
        if isinstance(value, str):
            return self.text(value)
        return self.unknown if math.isnan(value) else self.number(max(-1e307, min(value, 1e307)))

    def spell(self, expression: Expression, args: list[str]) -> str:
        match expression.op, expression.args:
            case "+", _:
                signed = (f" - {a[1:]}" if a.startswith("-") else f" + {a}" for a in args[1:])
                return f"({args[0]}{''.join(signed)})"
            case "*", _:
                return f"({args[0]} * {args[1]})"
            case "-", _:
                return f"(-{args[0]})"
            case "lookup", (_, default, keys, values):
                return self.lookup(args[0], default, keys, values)
            case "step" | "step right", (_, breaks, values):
                return self.step(args[0], breaks, values, expression.op == "step right")
        if expression.op not in self.spellings:
            raise OptionError(
                f"{type(self).__name__} puts text in another order, so it cannot work out this "
                f"formula's {expression.op.removeprefix('text ')}. Name the levels with == and |."
            )
        return self.spellings[expression.op].format(*args)

    def _count(self, value: Value, uses: int) -> None:
        if isinstance(value, Expression):
            if value not in self._uses:
                for place, arg in enumerate(value.args):
                    self._count(arg, self.repeats(value, place))
            self._uses[value] += uses

    def _print(self, value: Value) -> Printed:
        if not isinstance(value, Expression):
            return Printed(self.constant(value if isinstance(value, str) else float(value)))
        if value not in self._printed:
            operands = [arg for arg in value.args if not isinstance(arg, tuple)]
            if value.op in _INPUTS:
                printed = Printed(self.spell(value, [self.column(operands[0])]), 1)
            elif len((printed := self._spelled(value, operands)).text) > self.longest:
                for operand in operands:
                    self._name(operand)
                printed = self._spelled(value, operands)
            self._printed[value] = printed
            is_repeated = (self._uses[value] - 1) * len(printed.text) > self.most_repeated
            if is_repeated or printed.depth >= self.deepest:
                self._name(value)
        return self._printed[value]

    def _spelled(self, expression: Expression, operands: list[Value]) -> Printed:
        texts, depths, stages = zip(*map(self._print, operands), strict=True)
        return Printed(self.spell(expression, [*texts]), max(depths) + 1, max(stages))

    def _name(self, value: Value) -> None:
        if isinstance(value, Expression) and (printed := self._printed[value]).depth:
            self.steps.append(Step(self.step_name(len(self.steps)), printed.text, printed.stage))
            self._printed[value] = Printed(self.steps[-1].name, 0, printed.stage + 1)

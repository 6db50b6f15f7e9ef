"""`Printer`: an expression as text, from a language's table of spellings."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from leastwise.export.expression import Expression, Value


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

    spellings: Mapping[str, str]
    """For each operation, with {0}, {1} and {2} for its arguments. Each binds as a call does."""
    unknown: str
    deepest = 12
    longest: float = math.inf
    """Of an argument's text."""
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
        self, key: str, default: str, keys: tuple[Any, ...], values: tuple[float, ...]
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
        return self.unknown if math.isnan(value) else self.number(max(-1e308, min(value, 1e308)))

    def spell(self, expression: Expression, args: list[str]) -> str:
        match expression.op, expression.args:
            case "+", _:
                signed = (f" - {a[1:]}" if a.startswith("-") else f" + {a}" for a in args[1:])
                return f"({args[0]}{''.join(signed)})"
            case "*", _:
                return f"({args[0]} * {args[1]})"
            case "-", _:
                return f"(-{args[0]})"
            case "lookup", (_, _, keys, values):
                return self.lookup(args[0], args[1], keys, values)
            case "step" | "step right", (_, breaks, values):
                return self.step(args[0], breaks, values, expression.op == "step right")
            case "number" | "text" | "date" | "zoneless", (name,):
                args = [self.column(name)]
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
            args = [self._print(arg) for arg in value.args if not isinstance(arg, tuple)]
            text = self.spell(value, [arg.text for arg in args])
            depth, stage = 1 + max(a.depth for a in args), max(a.stage for a in args)
            is_repeated = (self._uses[value] - 1) * len(text) > self.most_repeated
            if is_repeated or depth >= self.deepest or len(text) > self.longest:
                self.steps.append(Step(self.step_name(len(self.steps)), text, stage))
                text, depth, stage = self.steps[-1].name, 0, stage + 1
            self._printed[value] = Printed(text, depth, stage)
        return self._printed[value]

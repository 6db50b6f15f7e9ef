"""R's algebra of terms: what `+ - : * / ^ . 0 1` make of a formula's right-hand side.

A term is a set of variables, held as the bits of an integer.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from operator import or_

from leastwise.errors import FormulaError, quote
from leastwise.formula.syntax import Node, text

MOST_TERMS = 20_000
_MOST_STEPS = 2_000_000


@dataclass
class Expansion:
    dot: Sequence[Node]
    """The variables that `.` stands for."""
    variables: dict[Node, int] = field(default_factory=dict)
    """Each variable's bit, in order of first mention."""
    intercept: bool = True
    _steps: int = 0

    def terms(self, node: Node) -> list[int]:
        """The terms of a right-hand side, main effects first."""
        return sorted(self._expand(node, True), key=int.bit_count)

    def _expand(self, node: Node, adding: bool) -> list[int]:
        match node.op:
            case "name" | "call":
                return [1 << self.variables.setdefault(node, len(self.variables))]
            case "dot":
                return self._distinct(self._expand(each, adding)[0] for each in self.dot)
            case "number" if node.value in (0, 1):
                self.intercept = (node.value == 1) == adding
                return []
            case "-":
                self._expand(node.args[0], not adding)
                return []
            case "+":
                return self._sum(node.args, adding)
            case "^":
                return self._power(node, self._expand(node.args[0], adding))
            case ":" | "*" | "/":
                left, right = (self._expand(arg, adding) for arg in node.args)
                if not (left and right):
                    raise FormulaError(_needs_arithmetic(node))
                if node.op == "/":
                    return self._distinct([*left, *self._crossed([reduce(or_, left)], right)])
                both = self._crossed(left, right)
                return both if node.op == ":" else self._distinct([*left, *right, *both])
            case "text":
                raise FormulaError(f"Write {quote(node.value)} in backticks, not in quotes.")
        raise FormulaError(_needs_arithmetic(node))

    def _sum(self, parts: Sequence[Node], adding: bool) -> list[int]:
        terms: dict[int, None] = {}
        for part in parts:
            if part.op == "-":
                for term in self._expand(part.args[0], not adding):
                    terms.pop(term, None)
            else:
                terms |= dict.fromkeys(self._expand(part, adding))
        return self._distinct(terms)

    def _power(self, node: Node, base: list[int]) -> list[int]:
        power = node.args[1].value
        if len(base) < 2 and not (base and base[0].bit_count() > 1) and node.args[0].op != "dot":
            raise FormulaError(
                f"In a formula, {text(node)} means crossing a term with itself, which adds "
                f"nothing. For the power, write I({text(node)})."
            )
        if not isinstance(power, float) or power < 1 or not power.is_integer():
            raise FormulaError(_needs_arithmetic(node))
        terms = base
        for _ in range(min(int(power), len(base)) - 1):
            terms = self._crossed(base, terms)
        return terms

    def _crossed(self, left: list[int], right: list[int]) -> list[int]:
        return self._distinct(a | b for a in left for b in right)

    def _distinct(self, terms: Iterable[int]) -> list[int]:
        found: dict[int, None] = {}
        for term in terms:
            found[term] = None
            self._steps += 1
            if len(found) > MOST_TERMS or self._steps > _MOST_STEPS:
                raise FormulaError(
                    f"The formula expands to too many terms: the limit is {MOST_TERMS:,}. "
                    "Cross fewer of them."
                )
        return list(found)


def _needs_arithmetic(node: Node) -> str:
    shown, wrapped = quote(text(node)), quote(f"I({text(node)})")
    return f"{shown} is not a term. For arithmetic or a comparison, write {wrapped}."


def bits(term: int) -> list[int]:
    found = []
    while term:
        found.append((term & -term).bit_length() - 1)
        term &= term - 1
    return found


def full_factors(terms: Sequence[int], factors: int, intercept: bool) -> list[int]:
    """For each term, the factors that keep their baseline, as no earlier term stands in for it."""
    full = []
    seen = {0}
    for term in terms:
        margins = {1 << bit: term & ~(1 << bit) for bit in bits(term & factors)}
        lacking = (
            factor
            for factor, margin in margins.items()
            if margin not in seen and all(margin & ~earlier for earlier in seen)
        )
        full.append(sum(lacking))
        seen.add(term)
    if not intercept:
        first = next((i for i, term in enumerate(terms) if term & factors), None)
        if first is not None:
            full[first] |= 1 << bits(terms[first] & factors)[0]
    return full

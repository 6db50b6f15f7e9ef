"""Parse formulas and conditions, with R's operators and precedence. Nothing is ever evaluated."""

import math
import re
from functools import cache, lru_cache
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput

from leastwise.errors import FormulaError, printable, quote
from leastwise.formula.syntax import NAME, Node

MOST_CHARACTERS = 100_000
MOST_NESTING = 50

_GRAMMAR = rf"""
?start: either | either TILDE either -> binary
?either: both | either OR both -> binary
?both: negation | both AND negation -> binary
?negation: comparison | NOT negation -> unary
?comparison: sum | sum COMPARE sum -> binary
?sum: product (SIGN product)*
?product: interaction | product TIMES interaction -> binary
?interaction: signed | interaction COLON signed -> binary
?signed: power | SIGN signed -> unary
?power: atom | atom POWER signed -> binary
?atom: NUMBER -> number | TEXT -> text | NAME -> name | BACKTICKED -> name | "(" either ")"
     | NAME "(" (argument ("," argument)*)? ")" -> call
     | "[" either ("," either)* "]" -> vector
?argument: either | NAME "=" either -> keyword

TILDE: "~"
OR: /\|\|?/
AND: /&&?/
NOT: "!"
COMPARE.2: /[=!<>]=|[<>]/
SIGN: /[-+]/
TIMES: /[*\/]/
COLON: ":"
POWER.2: /\^|\*\*/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?/
TEXT: /"(\\.|[^"\\])*"|'(\\.|[^'\\])*'/
BACKTICKED: /`(\\.|[^`\\])*`/
NAME: /{NAME}/
%ignore /\s+/
"""


def _unquoted(token: str) -> str:
    return re.sub(r"""\\([\\`"'])""", r"\1", token[1:-1])


class _Builder(Transformer[Token, Node]):
    def binary(self, parts: list[Any]) -> Node:
        op = {"**": "^", "||": "|", "&&": "&"}.get(parts[1], str(parts[1]))
        return Node(op, (parts[0], parts[2]))

    def unary(self, parts: list[Any]) -> Node:
        operand: Node = parts[1]
        return operand if parts[0] == "+" else Node(str(parts[0]), (operand,))

    def sum(self, parts: list[Any]) -> Node:
        rest = (self.unary(parts[i : i + 2]) for i in range(1, len(parts), 2))
        return Node("+", (parts[0], *rest))

    def number(self, parts: list[Token]) -> Node:
        if math.isinf(float(parts[0])):
            raise FormulaError(f"The number {quote(parts[0])} is too large.")
        return Node("number", (), float(parts[0]))

    def text(self, parts: list[Token]) -> Node:
        return Node("text", (), _unquoted(parts[0]))

    def name(self, parts: list[Token]) -> Node:
        if parts[0] == ".":
            return Node("dot")
        return Node("name", (), _unquoted(parts[0]) if parts[0][0] == "`" else str(parts[0]))

    def call(self, parts: list[Any]) -> Node:
        if parts[0] == "c":
            return self.vector(parts[1:])
        return Node("call", tuple(parts[1:]), str(parts[0]))

    def vector(self, parts: list[Any]) -> Node:
        return Node("vector", tuple(parts))

    def keyword(self, parts: list[Any]) -> Node:
        return Node("keyword", (parts[1],), str(parts[0]))


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


@lru_cache(128)
def parse(source: str, what: str = "formula") -> Node:
    if len(source) > MOST_CHARACTERS:
        raise FormulaError(
            f"The {what} is over {MOST_CHARACTERS:,} characters. Use . for all the other columns."
        )
    try:
        tree: Any = _parser().parse(source)
    except UnexpectedInput as error:
        ended = getattr(getattr(error, "token", None), "type", "") == "$END"
        at = len(source) if ended else error.pos_in_stream or 0
        raise FormulaError(_syntax_message(source, at, what)) from None
    level: list[Node] = [tree]
    for _ in range(MOST_NESTING):
        level = [arg for node in level for arg in node.args]
    if level:
        raise FormulaError(f"The {what} nests more than {MOST_NESTING} deep. Simplify it.")
    return tree  # type: ignore[no-any-return]


def _syntax_message(source: str, at: int, what: str) -> str:
    before, after = printable(source[max(at - 40, 0) : at]), printable(source[at : at + 30])
    if not after:
        problem, hint = "it ends too soon", "Finish it, and close every bracket."
    else:
        problem = f"{quote(source[at])} is unexpected"
        hint = (
            "Write a name that has spaces or symbols in backticks, like `Body Mass (g)`. A shell "
            f"keeps them only if the {what} is in single quotes."
        )
        hint = "To compare, write ==." if source[at] == "=" and what == "condition" else hint
        if re.match(r"(and|or|not|in)\b|%in%", source[at:]):
            hint = "Write & for and, | for or and ! for not; and for in, x == 'a' | x == 'b'."
    return (
        f"The {what} cannot be read at position {at + 1}: {problem}.\n"
        f"  {before}{after}\n  {' ' * len(before)}^\n{hint}"
    )

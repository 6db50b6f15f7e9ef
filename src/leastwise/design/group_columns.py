"""Bind a formula for many fits: with columns that group the rows, and perhaps several targets."""

from collections.abc import Sequence
from dataclasses import replace

from leastwise.design.bind import Bound, bind
from leastwise.errors import FormulaError, OptionError, quote
from leastwise.formula.grammar import parse
from leastwise.formula.syntax import Node, backticked, columns_in, text
from leastwise.options.roles import Roles
from leastwise.read.source import Source


def bind_grouped(source: Source, formula: str, roles: Roles, by: Sequence[str]) -> list[Bound]:
    """One for each target. The group columns are read as labels, and `.` leaves them out."""
    clusters = tuple(dict.fromkeys(map(source.match, roles.cluster)))
    targets, right = _sides(formula) if formula not in source.names else ([], "")
    formulas = [formula]
    if len(targets) > 1:
        formulas = [f"{text(target)} ~ {right}" for target in targets]
        if len(set(formulas)) < len(formulas):
            raise FormulaError("A target is named twice. Name each once.")
    found = []
    for index, each in enumerate(formulas):
        others = [
            name for i, other in enumerate(targets) if i != index for name in columns_in(other)
        ]
        named = (*clusters, *by)
        bound = bind(source, each, roles._replace(cluster=named))
        if taken := [name for name in map(source.match, others) if name in bound.from_dot]:
            each += "".join(f" - {backticked(name)}" for name in taken)
            bound = bind(source, each, roles._replace(cluster=named))
        found.append(bound._replace(spec=replace(bound.spec, cluster=clusters)))
    return found


def group_columns(source: Source, by: Sequence[object]) -> tuple[str, ...]:
    if others := [name for name in by if not isinstance(name, str)]:
        raise OptionError(f"by takes the names of columns, not {quote(others[0])}.")
    return tuple(dict.fromkeys(source.match(str(name)) for name in by))


def _sides(formula: str) -> tuple[Sequence[Node], str]:
    """The targets of `a + b ~ x` or of R's `cbind(a, b) ~ x`, and the right side."""
    if "~" not in formula or (tree := parse(formula)).op != "~":
        return [], ""
    left, right = tree.args
    is_several = left.op == "+" or (left.op == "call" and left.value == "cbind")
    if is_several and any(each.op == "-" for each in left.args):
        raise FormulaError(f"For a difference as the target, write I({text(left)}).")
    return left.args if is_several else [left], text(right)

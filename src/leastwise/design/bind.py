"""Bind a formula, and the options that name columns, to a source."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain
from typing import NamedTuple

from leastwise.design.check import Checker
from leastwise.design.dot import dot_columns
from leastwise.design.fill import filling
from leastwise.design.spec import Spec, Term
from leastwise.design.variables import absorbed_of, predictor_of, target_of
from leastwise.errors import DataError, FormulaError, OptionError, quote
from leastwise.formula.syntax import (
    CONSTANTS,
    TRUTHS,
    Node,
    backticked,
    columns_in,
    name,
    text,
    walk,
)
from leastwise.formula.terms import MOST_TERMS, Expansion, bits, full_factors
from leastwise.options.roles import Roles
from leastwise.read.source import Kind, Source
from leastwise.transforms import learning_calls
from leastwise.transforms.base import Variable
from leastwise.transforms.factor import Factor


class Bound(NamedTuple):
    spec: Spec
    notes: tuple[str, ...] = ()
    from_dot: tuple[str, ...] = ()
    """The columns that `.` brought in."""


@dataclass(frozen=True, eq=False)
class _Expanded:
    """A formula as terms, before the kinds of its columns are known."""

    formula: str
    nodes: Sequence[Node]
    """The target first."""
    terms: Sequence[int]
    intercept: bool
    absorbed: Sequence[Node] = ()
    notes: tuple[str, ...] = ()

    @cached_property
    def columns(self) -> tuple[str, ...]:
        nodes = (*self.nodes, *self.absorbed)
        return tuple(dict.fromkeys(column for node in nodes for column in columns_in(node)))

    @cached_property
    def labels(self) -> set[str]:
        """The columns that only tell groups apart. Any other use decides a column's kind."""
        absorbed = {column for node in self.absorbed for column in columns_in(node)}
        others = {column for node in self.nodes if not _labels(node) for column in columns_in(node)}
        return absorbed.union(*map(_labels, self.nodes)) - others


def bind_all(source: Source, target: str, roles: Roles) -> Bound:
    """Regress the target on every column that has no other role."""
    roles = _matched(roles, source)
    return Bound(_bound(_of_columns(source.names, target, roles), source, roles))


def bind(source: Source, formula: str, roles: Roles) -> Bound:
    roles = _matched(roles, source)
    target, right = _sides(formula, source)
    from_dot, notes = list[str](), list[str]()
    if _has_dot(right):
        own, absorbed = _predictors_and_absorbed(right)
        taken = {column for node in (target, *absorbed) for column in columns_in(node)}
        from_dot, notes = dot_columns(source, taken, roles.columns, _removed(own), _labels(own))
    expanded = _expanded(target, right, tuple(from_dot), roles.intercept)
    spec = _bound(expanded, source, roles)
    used = set(spec.predictors) if from_dot else ()
    return Bound(spec, (*notes, *expanded.notes), tuple(c for c in from_dot if c in used))


def _bound(expanded: _Expanded, source: Source, roles: Roles) -> Spec:
    columns, labels, where = expanded.columns, expanded.labels, _condition(roles, source)
    if more := (*columns_in(where), *roles.columns, *roles.complete):
        others = {roles.weights, roles.frequency, roles.time}
        labels = (labels | set(roles.cluster) - set(columns)) - others
        columns = tuple(dict.fromkeys((*columns, *more)))
    return _spec(expanded, where, tuple(source.kinds(columns, labels).items()), roles)


@lru_cache(32)
def _of_columns(names: tuple[str, ...], target: str, roles: Roles) -> _Expanded:
    taken = {target, *roles.columns}
    predictors = [name(column) for column in names if column not in taken]
    if len(predictors) > MOST_TERMS:
        raise DataError(f"X has {len(predictors):,} columns, and the limit is {MOST_TERMS:,}.")
    right = " + ".join(map(text, predictors)) or "1"
    formula = f"{backticked(target)} ~ {right}{'' if roles.intercept else ' - 1'}"
    terms = [2 << bit for bit in range(len(predictors))]
    return _Expanded(formula, [name(target), *predictors], terms, roles.intercept)


@lru_cache(32)
def _expanded(target: Node, right: Node, dot: tuple[str, ...], intercept: bool) -> _Expanded:
    formula = text(Node("~", (target, right))) + ("" if intercept else " - 1")
    right, absorbed = _predictors_and_absorbed(right)
    expansion, notes = Expansion([*map(name, dot)], {target: 0}), []
    terms = expansion.terms(right)
    if 1 in terms:
        terms.remove(1)
        notes.append(f"The target, {quote(text(target))}, is left out of the predictors.")
    if any(term & 1 for term in terms):
        raise FormulaError(f"The target, {quote(text(target))}, cannot be in an interaction.")
    intercept &= expansion.intercept
    if absorbed and not intercept:
        raise FormulaError("Absorbed effects already include the intercept. Do not remove it.")

    # A variable that was only subtracted is not read, and so costs no rows.
    written = list(expansion.variables)
    live = sorted({0, *chain.from_iterable(map(bits, terms))})
    place = {bit: index for index, bit in enumerate(live)}
    terms = [sum(1 << place[bit] for bit in bits(term)) for term in terms]
    nodes = [written[bit] for bit in live]
    return _Expanded(formula, nodes, terms, intercept, absorbed, tuple(notes))


def _predictors_and_absorbed(right: Node) -> tuple[Node, Sequence[Node]]:
    if right.op != "|":
        return right, ()
    own, absorbed = right.args
    return own, absorbed.args if absorbed.op == "+" else (absorbed,)


@lru_cache(32)
def mentioned(formula: str) -> tuple[str, ...]:
    """The names in a formula, before any source is open. It may itself be one."""
    if "~" not in formula:
        return (formula,)
    from leastwise.formula.grammar import parse

    try:
        return columns_in(parse(formula))
    except FormulaError:
        return (formula,)


def _sides(formula: str, source: Source) -> tuple[Node, Node]:
    if formula in source.names:
        return name(formula), Node("dot")
    if not any(sign in formula for sign in "~(`"):
        return name(source.match(formula.strip())), Node("dot")
    from leastwise.formula.grammar import parse  # a bare name does not wait for the parser

    try:
        tree = _resolved(parse(formula), source)
    except FormulaError:
        if "~" in formula:
            raise
        tree = name(source.match(formula))
    for side in tree.args if tree.op == "~" else (tree,):
        for term in side.args if side.op in "+*:" else (side,):
            _refuse_number_for_name(term, source)
    return (tree.args[0], tree.args[1]) if tree.op == "~" else (tree, Node("dot"))


def _refuse_number_for_name(term: Node, source: Source) -> None:
    """A term with no column, such as 2014 or log(2014), in a table whose columns are years."""
    for node in walk(term) if not columns_in(term) else ():
        if node.op == "number" and node.value not in (0, 1) and text(node) in source.names:
            raise FormulaError(f"{text(node)} is a number. For that column, write `{text(node)}`.")


def _condition(roles: Roles, source: Source) -> Node | None:
    if roles.where is None:
        return None
    from leastwise.formula.grammar import parse

    return _resolved(parse(roles.where, "condition"), source)


def _resolved(node: Node, source: Source) -> Node:
    """The tree with each name as the source spells it."""
    if node.op == "keyword" and node.args[0].op == "name":  # as in raw=TRUE, which is no column
        return node._replace(args=(node.args[0]._replace(op="word"),))
    if node.op in ("==", "!=") and node.args[1].op == "name":
        left, right = _resolved(node.args[0], source), node.args[1]
        try:
            return node._replace(args=(left, _resolved(right, source)))
        except FormulaError as error:
            hint = f"To compare with text, put it in quotes: {node.op} {quote(right.value)}."
            raise FormulaError(f"{error} {hint}") from None
    if node.op != "name":
        return node._replace(args=tuple(_resolved(arg, source) for arg in node.args))
    word = str(node.value)
    if word not in source.names and word in CONSTANTS:
        return node._replace(op="word")
    if word not in source.names and len(word) > 1 and word in TRUTHS:
        return Node("number", (), TRUTHS[word])
    return name(source.match(word))


def _matched(roles: Roles, source: Source) -> Roles:
    """With each name as the source spells it."""
    if not (roles.columns or roles.complete):
        return roles

    def match(column: str | None) -> str | None:
        return None if column is None else source.match(column)

    for column in roles.cluster:
        parts = [part.strip() for part in str(column).replace("+", ",").split(",")]
        if column not in source.names and len(parts) == 2 and set(parts) <= set(source.names):
            raise OptionError(
                f"There is no column {quote(column)}. To cluster by both, give --cluster twice "
                f"(cluster={parts} in Python)."
            )
    return roles._replace(
        weights=match(roles.weights),
        frequency=match(roles.frequency),
        time=match(_time_column(roles.time, source)),
        cluster=tuple(dict.fromkeys(map(source.match, roles.cluster))),
        complete=tuple(source.match(str(column)) for column in roles.complete),
    )


def _time_column(time: str | None, source: Source) -> str | None:
    """Periods are read as dates with or without date()."""
    if time and time not in source.names and time.startswith("date(") and time.endswith(")"):
        return time[5:-1].strip().strip("`")
    return time


def _labels(node: Node) -> set[str]:
    """The columns that `C` or `factor` is called on."""
    if node.op == "call" and node.value in Factor.names and node.args:
        return set(columns_in(node.args[0])) if node.args[0].op == "name" else _labels(node.args[0])
    return set().union(*map(_labels, node.args))


def _removed(right: Node) -> set[str]:
    """The columns that `y ~ . - a - b` takes away, which then need not be readable."""
    if right.op != "+" or any(arg.op != "dot" and _has_dot(arg) for arg in right.args):
        return set()
    after = right.args[max((i for i, arg in enumerate(right.args) if arg.op == "dot"), default=0) :]
    return {str(a.args[0].value) for a in after if a.op == "-" and a.args[0].op == "name"}


def _has_dot(node: Node) -> bool:
    return node.op == "dot" or any(map(_has_dot, node.args))


@lru_cache(32)
def _spec(
    expanded: _Expanded, where: Node | None, found: tuple[tuple[str, Kind], ...], roles: Roles
) -> Spec:
    nodes, terms, kinds = expanded.nodes, expanded.terms, dict(found)
    check = Checker(kinds, roles.fold_case)
    variables = (target_of(nodes[0], check), *(predictor_of(node, check) for node in nodes[1:]))
    if sum(math.prod(variables[i].width for i in bits(term)) for term in terms) > MOST_TERMS:
        raise FormulaError(
            f"The polynomials or splines make over {MOST_TERMS:,} columns. Cross fewer."
        )
    terms = _without_offsets(terms, variables)
    factors = sum(1 << i for i, variable in enumerate(variables) if variable.role == "factor")
    full = full_factors(terms, factors, expanded.intercept)
    for column in (roles.weights, roles.frequency):
        if column is not None and kinds[column].type == "text":
            raise OptionError(f"Column {quote(column)} is text, but weights are numbers.")
    where = None if where is None else check.truth(where)
    for call in learning_calls(where):
        raise FormulaError(
            f"A condition cannot use {call.value}(), which learns from the rows it picks."
        )
    spec = Spec(
        expanded.formula,
        variables,
        tuple(Term(tuple(bits(t)), tuple(bits(f))) for t, f in zip(terms, full, strict=True)),
        expanded.intercept,
        kinds,
        absorbed_of(expanded.absorbed, check),
        where,
        roles.weights,
        roles.frequency,
        roles.cluster,
        roles.time,
        roles.complete,
    )
    return filling(spec) if roles.fills else spec


def _without_offsets(terms: Sequence[int], variables: Sequence[Variable]) -> list[int]:
    offsets = sum(1 << i for i, variable in enumerate(variables) if variable.role == "offset")
    if any(term & offsets and term.bit_count() > 1 for term in terms):
        raise FormulaError("An offset cannot be in an interaction. Add it by itself, with +.")
    return [term for term in terms if not term & offsets]

"""Bind a formula, and the options that name columns, to a source."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain

from leastwise.design.check import Checker
from leastwise.design.dot import dot_columns
from leastwise.design.spec import Spec, Term
from leastwise.design.variables import TRUTHS, absorbed_of, predictor_of, target_of
from leastwise.errors import DataError, FormulaError, OptionError, quote
from leastwise.formula.syntax import Node, columns_in, name, text, walk
from leastwise.formula.terms import MOST_TERMS, Expansion, bits, full_factors
from leastwise.read.source import Kind, Source


@dataclass(frozen=True)
class Roles:
    """What the options say of the columns, as the user typed it."""

    where: str | None = None
    weights: str | None = None
    frequency: str | None = None
    cluster: tuple[str, ...] = ()
    time: str | None = None
    complete: tuple[str, ...] = ()
    intercept: bool = True
    fold_case: bool = False


@dataclass(frozen=True)
class Bound:
    spec: Spec
    notes: list[str] = field(default_factory=list)
    from_dot: tuple[str, ...] = ()
    """The columns that `.` brought in."""


def bind_all(source: Source, target: str, roles: Roles) -> Bound:
    """Regress the target on every column that has no other role."""
    roles = _matched(roles, source)
    taken = {target, *_named_by(roles)}
    predictors = [column for column in source.names if column not in taken]
    where = _condition(roles, source)
    used = (target, *predictors, *_named_by(roles), *columns_in(where))
    return Bound(_of_columns(tuple(source.kinds(used).items()), len(predictors), where, roles))


@lru_cache(32)
def _of_columns(
    kinds: tuple[tuple[str, Kind], ...], count: int, where: Node | None, roles: Roles
) -> Spec:
    target, *predictors = (name(column) for column, _ in kinds[: count + 1])
    if count > MOST_TERMS:
        raise DataError(f"X has {count:,} columns, and the limit is {MOST_TERMS:,}.")
    right = " + ".join(map(text, predictors)) or "1"
    formula = f"{text(target)} ~ {right}{'' if roles.intercept else ' - 1'}"
    terms = [1 << bit for bit in range(1, count + 1)]
    return _spec(formula, [target, *predictors], terms, (), where, dict(kinds), roles)


def bind(source: Source, formula: str, roles: Roles) -> Bound:
    roles = _matched(roles, source)
    target, right = _sides(formula, source)
    shown = text(Node("~", (target, right))) + ("" if roles.intercept else " - 1")
    absorbed: Sequence[Node] = ()
    if right.op == "|":
        right, groups = right.args
        absorbed = groups.args if groups.op == "+" else (groups,)
    notes: list[str] = []
    from_dot: list[str] = []

    def dot() -> list[Node]:
        if not from_dot:
            taken = {column for node in (target, *absorbed) for column in columns_in(node)}
            removed = _removed(right)
            columns, note = dot_columns(source, taken, _named_by(roles), removed, _labels(right))
            from_dot.extend(columns)
            notes.extend(note)
        return [name(column) for column in from_dot]

    expansion = Expansion(dot, {target: 0})
    terms = expansion.terms(right)
    if 1 in terms:
        terms.remove(1)
        notes.append(f"The target, {quote(text(target))}, is left out of the predictors.")
    if any(term & 1 for term in terms):
        raise FormulaError(f"The target, {quote(text(target))}, cannot be in an interaction.")
    if absorbed and not (expansion.intercept and roles.intercept):
        raise FormulaError("Absorbed effects already include the intercept. Do not remove it.")
    roles = replace(roles, intercept=expansion.intercept and roles.intercept)

    # A variable that was only subtracted is not read, and so costs no rows.
    mentioned = list(expansion.variables)
    live = sorted({0, *chain.from_iterable(map(bits, terms))})
    place = {bit: index for index, bit in enumerate(live)}
    terms = [sum(1 << place[bit] for bit in bits(term)) for term in terms]
    nodes = [mentioned[bit] for bit in live]
    where = _condition(roles, source)
    columns = [column for node in (*nodes, *absorbed, where) for column in columns_in(node)]
    labels = _labels(right) | {c for node in absorbed for c in columns_in(node)} | {*roles.cluster}
    kinds = source.kinds(
        list(dict.fromkeys([*columns, *_named_by(roles), *roles.complete])), labels
    )
    spec = _spec(shown, nodes, terms, absorbed, where, kinds, roles)
    return Bound(spec, notes, tuple(column for column in from_dot if column in spec.predictors))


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
    if node.op != "name":
        return node._replace(args=tuple(_resolved(arg, source) for arg in node.args))
    word = str(node.value)
    if word not in source.names and (word == "pi" or (len(word) > 1 and word in TRUTHS)):
        return Node("number", (), TRUTHS.get(word, math.pi))
    return name(source.match(word))


def _matched(roles: Roles, source: Source) -> Roles:
    if not _named_by(roles):
        return roles
    weights, frequency, time = (
        None if column is None else source.match(column)
        for column in (roles.weights, roles.frequency, roles.time)
    )
    cluster = tuple(dict.fromkeys(map(source.match, roles.cluster)))
    return replace(roles, weights=weights, frequency=frequency, cluster=cluster, time=time)


def _named_by(roles: Roles) -> tuple[str, ...]:
    columns = (roles.weights, roles.frequency, *roles.cluster, roles.time)
    return tuple(column for column in columns if column is not None)


def _labels(node: Node) -> set[str]:
    """The columns that `C` or `factor` is called on."""
    if node.op == "call" and node.value in ("C", "factor") and node.args:
        return set(columns_in(node.args[0])) if node.args[0].op == "name" else set()
    return set().union(*map(_labels, node.args))


def _removed(right: Node) -> set[str]:
    """The columns that `y ~ . - a - b` takes away, which then need not be readable."""
    if right.op != "+" or any(arg.op != "dot" and _has_dot(arg) for arg in right.args):
        return set()
    after = right.args[max((i for i, arg in enumerate(right.args) if arg.op == "dot"), default=0) :]
    return {str(a.args[0].value) for a in after if a.op == "-" and a.args[0].op == "name"}


def _has_dot(node: Node) -> bool:
    return node.op == "dot" or any(map(_has_dot, node.args))


def _spec(
    formula: str,
    nodes: Sequence[Node],
    terms: Sequence[int],
    absorbed: Iterable[Node],
    where: Node | None,
    kinds: dict[str, Kind],
    roles: Roles,
) -> Spec:
    check = Checker(kinds, roles.fold_case)
    variables = (target_of(nodes[0], check), *(predictor_of(node, check) for node in nodes[1:]))
    if sum(math.prod(variables[i].degree for i in bits(term)) for term in terms) > MOST_TERMS:
        raise FormulaError(f"The polynomials make over {MOST_TERMS:,} columns. Cross fewer.")
    factors = sum(1 << i for i, variable in enumerate(variables) if variable.role == "factor")
    full = full_factors(terms, factors, roles.intercept)
    for column in (roles.weights, roles.frequency, roles.time):
        if column is not None and kinds[column].type == "text":
            raise OptionError(f"Column {quote(column)} is text, but weights and times are not.")
    return Spec(
        formula,
        variables,
        tuple(Term(tuple(bits(t)), tuple(bits(f))) for t, f in zip(terms, full, strict=True)),
        roles.intercept,
        kinds,
        absorbed_of(absorbed, check),
        None if where is None else check.truth(where),
        roles.weights,
        roles.frequency,
        roles.cluster,
        roles.time,
        roles.complete,
    )

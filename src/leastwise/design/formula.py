"""Bind a formula, and the options that name columns, to a source."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain

from leastwise.design.check import Checker
from leastwise.design.dot import dot_columns
from leastwise.design.evaluate import MOST_DEGREE
from leastwise.design.spec import Spec, Term, Variable
from leastwise.design.syntax import Node, backticked, columns_in, name, text, walk
from leastwise.design.terms import MOST_TERMS, Expansion, bits, full_factors
from leastwise.errors import DataError, FormulaError, OptionError, quote
from leastwise.read.source import Kind, Source

_TRUTHS = {"TRUE": 1.0, "True": 1.0, "true": 1.0, "T": 1.0}
_TRUTHS |= {"FALSE": 0.0, "False": 0.0, "false": 0.0, "F": 0.0}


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


def _sides(formula: str, source: Source) -> tuple[Node, Node]:
    if formula in source.names:
        return name(formula), Node("dot")
    if not any(sign in formula for sign in "~(`"):
        return name(source.match(formula.strip())), Node("dot")
    from leastwise.design.grammar import parse  # a bare name does not wait for the parser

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
    from leastwise.design.grammar import parse

    return _resolved(parse(roles.where, "condition"), source)


def _resolved(node: Node, source: Source) -> Node:
    """The tree with each name as the source spells it."""
    if node.op == "keyword" and node.args[0].op == "name":  # as in raw=TRUE, which is no column
        return node._replace(args=(node.args[0]._replace(op="word"),))
    if node.op != "name":
        return node._replace(args=tuple(_resolved(arg, source) for arg in node.args))
    word = str(node.value)
    if word not in source.names and (word == "pi" or (len(word) > 1 and word in _TRUTHS)):
        return Node("number", (), _TRUTHS.get(word, math.pi))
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
    variables = (_target(nodes[0], check), *(_variable(node, check) for node in nodes[1:]))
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
        _groups(absorbed, check),
        None if where is None else check.truth(where),
        roles.weights,
        roles.frequency,
        roles.cluster,
        roles.time,
        roles.complete,
    )


def _label(node: Node) -> str:
    return str(node.value) if node.op == "name" else text(node)


def _target(node: Node, check: Checker) -> Variable:
    if node.op == "+":
        raise FormulaError(f"A model has one target. For a sum, write I({text(node)}).")
    checked, kind = check(node)
    if kind == "text" and node.op == "name":
        raise DataError(
            f"The target, {quote(node.value)}, is text. Regression needs numbers: choose another "
            f"column, or model one level with I({backticked(str(node.value))} == 'level')."
        )
    if not columns_in(node) or kind == "text":
        raise FormulaError(f"The target, {quote(text(node))}, must be a column of numbers.")
    return Variable(_label(node), checked)


def _variable(node: Node, check: Checker) -> Variable:
    if node.op == "call" and node.value in ("C", "factor"):
        variable = _factor(node, check)
    elif node.op == "call" and node.value == "poly":
        variable = _polynomial(node, check)
    else:
        checked, kind = check(node)
        role = "factor" if kind in ("text", "boolean") else "number"
        variable = Variable(_label(node), checked, role)  # type: ignore[arg-type]
    if not columns_in(variable.node):
        raise FormulaError(f"{quote(text(node))} uses no column, so it cannot be a predictor.")
    return variable


def _arguments(node: Node, names: Sequence[str], usage: str) -> dict[str, Node]:
    """A call's arguments by name."""
    plain = [arg for arg in node.args if arg.op != "keyword"]
    found = dict(zip(names, plain, strict=False))
    found |= {str(arg.value): arg.args[0] for arg in node.args if arg.op == "keyword"}
    if len(found) < len(node.args) or not plain or not set(found) <= set(names):
        raise FormulaError(f"{quote(text(node))} is not a form that is known. Write {usage}.")
    return found


def _factor(node: Node, check: Checker) -> Variable:
    usage = 'C(x), C(x, ref="level") or C(x, missing="level")'
    args = _arguments(node, ("x", "ref", "missing"), usage)
    baseline, missing = args.get("ref"), args.get("missing")
    if baseline and baseline.op == "-" and isinstance(number := baseline.args[0].value, float):
        baseline = Node("number", (), -number)
    if (missing and missing.value != "level") or (baseline and baseline.args):
        raise FormulaError(f"{quote(text(node))} is not a form that is known. Write {usage}.")
    label = f"{node.value}({text(args['x'])})"
    value = check(args["x"])[0]
    return Variable(label, value, "factor", 1, baseline and check.word(baseline), bool(missing))


def _polynomial(node: Node, check: Checker) -> Variable:
    usage = f"poly(x, 2) or poly(x, 2, raw=TRUE), with a degree from 1 to {MOST_DEGREE}"
    args = _arguments(node, ("x", "degree", "raw"), usage)
    degree = args.get("degree", Node("number", (), 1.0)).value
    raw = args.get("raw", name("FALSE")).value
    raw = _TRUTHS.get(raw) if isinstance(raw, str) else raw
    if (
        not isinstance(degree, float)
        or degree not in range(1, MOST_DEGREE + 1)
        or raw not in (0, 1)
    ):
        raise FormulaError(f"{quote(text(node))} is not a form that is known. Write {usage}.")
    return Variable(text(node), check.number(args["x"]), "powers" if raw else "poly", int(degree))


def _groups(nodes: Iterable[Node], check: Checker) -> tuple[Variable, ...]:
    groups = tuple(
        _variable(node, check)._replace(role="factor")
        for node in dict.fromkeys(nodes)
        if node.op == "name" or (node.op == "call" and node.value in ("C", "factor"))
    )
    if len(groups) != len(set(nodes)) or len(groups) > 2:
        raise FormulaError(
            "After | come one or two columns to absorb, as in y ~ x | firm + year. Put any other "
            "factor before the |, as C(column)."
        )
    return groups

"""Test the linear restrictions that a user writes."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from leastwise.analyse.terms import live_coefficients
from leastwise.arrays import Floats
from leastwise.errors import FormulaError, quote, suggestion
from leastwise.formula.syntax import Node, backticked, columns_in, text
from leastwise.infer.linear import centred, combinations, joint_test
from leastwise.model.record import Model


def hypothesis(model: Model, restrictions: str | Sequence[str], level: float) -> dict[str, Any]:
    covariance, solution = model.covariance_for("A hypothesis"), model.solution
    written = restrictions if isinstance(restrictions, str) else ";".join(map(str, restrictions))
    labels, forms = _restrictions(_with_whole_terms(written, model), model.design.names)
    if (aliased := forms[:, :-1].any(axis=0) & np.isnan(solution.coef)).any():
        name = model.design.names[aliased.argmax()]
        raise FormulaError(f"{quote(name)} is aliased, so nothing can be tested about it.")
    scales = np.abs(forms[:, :-1]).max(axis=0).clip(1e-300)
    if np.linalg.matrix_rank(forms[:, :-1] / scales) < len(forms):
        raise FormulaError("Each restriction must name a term, and not follow from the others.")
    rows = np.zeros((len(forms), model.design.width))
    rows[:, solution.columns] = forms[:, :-1]
    rows = centred(solution, rows)
    table = combinations(solution, rows, covariance, level, forms[:, -1])
    test = joint_test(rows @ model.whitening.rows, table["estimate"], covariance)
    joint = {"f": test.f, "df": test.df, "f_p": test.p}
    return {"restriction": labels, **table, **{key: [v] * len(rows) for key, v in joint.items()}}


def _with_whole_terms(written: str, model: Model) -> str:
    """With the coefficients in place of each restriction that is just a factor, or a basis.

    They are those of every term that holds it, so that no baseline changes the test.
    """
    spec, names, live = model.spec, model.design.names, live_coefficients(model)
    wholes = {spec.label(term): set(term.variables) for term in spec.terms}
    for i, variable in enumerate(spec.variables[1:], 1):
        if variable.role != "number":
            wholes |= {variable.label: {i}, columns_in(variable.node)[0]: {i}} | wholes
    for variable in spec.absorbed:
        wholes.setdefault(variable.label, set())
    wholes = {label: own for label, own in wholes.items() if label not in names}
    wholes |= {backticked(label): own for label, own in wholes.items()}
    taken = set[int]()

    def coefficients(match: re.Match[str]) -> str:
        if not (variables := wholes[match[1]]):
            raise FormulaError(
                f"{quote(match[1])} is absorbed. To test it, compare the fits with and without it."
            )
        holding = (j for j, term in enumerate(spec.terms) if variables <= set(term.variables))
        if not (found := [int(k) for j in holding for k in live[j]]):
            raise FormulaError(f"{quote(match[1])} is aliased, so nothing can be tested about it.")
        fresh = [k for k in found if k not in taken]
        taken.update(fresh)
        return ";".join(backticked(names[k]) for k in fresh)

    known = "|".join(map(re.escape, wholes))
    alone = rf"(?<![^,;&\n])\s*({known})\s*(?:==?\s*0\s*)?(?![^,;&\n])"
    return re.sub(alone, coefficients, written) if wholes else written


def _restrictions(written: str, names: Sequence[str]) -> tuple[list[str], Floats]:
    """Each restriction, and its left side less its right: a weight a term, then a constant."""
    from leastwise.formula.grammar import parse

    # Terms such as log(TV) or zone[west] are not expressions, so put a token in place of each.
    spellings = {name: i for i, name in enumerate(names) if not re.fullmatch(r"[\d.]*", name)}
    spellings |= {backticked(name): i for i, name in enumerate(names)}
    spellings |= {f"`{name}`": i for i, name in enumerate(names)}
    spellings |= {"(Intercept)": 0} if names[:1] == ("Intercept",) else {}
    known = "|".join(map(re.escape, sorted(spellings, key=len, reverse=True))) or "$^"
    pattern = rf"(?<![\w.])(?:{known})(?![\w.\[])"
    tokens = re.sub(pattern, lambda match: f" _{spellings[match[0]]}_ ", written)
    if stray := re.search(r"(?<![\w.])(?!_\d+_)[^\W\d][^\s=,;+*/-]*", tokens):
        raise FormulaError(
            f"There is no term {quote(stray[0])}. {suggestion(stray[0], names, 'terms')}"
        )

    def shown(side: str) -> str:
        return re.sub(r"_(\d+)_", lambda match: names[int(match[1])], text(parse(side)))

    labels, forms = [], []
    for restriction in filter(str.strip, re.split(r"[,;&\n]", tokens)):
        sides = re.split("==?", restriction)
        sides += ["0"] * (len(sides) == 1)
        try:
            values = [_linear(parse(side), len(names)) for side in sides]
        except FormulaError:
            raise FormulaError(
                f"{quote(written)} is not a linear restriction. Write sums of terms times numbers, "
                "like 'TV = Radio' or '2*TV + Radio = 1', with commas between several."
            ) from None
        labels += [f"{shown(a)} = {shown(b)}" for a, b in pairwise(sides)]
        forms += list(-np.diff(values, axis=0))
    if not forms:
        raise FormulaError("The hypothesis is empty. Write one like 'TV = Radio'.")
    return labels, np.array(forms)


def _linear(node: Node, size: int) -> Floats:
    form, args = np.zeros(size + 1), [_linear(arg, size) for arg in node.args]
    constants = [not arg[:-1].any() for arg in args]
    token = re.fullmatch(r"_(\d+)_", str(node.value))
    with np.errstate(all="ignore"):
        if node.op == "number":
            form[-1] = node.value
        elif node.op == "name" and token and int(token[1]) < size:
            form[int(token[1])] = 1
        elif node.op in "+-":
            form = np.sum(args, axis=0) * (-1 if node.op == "-" else 1)
        elif node.op == "*" and any(constants):
            form = args[0] * args[1][-1] if constants[1] else args[1] * args[0][-1]
        elif node.op == "/" and constants[1]:
            form = args[0] / args[1][-1]
        else:
            form += np.nan
    if not (np.abs(form) < 1e100).all():
        raise FormulaError("not linear")
    return form

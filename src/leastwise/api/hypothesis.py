"""Tests on the coefficients: restrictions that a user writes, and one for each term."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.design.syntax import Node, backticked, text
from leastwise.errors import FormulaError, OptionError, quote, suggestion
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import centred, combinations, f_test, wald
from leastwise.infer.terms import inflation, type_two
from leastwise.model.record import Model
from leastwise.solve.solution import Problem

ALARMING_VIF = 10.0


def _covariance(model: Model, what: str) -> Covariance:
    if model.covariance is None:
        raise OptionError(
            f"{what} needs standard errors, and this fit has none. Its notes say why."
        )
    return model.covariance


def hypothesis(model: Model, restrictions: str | Sequence[str], level: float) -> dict[str, Any]:
    covariance, solution = _covariance(model, "A hypothesis"), model.solution
    written = restrictions if isinstance(restrictions, str) else ";".join(map(str, restrictions))
    labels, forms = _restrictions(written, model.design.names)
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
    assert solution.whitening
    chi_square = wald(rows @ solution.whitening.rows, table["estimate"], covariance)
    test = f_test(chi_square, len(rows), covariance.df)
    joint = {"f": test.f, "df": test.df, "f_p": test.p}
    return {"restriction": labels, **table, **{key: [v] * len(rows) for key, v in joint.items()}}


def _restrictions(written: str, names: Sequence[str]) -> tuple[list[str], Floats]:
    """Each restriction, and its left side less its right: a weight a term, then a constant."""
    from leastwise.design.grammar import parse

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


def _live_coefficients(model: Model) -> list[Integers]:
    """For each term, its coefficients that are not aliased."""
    terms = np.where(np.isnan(model.solution.coef), -1, model.design.term_of)
    return [np.flatnonzero(terms == index) for index in range(len(model.spec.terms))]


def anova(model: Model) -> dict[str, Any]:
    covariance, spec, solution = _covariance(model, "ANOVA"), model.spec, model.solution
    plain, root, own = (
        Covariance("classical", model.df, 1.0),
        solution.root(),
        _live_coefficients(model),
    )
    variables = [set(term.variables) for term in spec.terms]
    higher = [j for j, term in enumerate(variables) if len(term) > 1]
    rows = []
    for index, term in enumerate(spec.terms):
        containing = [own[j] for j in higher if variables[index] < variables[j]]
        relatives = np.concatenate([own[index][:0], *containing])
        squares = type_two(solution, own[index], relatives, plain, root)
        if covariance.meat is None:
            chi_square = squares / covariance.variance if covariance.variance else math.nan
        else:
            chi_square = type_two(solution, own[index], relatives, covariance, root)
        test = f_test(chi_square, len(own[index]), covariance.df)
        rows.append((spec.label(term), test.df, squares, test.f, test.p))
    return columns_of(("term", "df", "sum_sq", "f", "p"), rows)


def vif(model: Model) -> dict[str, Any]:
    """Powers and interactions are judged by their main effects, as centring would change them."""
    spec, moments = model.spec, model.moments
    if model.solution.whitening is None or moments is None:
        raise OptionError("VIF is for a least-squares optimum, which this fit is not.")
    columns = [model.solution.columns[own] for own in _live_coefficients(model)]
    live = [index for index, own in enumerate(columns) if len(own)]
    main, seen = [], set[str]()
    for index in live:
        if not seen & (used := spec.columns_of(spec.terms[index])):
            main.append(index)
            seen |= used
    zeros = np.zeros(model.design.width)
    problem = Problem(model.solution.columns, zeros, zeros.astype(bool), model.census.n)
    overall, among_main = (
        dict(zip(chosen, inflation(moments, problem, [columns[i] for i in chosen]), strict=True))
        for chosen in (live, main)
    )
    rows = []
    for index, term in enumerate(spec.terms):
        df, value = len(columns[index]), overall.get(index, math.nan)
        concern = index in among_main and among_main[index] ** (1 / df) > ALARMING_VIF
        rows.append((spec.label(term), df, value, value ** (0.5 / df) if df else math.nan, concern))
    return columns_of(("term", "df", "vif", "se_factor", "concern"), rows)


def columns_of(names: Sequence[str], rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    return {name: [row[i] for row in rows] for i, name in enumerate(names)}

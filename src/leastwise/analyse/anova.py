"""ANOVA. Each type sets a term's hypothesis as combinations of the coefficients on z."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from leastwise.analyse.grid import cell_rows, evenly
from leastwise.analyse.table import columns_of
from leastwise.analyse.terms import live_coefficients
from leastwise.arrays import Floats
from leastwise.design.layout import Design
from leastwise.errors import OptionError
from leastwise.infer.covariance import Covariance
from leastwise.infer.linear import centred, joint_test, wald
from leastwise.infer.terms import beyond_relatives, determined_part
from leastwise.model.record import Model

NUMERALS = {1: "I", 2: "II", 3: "III"}
_UNIT = Covariance("classical", np.inf, 1.0)


def anova(model: Model, kind: Any = 2) -> dict[str, Any]:
    kind = next((k for k, numeral in NUMERALS.items() if str(kind) in (str(k), numeral)), kind)
    if kind not in (1, 2, 3):
        raise OptionError(f"The type of ANOVA must be 1, 2 or 3, not {kind!r}.")
    covariance, spec = model.covariance_for("ANOVA"), model.spec
    hypotheses = {1: _in_order, 2: _given_others, 3: _given_all}[kind]
    rows = []
    each = zip(spec.terms, hypotheses(model, _UNIT), hypotheses(model, covariance), strict=True)
    for term, plain, z in each:
        squares = wald(plain, plain @ model.whitening.target, _UNIT)
        test = joint_test(z, z @ model.whitening.target, covariance)
        rows.append((spec.label(term), test.df, squares, test.f, test.p))
    return columns_of(("term", "df", "sum_sq", "f", "p"), rows)


def _in_order(model: Model, covariance: Covariance) -> Iterator[Floats]:
    """z has a coordinate for each coefficient, which is what it adds to those before it."""
    terms = model.design.term_of[~np.isnan(model.solution.coef)]
    identity = np.eye(len(terms))
    return (identity[terms == index] for index in range(len(model.spec.terms)))


def _given_others(model: Model, covariance: Covariance) -> Iterator[Floats]:
    root, own = model.solution.root(), live_coefficients(model)
    variables = [set(term.variables) for term in model.spec.terms]
    higher = [j for j, term in enumerate(variables) if len(term) > 1]
    for index, term in enumerate(variables):
        relatives = np.concatenate(
            [own[index][:0], *(own[j] for j in higher if term < variables[j])]
        )
        yield beyond_relatives(root[own[index]], root[relatives], covariance)


def _given_all(model: Model, covariance: Covariance) -> Iterator[Floats]:
    assert model.moments
    for index in range(len(model.spec.terms)):
        rows = centred(model.solution, _averaged(model.design, index))
        yield determined_part(model.solution, rows, model.moments.spreads) @ model.whitening.rows


def _averaged(design: Design, index: int) -> Floats:
    """A term's contrasts, averaged evenly over the other factors, as in sum-to-zero coding."""
    spec, found = design.spec, []
    full = spec.terms[index].full
    for piece in (piece for piece in spec.pieces if piece.term == index):
        alike = (i for i, other in enumerate(spec.pieces) if other.monomial == piece.monomial)
        rows = cell_rows(design, piece.factors, {i: evenly(design, i) for i in alike})
        for axis, factor in enumerate(piece.factors):
            rows = rows if factor in full else np.diff(rows, axis=axis)
        rows = rows.reshape(-1, design.width)
        if spec.intercept and not piece.monomial and set(piece.factors) <= set(full):
            rows = np.diff(rows, axis=0)
        found.append(rows)
    return np.vstack(found)

"""Each term's coefficients, and their variance inflation."""

import math
from typing import Any, NamedTuple

import numpy as np

from leastwise.analyse.table import columns_of
from leastwise.arrays import Integers
from leastwise.errors import OptionError, listing, quote, suggestion
from leastwise.infer.terms import inflation
from leastwise.model.record import Model
from leastwise.solve.solution import Problem

_ALARMING_VIF = 10.0


class Coefficient(NamedTuple):
    estimate: float
    se: float
    t: float
    p: float
    low: float
    high: float
    df: float


def coefficient(model: Model, term: str, level: float) -> Coefficient:
    names = model.design.names
    if term not in names:
        own = [name for name in names if name.startswith(f"{term}[")]
        offer = suggestion(str(term), names, "terms")
        offer = f"Name one of {listing(map(quote, own))}." if own else offer
        raise OptionError(f"There is no coefficient {quote(term)}. {offer}")
    table, place = model.coefficients(level), names.index(term)
    return Coefficient(*(float(table[key][place]) for key in Coefficient._fields))


def live_coefficients(model: Model) -> list[Integers]:
    """For each term, its coefficients that are not aliased."""
    terms = np.where(np.isnan(model.solution.coef), -1, model.design.term_of)
    return [np.flatnonzero(terms == index) for index in range(len(model.spec.terms))]


def vif(model: Model) -> dict[str, Any]:
    """Powers and interactions are judged by their main effects, as centring would change them."""
    spec, moments = model.spec, model.moments
    if model.solution.whitening is None or moments is None:
        raise OptionError("VIF is for a least-squares optimum, which this fit is not.")
    columns = [model.solution.columns[own] for own in live_coefficients(model)]
    live = [index for index, own in enumerate(columns) if len(own)]
    main, seen = [], set[str]()
    for index in live:
        if not seen & (used := spec.columns_of(spec.terms[index])):
            main.append(index)
            seen |= used
    zeros = np.zeros(model.design.width)
    problem = Problem(model.solution.columns, zeros, zeros.astype(bool), model.counts.n)
    overall, among_main = (
        dict(zip(chosen, inflation(moments, problem, [columns[i] for i in chosen]), strict=True))
        for chosen in (live, main)
    )
    rows = []
    for index, term in enumerate(spec.terms):
        df, value = len(columns[index]), overall.get(index, math.nan)
        concern = index in among_main and among_main[index] ** (1 / df) > _ALARMING_VIF
        rows.append((spec.label(term), df, value, value ** (0.5 / df) if df else math.nan, concern))
    return columns_of(("term", "df", "vif", "se_factor", "concern"), rows)

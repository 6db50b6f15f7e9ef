"""Which terms matter: what the fit loses without each, and how far each moves the prediction."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from leastwise.analyse.changes import as_percent
from leastwise.analyse.swings import Swings
from leastwise.analyse.usual import Usual
from leastwise.arrays import Floats, Integers
from leastwise.design.reduction import Reduction
from leastwise.design.target import log_of_base
from leastwise.estimate.positive import bounded_terms
from leastwise.estimate.wide import all_rows
from leastwise.infer.dropping import rss_gains
from leastwise.model.record import Model
from leastwise.passes.attached import Attached
from leastwise.passes.base import Pass
from leastwise.passes.fitted import Fitted
from leastwise.solve.closed import solve
from leastwise.solve.penalty import Shrinkage
from leastwise.solve.standardised import Sums

_NOTHING = 1e-14
"""A loss of R² that is only rounding."""


def importance(model: Model, attached: Attached = Attached()) -> dict[str, Any]:  # noqa: B008
    """A row for each term, the most important first. The rows are read only for a wide fit."""
    spec, lost = model.spec, _r2_lost(model, attached)
    swings = [*map(Swings(Usual(model)).of, spec.terms)]
    change, moves = np.array([s.change for s in swings]), [s.overall for s in swings]
    coef, term_of = model.solution.coef, model.design.term_of
    used = (coef != 0 if model.is_shrunk else ~np.isnan(coef)) & (term_of >= 0)
    r2 = model.statistics["r2"]
    table = {
        "term": np.array([*map(spec.label, spec.terms)], object),
        "df": np.bincount(term_of[used], minlength=len(spec.terms)),
        "r2_lost": lost,
        "share": lost / r2 if r2 > 0 else lost * math.nan,
        "change": change + 0.0,
        **({"percent": as_percent(spec, change)} if log_of_base(spec.target) else {}),
        "from": np.array([move.start for move in moves], object),
        "to": np.array([move.end for move in moves], object),
        "from_rows": np.array([_count(move.start_rows) for move in moves], object),
        "to_rows": np.array([_count(move.end_rows) for move in moves], object),
    }
    order = _order(lost, change)
    return {key: v[order].tolist() if v.dtype != float else v[order] for key, v in table.items()}


def ranked_terms(model: Model) -> Integers:
    """The terms in the order of `importance`."""
    lost = _r2_lost(model, Attached())
    swings, change = Swings(Usual(model)), np.zeros(len(lost))
    moving = model.design.term_of[model.solution.coef != 0]
    for index in np.intersect1d(np.flatnonzero(~(lost > 0)), moving):  # these need a tiebreak
        change[index] = swings.of(model.spec.terms[index]).change
    return _order(lost, change)


def _order(lost: Floats, change: Floats) -> Integers:
    return np.lexsort((-np.nan_to_num(np.abs(change)), -np.nan_to_num(lost).clip(0)))


def _count(rows: float) -> int | None:
    return None if math.isnan(rows) else int(rows)


def _r2_lost(model: Model, attached: Attached) -> Floats:
    """As in a type II ANOVA, the terms that contain one are left out before it."""
    terms, term_of = model.spec.terms, model.design.term_of
    variables = [set(term.variables) for term in terms]
    higher = [j for j, own in enumerate(variables) if len(own) > 1]
    containing = [tuple(j for j in higher if own < variables[j]) for own in variables]
    sets = [*{*containing, *((i, *others) for i, others in enumerate(containing))} - {()}]
    edges = np.searchsorted(term_of, np.arange(len(terms) + 1))
    coefficients = [np.concatenate([np.arange(*edges[j : j + 2]) for j in own]) for own in sets]
    rise = dict(zip(sets, _rss_gains(model, attached, coefficients), strict=True)) | {(): 0.0}
    lost = np.array([rise[i, *others] - rise[others] for i, others in enumerate(containing)])
    lost = lost / model.total if model.total else lost * math.nan
    return np.where(np.abs(lost) < _NOTHING, 0.0, lost)


def _rss_gains(model: Model, attached: Attached, sets: Sequence[Integers]) -> Sequence[float]:
    """How much the RSS rises when the model is fitted again without each set of coefficients."""
    design, moments, solution = model.design, model.moments, model.solution
    if not sets:
        return []
    if model.is_shrunk and (sums := _sums(model, attached)):
        penalty = model.penalised.penalty if model.penalised else None
        bounded = bounded_terms(design) if model.positive else None
        problem = Shrinkage(sums, design.columns, penalty.l1_ratio if penalty else 1.0, bounded)
        return [*problem.rss_gains((penalty and penalty.alpha) or 0.0, solution.coef, sets)]
    if moments is None or model.wide_rank:
        return [math.nan] * len(sets)
    if solution.whitening is None:
        solution = solve(moments, Reduction(model.counts, design, moments).problem()).solution
    return rss_gains(solution, moments, sets)


def _sums(model: Model, attached: Attached) -> Sums | None:
    if model.moments is not None or attached.data is None:
        return model.moments
    data = attached.training()
    data.run(Pass(lambda rows: None, Fitted(model)))  # that they are still the rows of the fit
    return all_rows(data, model.design, model.counts.rows)

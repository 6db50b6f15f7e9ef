"""The checks of a fit's assumptions, from one pass over its rows."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from leastwise.analyse.rows import require_diagnosable
from leastwise.analyse.table import columns_of
from leastwise.analyse.terms import vif
from leastwise.arrays import Floats, to_host
from leastwise.design.cells import CellSums
from leastwise.design.encode import Encoder
from leastwise.design.target import log_of_base
from leastwise.errors import quote
from leastwise.infer import checks
from leastwise.infer.leverage import FULL_LEVERAGE
from leastwise.infer.quality import ratio
from leastwise.infer.terms import condition_number
from leastwise.model.record import Model
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.products import level_sums
from leastwise.passes.base import Pass
from leastwise.passes.dataset import Dataset
from leastwise.passes.fitted import Fitted, FittedRows
from leastwise.read.labels import Labels
from leastwise.solve.closed import solve
from leastwise.solve.solution import TARGET, Problem, Solution


def diagnostics(model: Model, data: Dataset) -> dict[str, Any]:
    require_diagnosable(model, "Diagnostics")
    model.covariance_for("A diagnosis")
    assert model.moments and model.covariance
    spec, n, rank = model.spec, model.counts.n, model.solution.rank
    found = data.run(Pass(_sums, Fitted(model, dense=True), ordered=True))

    first = 2 + model.solution.intercept  # the column of ones already stands for z's constant
    on_z = list(range(first, 2 + rank))
    scatter = _regress(found["scatter"], [0, *on_z], 2 + rank + 2)
    moments = _net_of(found["curves"], found["levels"].sums) if model.absorbed else found["curves"]
    curves = _regress(moments, [*[0] * model.solution.intercept, *on_z, 2 + rank, 3 + rank], TARGET)
    added = curves.rank - rank
    assert curves.whitening
    bend = float(curves.whitening.target[rank:] @ curves.whitening.target[rank:])

    table = vif(model)
    inflated = [
        quote(term) for term, high in zip(table["term"], table["concern"], strict=True) if high
    ]
    order = f"the order of {quote(spec.time)}" if spec.time else "the order of the rows"
    allowed_for = model.covariance.kind == "HAC" or bool(spec.cluster) or spec.frequency is not None
    leaders = checks.Leaders(
        tuple((d, origin.place(row)) for d, (origin, row) in found["leaders"].rows)
    )
    steps = found["steps"].squares / found["powers"][2]
    bias = -found["neighbours"].shared / model.df if model.absorbed else 0.0
    logged = log_of_base(spec.target) is not None
    results = [
        checks.breusch_pagan(
            ratio(scatter.explained, scatter.explained + scatter.rss),
            n,
            scatter.rank - 1,
            model.covariance.meat is not None,
            logged,
        ),
        checks.no_order(quote(spec.time))
        if data.repeated_time
        else checks.durbin_watson(steps, n, order, allowed_for, bias),
        checks.jarque_bera(found["powers"], logged),
        checks.reset(bend / (bend + curves.rss), added, model.df),
        checks.conditioning(condition_number(model.solution, model.moments), inflated),
        checks.leave_one_out(
            ratio(found["press"], n - found["alone"]) * model.variance, model.variance
        ),
        checks.influential(leaders, int(found["alone"])),
    ]
    return columns_of(checks.Check._fields, results)


def _sums(rows: FittedRows) -> dict[str, Any]:
    """Residuals are in units of sigma here, so that their fourth powers cannot overflow."""
    model, sample = rows.model, rows.sample
    assert model.moments
    scaled, leverage = rows.scaled_residuals / math.sqrt(model.variance), rows.leverage()
    squares = scaled * scaled
    alone = leverage >= FULL_LEVERAGE
    left_out = squares / np.where(alone, np.inf, 1 - leverage) ** 2
    distances = left_out * leverage / max(model.rank, 1)
    top = np.argpartition(distances, -3)[-3:] if len(distances) > 3 else range(len(distances))
    batch = sample.batch
    leaders = [(float(distances[i]), (batch.origin, int(batch.rows[i]))) for i in top]

    # Standardised, the fitted values' powers span the same curves and are far less collinear.
    centre = model.absorbed.centre if model.absorbed else model.moments.means
    middle = centre[TARGET] * model.spec.intercept
    spread = math.sqrt(abs(model.explained) / model.weight) or 1.0
    response = to_host(Encoder(model.spec, batch).evaluate.plain(model.spec.response))
    fitted = (response - rows.residuals - middle) / spread
    bent = fitted * fitted
    block = Block([rows.residuals, rows.z.T, bent, bent * fitted, squares], batch.size)
    centre = np.zeros(block.width)
    curves = Moments.of(block, rows.weights, centre=centre)
    scatter = (
        curves if sample.precision is None else Moments.of(block, sample.frequency, centre=centre)
    )
    powers = [sample.n, *map(rows.total, (scaled, squares, squares * scaled, squares * squares))]
    return (_level_sums(rows, block) if model.absorbed else {}) | {
        "curves": curves,
        "scatter": scatter,
        "powers": np.array(powers),
        "steps": checks.Steps.of(scaled),
        "press": rows.total(left_out),
        "alone": rows.total(alone),
        "leaders": checks.Leaders() + checks.Leaders(tuple(leaders)),
    }


def _level_sums(rows: FittedRows, block: Block) -> dict[str, Any]:
    assert rows.model.absorbed
    (codes,), (factor,), precision = rows.groups, rows.model.absorbed.factors, rows.sample.precision
    shares = (1.0 if precision is None else precision) / factor.weights.take(codes)
    add_up = partial(level_sums, block, np.zeros(block.width), rows.weights)
    return {
        "levels": CellSums.of([Labels(codes, factor.levels)], add_up),
        "neighbours": checks.Neighbours.of(codes, np.sqrt(shares)),
    }


def _net_of(moments: Moments, sums: Floats) -> Moments:
    """Less what the levels' means explain, given each level's sums."""
    gram = moments.gram.copy()
    gram[1:, 1:] -= sums[:, 1:].T @ (sums[:, 1:] / sums[:, :1])
    gram[0, 1:] = gram[1:, 0] = 0
    return replace(moments, gram=gram, noise=moments.noise * 1e3)


def _regress(moments: Moments, columns: list[int], target: int) -> Solution:
    width = len(moments.centre)
    places = np.arange(width)
    places[[TARGET, target]] = target, TARGET
    moments = moments.spread_to(places, width)
    rounding: Floats = moments.sizes * 1e-8
    problem = Problem(np.array(columns, int), rounding, np.zeros(width, bool), math.inf)
    return solve(moments, problem).solution

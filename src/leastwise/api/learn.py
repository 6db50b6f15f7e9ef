"""The passes in which `scale` and `poly` learn from the training rows."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from leastwise.api.dataset import Dataset
from leastwise.design.encode import Encoder, twofold
from leastwise.design.select import incomplete, matching, weights_in
from leastwise.design.spec import Spec, Variable
from leastwise.errors import DataError, FormulaError, quote
from leastwise.formula.syntax import Node, columns_in, text, walk
from leastwise.moments.block import Block
from leastwise.moments.moments import Moments
from leastwise.moments.precision import HIGH, HIGHEST
from leastwise.moments.twofold import Twofold
from leastwise.read.batch import Batch
from leastwise.solve.closed import solve
from leastwise.solve.solution import Problem


def lessons(spec: Spec) -> dict[str, Variable]:
    """What there is to learn, by its key. A scale is listed as a variable of degree 0."""
    if len(spec.plain) == len(spec.pieces) and spec.where is None:
        return {}
    if any(_is_scale(node) for node in (walk(spec.where) if spec.where else ())):
        raise FormulaError("A condition cannot use scale(), which learns from the rows it picks.")
    found = {}
    for variable in (*spec.variables, *spec.absorbed):
        for node in filter(_is_scale, walk(variable.node)):
            found[text(node)] = Variable(text(node), node.args[0], degree=0)
        if variable.role == "poly":
            found[variable.label] = variable
    return found


def _is_scale(node: Node) -> bool:
    return node.op == "call" and node.value == "scale"


def learn(data: Dataset) -> Spec:
    """One pass for means and spreads, one more for polynomials, and again for each nesting."""
    spec, waiting = replace(data.spec, learned={}), lessons(data.spec)
    while waiting:
        ready = {
            key: lesson
            for key, lesson in waiting.items()
            if all(text(node) in spec.learned for node in walk(lesson.node) if _is_scale(node))
        }
        learned = dict(spec.learned)
        standards = {}
        for key, moments in _power_sums(data, spec, ready, {}).items():
            if not moments.spreads[1] > 0:
                raise DataError(f"{quote(key)} needs values that differ, but they are all alike.")
            mean, spread, n = float(moments.means[1]), float(moments.spreads[1]), moments.weight
            if ready[key].degree:
                standards[key] = mean, 2.0 ** round(math.log2(spread))
            else:
                learned[key] = mean, spread * math.sqrt(n / (n - 1))
        if standards:
            curves = {key: ready[key] for key in standards}
            for key, moments in _power_sums(data, spec, curves, standards).items():
                learned[key] = _recurrence(key, moments, *standards[key])
        spec = replace(spec, learned=learned)
        waiting = {key: lesson for key, lesson in waiting.items() if key not in ready}
    return spec


def _power_sums(
    data: Dataset,
    spec: Spec,
    wanted: Mapping[str, Variable],
    standards: Mapping[str, tuple[float, float]],
) -> dict[str, Moments]:
    """The moments of each value; or, given its mean and spread, of its standardised powers."""

    def sums(lesson: Variable, key: str, batch: Batch) -> Moments | None:
        names = (*columns_in(lesson.node), *filter(None, [spec.frequency]))
        if (lacking := incomplete(batch, names)[0]) is not None:
            batch = batch.keep(~lacking)
        frequency = weights_in(batch, spec.frequency, whole=True) if spec.frequency else None
        if not batch.size or (frequency is not None and not frequency.any()):
            return None
        encoder = Encoder(replace(spec, variables=(lesson,)), batch, twofold if standards else None)
        if not standards:
            moments = Moments.of(
                Block([encoder.evaluate.plain(lesson.node)], batch.size), frequency
            )
            if not np.isfinite(moments.noise).all():
                raise encoder.first_fault()
            return moments
        mean, spread = standards[key]
        powers = [(Twofold.of(encoder.evaluate(lesson.node)) + -mean) * (1 / spread)]
        while len(powers) < lesson.degree:
            powers.append(powers[-1] * powers[0])
        powers.insert(0, powers[0])  # a block's first column is its target, which is not used
        block = Block([p.high for p in powers], batch.size, (), [p.low for p in powers])
        return Moments.of(
            block, frequency, HIGH if lesson.degree < 8 else HIGHEST, np.zeros(block.width)
        )

    def work(batch: Batch) -> dict[str, Moments | None]:
        batch = matching(spec, batch)
        return {key: sums(lesson, key, batch) for key, lesson in wanted.items()}

    found = data.scan(work) or {}
    for key in wanted:
        if found.get(key) is None:
            raise DataError(f"{quote(key)} has no rows to learn from: its column is empty.")
    return found


def _recurrence(key: str, moments: Moments, mean: float, spread: float) -> tuple[float, ...]:
    """The three-term recurrence of the orthonormal polynomials, from their top coefficients."""
    width = len(moments.centre)
    columns = np.delete(np.arange(width), 1)
    problem = Problem(columns, moments.sizes * 1e-15, np.zeros(width, bool), moments.weight)
    solution = solve(moments, problem).solution
    if len(solution.nulls):
        raise DataError(f"{quote(key)} needs more distinct values than its degree. Lower it.")
    coefficients = solution.root()
    leading = coefficients.diagonal()
    seconds = np.append(0, coefficients.diagonal(1) / leading[1:])
    centres, lengths = mean - spread * np.diff(seconds), spread * leading[:-1] / leading[1:]
    return float(leading[0]), *np.column_stack([centres, lengths]).ravel().tolist()

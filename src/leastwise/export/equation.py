"""`Equation`: a model's prediction for one row, as an expression in that row's columns."""

from collections.abc import Iterator
from functools import cached_property, reduce
from operator import mul

import numpy as np

from leastwise.analyse.usual import Usual
from leastwise.arrays import Floats
from leastwise.design.absorbed import parts_of
from leastwise.design.spec import Piece
from leastwise.design.target import is_transformed, log_of_base, outcome, units
from leastwise.export.expression import UNKNOWN, Value, as_number, operation, total
from leastwise.export.factors import (
    Factor,
    cell_of,
    crossed,
    is_read_as_text,
    ordinary_levels,
    pick_cell,
)
from leastwise.export.row import Row
from leastwise.formula.syntax import columns_in, walk
from leastwise.model.record import Model
from leastwise.options.declare import one_of
from leastwise.predict.unseen import level_rows, with_average_levels
from leastwise.read.labels import Levels, level_name
from leastwise.solve.absorb import LEAST_DRIFT, Effects
from leastwise.solve.solution import TARGET
from leastwise.transforms.base import Variable
from leastwise.transforms.primitives import applied, compare, maximum, where

_unseen_named = one_of(("null", "average"))


class Equation:
    """Where `predict` would refuse a row, the value is unknown."""

    def __init__(self, model: Model, scale: str = "target", unseen: str | None = None) -> None:
        self.model, self.scale, spec = model, scale, model.spec
        by_default = "null" if spec.fills is None else "average"
        self.averages = _unseen_named("unseen", unseen or by_default) == "average"
        self.words = {n: set[str]() for n in spec.predictors if spec.kinds[n].type == "text"}
        """The columns that are read as text, and the levels that the model knows of each."""
        for variable, levels in self.levels():
            if variable.column and is_read_as_text(levels, kind := spec.kind_of(variable)):
                known = map(level_name, ordinary_levels(levels, kind).values())
                self.words.setdefault(variable.column, set()).update(known)
        for node in (each for variable in spec.variables[1:] for each in walk(variable.node)):
            match sorted((arg.op, str(arg.value)) for arg in node.args):
                case [("name", column), ("text", word)] if column in self.words:
                    self.words[column].add(word)
        self.row = Row(spec, model.reading, self.words, filled=True)
        self._unfilled = Row(spec, model.reading, self.words, filled=False)
        self._factors = {
            i: Factor.of(spec, self._unfilled, spec.variables[i], levels, self.averages)
            for i, levels in model.design.levels.items()
        }
        self._effects = model.absorbed.factors if model.absorbed else ()
        self._absorbed = [*map(self._absorbed_factor, spec.absorbed, self._effects)]
        self._centre = model.solution.centre + (model.absorbed.centre if model.absorbed else 0)
        self._centre[0] = 0
        self._components: dict[int, list[Value]] = {}
        self.constant, self.contributions = self._combination(-model.solution.residual)
        """They add up to the prediction on the model's scale. The second is by term."""

    def levels(self) -> Iterator[tuple[Variable, Levels]]:
        """Of each factor, and each column of an absorbed one."""
        model, spec = self.model, self.model.spec
        yield from ((spec.variables[i], levels) for i, levels in model.design.levels.items())
        absorbed = model.absorbed.factors if model.absorbed else ()
        for variable, effects in zip(spec.absorbed, absorbed, strict=True):
            yield from zip(parts_of(variable), effects.parts or [effects.levels], strict=True)

    def commonest_places(self) -> list[int]:
        """For each of `levels`, the place of the commonest."""
        usual = Usual(self.model)
        found = [int(usual.mean(factor).argmax()) for factor in self.model.design.levels]
        for effects in self._effects:
            place, shape = int(effects.weights.argmax()), [*map(len, effects.parts)]
            found += map(int, np.unravel_index(effects.levels[place], shape)) if shape else [place]
        return found

    @cached_property
    def value(self) -> Value:
        """On the model's scale."""
        value = operation("finite", total([self.constant, *self.contributions.values()]))
        faults = total([*self._gaps(), *self._broken_dependencies(), *self._broken_links()])
        return where(compare("==", faults, 0.0), value, UNKNOWN) if faults else value

    @property
    def prediction(self) -> Value:
        return self.in_units(self.value) if self.scale == "target" else self.value

    @property
    def label(self) -> str:
        """What the prediction is of."""
        target = self.model.spec.target
        return units(target) if self.scale == "target" else target.label

    def in_units(self, value: Value) -> Value:
        target = self.model.spec.target
        if not is_transformed(target):
            return value
        shift, base = outcome(target)[1], log_of_base(target)
        if base is None:
            return (root := maximum(value, 0.0)) * root + -shift
        if shift == 1:
            return operation("expm1", value * base)
        return operation("exp", value * base) + -shift

    def columns(self) -> list[Value]:
        """The row of a block, centred and net of absorbed effects, as `Whitening.rows` takes it.

        For an averaged level, which gets no intervals, the constant is unknown.
        """
        levels = [
            f.pick([0] * f.size + [UNKNOWN]) for f in (*self._factors.values(), *self._absorbed)
        ]
        columns = [total([1.0, *levels]), 0.0]
        for piece in self.model.spec.pieces[1:]:
            value, factors = self._monomial(piece), [self._factors[i] for i in piece.factors]
            if not factors:
                columns.append(value)
                continue
            cell, shape = cell_of(factors), [factor.size + 1 for factor in factors]
            cells = np.arange(np.prod(shape)).reshape(shape)[(slice(-1),) * len(shape)]
            columns += [compare("==", cell, float(k)) * value for k in cells.ravel()]
        for j in range(TARGET + 1, len(columns)):
            effects = (f.pick([*-e.table[:, j - 1], 0]) for f, e in self._each_absorbed())
            columns[j] = total([columns[j], -self._centre[j], *effects])
        return columns

    def absorbed_variance(self) -> Value:
        """Of the first absorbed factor's effect, as a multiple of σ²."""
        return total(f.pick([*1 / e.weights, UNKNOWN]) for f, e in self._each_absorbed()[:1])

    def _each_absorbed(self) -> list[tuple[Factor, Effects]]:
        return [*zip(self._absorbed, self._effects, strict=True)]

    def _absorbed_factor(self, variable: Variable, effects: Effects) -> Factor:
        spec, row = self.model.spec, self._unfilled
        if not effects.parts:
            return Factor.of(spec, row, variable, effects.levels, self.averages)
        each = zip(parts_of(variable), effects.parts, strict=True)
        parts = [Factor.of(spec, row, part, levels, True) for part, levels in each]
        return crossed(parts, effects.levels, self.averages)

    def _monomial(self, piece: Piece) -> Value:
        for i, _ in piece.monomial:
            if i not in self._components:
                value = self.row((variable := self.model.spec.variables[i]).node)
                self._components[i] = value if variable.role == "basis" else [value]
        return reduce(mul, (as_number(self._components[i][k]) for i, k in piece.monomial), 1.0)

    def _combination(self, vector: Floats, sparse: bool = False) -> tuple[float, dict[str, Value]]:
        """Of a centred row of the block, whose target is zero: a constant, and each term's part."""
        spec, design = self.model.spec, self.model.design
        # A short centre reads better, and survives Excel. The constant makes up the difference.
        centre = np.array([float(f"{c:.12g}") for c in self._centre])
        centre[TARGET] = centre[spec.dense_width :] = 0
        constant = float(vector[0] + vector @ (centre - self._centre))
        parts: dict[str, list[Value]] = {spec.label(term): [] for term in spec.terms}
        for piece, start, stop in zip(spec.pieces, design.starts, design.starts[1:], strict=False):
            if piece.term < 0 or (sparse and not vector[start:stop].any()):
                continue
            if piece.factors:
                table = self._with_averages(piece, vector[start:stop])
                part = pick_cell([self._factors[i] for i in piece.factors], table)
                part = self._monomial(piece) * part
            else:
                part = (self._monomial(piece) + -centre[start]) * vector[start]
            parts[spec.label(spec.terms[piece.term])].append(part)
        for variable in spec.variables:
            if variable.role == "offset" and vector[TARGET]:
                parts[variable.label] = [self.row(variable.node) * -vector[TARGET]]
        for variable, (factor, effects) in zip(spec.absorbed, self._each_absorbed(), strict=True):
            sums = effects.table @ -vector[1:]
            own = factor.pick([*sums, np.average(sums, weights=effects.weights)])
            parts.setdefault(variable.label, []).append(own)
        return constant, {label: total(own) for label, own in parts.items()}

    def _with_averages(self, piece: Piece, coefficients: Floats) -> Floats:
        """As a table, with the average level on each side."""
        table = coefficients.reshape(self.model.design.shape(piece.factors))
        for axis, i in enumerate(piece.factors):
            mean = np.zeros_like(table.take([0], axis))
            if self._factors[i].is_ever_averaged:
                mean = np.average(table, axis, level_rows(self.model, i), keepdims=True)
            table = np.concatenate([table, mean], axis)
        return table

    def _gaps(self) -> Iterator[Value]:
        """Those that cost a row its prediction, though a choice between values might hide them."""
        spec = self.model.spec
        nodes = (node for v in (*spec.variables[1:], *spec.absorbed) for node in walk(v.node))
        choices = (n for n in nodes if n.op in "&|" or (n.op, n.value) == ("call", "ifelse"))
        hidden = {column for node in choices for column in columns_in(node)}
        return (self.row.lacks(column) for column in spec.needed if column in hidden)

    def _broken_dependencies(self) -> Iterator[Value]:
        """Whether the row breaks each dependency that aliased a column."""
        solution, moments = self.model.solution, self.model.moments
        spreads = moments.spreads if moments else np.zeros(len(self._centre))
        for null, slack in zip(solution.nulls, solution.slack, strict=True):
            sizes = np.abs(null) * np.where(spreads > 0, spreads, 1)
            is_rounding = sizes < 1e-13 * sizes.max()
            slack += 1e3 * sizes[is_rounding].sum()
            constant, parts = self._combination(null * ~is_rounding, sparse=True)
            if terms := [part for part in parts.values() if part]:
                size = total(applied("abs", term) for term in terms) + abs(constant)
                yield compare(">", applied("abs", total([constant, *terms])), size * 1e-9 + slack)

    def _broken_links(self) -> Iterator[Value]:
        """Whether training leaves the sum of the row's absorbed effects open."""
        if self.model.absorbed is None or len(self._effects) < 2:
            return
        none = [np.zeros(0, int)] * len(self._effects)
        averaged = with_average_levels(self.model.absorbed, none)[0].factors
        each = [*zip(self._absorbed, averaged, strict=True)]
        if drifts := [(factor, own.drift) for factor, own in each if own.drift is not None]:
            for k in range(drifts[0][1].shape[1]):
                moved = total(factor.pick(drift[:, k]) for factor, drift in drifts)
                yield compare(">", applied("abs", moved), LEAST_DRIFT)
        elif any(own.component.any() for _, own in each):
            yield compare("!=", *(f.pick(own.component) for f, own in (each[0], each[-1])))

"""How far the prediction swings as one term's predictors cross their usual values."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import NamedTuple

import numpy as np

from leastwise.analyse.changes import is_undetermined, variables_of
from leastwise.analyse.usual import Usual
from leastwise.arrays import Floats, Integers
from leastwise.design.shown import value_of
from leastwise.design.spec import Term
from leastwise.formula.syntax import columns_in

_CURVE_STEPS = 100
_MOST_LEVELS = 200
"""Of each factor in an interaction, the commonest."""


class Move(NamedTuple):
    """Of one predictor."""

    name: str
    start: str
    end: str
    start_rows: float = math.nan
    end_rows: float = math.nan


class Swing(NamedTuple):
    change: float
    moves: tuple[Move, ...]
    pieces: Sequence[tuple[slice, Floats]]
    """The change in those columns of a block that have one."""

    @property
    def overall(self) -> Move:
        """The moves as one."""
        if len(self.moves) == 1:
            return self.moves[0]
        names, starts, ends, *_ = zip(*self.moves, strict=True)
        return Move(", ".join(names), ", ".join(starts), ", ".join(ends))

    def row(self, width: int) -> Floats:
        row = np.zeros((1, width))
        for span, values in self.pieces:
            row[0, span] = values
        return row


class _Axis(NamedTuple):
    """The values that one predictor takes."""

    labels: Sequence[str]
    variables: dict[int, Floats]
    """Those that move with it, each with a row of components for each value."""
    rows: Floats | None = None
    """For a factor, each level's."""


class Swings:
    """The other predictors are held at their means."""

    def __init__(self, usual: Usual) -> None:
        self.usual, self.model, self.spec = usual, usual.model, usual.spec

    def of(self, term: Term) -> Swing:
        """From one extreme to the other. For an interaction, a difference of such differences."""
        keys = dict.fromkeys(map(self._mover, term.variables))
        axes = [self._axis(key, len(keys) == 1) for key in keys]
        grid = np.indices([len(axis.labels) for axis in axes])
        heights = self._heights(axes, grid.reshape(len(axes), -1)).reshape(grid.shape[1:])
        ends = _extremes(heights, [axis.rows is not None for axis in axes])
        corners = np.array([*product(*ends)]).T
        signs = np.prod([*product([-1, 1], repeat=len(axes))], axis=1)
        change = float(signs @ heights[tuple(corners)])
        pieces = [(span, signs @ values) for span, values in self._pieces(axes, corners)]
        swing, model = Swing(change, tuple(map(self._move, keys, axes, ends)), pieces), self.model
        if len(model.solution.nulls) and is_undetermined(model, swing.row(model.design.width))[0]:
            return swing._replace(change=math.nan)
        return swing

    def _move(self, key: str | int, axis: _Axis, ends: tuple[int, int]) -> Move:
        if not isinstance(key, str):
            variable = self.spec.variables[key]
            key = columns_in(variable.node)[0] if key in self.spec.flags else variable.label
            key = variable.column or key
        rows = () if axis.rows is None else axis.rows[[*ends]]
        return Move(key, axis.labels[ends[0]], axis.labels[ends[1]], *rows)

    def _mover(self, variable: int) -> str | int:
        """The numeric column that a variable is a function of, or else the variable itself."""
        names = set(columns_in(self.spec.variables[variable].node))
        return names.pop() if len(names) == 1 and self.usual.is_numeric(variable) else variable

    def _axis(self, key: str | int, is_alone: bool) -> _Axis:
        usual, spec = self.usual, self.spec
        if isinstance(key, str):
            moved = self._holding[key]
            is_straight = all(spec.variables[i].column for i in moved)
            values = _steps(*usual.range(key), 1 if is_straight else _CURVE_STEPS)
            variables = {i: usual.components(i, {key: values}, len(values)) for i in moved}
            return _Axis([value_of(value, spec.kinds[key]) for value in values], variables)
        if key in spec.factors:
            levels, names = usual.levels(key), self.model.design.level_names(key)
            if not is_alone:
                levels = levels[np.argsort(-usual.mean(key)[levels], kind="stable")[:_MOST_LEVELS]]
            indicators = (levels[:, None] == np.arange(len(names))).astype(float)
            return _Axis(
                [names[k] for k in levels], {key: indicators}, usual.level_rows(key)[levels]
            )
        if key in spec.flags:
            gaps = spec.flagged.get(next(iter(columns_in(spec.variables[key].node))), math.nan)
            rows = np.array([self.model.counts.rows - gaps, gaps])
            return _Axis(["its mean", "(missing)"], {key: np.array([[0.0], [1.0]])}, rows)
        width, kind = spec.variables[key].width, spec.kind_of(spec.variables[key])
        ends = np.array(usual.own_range(key) if width == 1 else [math.nan] * 2)
        labels = [value_of(end, kind) if end == end else "" for end in ends]
        return _Axis(labels, {key: np.repeat(ends[:, None], width, axis=1)})

    @cached_property
    def _holding(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for index in filter(self.usual.is_numeric, range(1, len(self.spec.variables))):
            for name in set(columns_in(self.spec.variables[index].node)):
                found.setdefault(name, []).append(index)
        return found

    @cached_property
    def _pieces_of(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {}
        for index in range(len(self.spec.pieces)):
            for variable in variables_of(self.spec, index):
                found.setdefault(variable, []).append(index)
        return found

    def _heights(self, axes: Sequence[_Axis], points: Integers) -> Floats:
        """The prediction at each point, but for a constant."""
        residual, heights = self.model.solution.residual, np.zeros(points.shape[1])
        most = max(2**22 // self.model.design.width, 256)
        for start in range(0, len(heights), most):
            for span, values in self._pieces(axes, points[:, start : start + most]):
                heights[start : start + most] -= values @ residual[span]
        return heights

    def _pieces(self, axes: Sequence[_Axis], points: Integers) -> list[tuple[slice, Floats]]:
        """The block's columns that move, with a row for each point."""
        moved = {
            variable: values[places]
            for axis, places in zip(axes, points, strict=True)
            for variable, values in axis.variables.items()
        }

        def values_of(variable: int) -> Floats:
            return moved[variable] if variable in moved else self.usual.mean(variable)[None]

        found, starts, size = [], self.model.design.starts, points.shape[1]
        for index in sorted({piece for i in moved for piece in self._pieces_of.get(i, ())}):
            piece, values = self.spec.pieces[index], np.ones((size, 1))
            if not index:
                values = -values * sum(moved.get(i, 0) for i in variables_of(self.spec, 0))
            for variable, component in piece.monomial if index else ():
                values = values * values_of(variable)[:, component, None]
            for factor in piece.factors:
                values = (values[:, :, None] * values_of(factor)[:, None]).reshape(size, -1)
            found.append((slice(starts[index], starts[index + 1]), values))
        return found


def _steps(low: float, high: float, count: int) -> Floats:
    """The ends, and round numbers between them."""
    if count == 1 or not low < high:
        return np.array([low, high])
    between = np.linspace(low, high, count + 1).round(2 - math.floor(math.log10(high - low)))
    return np.array([low, *between[1:-1], high])


def _extremes(heights: Floats, is_factor: Sequence[bool]) -> list[tuple[int, int]]:
    """Along each axis, the two places between which the heights differ most.

    Numbers go upwards, and a factor goes from its lowest level to its highest.
    """
    heights = np.nan_to_num(heights, nan=np.nanmedian(heights) if np.isfinite(heights).any() else 0)
    for axis in range(heights.ndim):
        heights = heights - heights.mean(axis=axis, keepdims=True)
    peak = [int(place) for place in np.unravel_index(heights.argmax(), heights.shape)]
    ends = []
    for axis, top in enumerate(peak):
        line = np.moveaxis(heights, axis, -1)[tuple(peak[:axis] + peak[axis + 1 :])]
        bottom = int(line.argmin()) if np.ptp(line) else len(line) - 1
        ends.append((bottom, top) if is_factor[axis] else (min(bottom, top), max(bottom, top)))
    return ends

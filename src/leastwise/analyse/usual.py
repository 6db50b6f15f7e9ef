"""The usual values of each predictor, found from what a saved model holds: means and spreads."""

import math
from functools import cached_property

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.design.encode import Encoder
from leastwise.formula.syntax import columns_in
from leastwise.model.record import Margins, Model
from leastwise.read.batch import Batch

_SPREADS = 2
_RARE = 0.1
"""A level is unusual with less than this part of an even share of the rows."""
FEW_ROWS = 2
"""A level with no more rows than this shows those rows' own errors as much as any effect."""
_NEAR_AN_END = np.geomspace(1e-12, 0.5, 400)
_FINE_GRID = np.union1d(np.linspace(0, 1, 1001), np.append(_NEAR_AN_END, 1 - _NEAR_AN_END))


class Usual:
    def __init__(self, model: Model) -> None:
        self.model, self.spec = model, model.spec
        raw = None if model.absorbed else model.moments
        self._margins = Margins(raw.means, raw.spreads) if raw else model.margins
        self._ranges: dict[str, tuple[float, float]] = {}

    def range(self, name: str) -> tuple[float, float]:
        """Two standard deviations about a column's mean, within its training range.

        If it enters the model only through a function, such as a log, that is on the function's
        scale. The ends are round numbers.
        """
        if name not in self._ranges:
            least, most = self.model.counts.ranges[:, self.spec.quantities[name]].tolist()
            low, high = self._unrounded(name, least, most) if least < most else (least, most)
            self._ranges[name] = _rounded(low, high, least, most)
        return self._ranges[name]

    def own_range(self, variable: int) -> tuple[float, float]:
        """For a number that is not a function of one column. NaN unless it is a term by itself."""
        if not (self._margins and (slots := self._slots.get(variable))):
            return math.nan, math.nan
        mean, spread = self._margins.means[slots[0]], self._margins.spreads[slots[0]]
        if math.isclose(spread**2, mean * (1 - mean)):
            return 0.0, 1.0
        if self.model.moments is None or self.model.absorbed:
            return _rounded(mean - _SPREADS * spread, mean + _SPREADS * spread, -math.inf, math.inf)
        least, most = self.model.moments.ranges[:, slots[0]].tolist()
        return _rounded(*_about(mean, spread, least, most), least, most)

    def levels(self, factor: int) -> Integers:
        """All but the rare ones, and at least the two commonest."""
        shares, few = self.mean(factor), self.level_rows(factor) <= FEW_ROWS
        is_common = (shares >= _RARE / len(shares)) & ~few
        return np.flatnonzero(is_common | (shares >= np.sort(shares)[-2:][0]))

    def level_rows(self, factor: int) -> Floats:
        """How many training rows have each level. NaN if the model does not tell."""
        counted, levels = self.model.counts.by_level.get(factor), self.model.design.levels[factor]
        if counted is not None and counted.sums.sum() == self.model.counts.n:
            return counted.sums
        if self._margins and factor in self._slots and self.spec.weights is None:
            return np.round(self.mean(factor) * self.model.counts.n)
        return np.full(len(levels), np.nan)

    def end_rows(self, name: str) -> tuple[float, float] | None:
        """If a numeric column has only two values, how many training rows have each."""
        slot = self.spec.plain.get(name)
        if self._margins is None or slot is None or self.spec.weights is not None:
            return None
        least, most = self.model.counts.ranges[:, self.spec.quantities[name]].tolist()
        mean, spread = self._margins.means[slot], self._margins.spreads[slot]
        if not (least < most and _has_two_values(mean, spread, least, most)):
            return None
        upper = round(self.model.counts.n * (mean - least) / (most - least))
        return self.model.counts.n - upper, upper

    def mean(self, variable: int) -> Floats:
        """Of each of a variable's components, or each level's share of the weight."""
        if self._margins and variable in self._slots:
            return self._margins.means[self._slots[variable]]
        if (levels := self.model.design.levels.get(variable)) is not None:
            return np.full(len(levels), 1 / len(levels))
        if not self.is_numeric(variable):
            return np.full(self.spec.variables[variable].width, np.nan)
        return self.components(variable, {}, 1).ravel()

    def is_numeric(self, variable: int) -> bool:
        """Whether it is a number or a basis that is made of numeric columns alone."""
        own = self.spec.variables[variable]
        if own.role == "factor" or variable in self.spec.flags:
            return False
        return all(name in self.spec.quantities for name in columns_in(own.node))

    def components(self, variable: int, given: dict[str, Floats], size: int) -> Floats:
        """A row for each of the given values. Other columns are in the middle of their ranges."""
        columns = {
            name: given[name] if name in given else np.full(size, np.mean(self.range(name)))
            for name in columns_in(self.spec.variables[variable].node)
        }
        encoder = Encoder(self.spec, Batch(columns, size))
        with np.errstate(all="ignore"):
            return np.column_stack([*map(encoder.evaluate.spread, encoder.components(variable))])

    @cached_property
    def functions_of(self) -> dict[str, list[int]]:
        """For each numeric column, the numbers and bases that are made of it alone."""
        found: dict[str, list[int]] = {name: [] for name in self.spec.quantities}
        for index, variable in enumerate(self.spec.variables[1:], 1):
            if len(names := set(columns_in(variable.node))) == 1 and self.is_numeric(index):
                found[names.pop()].append(index)
        return found

    @cached_property
    def _slots(self) -> dict[int, list[int]]:
        """For each variable that is a term by itself, its columns in a block."""
        found: dict[int, list[int]] = {}
        starts = self.model.design.starts
        for piece, start, stop in zip(self.spec.pieces[1:], starts[1:], starts[2:], strict=False):
            if len(variables := self.spec.terms[piece.term].variables) == 1:
                found.setdefault(variables[0], []).extend(range(start, stop))
        return found

    def _unrounded(self, name: str, least: float, most: float) -> tuple[float, float]:
        margins = self._margins
        own = [variable for variable in self.functions_of[name] if variable in self._slots]
        if margins is None or not own:
            return least, most
        if (slot := self.spec.plain.get(name)) is not None:
            return _about(margins.means[slot], margins.spreads[slot], least, most)
        grid = least * (1 - _FINE_GRID) + most * _FINE_GRID
        values = self.components(own[0], {name: grid}, len(grid))
        finite, slots = np.isfinite(values).all(axis=1), self._slots[own[0]]
        grid, values = grid[finite], values[finite]
        if len(slots) > 1:
            found = self._through_basis(grid, values, slots)
            return _about(found[0], found[1], least, most) if found else (least, most)
        ends = values.min(), values.max()
        low, high = _about(margins.means[slots[0]], margins.spreads[slots[0]], *ends)
        inside = grid[(low <= values[:, 0]) & (values[:, 0] <= high)]
        return (inside[0], inside[-1]) if len(inside) > 1 else (least, most)

    def _through_basis(
        self, grid: Floats, values: Floats, slots: list[int]
    ) -> tuple[float, float] | None:
        """A polynomial or a spline spans its column, so its moments hold the column's."""
        moments, centre = self.model.moments, values.mean(axis=0)
        scales = values.std(axis=0).clip(1e-300)
        mix = np.linalg.lstsq((values - centre) / scales, grid - grid.mean())[0] / scales
        is_spanned = np.abs((values - centre) @ mix + grid.mean() - grid).max() < 1e-6 * grid.std()
        if moments is None or self.model.absorbed or not is_spanned:
            return None
        sums = moments.gram[0, slots] / moments.weight
        covariance = moments.gram[np.ix_(slots, slots)] / moments.weight - np.outer(sums, sums)
        mean = grid.mean() + (moments.means[slots] - centre) @ mix
        return mean, math.sqrt(max(mix @ covariance @ mix, 0))


def _has_two_values(mean: float, spread: float, least: float, most: float) -> bool:
    return spread**2 >= (1 - 1e-6) * (mean - least) * (most - mean)


def _about(mean: float, spread: float, least: float, most: float) -> tuple[float, float]:
    if _has_two_values(mean, spread, least, most) or not spread:
        return least, most
    return max(mean - _SPREADS * spread, least), min(mean + _SPREADS * spread, most)


def _rounded(low: float, high: float, least: float, most: float) -> tuple[float, float]:
    """To about a hundredth of the width, or to whole numbers if the column's ends are whole."""
    if not low < high:
        return low, high
    decimals = 1 - math.floor(math.log10(high - low))
    if least.is_integer() and most.is_integer() and most - least > 1 and decimals > 0:
        return float(math.floor(low)), float(math.ceil(high))

    def nearby(value: float, inwards: int) -> float:
        digits = 1 - math.floor(math.log10(abs(value))) if value else 0  # a small end keeps two
        if value in (least, most) and (value.is_integer() or float(f"{value:.6g}") == value):
            return value
        rounded = round(value, places := max(decimals, digits))
        return (
            rounded if least <= rounded <= most else round(rounded + inwards / 10**places, places)
        )

    return nearby(float(low), 1), nearby(float(high), -1)

"""Solve every regression of a stack at once, and say which of them can be trusted.

The stack's columns are the constant, the predictors, and last the target. As in `closed`, each is
regressed on those before it, and is aliased if only rounding is left.
"""

from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np

from leastwise.arrays import EPSILON, Floats, Integers, Mask
from leastwise.moments import lockstep
from leastwise.moments.lanes import Lanes, Scratch, Table, rounded, triangle
from leastwise.moments.stack import Stack
from leastwise.solve.closed import R_TOLERANCE, SLACK_MARGIN
from leastwise.solve.solution import Solution

_TOLERANCE = 2e-11
"""For the bound on the relative error of each coefficient and variance."""
_DECIMALS = 20
_RSS, _EXPLAINED, _RANK, _DOUBTS, _IN_DESIGN, _IN_RSS, _FLOOR = range(7)

Which: TypeAlias = Integers | slice
"""The regression of each of some rows."""


@dataclass(frozen=True, eq=False)
class Solutions:
    """The last axis of each array runs over the regressions."""

    centre: Floats
    residuals: Floats
    """A lower triangle. Row k maps a centred row to the residual of column k on those before it."""
    inverses: Floats
    """Of each residual's sum of squares; 0 for a column that is left out or aliased."""
    slack: Floats
    """How far from zero each residual may be, in a row that the fit can still predict."""
    coef: Floats
    variances: Floats
    """Of the coefficients, in units of σ²."""
    rss: Floats
    explained: Floats
    rank: Floats
    condition: Floats
    """The growth of a row's own rounding, in its residual and its orthonormal coordinates."""
    about_mean: Mask
    """Whether the columns can fit any constant, so that `explained` is beyond the mean."""
    is_sure: Mask
    """Whether the sums had digits enough for ten in the result, and for its rank."""

    @property
    def width(self) -> int:
        return len(self.centre)

    def put(self, places: Integers, others: "Solutions") -> None:
        for field in fields(self):
            getattr(self, field.name)[..., places] = getattr(others, field.name)

    def put_one(self, index: int, solution: Solution, places: Integers) -> None:
        """An ordinary solution, whose block has our columns at these places."""
        columns = np.argsort(places)
        own, last = columns[solution.columns], triangle(self.width - 1)
        self.centre[:, index], self.slack[:, index] = solution.centre[places], np.inf
        self.residuals[last:, index] = solution.residual[places]
        aliased = own[np.isnan(solution.coef)]
        for k, null, slack in zip(aliased, solution.nulls, solution.slack, strict=True):
            self.residuals[triangle(k) : triangle(k + 1), index] = null[places[: k + 1]]
            self.slack[k, index] = slack
        self.coef[:, index] = self.variances[:, index] = np.nan
        self.coef[own, index], root = solution.coef, solution.root()
        self.variances[own, index] = np.vecdot(root, root)
        self.rss[index], self.rank[index] = solution.rss, solution.rank
        if solution.intercept or not self.about_mean[index]:
            self.explained[index] = solution.explained

    def centred(self, which: Which, columns: list[Floats]) -> list[Floats]:
        """Rows, each about the centre of its own regression. They need not have the target."""
        return [values - self.centre[j][which] for j, values in enumerate(columns, 1)]

    def residual(self, column: int, which: Which, centred: list[Floats]) -> Floats:
        vector = self.residuals[triangle(column) : triangle(column + 1)]
        total = np.array(vector[0][which])
        for weights, values in zip(vector[1:], centred, strict=False):
            total += weights[which] * values
        return total

    def whitened(self, which: Which, centred: list[Floats]) -> list[Floats]:
        """The rows' orthonormal coordinates, with 0 for each column that is not in the fit."""
        return [
            self.residual(k, which, centred) * np.sqrt(self.inverses[k])[which]
            for k in range(self.width - 1)
        ]

    def roots(self) -> Floats:
        """For each regression, its coefficients as combinations of its orthonormal coordinates."""
        terms = self.width - 1
        roots = np.zeros((terms, terms, len(self.rss)))
        roots[np.tril_indices(terms)] = self.residuals[: triangle(terms)]
        roots[:, 0] -= np.einsum("kjg,jg->kg", roots, self.centre[:-1])
        return (roots * np.sqrt(self.inverses)[:, None]).T

    def fitted(self, which: Which, centred: list[Floats]) -> Floats:
        """NaN for a row that breaks a dependency which aliased a column."""
        values: Floats = self.centre[-1][which] - self.residual(self.width - 1, which, centred)
        for k in np.flatnonzero((self.slack < np.inf).any(axis=1)).tolist():
            vector = np.abs(self.residuals[triangle(k) + 1 : triangle(k + 1)])
            sizes = sum(v[which] * np.abs(x) for v, x in zip(vector, centred, strict=False))
            allowed = self.slack[k][which] + 1e-9 * sizes
            values[np.abs(self.residual(k, which, centred)) > allowed] = np.nan
        return values


def solve_stack(stack: Stack, used: Floats, n: Floats, rounding: float) -> Solutions:
    """`used` is 1 for each column that a regression takes, and 0 for the others.

    `rounding` is the largest relative error that the data's own numbers may have.
    """
    found = _solved(stack, used, n, rounding)
    if not used[0].all():  # with no intercept, the columns may still add up to a constant
        wider = _solved(stack, np.vstack([np.ones(stack.count), used[1:]]), n, rounding)
        found.about_mean[:] = spans = wider.rank == found.rank
        found.explained[spans] = wider.explained[spans]
        found.is_sure[:] &= wider.is_sure | (stack.is_twofold & (n <= wider.rank))
    return found


@np.errstate(all="ignore")
def _solved(stack: Stack, used: Floats, n: Floats, rounding: float) -> Solutions:
    parts, width, count = len(stack.sums), stack.width, stack.count
    residuals, inverses = np.empty_like(stack.sums), np.empty((parts, width, count))
    slack, coef, variances = np.empty((3, width, count))
    facts = np.empty((_FLOOR + 1, count))
    steps = _steps(stack.centre, _DECIMALS if stack.is_twofold else 0)
    given = stack.sums, stack.centre, stack.noise, used, np.full((1, count), rounding), steps
    spare = Scratch(triangle(width), parts), Scratch(width, parts), Scratch(width), Scratch(width)
    lockstep.run(_solve, width, *given, *spare, residuals, inverses, slack, coef, variances, facts)

    rss, explained, rank, doubts, in_design, in_rss, floor = facts
    df = n - rank
    # These are the bounds of `Sensitivity`. In an exact fit, the residual has no digits to keep.
    share = in_rss / rss
    is_sure = (in_design + share <= _TOLERANCE) & (in_design * share * df <= _TOLERANCE**2)
    is_sure &= rss > 0
    is_exact = (df <= 0) | (rss <= floor) if stack.is_twofold else in_rss == 0
    is_sure |= is_exact & (in_design <= (EPSILON if stack.is_twofold else _TOLERANCE))
    rss[(df <= 0) | (rss <= in_rss)] = 0
    return Solutions(
        stack.centre,
        residuals[0],
        inverses[0, :-1],
        slack[:-1],
        coef[:-1],
        variances[:-1],
        rss,
        explained,
        rank,
        np.sqrt((in_design + share) * (stack.weight / stack.noise[0])),
        np.ones(count, bool),
        is_sure & (doubts == 0),
    )


def _steps(values: Floats, decimals: int) -> Floats:
    """The coarsest step that each value's column may have been rounded to: at most a tenth."""
    steps = np.full(values.shape, 0.1)
    if not decimals:
        return steps
    for places in range(1, decimals):
        scaled = values * 10.0**places
        steps[np.abs(scaled - np.rint(scaled)) > 1e-14 * np.abs(scaled)] = 0.1 ** (places + 1)
    sizes = np.abs(values)
    may_be_single = (values.astype(np.float32) == values) | (steps > 1e-9 * sizes)
    found: Floats = np.maximum(steps, np.minimum(sizes * 2.0**-23, 0.1) * may_be_single)
    return found


def _solve(
    each: Lanes,
    width: Any,
    sums: Table,
    centre: Table,
    noise: Table,
    used: Table,
    rounding: Table,
    steps: Table,
    slopes: Table,
    overlaps: Table,
    sizes: Table,
    noises: Table,
    residuals: Table,
    inverses: Table,
    slack: Table,
    coef: Table,
    variances: Table,
    facts: Table,
) -> None:
    """An LDLᵀ factorisation: `slopes` is L, `inverses` is 1/D, and `residuals` is 1/L."""
    where, zero, target = each.where, each.zero, width - 1
    weight = rounded(sums[0])

    def eliminate(k: Any) -> tuple[Any, Any, Any]:
        """Column k's residual sum of squares; and its size, and its noise, as lengths."""
        about_zero = centre[k] * (rounded(sums[k, 0]) * 2.0 + centre[k] * weight)
        sizes[k] = each.sqrt(abs(rounded(sums[k, k]) + about_zero))
        noises[k] = each.sqrt(abs(noise[k]))
        for i in each.range(0, k):
            overlaps[i] = sums[k, i] + -each.sum(0, i, lambda j: overlaps[j] * slopes[i, j])  # noqa: B023
            slopes[k, i] = overlaps[i] * inverses[i]
        for j in each.range(0, k):
            residuals[k, j] = -each.sum(j, k, lambda i: slopes[k, i] * residuals[i, j])  # noqa: B023
        residuals[k, k] = 1.0
        squares = sums[k, k] + -each.sum(0, k, lambda i: overlaps[i] * slopes[k, i])
        return squares, length(k, sizes), length(k, noises)

    def length(k: Any, of_columns: Table, first: int = 0) -> Any:
        return each.sum(first, k + 1, lambda j: abs(rounded(residuals[k, j])) * of_columns[j])

    def floor_of(size: Any, noisy: Any) -> Any:
        return (size * size * EPSILON**2 + noisy * noisy) * 4.0

    def at_origin(k: Any) -> Any:
        return rounded(residuals[k, 0] + -each.sum(1, k + 1, lambda j: residuals[k, j] * centre[j]))

    for fact in (_RANK, _DOUBTS, _IN_DESIGN):
        facts[fact] = 0.0
    for k in each.range(0, target):
        squares, size, noisy = eliminate(k)
        left, floor, is_used = rounded(squares), floor_of(size, noisy), used[k] > 0.0
        kept = is_used & (left > floor)
        inverse = where(kept, (zero + 1.0) / left, 0.0)
        inverses[k] = inverse
        if each.is_twofold:  # one of Newton's steps doubles its digits
            inverses[k] = inverses[k] + (-(squares * inverse) + (zero + 1.0)) * inverse
        slack[k] = where(is_used & ~kept, each.sqrt(floor / weight) * SLACK_MARGIN, np.inf)
        # Only the rows can tell whether so short a residual is the rounding of their digits.
        coarse, short, typed = length(k, steps, 1), sizes[k] * R_TOLERANCE, size * rounding[0]
        blurred = (left < coarse * coarse * weight) & (left < short * short)
        doubt = (kept & (blurred | (left < typed * typed * 4.0))) | ~(abs(left) < np.inf)
        if not each.is_twofold:
            doubt = doubt | (is_used & ~kept & (noisy > 0.0))
        facts[_RANK] = facts[_RANK] + where(kept, 1.0, 0.0)
        facts[_DOUBTS] = facts[_DOUBTS] + where(doubt, 1.0, 0.0)
        facts[_IN_DESIGN] = facts[_IN_DESIGN] + _noise_in(each, residuals, noise, k) * inverse

    squares, size, noisy = eliminate(target)
    facts[_RSS], facts[_FLOOR] = squares, floor_of(size, noisy)
    facts[_IN_RSS] = _noise_in(each, residuals, noise, target)
    facts[_EXPLAINED] = each.sum(1, target, lambda i: overlaps[i] * slopes[target, i])

    def variance(first: Any, weight_in: Any) -> Any:
        def term(k: Any) -> Any:
            weight = weight_in(k)
            return weight * rounded(inverses[k]) * weight

        return each.sum(first, target, term)

    def report(j: Any, value: Any, spread: Any) -> None:
        kept = rounded(inverses[j]) > 0.0
        coef[j], variances[j] = where(kept, zero - value, np.nan), where(kept, spread, np.nan)

    report(0, at_origin(target), variance(0, at_origin))
    for j in each.range(1, target):
        report(j, rounded(residuals[target, j]), variance(j, lambda k: rounded(residuals[k, j])))  # noqa: B023


def _noise_in(each: Lanes, residuals: Table, noise: Table, k: Any) -> Any:
    def term(j: Any) -> Any:
        weight = rounded(residuals[k, j])
        return weight * noise[j] * weight  # in this order, it cannot overflow

    return each.sum(0, k + 1, term)

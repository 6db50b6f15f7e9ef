"""Checks of a fit's assumptions, each with what it means.

On enough rows every test rejects. So a check raises a concern only when the evidence is strong and
the departure is also large enough to matter.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.errors import listing
from leastwise.infer.linear import f_test
from leastwise.infer.quality import ratio

_STRONG = 0.002
_SHARE_THAT_MATTERS = 0.01


class Check(NamedTuple):
    check: str
    statistic: float
    p: float
    concern: bool
    meaning: str
    advice: str | None


def _check(
    name: str, statistic: float, p: float, concern: bool, meaning: str, advice: str
) -> Check:
    if math.isnan(statistic):
        return Check(name, statistic, math.nan, False, "This fit does not allow the check.", None)
    return Check(name, statistic, p, bool(concern), meaning, advice if concern else None)


def _or_log(logged: bool) -> str:
    return "" if logged else ", or try the log of the target"


def _chi_square_p(statistic: float, df: int) -> float:
    from scipy.special import chdtrc

    return float(chdtrc(df, statistic))


def breusch_pagan(share: float, n: float, df: int, robust: bool, logged: bool) -> Check:
    """Koenker's form. `share` is the R² of the squared residuals on the predictors."""
    statistic = n * share if df else math.nan
    p = _chi_square_p(statistic, df)
    uneven = p < _STRONG and share - df / n > _SHARE_THAT_MATTERS
    verdict = f"the scatter is {'uneven' if uneven else 'even enough'}"
    if not uneven and share > 0.1:
        verdict = "with so few rows, that could be chance"
    meaning = f"The predictors explain {share:.1%} of the squared residuals: {verdict}."
    if uneven and robust:
        meaning += " The robust standard errors allow for that; prediction intervals do not."
    advice = f"Use robust errors (--se HC3){_or_log(logged)}."
    return _check("Breusch-Pagan", statistic, p, uneven and not robust, meaning, advice)


def durbin_watson(
    statistic: float, n: float, order: str, excused: bool, bias: float = 0.0
) -> Check:
    """Its p is the large-sample one, two-sided. `bias` is the correlation that fitting makes."""
    correlation = 1 - statistic / 2 - bias
    p = _chi_square_p(n * correlation**2, 1)
    concern = p < _STRONG and abs(correlation) > 0.1 and not excused
    meaning = f"In {order}, each residual has a correlation of {correlation:z.2f} with the next."
    if bias < -0.005:
        meaning += " That is beyond what absorbing the levels brings about."
    advice = "If the rows are a time series, use --se HAC; if they come in groups, --cluster."
    return _check("Durbin-Watson", statistic, p, concern, meaning, advice)


def no_order(time: str) -> Check:
    """What stands in for Durbin-Watson when rows share a time."""
    meaning = f"Several rows share a value of {time}, so no row has one that comes next."
    return Check("Durbin-Watson", math.nan, math.nan, False, meaning, None)


def jarque_bera(powers: Floats, logged: bool) -> Check:
    """`powers` are the sums of the residuals' powers 0 to 4."""
    n, (m1, m2, m3, m4) = float(powers[0]), powers[1:] / powers[0]
    variance = m2 - m1**2
    skew = ratio(m3 - 3 * m1 * m2 + 2 * m1**3, abs(variance) ** 1.5)
    excess = ratio(m4 - 4 * m1 * m3 + 6 * m1**2 * m2 - 3 * m1**4, variance**2) - 3
    statistic = n / 6 * (skew**2 + excess**2 / 4)
    p = _chi_square_p(statistic, 2)
    concern = p < _STRONG / 100 and (abs(skew) > 0.7 or excess > 2)  # its p is far too eager
    meaning = f"The residuals have skew {skew:z.2f} and excess kurtosis {excess:z.2f}; normal is 0."
    advice = f"Prediction intervals may be off. Look for outliers{_or_log(logged)}."
    return _check("Jarque-Bera", statistic, p, concern, meaning, advice)


def reset(share: float, added: int, df: float) -> Check:
    """`share` is the part of the RSS that the fitted values' squares and cubes explain."""
    test = f_test(
        ratio(share, 1 - share) * (df - added) if df > added else math.nan, added, df - added
    )
    concern = test.p < _STRONG and share > _SHARE_THAT_MATTERS
    meaning = f"A curve in the fitted values would remove {share:.1%} of the squared error."
    advice = "The relation bends. Try a square, a log or an interaction."
    return _check("RESET", test.f, test.p, concern, meaning, advice)


def conditioning(number: float, inflated: Sequence[str]) -> Check:
    if inflated:
        meaning = f"Other predictors nearly determine {listing(inflated)}."
    elif number > 30:
        meaning = "It is high mainly because the columns are not centred, which does no harm."
    else:
        meaning = "The predictors are distinct enough."
    advice = "Their separate effects are uncertain. Drop or combine some, or use --penalty ridge."
    return _check("Condition number", number, math.nan, bool(inflated), meaning, advice)


def leave_one_out(mse: float, variance: float) -> Check:
    meaning = (
        f"A row that is left out of the fit is missed by about {math.sqrt(mse):.4g}, against a "
        f"sigma of {math.sqrt(variance):.4g}."
    )
    advice = "The model leans on single rows. Use fewer terms, or a penalty."
    return _check("Leave-one-out MSE", mse, math.nan, mse > 2 * variance, meaning, advice)


@dataclass(frozen=True)
class Leaders:
    """The few rows with the largest Cook's distance, as (distance, which row). These add."""

    rows: tuple[tuple[float, Any], ...] = ()

    def __add__(self, other: "Leaders") -> "Leaders":
        return Leaders(tuple(sorted(self.rows + other.rows, key=lambda row: -row[0])[:3]))


def influential(leaders: Leaders, alone: int) -> Check:
    """`alone` counts the rows of leverage 1."""
    largest = leaders.rows[0][0] if leaders.rows else math.nan
    places = listing(f"{place} ({distance:.2g})" for distance, place in leaders.rows)
    meaning = f"Cook's distance is largest at {places}."
    if alone:
        meaning += f" Rows that alone decide a coefficient, and so have no such distance: {alone}."
    advice = "Check these rows for errors, and see whether the conclusions hold without them."
    return _check("Influential rows", largest, math.nan, largest > 1, meaning, advice)


@dataclass(frozen=True)
class Steps:
    """The sum of squared steps from each residual to the next. Consecutive runs add."""

    first: float
    last: float
    squares: float

    @classmethod
    def of(cls, residuals: Floats) -> "Steps":
        steps = np.diff(residuals)
        return cls(float(residuals[0]), float(residuals[-1]), float(steps @ steps))

    def __add__(self, later: "Steps") -> "Steps":
        squares = self.squares + later.squares + (later.first - self.last) ** 2
        return Steps(self.first, later.last, squares)


@dataclass(frozen=True)
class Neighbours:
    """The sum of the hat matrix between each row and the next, from one absorbed factor.

    Residuals in a level add up to zero, so there they correlate even if the errors do not.
    """

    first: tuple[int, float]
    """A row's level, and the root of its share of that level's weight."""
    last: tuple[int, float]
    shared: float

    @classmethod
    def of(cls, levels: Integers, roots: Floats) -> "Neighbours":
        shared = float((roots[1:] * roots[:-1]) @ (levels[1:] == levels[:-1]))
        return cls((levels[0], roots[0]), (levels[-1], roots[-1]), shared)

    def __add__(self, later: "Neighbours") -> "Neighbours":
        across = self.last[1] * later.first[1] * (self.last[0] == later.first[0])
        return Neighbours(self.first, later.last, self.shared + later.shared + across)

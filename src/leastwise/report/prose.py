"""A fit's quality and effects in plain sentences. They claim association, never cause."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from leastwise.design.target import log_of_base, outcome, units
from leastwise.model.record import Model
from leastwise.show.numbers import number, share
from leastwise.show.summary import Columns


class Finding(NamedTuple):
    """It reads: where this holds, the claim does."""

    where: str
    claim: str
    doubt: str = ""
    clear: bool = True


def quality(model: Model) -> str:
    found, target = model.statistics, model.spec.target
    r2, words = found["r2"], []
    if r2 > 0:
        about = "the variation in" if model.has_constant else "the sum of squares of"
        words.append(f"The model accounts for {_percent(r2)} of {about} {target.label}.")
    elif r2 <= 0:
        words.append(f"The model accounts for none of the variation in {target.label}.")
    miss = math.sqrt(model.solution.rss / model.weight)
    words.append(f"Its typical miss, the root mean squared error, is {number(miss, 3)}")
    if (base := log_of_base(target)) and miss * base < 10:
        words[-1] += f", or a factor of {number(math.exp(miss * base), 3)}"
    words[-1] += "."
    scored = units(target) if model.scale == "target" else target.label
    for key, where in (("test", "On held-out rows"), ("cv", "In cross-validation")):
        if key in found:
            words.append(f"{where}, it misses {scored} by {number(found[key]['rmse'], 3)}.")
    return " ".join(words)


def _percent(r2: float) -> str:
    """With enough digits that nearly all is not called all."""
    decimals = len(share(r2)) - 4 if 0.9999 < r2 < 1 else 2 if 0.999 < r2 < 1 else 1
    return f"{100 * r2:.{decimals}f}%"


def findings(model: Model, effects: Columns, level: float, most: int) -> list[Finding]:
    """The effects that are surest first; without standard errors, in the formula's order."""
    rows = [dict(zip(effects, row, strict=True)) for row in zip(*effects.values(), strict=True)]
    rows.sort(
        key=lambda row: -abs(row["t"]) if row["t"] == row["t"] else not abs(row["estimate"]) > 0
    )
    return [_finding(model, row, level) for row in rows[:most]]


def _finding(model: Model, row: Mapping[str, Any], level: float) -> Finding:
    name, change, target = row["predictor"], row["change"], model.spec.target
    steps = {"per unit": "one unit higher", "per day": "a day later"}
    levels = change.replace(" vs ", " rather than ") if change.count(" vs ") == 1 else change
    where = f"{name} is {steps.get(change, levels)}"
    keys, sign, what = ("estimate", "low", "high"), "", target.label
    if "percent" in row:
        keys, sign = ("percent", "percent_low", "percent_high"), "%"
        shift = outcome(target)[1]
        what = f"{shift:g} + {units(target)}" if shift else units(target)
    size, low, high = (row[key] for key in keys)
    if math.isnan(size):
        return Finding(where, "the data cannot say what goes with that alone", clear=False)
    doubt = f"{level:.0%} interval: {number(low, 3)}{sign} to {number(high, 3)}{sign}"
    doubt = "" if math.isnan(low) else doubt
    if not size or low < 0 < high:
        claim = f"there is no {'clear ' * bool(doubt)}difference in {what}"
        return Finding(where, claim, doubt, clear=False)
    side = "higher" if size > 0 else "lower"
    return Finding(where, f"{what} is {number(abs(size), 3)}{sign} {side}", doubt)

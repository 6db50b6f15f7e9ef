"""A fit's quality, its warnings and its checks, in plain sentences."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from leastwise.design.target import is_transformed, log_of_base, units
from leastwise.errors import counted, listing
from leastwise.formula.syntax import text
from leastwise.infer.checks import Check
from leastwise.model.record import Model
from leastwise.show import summary
from leastwise.show.notes import notes_on
from leastwise.show.numbers import number, share

_HELD_OUT = {"test": "on held-out rows", "cv": "in cross-validation"}
_QUESTIONS = {
    "Breusch-Pagan": (
        "Is any uneven scatter allowed for?",
        "its misses are larger for some kinds of row",
    ),
    "Durbin-Watson": (
        "Are any links between rows allowed for?",
        "neighbouring rows miss in related ways",
    ),
    "Jarque-Bera": ("Are the misses bell-shaped?", "its misses are lopsided, or a few are huge"),
    "RESET": ("Is the shape right?", "the data bends in a way that it does not follow"),
    "Condition number": ("Are the predictors distinct?", "some predictors nearly repeat others"),
    "Leave-one-out MSE": ("Does it hold for a row left out?", "it does far worse on unseen rows"),
    "Influential rows": ("Does it hold without any one row?", "a single row sways it"),
}


class Verdict(NamedTuple):
    check: Check
    question: str
    trouble: str
    """What is wrong with the model, if the check raises a concern."""
    word: str


def basis(model: Model) -> str:
    where = model.spec.where
    return summary.basis(model) + (f" It is only for rows where {text(where)}." if where else "")


def warnings(model: Model) -> Iterator[str]:
    """What a reader must know before any figure."""
    if (descent := model.descent) and not descent.converged:
        yield (
            f"Gradient descent stopped short after {counted(descent.epochs[-1], 'epoch')}, so this "
            "is not yet the best fit. Every figure below describes where it stopped."
        )
    if model.counts.is_heavy_loss:
        yield notes_on(model)[0]
    found = model.statistics
    scores = {where: found[key] for key, where in _HELD_OUT.items() if key in found}
    scores |= {"on its training rows": found}
    if worse := [where for where, score in scores.items() if score["r2"] < -1e-9]:
        guess = "the mean" if model.has_constant or scores[worse[0]] is not found else "zero"
        yield (
            f"{worse[0].capitalize()}, the model does worse than always guessing {guess}. "
            "Do not rely on its predictions."
        )


def notes(model: Model) -> list[str]:
    """Without the one that is a warning. The page has no table of predictions to point to."""
    rest = notes_on(model)[model.counts.is_heavy_loss :]
    return [note.replace("use the 'average' column", "use the average") for note in rest]


def quality(model: Model, training_miss: float | None) -> str:
    """`training_miss` is in the units of the held-out errors, if it is known in those."""
    found, target = model.statistics, model.spec.target
    r2, words = found["r2"], []
    if r2 > 0:
        about = "the variation in" if model.has_constant else "the sum of squares of"
        where = " in its training rows" * any(key in found for key in _HELD_OUT)
        words.append(f"The model accounts for {_percent(r2)} of {about} {target.label}{where}.")
    elif r2 <= 0:
        words.append(f"The model accounts for none of the variation in {target.label}.")
    lead = "Its typical miss (the root mean squared error)"
    if held_out := [
        (found[key]["rmse"], where) for key, where in _HELD_OUT.items() if key in found
    ]:
        misses = [(training_miss, "on the training rows")] * (training_miss is not None) + held_out
        scored = units(target) if model.scale == "target" else target.label
        sizes = listing(f"{number(miss, 3)} {where}" for miss, where in misses)
        return " ".join([*words, f"{lead} in {scored} is {sizes}."])
    miss = math.sqrt(model.solution.rss / model.weight)
    size = number(miss, 3) + f" in {target.label}" * is_transformed(target)
    if (base := log_of_base(target)) and miss * base < 10:
        size += f", or a factor of {number(math.exp(miss * base), 3)}"
    return " ".join([*words, f"{lead} is {size}."])


def _percent(r2: float) -> str:
    """With enough digits that nearly all is not called all."""
    decimals = len(share(r2)) - 4 if 0.9999 < r2 < 1 else 2 if 0.999 < r2 < 1 else 1
    return f"{100 * r2:.{decimals}f}%"


def verdicts(checks: summary.Columns) -> Iterator[Verdict]:
    for check in map(Check._make, zip(*checks.values(), strict=True)):
        word = "Not checked" if math.isnan(check.statistic) else "Fine"
        yield Verdict(check, *_QUESTIONS[check.check], "Concern" if check.concern else word)

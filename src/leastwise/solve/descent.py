"""Full-batch gradient descent on the mean squared error.

The gradient, (2/n)·(XᵀX·w − Xᵀy), needs only the moments, so an epoch costs the same at any number
of rows. Choose it to learn from; the closed form is the better way to get the answer.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from leastwise.arrays import Floats, Integers
from leastwise.errors import OptionError
from leastwise.moments.moments import Moments
from leastwise.options.methods import GradientDescent
from leastwise.solve.solution import TARGET, Solution, has_intercept, residual_vectors

KEPT_EPOCHS = 100_000
_DEFAULT_EPOCHS = 1000
_MOST_TUNED_EPOCHS = 200_000
_MOST_HISTORY_CELLS = 50_000_000
_CONVERGED = 1e-8


@dataclass(frozen=True, eq=False)
class Descent:
    """How the descent went."""

    settings: GradientDescent
    epochs: Integers
    weights: Floats
    """A row for each of those epochs; NaN for an aliased term."""
    train_mse: Floats
    gap: float
    """The farthest that a final weight is from the optimum, relative to its size."""

    def columns(self, terms: Sequence[str], test_mse: Floats | None) -> dict[str, Any]:
        tested = self.train_mse * np.nan if test_mse is None else test_mse
        columns = {"epoch": self.epochs, "train_mse": self.train_mse, "test_mse": tested}
        names = [f"{term} (weight)" if term in columns else term for term in terms]
        return columns | dict(zip(names, self.weights.T, strict=True))

    @property
    def converged(self) -> bool:
        return self.gap <= _CONVERGED


def descend(
    moments: Moments, optimum: Solution, settings: GradientDescent
) -> tuple[Solution, Descent]:
    """The optimum tells which terms are aliased, and how far off the end is. It guides no step."""
    live = ~np.isnan(optimum.coef)
    start = np.array(settings.start or np.zeros(len(live)))
    if len(start) != len(live):
        raise OptionError(
            f"start has {len(start)} weights, but the model has {len(live)} terms, counting any "
            "intercept."
        )
    if not live.any():
        raise OptionError("The model has no terms for gradient descent to train.")
    run = _accelerated if settings.rate is None else _textbook
    epochs, path = run(moments, optimum.columns[live], start[live], settings)
    weights = np.full((len(path), len(live)), np.nan)
    weights[:, live] = path

    # Measured from the optimum, the excess error keeps its digits as it nears zero.
    strays = residual_vectors(weights - optimum.coef, optimum.columns, optimum.centre * 0)
    strays[:, TARGET] = 0
    excess = moments.squares(strays, optimum.centre * 0)
    errors = np.linalg.norm(optimum.root(), axis=1) * math.sqrt(optimum.rss / moments.weight)
    floor = 1e-4 * moments.sizes[TARGET] / moments.sizes[optimum.columns].clip(1e-300)
    sizes = np.fmax(np.fmax(np.abs(optimum.coef), errors), floor * (optimum.rss == 0)).clip(1e-300)
    gap = float(np.nanmax(np.abs(weights[-1] - optimum.coef) / sizes))
    descent = Descent(settings, epochs, weights, (optimum.rss + excess) / moments.weight, gap)
    if descent.converged:
        return replace(optimum, coef=weights[-1]), descent
    stray = strays[-1]
    stray[0] += stray @ optimum.centre
    ended = replace(
        optimum,
        coef=weights[-1],
        residual=optimum.residual + stray,
        rss=optimum.rss + float(excess[-1]),
        explained=optimum.explained - float(excess[-1]),
        whitening=None,
    )
    return ended, descent


def _stride(epochs: int, terms: int) -> int:
    return math.ceil(epochs / min(KEPT_EPOCHS, _MOST_HISTORY_CELLS // terms))


def _textbook(
    moments: Moments, columns: Integers, start: Floats, settings: GradientDescent
) -> tuple[Integers, Floats]:
    """w ← w − rate·(2/n)·Xᵀ(Xw − y)."""
    assert settings.rate
    raw = moments.about(np.zeros(len(moments.centre))).gram * (2 / moments.weight)
    curvature = raw[np.ix_(columns, columns)]
    stable = 2 / np.linalg.eigvalsh(curvature)[-1]
    if settings.rate >= stable:
        unit = 10.0 ** (math.floor(math.log10(stable)) - 2)
        raise OptionError(
            f"Gradient descent diverges at the rate {settings.rate:g}. The largest stable rate for "
            f"these columns is {(math.ceil(stable / unit) - 1) * unit:.3g}. Use a smaller rate, "
            "or give none and it is chosen for you."
        )
    # An epoch adds state·step to the state (w, 1). Steps compose, so many are taken at once.
    step = np.zeros((len(columns) + 1,) * 2)
    step[:-1, :-1], step[-1, :-1] = -settings.rate * curvature, settings.rate * raw[TARGET, columns]
    epochs = settings.epochs or _DEFAULT_EPOCHS
    stride = _stride(epochs, len(columns))
    kept = np.arange(0, epochs + 1, stride)
    states, leap = np.append(start, 1)[None], _repeated(step, stride)
    while len(states) < len(kept):
        behind = states[: len(kept) - len(states)]
        states, leap = np.vstack([states, behind + behind @ leap]), _repeated(leap, 2)
    if left := epochs % stride:
        states = np.vstack([states, states[-1] + states[-1] @ _repeated(step, left)])
        kept = np.append(kept, epochs)
    return kept, states[:, :-1]


def _repeated(step: Floats, times: int) -> Floats:
    """(1 + step)^times − 1, without ever adding the 1, which would round a small step away."""
    if times == 1:
        return step
    half = _repeated(step, times // 2)
    twice: Floats = 2 * half + half @ half
    return twice + step + twice @ step if times % 2 else twice


def _accelerated(
    moments: Moments, columns: Integers, start: Floats, settings: GradientDescent
) -> tuple[Integers, Floats]:
    """Nesterov's method on standardised columns, tuned by their least and greatest curvature."""
    intercept = has_intercept(columns)
    centre = moments.means * intercept
    centre[0] = 0
    gram = moments.about(centre).gram
    scales = np.sqrt(gram.diagonal()[columns])
    curvature = gram[np.ix_(columns, columns)] / np.outer(scales, scales)
    pull = gram[TARGET, columns] / scales
    least, most = np.linalg.eigvalsh(curvature)[[0, -1]]
    ratio = math.sqrt(max(least / most, 1e-16))
    momentum = (1 - ratio) / (1 + ratio)

    now = start.copy()
    now[0] += start @ centre[columns] - centre[TARGET]
    before = now = now * scales
    limit = settings.epochs or _MOST_TUNED_EPOCHS
    stride = _stride(settings.epochs or 1, len(columns))
    epochs, path = [0], [now]
    for epoch in range(1, limit + 1):
        ahead = now + momentum * (now - before)
        move = (pull - curvature @ ahead) / most
        before, now = now, ahead + move
        settled = move @ move <= 1e-30 * (now @ now)
        if epoch % stride == 0 or settled or epoch == limit:
            epochs.append(epoch)
            path.append(now)
        if settled:
            break
        if _stride(len(path) - 1, len(columns)) > 1 and epoch < limit:
            epochs, path, stride = epochs[::2], path[::2], 2 * stride
    weights = np.array(path) / scales
    weights[:, 0] += centre[TARGET] - weights @ centre[columns]
    weights[0] = start
    return np.array(epochs), weights

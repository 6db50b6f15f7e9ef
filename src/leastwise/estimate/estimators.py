"""`Estimator`: training rows in, a whole estimate out. A new one is a file, and a line here."""

from collections.abc import Callable
from typing import NamedTuple

from leastwise.design.spec import Spec
from leastwise.errors import OptionError
from leastwise.estimate.least_squares import closed_form, gradient_descent
from leastwise.estimate.training import TrainingSet
from leastwise.later import later
from leastwise.model.record import Estimate
from leastwise.options.fitting import Options


class Estimator(NamedTuple):
    fit: Callable[[TrainingSet, Options], Estimate]
    name: str = ""
    """What the user asked for, as a message calls it."""
    is_asked: Callable[[Options, Spec], object] = lambda options, spec: False
    instead: str = ""
    """What to do when one that is listed before it is asked for too."""


ESTIMATORS = (
    Estimator(
        later("estimate.penalised:penalised"), "penalty", lambda options, spec: options.penalty
    ),
    Estimator(
        later("estimate.positive:non_negative"),
        "positive",
        lambda options, spec: options.positive and not options.penalty,
    ),
    Estimator(
        gradient_descent,
        "solver",
        lambda options, spec: options.solver,
        "That has its own solver.",
    ),
    Estimator(
        later("estimate.selected:selected"),
        "select",
        lambda options, spec: options.search,
        "Choose the terms first, and then fit their formula.",
    ),
    Estimator(
        later("estimate.absorbed:absorbing"),
        "absorbed effects",
        lambda options, spec: spec.absorbed,
        "Put the factor before the |, as C(column).",
    ),
)
_DEFAULT = Estimator(closed_form)


def estimator_for(options: Options, spec: Spec) -> Estimator:
    asked = [each for each in ESTIMATORS if each.is_asked(options, spec)]
    if len(asked) > 1:
        raise OptionError(f"{asked[0].name} does not go with {asked[1].name}. {asked[1].instead}")
    return asked[0] if asked else _DEFAULT

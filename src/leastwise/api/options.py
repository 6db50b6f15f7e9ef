"""The options of a fit, checked once, and the pairs of them that do not go together."""

import numbers
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from leastwise.design.formula import Roles
from leastwise.design.spec import Spec
from leastwise.design.split import Holdout
from leastwise.errors import OptionError, listing, quote
from leastwise.infer.covariance import KINDS
from leastwise.infer.lagged import MOST_LAGS
from leastwise.options.reading import Reading
from leastwise.solve.descent import GradientDescent
from leastwise.solve.penalty import ElasticNet

MOST_FOLDS = 1000
ALPHA_FOLDS = 5

_CONFLICTS = [
    ("cluster", "se", "Clustering is itself a kind of standard error. Leave out se."),
    ("penalty", "se", "A penalised fit has no standard errors."),
    ("penalty", "solver", "A penalty has its own solver."),
    ("penalty", "absorbed effects", "Put the factor before the |, as C(column)."),
    ("solver", "absorbed effects", "Put the factor before the |, as C(column)."),
    ("HC2 or HC3", "two absorbed factors", "They need each row's leverage. Use HC1, or cluster."),
    ("cluster", "folds in time", "A fold cannot be both a period and a set of whole clusters."),
]


@dataclass(frozen=True)
class Options:
    roles: Roles = Roles()  # noqa: RUF009
    reading: Reading = Reading()  # noqa: RUF009
    se: str = "classical"
    lags: int | None = None
    test: float = 0.0
    test_data: Any = None
    seed: int = 0
    shuffle: bool = True
    solver: GradientDescent | None = None
    penalty: ElasticNet | None = None
    cv: int | None = None
    scheduler: Any = None
    scale: str = "target"

    def __post_init__(self) -> None:
        if self.se not in KINDS:
            raise OptionError(f"se must be one of {listing(KINDS)}, not {quote(self.se)}.")
        if self.lags is not None and self.se != "HAC":
            raise OptionError("lags is for Newey-West errors. Add --se HAC (se='HAC' in Python).")
        if not isinstance(self.solver, GradientDescent | None):
            raise OptionError("solver must be lw.GradientDescent(), or None for the closed form.")
        if not isinstance(self.penalty, ElasticNet | None):
            raise OptionError("penalty must be lw.Ridge(), lw.Lasso() or lw.ElasticNet().")
        if self.chooses_alpha and self.cv == 2 and self.roles.time is None:
            raise OptionError("To choose alpha apart from the rows it is scored on, cv must be 3+.")
        if not self.holdout.splits:
            if not self.shuffle:
                raise OptionError("No rows are held out, so there is nothing to leave unshuffled.")
            if self.penalty and self.roles.cluster:
                raise OptionError(
                    "cluster does not go with this penalty: it has no standard errors, and no "
                    "test or cv for the clusters to be kept whole in."
                )

    @property
    def chooses_alpha(self) -> bool:
        return self.penalty is not None and self.penalty.alpha is None

    @cached_property
    def holdout(self) -> Holdout:
        folds = self.cv or (ALPHA_FOLDS if self.chooses_alpha else 1)
        in_time = folds > 1 and self.roles.time is not None
        # The first period only trains, and so does a second if the first fold must choose alpha.
        warm_up = in_time * (2 if self.cv and self.chooses_alpha else 1)
        return Holdout(self.test, folds + warm_up, self.seed, self.shuffle, in_time)

    def refuse_conflicts(self, spec: Spec) -> None:
        given = {
            "cluster": spec.cluster,
            "se": self.se != "classical",
            "HC2 or HC3": self.se in ("HC2", "HC3"),
            "penalty": self.penalty,
            "solver": self.solver,
            "absorbed effects": spec.absorbed,
            "two absorbed factors": len(spec.absorbed) > 1,
            "folds in time": spec.time is not None and self.holdout.in_time,
        }
        for one, other, why in _CONFLICTS:
            if given[one] and given[other]:
                raise OptionError(f"{one} does not go with {other}. {why}")


def whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise OptionError(f"{name} must be a whole number, not {quote(value)}.")
    if not least <= int(value) <= most:
        raise OptionError(f"{name} must be from {least} to {most:,}, not {value}.")
    return int(value)


def lag_count(value: Any) -> int | None:
    return None if value is None else whole("lags", value, 0, MOST_LAGS)


def fold_count(value: Any) -> int | None:
    return None if value is None else whole("cv", value, 2, MOST_FOLDS)


def test_share(value: Any) -> tuple[float, Any]:
    """`test=` as a share of the rows, or else as other data."""
    if not isinstance(value, numbers.Real):
        return 0.0, value
    if not 0 < float(value) < 1:
        raise OptionError(f"test must be a share between 0 and 1, like 0.2, not {value}.")
    return float(value), None


def scale_named(value: Any) -> str:
    if value not in ("target", "model"):
        raise OptionError(f"scale must be 'target' or 'model', not {quote(value)}.")
    return str(value)


def se_kind(value: Any) -> str:
    return next((kind for kind in KINDS if kind.lower() == str(value).lower()), str(value))


def reading_of(**given: Any) -> Reading:
    return Reading.of(given)


def column_for(role: str) -> str:
    """The name of the column that holds an option that was given as values."""
    return f"({role})"


def column_roles(
    weights: Any = None, frequency: Any = None, cluster: Any = None, time: Any = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each option as a column's name; and, for those given as values, the columns to add."""
    beside = {}

    def named(role: str, value: Any) -> str | None:
        if value is None or isinstance(value, str):
            return value
        beside[column_for(role)] = value
        return column_for(role)

    is_list = isinstance(cluster, list | tuple) and len(cluster) <= 3
    clusters = () if cluster is None else cluster if is_list else (cluster,)
    if len(clusters) > 2:
        raise OptionError("Errors can be clustered by one or two columns, not by more.")
    roles = {
        "weights": named("weights", weights),
        "frequency": named("frequency", frequency),
        "time": named("time", time),
        "cluster": tuple(named(f"cluster {i}", each) for i, each in enumerate(clusters, 1)),
    }
    return roles, beside

"""The options of a fit."""

import numbers
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from leastwise.errors import OptionError
from leastwise.options.declare import (
    Check,
    declared,
    one_of,
    option,
    optional,
    several,
    truth,
    whole,
)
from leastwise.options.holdout import Holdout
from leastwise.options.methods import ElasticNet, GradientDescent
from leastwise.options.reading import FileOptions, Reading
from leastwise.options.roles import Roles, column_roles
from leastwise.options.search import Search

ERROR_KINDS = ("classical", "HC0", "HC1", "HC2", "HC3", "CR1", "CR2", "CR3", "HAC")
MOST_LAGS, MOST_FOLDS = 2000, 1000
_TUNING_FOLDS = 5

scale_named = one_of(("target", "model"))


def _instance(kind: type, wanted: str) -> Check:
    def check(name: str, value: Any) -> Any:
        if not (value is None or isinstance(value, kind)):
            raise OptionError(f"{name} {wanted}.")
        return value

    return check


def _share_or_data(name: str, value: Any) -> Any:
    if not isinstance(value, numbers.Real):
        return value
    if not 0 < float(value) < 1:
        raise OptionError(f"test must be a share between 0 and 1, like 0.2, not {value}.")
    return float(value)


def _share_or_path(word: str) -> float | str:
    try:
        return float(word)
    except ValueError:
        return word


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelOptions:
    intercept: bool = option(True, "False removes it, as `- 1` does in a formula.", truth)
    where: str | None = option(
        None,
        "Fit only the rows that meet a condition, like \"age >= 18 & zone != 'west'\".",
        _instance(str, 'takes a condition as text, like "age >= 18"'),
        str,
        "CONDITION",
    )
    missing: str = option(
        "drop",
        "'fill' keeps the rows that lack a predictor: a number gets the training mean and a flag, "
        "and a label becomes a level.",
        one_of(("drop", "fill")),
        str,
        "drop|fill",
    )
    complete: Any = option(
        (), "Other columns that a row must have, so that several models get the same rows.", several
    )
    weights: Any = option(None, "Precision weights, as in R's lm.", None, str, "COL")
    frequency: Any = option(None, "How many identical rows each row stands for.", None, str, "COL")
    se: str = option(
        "classical",
        "The standard errors: classical, HC0 to HC3, CR1 to CR3 (with cluster), or HAC.",
        one_of(ERROR_KINDS),
        str,
        "KIND",
    )
    lags: int | None = option(
        None, "The lags of HAC; by default, from the data.", optional(whole(0, MOST_LAGS)), int, "L"
    )
    cluster: Any = option(
        None, "One or two columns to cluster the errors by.", None, list[str], "COL"
    )
    time: Any = option(
        None, "The column that orders the rows. The last times are held out.", None, str, "COL"
    )
    test: Any = option(
        None,
        "A share of the rows to hold out, like 0.2, or other data to test on.",
        _share_or_data,
        _share_or_path,
        "SHARE|FILE",
    )
    cv: int | str | None = option(
        None,
        "The folds of a cross-validated error, or 'loo' to leave out each row in turn.",
        lambda name, value: value if value in (None, "loo") else whole(2, MOST_FOLDS)(name, value),
        lambda word: int(word) if word.isdecimal() else word,
        "K|loo",
    )
    seed: int = option(0, "Decides the split; 0 by default.", whole(0, 2**63 - 1), int, "N")
    shuffle: bool = option(
        True,
        "With no shuffle, the last rows are held out, and folds are runs of rows.",
        truth,
        bool,
    )
    scale: str = option(
        "target",
        "'model' leaves the predictions and errors of a logged target as logs.",
        scale_named,
        str,
        "target|model",
    )
    solver: GradientDescent | None = option(
        None,
        "lw.GradientDescent(...); by default, the closed form.",
        _instance(GradientDescent, "must be lw.GradientDescent(), or None for the closed form"),
    )
    penalty: ElasticNet | None = option(
        None,
        "lw.Ridge(...), lw.Lasso(...) or lw.ElasticNet(...).",
        _instance(ElasticNet, "must be lw.Ridge(), lw.Lasso() or lw.ElasticNet()"),
    )
    positive: bool = option(False, "Allow no negative slope.", truth, bool)
    scheduler: Any = option(
        None, "Run on Dask: a client, a scheduler's address, or 'local'.", None, str, "ADDRESS"
    )


@dataclass(frozen=True, kw_only=True, eq=False)
class Options(FileOptions, ModelOptions):
    """All that `fit` takes, and what follows from it."""

    search: Search | None = None
    """For `select`."""

    def __post_init__(self) -> None:
        if self.search and self.se not in (None, "classical"):
            raise OptionError("select does not go with se. A chosen model has no standard errors.")
        if self.lags is not None and self.se != "HAC":
            raise OptionError("lags is for Newey-West errors. Add --se HAC (se='HAC' in Python).")
        if self.tunes and self.cv == 2 and self.time is None:
            raise OptionError(
                "To choose a model apart from the rows it is scored on, cv must be 3+."
            )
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

    @property
    def tunes(self) -> bool:
        """Whether the estimator itself cross-validates."""
        return self.chooses_alpha or bool(self.search and self.search.criterion == "cv")

    @property
    def warm_up(self) -> int:
        """In time, the first period only trains, and a second if each fold must tune itself."""
        return 2 if self.cv and self.tunes else 1

    @property
    def test_data(self) -> Any:
        return None if isinstance(self.test, float) else self.test

    @cached_property
    def rereads(self) -> bool:
        """Whether they make a fit take more than one pass."""
        named = (self.test, self.cv, self.time, self.cluster)
        return self.se != "classical" or self.holdout.splits or any(x is not None for x in named)

    @cached_property
    def holdout(self) -> Holdout:
        folds = self.cv if isinstance(self.cv, int) else _TUNING_FOLDS if self.tunes else 1
        share, timed = self.test if isinstance(self.test, float) else 0.0, self.time is not None
        in_time = timed and folds > 1
        folds += in_time * self.warm_up
        return Holdout(share, folds, self.seed, self.shuffle, in_time, timed, self.cv == "loo")

    @cached_property
    def reading(self) -> Reading:
        return Reading(**{name: getattr(self, name) for name in declared(FileOptions)})

    @cached_property
    def roles(self) -> Roles:
        return Roles(
            self.where,
            complete=self.complete,
            intercept=self.intercept,
            fold_case=bool(self.fold_case),
            fills=self.missing == "fill",
            **self._columns[0],
        )

    @property
    def beside(self) -> dict[str, Any]:
        """The columns that were given as values."""
        return self._columns[1]

    @cached_property
    def _columns(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return column_roles(self.weights, self.frequency, self.cluster, self.time)

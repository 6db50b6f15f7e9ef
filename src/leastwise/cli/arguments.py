"""The options that the commands share, and what they mean in Python."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import wraps
from typing import Annotated, Any

from typer import Argument, Option

from leastwise.errors import OptionError


def text(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


def flag(names: str, help: str) -> Any:
    return Option(names, help=help, show_default=False)


File = Annotated[
    str,
    Argument(
        metavar="FILE", help="CSV, Parquet or Excel; a glob; a folder; or - for standard input."
    ),
]
SavedModel = Annotated[str, Argument(metavar="MODEL", help="A model that fit --save wrote.")]
Json = Annotated[bool, flag("--json", "Print JSON, at full precision.")]
Level = Annotated[float, text("0.95", "The confidence level of intervals.", "--level")]
Save = Annotated[str | None, text("FILE", "Save the model as JSON.", "--save")]


@dataclass(frozen=True)
class FileOptions:
    na: Annotated[list[str] | None, text("VALUE", "One more spelling of missing.", "--na")] = None
    all_rows: Annotated[bool, flag("--all-rows", "Take every row as data.")] = False
    encoding: Annotated[str | None, text("NAME", "The encoding of a text file.")] = None
    sheet: Annotated[str | None, text("NAME", "The sheet of a workbook.")] = None
    no_header: Annotated[bool, flag("--no-header", "The columns have no names: x1, x2, ...")] = (
        False
    )
    decimal: Annotated[str | None, text("MARK", "The decimal mark, . or ,")] = None
    day_first: Annotated[
        bool | None, flag("--day-first/--month-first", "How to read 01/02/2024.")
    ] = None
    fold_case: Annotated[bool | None, flag("--fold-case/--keep-case", "Whether West is west.")] = (
        None
    )

    def keywords(self) -> dict[str, Any]:
        given = {key: value for key, value in vars(self).items() if key != "no_header"}
        return given | {"header": not self.no_header}


@dataclass(frozen=True)
class ModelOptions:
    where: Annotated[str | None, text("CONDITION", 'Fit these rows only: "age >= 18".')] = None
    weights: Annotated[str | None, text("COL", "Precision weights.")] = None
    frequency: Annotated[str | None, text("COL", "How many rows each row stands for.")] = None
    se: Annotated[str, text("KIND", "classical, HC0, HC1, HC2, HC3 or HAC.")] = "classical"
    lags: Annotated[int | None, text("L", "The lags of HAC.")] = None
    cluster: Annotated[list[str] | None, text("COL", "Cluster the errors; at most twice.")] = None
    time: Annotated[str | None, text("COL", "The order of the rows in time.")] = None
    test: Annotated[
        str | None, text("SHARE|FILE", "Hold out a share, like 0.2, or test on a file.")
    ] = None
    cv: Annotated[int | None, text("K", "Report the K-fold error.")] = None
    seed: Annotated[int, text("N", "Decides the split; 0 by default.")] = 0
    no_shuffle: Annotated[bool, flag("--no-shuffle", "Hold out the last rows.")] = False
    scale: Annotated[str, text("target|model", "model leaves a logged target as logs.")] = "target"
    solver: Annotated[str, text("closed|gd", "gd is gradient descent.")] = "closed"
    rate: Annotated[float | None, text("STEP", "Take textbook steps at this rate.")] = None
    epochs: Annotated[int | None, text("N", "How many steps to take.")] = None
    start: Annotated[str | None, text("W,W,...", "The first weights; zeros by default.")] = None
    penalty: Annotated[str | None, text("KIND", "ridge, lasso or elasticnet.")] = None
    alpha: Annotated[float | None, text("A", "The penalty's strength; else cross-validated.")] = (
        None
    )
    l1_ratio: Annotated[float | None, text("SHARE", "The lasso's share of elasticnet.")] = None
    scheduler: Annotated[str | None, text("ADDRESS", "Run on Dask; local starts a cluster.")] = None

    def keywords(self) -> dict[str, Any]:
        own = ("no_shuffle", "rate", "epochs", "start", "alpha", "l1_ratio")
        return {key: value for key, value in vars(self).items() if key not in own} | {
            "shuffle": not self.no_shuffle,
            "test": self._test(),
            "solver": self._solver(),
            "penalty": self._penalty(),
        }

    def _test(self) -> float | str | None:
        try:
            return float(self.test or "")
        except ValueError:
            return self.test

    def _solver(self) -> Any:
        from leastwise.solve.descent import GradientDescent

        if self.solver not in ("closed", "gd"):
            raise OptionError("--solver must be closed or gd.")
        if self.solver == "gd":
            start: Any = None if self.start is None else self.start.split(",")
            return GradientDescent(self.rate, self.epochs, start)
        if (self.rate, self.epochs, self.start) != (None, None, None):
            raise OptionError("--rate, --epochs and --start are for --solver gd.")
        return None

    def _penalty(self) -> Any:
        from leastwise.solve.penalty import ElasticNet

        kind = "".join(filter(str.isalpha, self.penalty or "")).lower()
        ratios = {"ridge": 0.0, "lasso": 1.0, "elasticnet": 0.5}
        if self.l1_ratio is not None and kind != "elasticnet":
            raise OptionError("--l1-ratio is for --penalty elasticnet.")
        if self.penalty is None and self.alpha is None:
            return None
        if kind not in ratios:
            raise OptionError("Name the penalty: --penalty ridge, lasso or elasticnet.")
        return ElasticNet(self.alpha, ratios[kind] if self.l1_ratio is None else self.l1_ratio)


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a whole dataclass of options as one parameter."""
    own = inspect.signature(command).parameters
    groups = {
        n: p.annotation for n, p in own.items() if p.annotation in (FileOptions, ModelOptions)
    }
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for name, outer in own.items()
        for parameter in (
            inspect.signature(groups[name]).parameters.values() if name in groups else [outer]
        )
    ]

    @wraps(command)
    def flat(**given: Any) -> None:
        values = {
            n: group(**{f.name: given.pop(f.name) for f in fields(group)})
            for n, group in groups.items()
        }
        command(**given, **values)

    flat.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flat.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flat

"""The parameters that the commands share, made from the options' own declarations."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args, get_origin

import click
from click.core import ParameterSource

import leastwise as lw
from leastwise.errors import OptionError, quote
from leastwise.options.declare import declared
from leastwise.options.fitting import ModelOptions, Options
from leastwise.options.methods import ElasticNet, GradientDescent
from leastwise.options.reading import FileOptions

if TYPE_CHECKING:
    from leastwise.read.source import Source

Command = Callable[..., None]
Parameters = Callable[[Command], Command]


def value(flag: str, metavar: str, help: str, *name: str, **more: Any) -> Parameters:
    return click.option(flag, *name, metavar=metavar, help=help, **more)


def switch(flag: str, help: str, *name: str) -> Parameters:
    return click.option(flag, *name, is_flag=True, help=help)


def together(*decorators: Parameters) -> Parameters:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def parameters_of(options: type, names: Sequence[str] = ()) -> Parameters:
    found: list[Parameters] = []
    for name in names or declared(options):
        each = declared(options)[name]
        flag = name.replace("_", "-")
        if each.typed is bool:
            flags = each.spelling or (f" /--no-{flag}" if getattr(options, name) else f"--{flag}")
            found.append(click.option(flags, name, is_flag=True, default=None, help=each.help))
        elif each.typed:
            is_list = get_origin(each.typed) is list
            parse = get_args(each.typed)[0] if is_list else each.typed
            found.append(value(f"--{flag}", each.spelling, each.help, type=parse, multiple=is_list))
    return together(*found)


file_options = parameters_of(FileOptions)
model_options = together(
    parameters_of(ModelOptions),
    value("--solver", "closed|gd", "gd is gradient descent."),
    value("--rate", "STEP", "Take textbook steps at this rate.", type=float),
    value("--epochs", "N", "How many steps to take.", type=int),
    value("--start", "W,W,...", "The first weights; zeros by default."),
    value("--penalty", "KIND", "ridge, lasso or elasticnet."),
    value("--alpha", "A[,A...]", "The penalty's strength, or those to cross-validate."),
    value("--rule", "min|1se", "1se takes the strongest alpha within an error of the best."),
    value("--l1-ratio", "SHARE", "The lasso's share of elasticnet.", type=float),
)
as_json = switch("--json", "Print JSON, at full precision.", "as_json")
level = value("--level", "0.95", "The confidence level of intervals.", type=float, default=0.95)
scale = value("--scale", "target|model", "'model' leaves a logged target as logs.")
save = value("--save", "FILE", "Save the model as JSON.")


def some_model_options(*names: str) -> Parameters:
    return parameters_of(ModelOptions, names)


def one_fit(path: str) -> "lw.Fit":
    """A saved model that is not a set of fits."""
    if not isinstance(fit := lw.load(path), lw.Fit):
        raise OptionError(
            f"{quote(path, 200)} holds a model for each group, and this command takes one model. "
            "To get one in Python, use lw.load(path)[group].save(other_path)."
        )
    return fit


def opened(file: str, formula: str, given: dict[str, Any]) -> "Source":
    """Opened before the fit, so that the outputs can be checked against its paths."""
    from leastwise.design.bind import mentioned
    from leastwise.read.sources.open import open_source

    return open_source(file, replace(Options.of(given).reading, columns=mentioned(formula)))


def keywords(parsed: dict[str, Any]) -> dict[str, Any]:
    """The options that were typed, as Python takes them."""
    source = click.get_current_context().get_parameter_source
    given = {name: v for name, v in parsed.items() if source(name) != ParameterSource.DEFAULT}
    solver = _solver(*(given.pop(key, None) for key in ("solver", "rate", "epochs", "start")))
    penalty = _penalty(*(given.pop(key, None) for key in ("penalty", "alpha", "l1_ratio", "rule")))
    return given | {key: v for key, v in (("solver", solver), ("penalty", penalty)) if v}


def _solver(kind: str | None, rate: Any, epochs: Any, start: Any) -> GradientDescent | None:
    if kind not in (None, "closed", "gd"):
        raise OptionError("--solver must be closed or gd.")
    if kind == "gd":
        return GradientDescent(rate, epochs, None if start is None else start.split(","))
    if (rate, epochs, start) != (None, None, None):
        raise OptionError("--rate, --epochs and --start are for --solver gd.")
    return None


def _penalty(written: str | None, alpha: Any, l1_ratio: Any, rule: Any) -> ElasticNet | None:
    kind = "".join(filter(str.isalpha, written or "")).lower()
    ratios = {"ridge": 0.0, "lasso": 1.0, "elasticnet": 0.5}
    if l1_ratio is not None and kind != "elasticnet":
        raise OptionError("--l1-ratio is for --penalty elasticnet.")
    if written is None and alpha is None and rule is None:
        return None
    if kind not in ratios:
        raise OptionError("Name the penalty: --penalty ridge, lasso or elasticnet.")
    alpha, alphas = (None, alpha.split(",")) if "," in (alpha or "") else (alpha, None)
    l1_ratio = ratios[kind] if l1_ratio is None else l1_ratio
    return ElasticNet(alpha, l1_ratio, alphas=alphas, rule=rule or "min")

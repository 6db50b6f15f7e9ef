"""The kinds of standard error. Each is a function from a fit's `Residuals` to a `Covariance`."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from leastwise.design.spec import Spec
from leastwise.design.target import log_of_base
from leastwise.errors import OptionError
from leastwise.infer.covariance import Covariance
from leastwise.later import later
from leastwise.model.record import Estimate
from leastwise.options.fitting import Options
from leastwise.passes.dataset import Dataset

if TYPE_CHECKING:
    from leastwise.estimate.robust.residuals import Residuals

KINDS: dict[str, Callable[["Residuals", str], Covariance]] = {
    kind: later(f"estimate.robust.{name}:{name}")
    for name, kinds in {
        "heteroskedastic": ("HC0", "HC1", "HC2", "HC3"),
        "clustered": ("CR1",),
        "bias_reduced": ("CR2", "CR3"),
        "two_way": ("two-way",),
        "serial": ("HAC",),
    }.items()
    for kind in kinds
}


def classical(model: Estimate) -> Covariance | None:
    if model.solution.whitening is None or model.selection or (df := model.df) <= 0:
        return None
    return Covariance("classical", df, model.solution.rss / df)


def inference(model: Estimate, data: Dataset, options: Options) -> dict[str, Any]:
    """The model's covariance and, for a logged target, its smearing factor."""
    covariance, kind = classical(model), _kind(options, model.spec)
    if kind == "classical" and not log_of_base(model.spec.target):
        return {"covariance": covariance}
    from leastwise.estimate.robust.residuals import Residuals

    residuals = Residuals(model, data, options)
    if covariance and kind != "classical":
        covariance = KINDS[kind](residuals, kind)
    return {"covariance": covariance, "smearing": residuals.smearing()}


def _kind(options: Options, spec: Spec) -> str:
    if spec.cluster and options.se == "classical":
        return "CR2" if len(spec.cluster) == 1 else "two-way"
    return options.se


def refuse_conflicts(options: Options, spec: Spec) -> None:
    if (se := options.se) == "classical":
        return
    if options.penalty:
        why = "penalty does not go with se. A penalised fit has no standard errors."
    elif spec.cluster and not se.startswith("CR"):
        why = f"cluster does not go with se of {se}. Leave out se, or choose CR1, CR2 or CR3."
    elif se.startswith("CR") and not spec.cluster:
        why = f"{se} errors need the clusters' column. Add --cluster (cluster= in Python)."
    elif se != "CR1" and len(spec.cluster) > 1:
        why = f"{se} does not go with two cluster columns. Leave out se, or cluster by one."
    elif se in ("HC2", "HC3") and len(spec.absorbed) > 1:
        why = (
            f"HC2 and HC3 need each row's leverage, so {se} does not go with several absorbed "
            "factors. Use HC1, or cluster."
        )
    elif se == "HAC" and spec.absorbed and spec.time is None:
        why = (
            "With absorbed effects the rows are a panel, in which the next row need not be the "
            "next time. For HAC errors, name the time's column with --time (time= in Python)."
        )
    else:
        return
    raise OptionError(why)

"""A model's summary, as sections."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from leastwise.arrays import Mask
from leastwise.design.spec import Spec
from leastwise.design.target import units
from leastwise.errors import counted, listing
from leastwise.infer.covariance import Covariance
from leastwise.model.record import Model
from leastwise.show.notes import notes_on
from leastwise.show.numbers import combination, number, p_value, share
from leastwise.show.tables import Heading, Note, Section, Table

Columns = Mapping[str, Sequence[Any]]

_EQUATION_TERMS = 12


def summary(model: Model, level: float = 0.95) -> list[Section]:
    notes, counts = [Note(note) for note in notes_on(model)], model.counts
    # The note on dropped rows is the first, and it leads if they are many.
    leading = int(counts.is_heavy_loss)
    return [
        *notes[:leading],
        Heading(equation(model)),
        basis(model),
        coefficient_table(model, level),
        *left_at_zero(model),
        *quality(model),
        *notes[leading:],
    ]


def equation(model: Model) -> str:
    names = [
        "" if not i and model.solution.intercept else n for i, n in enumerate(model.design.names)
    ]
    terms = [(b, n) for b, n in zip(model.solution.coef, names, strict=True) if b and b == b]
    parts = [combination(terms, _EQUATION_TERMS)] * bool(terms or not model.absorbed)
    parts += [variable.label for variable in model.spec.variables if variable.role == "offset"]
    parts += [f"effect of {variable.label}" for variable in model.spec.absorbed]
    return f"{model.spec.target.label} = {' + '.join(parts)}"


def basis(model: Model) -> str:
    """How the model was fitted, and to what."""
    spec, covariance = model.spec, model.covariance
    method = "Gradient descent" if model.descent else "Least squares"
    if model.penalised:
        penalty = model.penalised.penalty
        method = f"{penalty.name.capitalize()} with alpha {number(penalty.alpha, 4)}"
    method += ", with no negative slope," * model.positive
    words = f"{method} on {counted(model.counts.n, 'training row' if model.test else 'row')}"
    words += f", weighted by {spec.weights}" if spec.weights else ""
    words += f", counted by {spec.frequency}" if spec.frequency else ""
    if model.absorbed:
        sizes = zip(spec.absorbed, model.absorbed.factors, strict=True)
        words += ", absorbing " + listing(
            f"{v.label} ({counted(len(f.levels), 'level')})" for v, f in sizes
        )
    if covariance is None:
        return words + "."
    words += f", with {counted(model.df, 'degree')} of freedom left"
    return f"{words}. Standard errors: {_errors(spec, covariance)}."


def _errors(spec: Spec, covariance: Covariance) -> str:
    if covariance.lags is not None:
        over = f" over {counted(covariance.periods, 'time')}" if covariance.periods else ""
        return f"{covariance.name} (HAC) with {counted(covariance.lags, 'lag')}{over}"
    if covariance.clusters:
        sizes = zip(spec.cluster, covariance.clusters, strict=False)
        columns = listing(f"{name} ({counted(n, 'cluster')})" for name, n in sizes)
        return f"{covariance.name}, clustered by {columns}"
    return covariance.name if covariance.meat is None else f"robust, {covariance.name}"


def coefficient_table(model: Model, level: float = 0.95) -> Table:
    columns = {"term": np.array(model.design.names, object), **model.coefficients(level)}
    degrees = columns.pop("df")
    if model.covariance and (model.covariance.satterthwaite or model.covariance.chose_lags):
        columns["df"] = np.array([f"{df:,.1f}" if df == df else "-" for df in degrees], object)
    shown = ~_zeroed(model)
    return estimates_table({key: values[shown] for key, values in columns.items()}, 1, level)


def _zeroed(model: Model) -> Mask:
    """The coefficients that a lasso left out."""
    selects = bool(model.penalised and model.penalised.penalty.l1_ratio)
    return np.equal(model.solution.coef, 0) & (model.design.term_of >= 0) & selects


def left_at_zero(model: Model) -> list[Section]:
    if not (model.penalised and (zeros := int(_zeroed(model).sum()))):
        return []
    slopes = len(model.design.names) - model.solution.intercept
    return [
        f"The {model.penalised.penalty.name} kept {slopes - zeros:,} of "
        f"{counted(slopes, 'coefficient')}, and set {zeros:,} to zero."
    ]


def estimates_table(columns: Mapping[str, Any], labels: int, level: float) -> Table:
    """Names and then estimates, without the columns of errors if there are none."""
    titles = {"se": "std. error", "low": f"{100 * level:g}% low", "high": f"{100 * level:g}% high"}
    keys = list(columns)
    shown = keys[: labels + 1] + [k for k in keys[labels + 1 :] if any(v == v for v in columns[k])]
    return Table.of({titles.get(key, key): columns[key] for key in shown}, labels)


def quality(model: Model) -> list[Section]:
    found = model.statistics
    cells = {"R²": share(found["r2"]), "adj. R²": share(found["adj_r2"])}
    cells |= {"within R²": share(found.get("within_r2", math.nan))}
    cells |= {"sigma": number(found["sigma"]), "MSE": number(found["mse"])}
    cells |= {"F": number(found["f"]), "p of F": p_value(found["f_p"])}
    cells |= {"AIC": number(found["aic"]), "BIC": number(found["bic"])}
    cells = {key: cell for key, cell in cells.items() if cell != "-"}
    sections: list[Section] = [Table(list(cells), [list(cells.values())], 0)]
    scores = {key: found[key] for key in ("train", "test", "cv") if key in found}
    if scores:
        rows = [["rows", *(f"{score['n']:,}" for score in scores.values())]]
        rows += [
            [k.upper(), *(number(s[k]) for s in scores.values())] for k in ("mse", "rmse", "mae")
        ]
        rows += [["R²", *(share(score["r2"]) for score in scores.values())]]
        if len(model.folds) > 1:
            rows += [
                ["sd of MSE over folds", *[""] * (len(scores) - 1), number(found["cv"]["mse_sd"])]
            ]
        target = model.spec.target
        title = f"error in {units(target) if model.scale == 'target' else target.label}"
        folded = "leave-one-out" if model.holdout.leaves_one_out else f"{len(model.folds)}-fold cv"
        names = [folded if key == "cv" else key for key in scores]
        sections.append(Table([title, *names], rows))
    return sections

"""The commands that start from a file: fit, compare and describe."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import leastwise as lw
from leastwise.api.frames import records
from leastwise.api.options import reading_of
from leastwise.api.training import refuse_overwriting
from leastwise.cli.arguments import FileOptions, ModelOptions
from leastwise.cli.output import remark, show, show_json
from leastwise.design.formula import Roles, bind, mentioned
from leastwise.errors import DataError, FileError, OptionError, counted, quote
from leastwise.formula.syntax import backticked
from leastwise.read.source import Source, settled
from leastwise.read.sources.open import open_source
from leastwise.show import results, summary

_COMPARISON_FOLDS = 5


@dataclass(frozen=True)
class Outputs:
    model: str | None
    report: str | None
    rows: str | None

    def check(self, source: Source) -> None:
        """Refuse before the fit what would fail, or do harm, after it."""
        paths = [Path(path).expanduser().resolve() for path in vars(self).values() if path]
        if len(set(paths)) < len(paths):
            raise FileError("Two outputs have the same path. Give each its own.")
        for path in paths:
            refuse_overwriting(path, source.paths)
            if not path.parent.is_dir():
                raise FileError(f"Cannot write {quote(path, 200)}: its folder does not exist.")


@dataclass(frozen=True)
class Extras:
    diagnostics: bool
    effects: bool
    by: str | None
    hypothesis: list[str]
    level: float
    as_json: bool


def formula_of(
    formula: str | None, y: str | None, x: list[str], drop: list[str], categorical: list[str]
) -> str:
    """The formula as given, or else as --y and its companions build it."""
    if (formula is None) == (y is None):
        raise OptionError('Give a formula, like "Sales ~ TV + Radio", or else --y, but not both.')
    if formula is not None and not (x or drop or categorical):
        return formula
    if formula is not None and "~" in formula:
        raise OptionError(
            "--x, --drop and --categorical build a formula with --y. Use one or the other."
        )
    names = [name for name in dict.fromkeys([*x, *categorical]) if name not in drop]
    terms = [f"C({backticked(n)})" if n in categorical else backticked(n) for n in names]
    if not x:
        terms.insert(0, " - ".join([".", *map(backticked, [*drop, *categorical])]))
    built = f"{backticked(str(y if formula is None else formula))} ~ {' + '.join(terms) or 1}"
    remark(f"Formula: {built}")
    return built


def _open(file: str, reading: FileOptions, formula: str = "") -> Source:
    return open_source(file, replace(reading_of(**reading.keywords()), columns=mentioned(formula)))


def fit(
    file: str,
    formula: str,
    model: ModelOptions,
    reading: FileOptions,
    outputs: Outputs,
    extras: Extras,
) -> None:
    keywords, source = model.keywords() | reading.keywords(), _open(file, reading, formula)
    outputs.check(source)
    fitted, level = lw.fit(source, formula, **keywords), extras.level
    tables = {}
    if extras.effects or extras.by is not None:
        tables["effects"] = fitted.effects(extras.by, level)
    if extras.hypothesis:
        tables["hypothesis"] = fitted.hypothesis(extras.hypothesis, level)
    for method in (fitted.anova, fitted.vif, fitted.diagnostics) * extras.diagnostics:
        try:
            tables[method.__name__] = method()
        except OptionError as reason:  # the fit is still worth showing, and often says why
            remark(f"Warning: {reason}")
    found = {
        key: table.fill_null(float("nan")).to_dict(as_series=False) for key, table in tables.items()
    }
    sections = summary.summary(fitted._model, level)
    if "effects" in found:
        title = f"Average effects on {fitted._model.spec.target.label}"
        sections += results.effect_sections(found["effects"], level, title)
    if "hypothesis" in found:
        sections += results.hypothesis_sections(found["hypothesis"], level)
    sections += results.diagnostic_sections(*map(found.get, ("anova", "vif", "diagnostics")))
    if outputs.rows:
        fitted.write_rows(outputs.rows)
    if outputs.report:
        fitted.report(outputs.report)
    if outputs.model:
        fitted.save(outputs.model)
    if extras.as_json:
        show_json(fitted.to_dict(level) | {key: records(table) for key, table in found.items()})
    else:
        show(sections)


def compare(
    file: str,
    formulas: list[str],
    kind: str,
    as_json: bool,
    model: ModelOptions,
    reading: FileOptions,
) -> None:
    from leastwise.api.compare import compared

    if len(formulas) < 2:
        raise OptionError("compare takes two or more formulas.")
    keywords, source = model.keywords() | reading.keywords(), _open(file, reading)
    roles = Roles(None, model.weights, model.frequency, tuple(model.cluster or ()), model.time)
    specs = settled(source, lambda: [bind(source, formula, roles).spec for formula in formulas])
    keywords["complete"] = list(dict.fromkeys(name for spec in specs for name in spec.required))

    def fit_all(**more: Any) -> list[lw.Fit]:
        return [lw.fit(source, formula, **keywords | more) for formula in formulas]

    notes = []
    try:
        fits = fit_all(cv=model.cv or _COMPARISON_FOLDS)
    except (DataError, OptionError) as error:
        if model.cv:
            raise
        fits = fit_all()
        notes.append(f"There is no cross-validated error. {error}")
    noun = "training row" if model.test else "row"
    same = f"All the models are fitted on the same {counted(fits[0].n, noun)}"
    dropped = f", without the {fits[0].rows_dropped:,} that any lacks a value in"
    table = compared(
        fits, [same + dropped * bool(fits[0].rows_dropped) + ".", *notes, *source.notes]
    )
    if as_json:
        rows = zip(records(table.to_dict(as_series=False)), fits, strict=True)
        models = [row | {"coefficients": fit.to_dict()["coefficients"]} for row, fit in rows]
        show_json({"models": models, "notes": table.notes})
    elif kind == "text":
        show(table.sections)
    else:
        print(table.format(kind))


def describe(file: str, y: str | None, as_json: bool, reading: FileOptions) -> None:
    source = _open(file, reading)
    table = lw.describe(source, y)
    if as_json:
        show_json(records(table.to_dict(as_series=False)))
    else:
        rows = max(filter(None, table["rows"]), default=0) or source.count()
        size = f"{counted(rows, 'row')} and {counted(len(source.names), 'column')}."
        show([size, *table.sections])

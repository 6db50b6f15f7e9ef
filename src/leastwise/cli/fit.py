"""`leastwise fit`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import click

import leastwise as lw
from leastwise.cli import arguments
from leastwise.cli.arguments import switch, value
from leastwise.cli.help import command
from leastwise.cli.output import check_outputs, columns_of, remark, show, show_json
from leastwise.cli.typed import typed_values
from leastwise.errors import OptionError
from leastwise.formula.syntax import backticked
from leastwise.write.output import MODEL, PAGE, TABLE


@command(
    'houses.csv "price ~ area + district"',
    "houses.csv price --missing fill --cv 5 --report report.html",
    'houses.csv "log(price) ~ log(area)" --se HC3 --save model.json',
)
@click.argument("file")
@click.argument("formula", required=False)
@value("--y", "COL", "The target, in place of a formula.")
@value("--x", "COL", "A predictor; by default, every other column.", multiple=True)
@value("--drop", "COL", "Leave this column out.", multiple=True)
@value("--categorical", "COL", "Take this column as a factor.", multiple=True)
@arguments.save
@value("--report", "FILE", "Write an HTML report.")
@value("--rows", "FILE", "Write each row's residual and influence.")
@switch("--diagnostics", "Add ANOVA, VIF and checks.")
@switch("--importance", "Add the terms in order of importance.")
@switch("--path", "Add the alphas that a penalty tried.", "with_path")
@switch("--effects", "Add each predictor's average effect.")
@value("--by", "COL", "Give the effects or means for each level of this.")
@value("--at", "NAME=VALUE", "Give the effects with a predictor at this value.", multiple=True)
@value("--means", "FACTOR", "Add each level's adjusted mean.")
@value("--pairs", "FACTOR", "Compare each pair of levels, by Tukey's method.")
@value("--over", "levels|rows", "What the means average over.", default="levels")
@value("--anova", "1|2|3", "Add an ANOVA of this type.", type=click.IntRange(1, 3))
@switch("--absorbed-effects", "Add each absorbed level's effect.")
@value("--hypothesis", "TEXT", 'Test a restriction, like "TV = Radio".', multiple=True)
@arguments.level
@arguments.as_json
@arguments.model_options
@arguments.file_options
def fit(
    file: str,
    formula: str | None,
    y: str | None,
    x: Sequence[str],
    drop: Sequence[str],
    categorical: Sequence[str],
    save: str | None,
    report: str | None,
    rows: str | None,
    diagnostics: bool,
    importance: bool,
    with_path: bool,
    effects: bool,
    by: str | None,
    at: Sequence[str],
    means: str | None,
    pairs: str | None,
    over: str,
    anova: int | None,
    absorbed_effects: bool,
    hypothesis: Sequence[str],
    level: float,
    as_json: bool,
    **options: Any,
) -> None:
    """Fit a regression, and print its summary.

    FILE is CSV, Parquet or Excel; a glob; a folder; or - for standard input. FORMULA is like
    "Sales ~ TV + Radio", or is just the target's name.
    """
    from leastwise.api.frames import records
    from leastwise.show import results
    from leastwise.show.tables import Heading, Table

    formula, given = _formula(formula, y, x, drop, categorical), arguments.keywords(options)
    source = arguments.opened(file, formula, given)
    check_outputs([(save, MODEL), (report, PAGE), (rows, TABLE)], source.paths)
    if report or rows or diagnostics or effects or by or at or means or pairs:
        source.expect_more_passes()
    fitted, found = lw.fit(source, formula, **given), {}
    sections = [*fitted.summary(level).sections] if not as_json else []
    if importance:
        found["importance"] = columns_of(fitted.importance())
        sections += results.importance_sections(found["importance"], fitted.target)
    if with_path:
        found["path"] = columns_of(fitted.path)
        sections += results.path_sections(found["path"])
    if effects or at or (by is not None and not (means or pairs)):
        settings = typed_values(fitted, at, several=True)
        found["effects"] = columns_of(fitted.effects(by, level, at=settings))
        title = f"Average effects on {fitted.target}"
        sections += results.effect_sections(found["effects"], level, title)
    for key, factor in (("means", means), ("pairs", pairs)):
        if factor is not None:
            table = getattr(fitted, key)(factor, by, level, over=over)
            found[key] = columns_of(table)
            sections += table.sections
    if absorbed_effects:
        found["absorbed_effects"] = columns_of(fitted.absorbed_effects())
        sections += [Heading("Absorbed effects"), Table.of(found["absorbed_effects"], 2)]
    if anova:
        found["anova"] = columns_of(fitted.anova(anova))
    if hypothesis:
        found["hypothesis"] = columns_of(fitted.hypothesis(hypothesis, level))
        sections += results.hypothesis_sections(found["hypothesis"], level)
    for method in (fitted.anova, fitted.vif, fitted.diagnostics)[bool(anova) :] * diagnostics:
        try:
            found[method.__name__] = columns_of(method())
        except OptionError as reason:  # the fit is still worth showing, and often says why
            remark(f"Warning: {reason}")
    sections += results.diagnostic_sections(
        found.get("anova"), found.get("vif"), found.get("diagnostics"), anova_type=anova or 2
    )
    whole = fitted.to_dict(level) if as_json else {}
    write_report = partial(fitted.report, level=level)
    for path, write in ((rows, fitted.write_rows), (report, write_report), (save, fitted.save)):
        if path:
            write(path)
    if as_json:
        show_json(whole | {key: records(table) for key, table in found.items()})
    else:
        show(sections)


def _formula(
    formula: str | None,
    y: str | None,
    x: Sequence[str],
    drop: Sequence[str],
    categorical: Sequence[str],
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

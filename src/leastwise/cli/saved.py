"""The commands that start from a saved model: predict, contrast and update."""

import sys
from dataclasses import replace
from pathlib import Path

import leastwise as lw
from leastwise.api.frames import records
from leastwise.api.options import reading_of
from leastwise.api.training import refuse_overwriting
from leastwise.cli.arguments import FileOptions
from leastwise.cli.output import remark, show, show_json
from leastwise.design.scales import units
from leastwise.errors import OptionError, counted, quote, suggestion
from leastwise.options.reading import Reading
from leastwise.read.files import open_files, open_typed
from leastwise.read.source import Source
from leastwise.show import results, summary
from leastwise.show.export import write_csv

_ROWS_ON_A_TERMINAL = 40


def _reading(fit: lw.Fit, options: FileOptions) -> Reading:
    """This file's options, with the model's spellings of missing and its way with letter case."""
    given, saved = reading_of(**options.keywords()), fit._model.reading
    fold_case = saved.fold_case if given.fold_case is None else given.fold_case
    return replace(given, na=(*saved.na, *given.na), fold_case=fold_case)


def _typed(fit: lw.Fit, words: list[str], reading: Reading) -> Source:
    spec, values = fit._model.spec, dict[str, list[str]]()
    known = {name.casefold(): name for name in spec.kinds}
    for word in words:
        # A name may itself hold an equals sign, so take the longest that the model knows.
        cuts = [i for i, sign in enumerate(word) if sign == "="]
        if not cuts:
            raise OptionError(f"{quote(word)} is not NAME=VALUE. Give such values, or one file.")
        cut = max((i for i in cuts if word[:i].strip().casefold() in known), default=cuts[0])
        name = word[:cut].strip()
        if name.casefold() not in known:
            offer = suggestion(name, spec.predictors, "predictors")
            raise OptionError(f"{quote(name)} is not a predictor of the model. {offer}")
        if name in values:
            raise OptionError(f"{quote(name)} is given twice. For several rows, use a file.")
        values[name] = [word[cut + 1 :]]
    return open_typed(values, reading)


def predict(
    path: str,
    words: list[str],
    output: str | None,
    scale: str | None,
    level: float,
    as_json: bool,
    options: FileOptions,
) -> None:
    fit = lw.load(path)
    reading = _reading(fit, options)
    reading = replace(reading, every_row=True, columns=fit._model.spec.predictors)
    is_file = all("=" not in word or Path(word).exists() for word in words)
    source: Source
    if is_file:
        source = open_files(words[0] if len(words) == 1 else words, reading)
    else:
        source = _typed(fit, words, reading)
    if output is not None:
        if as_json:
            raise OptionError(
                "--json prints the predictions, and --output writes them. Choose one."
            )
        refuse_overwriting(output, [path])
        if refused := fit.write_predictions(source, output, level, scale=scale):
            remark(f"No prediction for {counted(refused, 'row')}: see the column of reasons.")
        return
    table = fit.intervals(source, level, scale=scale)
    if lacking := table["prediction"].null_count():
        remark(f"No prediction for {counted(lacking, 'row')} with a missing value.")
    if as_json:
        show_json(records(table.to_dict(as_series=False)))
    elif is_file and not sys.stdout.isatty():
        write_csv([table], sys.stdout.buffer)
    else:
        target = fit._model.spec.target
        name = units(target) if (scale or fit._model.scale) == "target" else target.label
        first = table.head(_ROWS_ON_A_TERMINAL).to_dict(as_series=False)
        show(results.prediction_sections(first, name, level))
        if table.height > _ROWS_ON_A_TERMINAL:
            remark(f"These are the first of {table.height:,} rows. For all, use --output FILE.")


def contrast(
    path: str,
    before: list[str],
    after: list[str],
    data: str | None,
    level: float,
    as_json: bool,
    options: FileOptions,
) -> None:
    fit = lw.load(path)
    reading = _reading(fit, options)
    if data is not None:
        fit = fit.attach(open_files(data, reading))
    a, b = (_typed(fit, words, reading) if words else dict[str, str]() for words in (before, after))
    table = fit.contrast(a, b, level).fill_null(float("nan")).to_dict(as_series=False)
    if as_json:
        show_json(records(table)[0])
    else:
        first, second = (", ".join(words) or "the rows as they are" for words in (before, after))
        title = f"Change in {fit._model.spec.target.label}, from {first} to {second}"
        show(results.effect_sections(table, level, title))


def update(
    path: str, file: str, save: str | None, level: float, as_json: bool, options: FileOptions
) -> None:
    fit = lw.load(path)
    source = open_files(file, _reading(fit, options))
    if save is not None:
        refuse_overwriting(save, source.paths)
    fit = fit.update(source)
    result, sections = fit.to_dict(level), summary.summary(fit._model, level)
    if save is not None:
        fit.save(save)
    if as_json:
        show_json(result)
    else:
        show(sections)
    if save is None:
        remark(f"{quote(path, 200)} is unchanged. To keep the update, add --save FILE.")

"""`compare`: fits side by side."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from leastwise.analyse.comparison import comparison
from leastwise.analyse.same_rows import Compared
from leastwise.api.fit import fit
from leastwise.api.frames import frame
from leastwise.api.result import Fit
from leastwise.design.bind import bind, mentioned
from leastwise.errors import DataError, FileError, OptionError, counted, listing, quote
from leastwise.options.fitting import Options
from leastwise.read.source import restarting
from leastwise.read.sources.open import open_source
from leastwise.show.comparison import Style, comparison_sections
from leastwise.show.frame import Frame
from leastwise.show.markup import FORMATS
from leastwise.show.tables import Section
from leastwise.write.output import Output

_USUAL_FOLDS = 5
_SUFFIXES = {".txt": "text", ".md": "markdown", ".html": "html", ".htm": "html", ".tex": "latex"}
OUTPUTS = (".docx", *_SUFFIXES)


class Comparison(Frame):
    """One row a model. It prints with the models side by side, above their coefficients' errors."""

    notes: tuple[str, ...] = ()
    _styled: Callable[[Style], list[Section]]
    _inputs: tuple[Path, ...] = ()

    def format(
        self,
        kind: str = "text",
        *,
        stars: bool | Sequence[float] = False,
        digits: int | None = None,
        labels: Mapping[str, str] | None = None,
        keep: Sequence[str] | None = None,
        statistics: Sequence[str] | None = None,
        notes: bool = True,
    ) -> str:
        """The table as "text", "markdown", "html" or "latex".

        stars: mark p below 0.05, 0.01 and 0.001, or below each value in a list.
        digits: decimal places. By default there are five significant digits.
        labels: what to call a coefficient, a variable or a statistic.
        keep: the coefficients or terms to show, in order.
        statistics: the rows at the foot, such as ["n", "r2"].
        notes: whether to give the formulas and the notes.

        >>> data = {"x": [1, 2, 3, 4, 5], "y": [3, 5, 6, 9, 12]}
        >>> table = lw.compare(lw.fit(data, "y ~ 1"), lw.fit(data, "y ~ x"))
        >>> "2.20**" in table.format(stars=True, digits=2, keep=["x"])
        True
        """
        if kind not in FORMATS:
            raise OptionError(
                f"The format must be one of {listing(FORMATS)}, not {quote(kind)}. For Word, save "
                "the table to a file that ends in .docx."
            )
        style = Style(stars, digits, labels or {}, keep, statistics, notes)
        return FORMATS[kind](self._styled(style))

    def save(self, path: str | os.PathLike[str], **style: Any) -> None:
        """Write the table as .docx, .tex, .html, .md or .txt, with the options of `format`.

        >>> fits = [lw.fit("examples/houses.csv", f) for f in ("price ~ area", "price ~ rooms")]
        >>> lw.compare(*fits).save("table.tex")
        """
        from leastwise.show.word import write_word

        if (suffix := Path(path).suffix.lower()) not in OUTPUTS:
            endings = listing(OUTPUTS, joint="or")
            raise FileError(f"Cannot write {quote(path, 200)}. End it in {endings}.")
        sections = self._styled(Style(**style))
        with Output(path, self._inputs).replacing(*OUTPUTS) as stream:
            if suffix == ".docx":
                write_word(sections, stream)
            else:
                opening = '<meta charset="utf-8">\n' * (_SUFFIXES[suffix] == "html")
                stream.write(f"{opening}{FORMATS[_SUFFIXES[suffix]](sections)}\n".encode())


def compare(*fits: Fit, names: Sequence[str] | None = None) -> Comparison:
    """Compare fits, and test each against the one before it where one contains the other.

    >>> data = {"x": [1, 2, 3, 4, 5], "y": [3, 5, 6, 9, 12]}
    >>> fits = lw.fit(data, "y ~ 1"), lw.fit(data, "y ~ x")
    >>> lw.compare(*fits, names=["Flat", "Line"])["r2"].round(3).to_list()
    [0.0, 0.968]
    """
    if len(fits) < 2 or not all(isinstance(each, Fit) for each in fits):
        raise OptionError("compare takes two or more fits: compare(fit_a, fit_b).")
    return _compared(fits, names, ())


def compare_formulas(
    data: Any, formulas: Sequence[str], names: Sequence[str] | None = None, **given: Any
) -> tuple[Comparison, list[Fit]]:
    """Fit each formula to the rows that all can use, cross-validate them, and compare."""
    if len(formulas) < 2:
        raise OptionError("compare takes two or more formulas.")
    _titles(names, len(formulas))
    options = Options.of(given | {"cv": given.get("cv") or _USUAL_FOLDS})
    source = open_source(data, replace(options.reading, columns=mentioned(formulas[0])))
    source.expect_more_passes()
    specs = restarting(
        source, lambda: [bind(source, each, options.roles).spec for each in formulas]
    )
    complete = dict.fromkeys(name for spec in specs for name in spec.required)

    def fit_all(cv: int | str | None) -> list[Fit]:
        shared: dict[str, Any] = given | {"complete": complete, "cv": cv}
        return [fit(source, each, **shared) for each in formulas]

    notes = []
    try:
        fits = fit_all(options.cv)
    except (DataError, OptionError) as error:
        if given.get("cv"):
            raise
        fits = fit_all(None)
        notes.append(f"There is no cross-validated error. {error}")
    noun, dropped = "training row" if options.test else "row", fits[0].rows_dropped
    same = f"All the models are fitted on the same {counted(fits[0].n, noun)}"
    same += f", without the {dropped:,} that any lacks a value in." if dropped else "."
    return _compared(fits, names, [same, *notes, *source.notes]), fits


def _titles(names: Sequence[str] | None, count: int) -> list[str]:
    if names is None:
        return [f"({i})" for i in range(1, count + 1)]
    if isinstance(names, str) or len(names) != count:
        raise OptionError(f"There are {count} models, so give {count} names.")
    return [*map(str, names)]


def _compared(
    fits: Sequence[Fit], names: Sequence[str] | None, first_notes: Sequence[str]
) -> Comparison:
    titles, compared = _titles(names, len(fits)), [Compared(f._model, f._rows) for f in fits]
    columns, notes = comparison(compared, titles, not first_notes)
    table = Comparison(frame(columns if names is None else columns | {"model": titles}))
    table.notes, models = (*first_notes, *notes), [each._model for each in fits]
    table._styled = partial(comparison_sections, models, titles, columns, table.notes)
    table._inputs = tuple(path for each in fits for path in (*each._inputs, *each._saved_at))
    table.sections = table._styled(Style())
    return table

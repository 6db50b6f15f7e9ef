"""`compare`: fits side by side."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from leastwise.analyse.comparison import comparison
from leastwise.analyse.same_rows import Compared
from leastwise.api.fit import fit
from leastwise.api.frames import frame
from leastwise.api.result import Fit
from leastwise.design.bind import bind, mentioned
from leastwise.errors import DataError, OptionError, counted, listing, quote
from leastwise.options.fitting import Options
from leastwise.read.source import restarting
from leastwise.read.sources.open import open_source
from leastwise.show.comparison import comparison_sections
from leastwise.show.frame import Frame
from leastwise.show.markup import FORMATS

_USUAL_FOLDS = 5


class Comparison(Frame):
    """One row a model. It prints with the models side by side, above their coefficients' errors."""

    notes: tuple[str, ...] = ()

    def format(self, kind: str = "text") -> str:
        """As "text", "markdown", "html" or "latex"."""
        if kind not in FORMATS:
            raise OptionError(f"The format must be one of {listing(FORMATS)}, not {quote(kind)}.")
        return FORMATS[kind](self.sections)


def compare(*fits: Fit) -> Comparison:
    """Compare fits, and test each against the one before it where one contains the other."""
    if len(fits) < 2 or not all(isinstance(each, Fit) for each in fits):
        raise OptionError("compare takes two or more fits: compare(fit_a, fit_b).")
    return _compared(fits, ())


def compare_formulas(
    data: Any, formulas: Sequence[str], **given: Any
) -> tuple[Comparison, list[Fit]]:
    """Fit each formula to the rows that all can use, cross-validate them, and compare."""
    if len(formulas) < 2:
        raise OptionError("compare takes two or more formulas.")
    options = Options.of(given | {"cv": given.get("cv") or _USUAL_FOLDS})
    source = open_source(data, replace(options.reading, columns=mentioned(formulas[0])))
    source.expect_more_passes()
    specs = restarting(
        source, lambda: [bind(source, each, options.roles).spec for each in formulas]
    )
    complete = dict.fromkeys(name for spec in specs for name in spec.required)

    def fit_all(cv: int | None) -> list[Fit]:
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
    return _compared(fits, [same, *notes, *source.notes]), fits


def _compared(fits: Sequence[Fit], first_notes: Sequence[str]) -> Comparison:
    columns, notes = comparison([Compared(f._model, f._rows) for f in fits], not first_notes)
    table = Comparison(frame(columns))
    table.notes = (*first_notes, *notes)
    table.sections = comparison_sections([each._model for each in fits], columns, table.notes)
    return table

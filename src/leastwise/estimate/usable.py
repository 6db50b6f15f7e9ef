"""Refuse rows that cannot be fitted, and say which columns are to blame."""

from collections.abc import Sequence

from leastwise.design.counts import Counts
from leastwise.design.fill import FILL_OFFER, could_fill
from leastwise.design.layout import Design
from leastwise.design.spec import Spec
from leastwise.errors import DataError, counted, printable, quote
from leastwise.formula.syntax import backticked, text
from leastwise.read.cells.periods import are_periods

LARGEST, SMALLEST = 1e140, 1e-140
"""The sizes of column whose squares float64 can hold and sum."""


def require_usable(counts: Counts, spec: Spec, from_dot: Sequence[str]) -> None:
    if from_dot and counts.dropped and spec.fills is None:
        _refuse_heavy_loss(counts, text(spec.target.node), from_dot)
    if not counts.rows:
        causes = []
        if counts.excluded:
            causes.append(f"the condition leaves out {counted(counts.excluded, 'row')}")
        if counts.dropped:
            causes.append(
                f"{counted(counts.dropped, 'row')} lack a value in {counts.worst_columns}"
            )
        cause = "; ".join(causes) or "the data has none, or every weight is 0"
        offer = f" {FILL_OFFER}" * could_fill(spec, counts.missing)
        if counts.excluded and not counts.dropped:
            offer = " Check its values: describe shows each column's range or levels."
        raise DataError(f"There are no usable rows: {cause}.{offer}")
    for name, least, most in zip(spec.numeric, *counts.ranges.tolist(), strict=True):
        if (
            least <= most
            and (size := most if most > -least else -least)
            and not SMALLEST <= size <= LARGEST
        ):
            raise DataError(
                f"Column {quote(name)} has values of about {size:.0e}, whose squares float64 "
                "cannot hold. Change its units."
            )


def _refuse_heavy_loss(counts: Counts, target: str, from_dot: Sequence[str]) -> None:
    """Stop if the columns that `.` took in would cost over half of the rows."""
    gaps = {name: counts.missing[name] for name in from_dot if name in counts.missing}
    unavoidable = max((n for name, n in counts.missing.items() if name not in gaps), default=0)
    available = counts.rows + counts.dropped - unavoidable
    if not gaps or 2 * counts.rows >= available or 2 * sum(gaps.values()) < available - counts.rows:
        return
    worst = sorted(gaps, key=lambda name: -gaps[name])
    drop = [
        name
        for i, name in enumerate(worst)
        if not i or 2 * sum(map(gaps.__getitem__, worst[i:])) > available
    ]
    formula = f"{target} ~ . - {' - '.join(map(backticked, drop))}"
    raise DataError(
        f"The dot takes in columns with many missing values, which leaves {counts.rows:,} of "
        f"{counts.rows + counts.dropped:,} rows. The worst are {counts.worst_columns}. "
        f"{FILL_OFFER} Or leave those columns out:\n  {printable(formula)}"
    )


def refuse_row_labels(design: Design, counts: Counts) -> None:
    """Text that differs in every row would fit each row exactly, and predict no other."""
    for factor, levels in design.levels.items():
        if len(levels) == counts.n > 2 and levels.dtype == object:
            variable = design.spec.variables[factor]
            advice = "It only names the rows, so leave it out."
            if are_periods(levels):
                column = printable(text(variable.node))
                advice = f"For a trend use date({column}), and for seasons month({column})."
            raise DataError(
                f"{quote(variable.label)} is text with a level for each of the {len(levels):,} "
                f"rows, so it would fit them exactly and say nothing. {advice}"
            )

"""Refuse rows that cannot be fitted, and say which columns are to blame."""

from collections.abc import Sequence

from leastwise.design.counts import Counts
from leastwise.design.spec import Spec
from leastwise.errors import DataError, counted, printable, quote
from leastwise.formula.syntax import backticked, text

_LARGEST, _SMALLEST = 1e140, 1e-140


def require_usable(counts: Counts, spec: Spec, from_dot: Sequence[str]) -> None:
    if from_dot and counts.dropped:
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
        raise DataError(f"There are no usable rows: {cause}.")
    for name, least, most in zip(spec.numeric, *counts.ranges.tolist(), strict=True):
        if (size := most if most > -least else -least) and not _SMALLEST <= size <= _LARGEST:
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
        "Leave them out:\n"
        f"  {printable(formula)}\n"
        'or keep the missing values of a factor as a level, with C(column, missing="level").'
    )

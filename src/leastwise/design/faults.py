"""The rows in which a variable has no finite value, and the reason for each."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import or_

import numpy as np

from leastwise.arrays import Array, Mask, namespace, per_row
from leastwise.design.evaluate import Evaluator
from leastwise.design.shown import shown_level
from leastwise.design.spec import Spec
from leastwise.errors import listing, quote
from leastwise.formula.syntax import Node, columns_in, columns_needed, text, walk
from leastwise.read.batch import Batch, as_labels, is_missing, take_rows
from leastwise.read.labels import Labels
from leastwise.transforms import transform_of
from leastwise.transforms.base import Variable

Fault = tuple[Mask, Callable[[int], str]]
"""Some rows, and a way to say what is wrong with one of them."""


def gaps_in(batch: Batch, node: Node) -> Array:
    """The rows that lack a value which the expression needs."""
    each = (is_missing(batch[name]) for name in columns_needed(node))
    return reduce(or_, each, _no_rows(batch))


def _no_rows(batch: Batch) -> Array:
    return per_row(np.broadcast_to(False, batch.size))


def faults_of(spec: Spec, variable: Variable, evaluate: Evaluator) -> Iterator[Fault]:
    """The innermost cause first. A part that `ifelse` leaves aside is no fault."""
    batch = evaluate.batch

    def lacking(node: Node) -> Array:
        values = evaluate.plain(node)
        return ~per_row(namespace(values).isfinite(values))

    whole = variable.node.args[0] if variable.role == "basis" else variable.node
    if variable.column and isinstance(batch[variable.column], Labels):
        return
    excused = gaps_in(batch, whole) if variable.missing_level else _no_rows(batch)
    broken = lacking(whole) & ~excused
    for node in filter(columns_in, walk(whole)):
        if node.op != "name":
            bad = broken & lacking(node)
        elif isinstance(column := batch[str(node.value)], Labels):
            continue
        else:
            bad = per_row(namespace(column).isinf(column))
        if bad.any():
            yield bad, partial(_why, spec, batch, node)


def _why(spec: Spec, batch: Batch, node: Node, row: int) -> str:
    if node.op == "name":
        return f"column {quote(node.value)} is infinite. Fix the value, or make it missing."

    def value(name: str) -> str:
        cell = as_labels(take_rows(batch[name], np.array([row])))
        if (code := int(cell.codes[0])) < 0:
            return "missing"
        shown = shown_level(level := cell.levels[code], spec.kinds[name])
        return quote(shown) if isinstance(level, str) else shown

    inputs = listing(f"{quote(name)} is {value(name)}" for name in columns_in(node))
    leave_out = "leave such rows out with --where (where= in Python)."
    if node.op == "call" and (transform := transform_of(node)).no_value:
        return f"{inputs}, which for {transform.shown(node)} {transform.no_value}, or {leave_out}"
    return (
        f"{quote(text(node))} has no finite value, since {inputs}. Change the term, or {leave_out}"
    )

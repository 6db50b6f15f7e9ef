"""A look at the first rows, to foresee a need for more digits."""

from collections.abc import Callable
from functools import partial
from typing import Any

from leastwise.design.reduction import reduce_sample
from leastwise.moments.moments import Moments
from leastwise.moments.precision import PLAIN
from leastwise.passes.base import Pass, Used, Work
from leastwise.passes.dataset import Dataset
from leastwise.read.batch import Batch
from leastwise.read.sources.memory import InMemory

_ROWS = 1000


class _FirstRows(Used):
    def visit(self, batch: Batch, group: Any, work: Work) -> tuple[Any, Any]:
        return super().visit(batch.take(slice(0, _ROWS)), group, work)


def pilot_of(data: Dataset) -> Callable[[], Moments | None] | None:
    """Only where it is quick, and likely to pay: powers and products are the usual cause."""
    spec = data.spec
    if not isinstance(data.source, InMemory) or len(spec.plain) == spec.dense_width - 1:
        return None
    one = Pass(partial(reduce_sample, spec, PLAIN), _FirstRows(spec))
    return lambda: data.stream(one, lambda found: next((each.moments for each in found), None))

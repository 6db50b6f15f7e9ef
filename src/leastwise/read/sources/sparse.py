"""A SciPy sparse matrix, whose zeros are never written out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from leastwise.errors import DataError, OptionError
from leastwise.options.reading import Reading
from leastwise.read.batch import Matrix
from leastwise.read.sources import memory
from leastwise.sparse import Sparse

_BATCH_ENTRIES = 6_000_000
"""So many repay the merging of a batch's sums, which are dense."""
_WORTH_A_THREAD = 200_000


def open_data(
    data: Any, reading: Reading, beside: Mapping[str, Any], names: Sequence[str] | None
) -> memory.InMemory:
    if data.ndim != 2 or data.dtype.kind not in "fiub":
        raise DataError("A sparse X must have two dimensions, and hold real numbers.")
    if reading.na:
        raise OptionError("na= does not go with a sparse matrix. Store a missing value as NaN.")
    rows = data.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy() if rows is data else rows
        rows.sum_duplicates()
    # An array of the same shape, which takes no memory, gets the names and the checks.
    source = memory.open_data(np.broadcast_to(0.0, rows.shape), reading, beside, names)
    assert source.matrix
    source.matrix = Matrix(Sparse.of(rows), source.matrix.slots)
    return _SparseRows(**{each.name: getattr(source, each.name) for each in fields(source)})


@dataclass(eq=False)
class _SparseRows(memory.InMemory):
    def _batch_rows(self, width: int) -> int:
        assert self.matrix
        entries = self.matrix.values.matrix.nnz + 2 * self.size
        batches = 2 * -(-entries // (2 * _BATCH_ENTRIES)) if entries > _WORTH_A_THREAD else 1
        return max(-(-self.size // batches), 1)

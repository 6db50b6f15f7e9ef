"""`Sparse`: some rows and columns of a SciPy matrix, which slice as an array's do."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from leastwise.errors import OptionError

_MOST_DENSE_CELLS = 1 << 27


@dataclass(frozen=True, eq=False)
class Sparse:
    """A run of rows or of columns copies nothing. A single row or column comes out dense."""

    matrix: Any
    """In compressed rows, with no entry repeated."""
    rows: range
    columns: range
    _by_column: dict[range, Any] = field(default_factory=dict)
    """These rows in compressed columns, once one column has been asked for."""

    ndim = 2
    dtype = np.dtype(float)

    @classmethod
    def of(cls, matrix: Any) -> "Sparse":
        return cls(matrix, range(matrix.shape[0]), range(matrix.shape[1]))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if not isinstance(columns, slice):
            if not self._by_column:
                self._by_column[self.rows] = self.compressed().tocsc()
            chosen = self._by_column[self.rows][:, np.atleast_1d(np.take(self.columns, columns))]
            return chosen.toarray().astype(float, copy=False)[
                rows, slice(None) if np.ndim(columns) else 0
            ]
        if isinstance(rows, int | np.integer):
            return np.asarray(self[rows : rows + 1, columns])[0]
        if isinstance(rows, slice) and rows.step in (None, 1):
            return Sparse(self.matrix, self.rows[rows], self.columns[columns])
        taken = self.matrix[np.arange(self.rows.start, self.rows.stop)[rows]]
        return replace(Sparse.of(taken), columns=self.columns[columns])

    def entries(self) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[np.float64]]:
        """Where each row starts, and the entries' columns and values, among all the columns."""
        starts = self.matrix.indptr[self.rows.start : self.rows.start + len(self) + 1]
        span = slice(starts[0], starts[-1])
        values = np.ascontiguousarray(self.matrix.data[span], float)
        return (
            starts.astype(np.int64) - starts[0],
            np.ascontiguousarray(self.matrix.indices[span], np.int32),
            values,
        )

    def compressed(self) -> Any:
        """These rows as a SciPy matrix, with all the columns."""
        starts, columns, values = self.entries()
        parts = values, columns, starts
        return type(self.matrix)(parts, shape=(len(self), self.matrix.shape[1]))

    def _own(self) -> Any:
        rows = self.compressed()
        is_whole = len(self.columns) == rows.shape[1]
        return rows if is_whole else rows[:, self.columns.start : self.columns.stop]

    def __matmul__(self, other: Any) -> Any:
        return self._own() @ other

    def min(self, axis: int, out: None = None) -> Any:
        return self._own().min(axis=axis).toarray().ravel()

    def max(self, axis: int, out: None = None) -> Any:
        return self._own().max(axis=axis).toarray().ravel()

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        if len(self) * len(self.columns) > _MOST_DENSE_CELLS:
            raise OptionError("This would make the sparse matrix dense. Use fewer rows or columns.")
        return self._own().toarray()

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)


@dataclass(frozen=True)
class _Transposed:
    of: Sparse

    def __iter__(self) -> Iterator[Sparse]:
        """Each column, still sparse."""
        return (self.of[:, j : j + 1] for j in range(self.of.shape[1]))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self.of).T

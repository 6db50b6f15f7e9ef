"""The kernel for the lasso's coordinate descent."""

import numpy as np

from leastwise.arrays import Floats, Mask
from leastwise.moments.compiled import machine
from leastwise.moments.compiled.language import (
    INT64,
    Pointer,
    Value,
    Variable,
    filled,
    greater,
    lesser,
    loop,
    multiply_add,
    when,
)
from leastwise.moments.compiled.machine import Processor

_MOST_SWEEPS = 1000


def descend(
    x: Floats,
    squares: Floats,
    working: Mask,
    l1: float,
    l2: float,
    bounded: Mask,
    coef: Floats,
    residual: Floats,
) -> None:
    """Update each working coefficient in turn, until none changes the error noticeably.

    Each row of x is a predictor. The arrays are contiguous, and the last two change in place.
    """
    chosen = np.flatnonzero(working).astype(np.int64)
    problem = (
        x,
        x.shape[1],
        squares,
        chosen,
        len(chosen),
        np.array([l1, l2]),
        np.where(bounded, -np.inf, -l1),
    )
    machine.run(_descend, (), *problem, coef, residual)


def _descend(
    cpu: Processor,
    x: Value,
    rows: Value,
    squares: Value,
    working: Value,
    count: Value,
    penalties: Value,
    floors: Value,
    coef: Value,
    residual: Value,
) -> None:
    lanes, b, errors = cpu.lanes, Pointer(coef), Pointer(residual)
    l1, l2, whole = Pointer(penalties)[0], Pointer(penalties)[1], rows & -lanes

    def with_errors(column: Pointer) -> Value:
        sums = Variable(filled(0.0, lanes))
        for i in loop(0, whole, lanes):
            sums.set(multiply_add(column.vector(i, lanes), errors.vector(i, lanes), sums))
        total = Variable(sums.total())
        for i in loop(whole, rows):
            total.set(multiply_add(column[i], errors[i], total))
        return total

    sweeps = Variable(_MOST_SWEEPS)
    for _ in loop(0, sweeps):
        largest, size = Variable(0.0), Variable(0.0)
        for place in loop(0, count):
            j = Pointer(working, INT64)[place]
            column, square, old = Pointer(x) + j * rows, Pointer(squares)[j], b[j]
            pull = old * square + with_errors(column)
            b[j] = new = (pull - greater(lesser(pull, l1), Pointer(floors)[j])) / (square + l2)
            change = new - old
            with when(~change.equals(0.0)):
                for i in loop(0, whole, lanes):
                    errors[i] = errors.vector(i, lanes) - column.vector(i, lanes) * change
                for i in loop(whole, rows):
                    errors[i] = errors[i] - column[i] * change
            largest.set(greater(change * change * square, largest))
            size.set(size + abs(new))
        with when(~(largest > (with_errors(errors) + l1 * size) * 1e-7)):
            sweeps.set(0)

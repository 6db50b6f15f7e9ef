"""Fits on a GPU, with their standard errors, from PyTorch and from CuPy.

A fit must read X at least once. So its ratio to "one reading of X", a plain sum, is the share of
the memory bandwidth that it reaches. The larger cases need about 40 GB.
"""

from importlib import import_module

from measure import case
from peers import M, ours, size


def on_a_gpu(library, rows, columns, dtype):
    xp = import_module(library)
    if library == "torch":
        X = xp.randn(rows, columns, device="cuda", dtype=getattr(xp, dtype))
    else:
        X = xp.random.standard_normal((rows, columns), dtype=dtype)
    y = 1 + X.sum(1) + xp.sin(1000 * X[:, 0])
    design = xp.column_stack([xp.ones_like(y), X])
    # Taking a number to the host waits for the GPU to finish.
    return (
        ours(X, y),
        (f"{library}.linalg.lstsq", lambda: float(xp.linalg.lstsq(design, y[:, None])[0].sum()), 3),
        ("one reading of X", lambda: float(X.sum()), None),
    )


for library in ("torch", "cupy"):
    for shape in [(100 * M, 10), (10 * M, 100)]:
        for dtype in ("float64", "float32"):
            case("GPU", f"{size(*shape)}, {dtype}, {library}", library, *shape, dtype)(on_a_gpu)

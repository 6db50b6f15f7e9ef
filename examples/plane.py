"""Train a plane by gradient descent, confirm it with the closed form, and watch it move.

python examples/plane.py [DATA.csv] [--out FOLDER]
"""

import argparse
from pathlib import Path

import numpy as np

import leastwise as lw

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("data", nargs="?", help="a CSV with columns x1, x2 and y; by default simulated")
parser.add_argument("--out", type=Path, default=Path("."), help="the folder for the pages")
args = parser.parse_args()

data = args.data
if data is None:
    rng = np.random.default_rng(0)
    x1, x2 = rng.uniform(-20, 20, (2, 1000))
    data = {"x1": x1, "x2": x2, "y": 2 + 3 * x1 + 6 * x2 + rng.normal(0, 10, 1000)}

# The first 80% of the rows train, and the rest only test.
split = {"test": 0.2, "shuffle": False}
descent = lw.GradientDescent(rate=4e-5, epochs=50_000, start=(0.83, 0.13, 0.91))
trained = lw.fit(data, "y ~ x1 + x2", solver=descent, **split)
exact = lw.fit(data, "y ~ x1 + x2", **split)

print(trained.history.gather_every(10_000))
print("gradient descent:", trained.coef.round(3))
print("closed form:     ", exact.coef.round(3))

args.out.mkdir(parents=True, exist_ok=True)
trained.plot("descent").write_html(args.out / "plane-descent.html")
trained.plot("plane", epoch=0).write_html(args.out / "plane-start.html")
trained.plot("plane").write_html(args.out / "plane-end.html")
print(f"Wrote plane-descent.html, plane-start.html and plane-end.html in {args.out}")

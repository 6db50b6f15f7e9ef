"""Relate sales to three advertising budgets, and predict sales for a new one.

python examples/advertising.py [DATA.csv] [--out FOLDER]
"""

import argparse
from pathlib import Path

import leastwise as lw

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument(
    "data",
    nargs="?",
    default=Path(__file__).with_name("advertising.csv"),
    help="a CSV with columns TV, Radio, Newspaper and Sales; by default a simulated one",
)
parser.add_argument("--out", type=Path, default=Path("."), help="the folder for the pages")
args = parser.parse_args()

fit = lw.fit(args.data, "Sales ~ TV + Radio + Newspaper")
print(fit)

budget = {"TV": 230, "Radio": 37, "Newspaper": 20}
sales = fit.intervals(budget).row(0, named=True)
print(f"\nFor {budget}, sales of {sales['prediction']:.2f}")
print(f"(95% interval for one market: {sales['low']:.2f} to {sales['high']:.2f})")

args.out.mkdir(parents=True, exist_ok=True)
lw.plot(args.data, "Sales").write_html(args.out / "advertising-data.html")
fit.report(args.out / "advertising-report.html")  # it has each fitted line, and the TV-Radio plane
print(f"\nWrote advertising-data.html and advertising-report.html in {args.out}")

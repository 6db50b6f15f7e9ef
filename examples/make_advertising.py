"""Simulate advertising.csv: three budgets, and the sales that followed, in 200 markets.

python examples/make_advertising.py [OUTPUT.csv]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

MARKETS = 200

rng = np.random.default_rng(1)
tv = rng.uniform(5, 300, MARKETS)
radio = rng.uniform(0, 50, MARKETS)
# Newspaper budgets follow radio's but sell nothing, so they look useful only on their own.
newspaper = 0.6 * radio + rng.gamma(2, 9, MARKETS)
# Each of TV and radio works a little better beside the other, which a plane cannot say.
sales = 5 + 0.03 * tv + 0.09 * radio + 0.0007 * tv * radio + rng.normal(0, 1.2, MARKETS)

output = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("advertising.csv")
table = pl.DataFrame({"TV": tv, "Radio": radio, "Newspaper": newspaper, "Sales": sales})
table.write_csv(output, float_precision=1)

"""Simulate houses.csv, 600 sales with the flaws of real data, and new_houses.csv, 5 to price.

python examples/make_houses.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

SOLD, NEW = 600, 5
DISTRICTS = {"centre": 0.25, "east": -0.1, "harbour": 0.1, "north": 0.0}

rng, n = np.random.default_rng(2), SOLD + NEW
area = rng.lognormal(4.6, 0.35, n).round()
age = rng.integers(0, 110, n)
district = rng.choice(list(DISTRICTS), n, p=[0.2, 0.3, 0.15, 0.35])
garden = rng.random(n) < 0.5
days = np.sort(rng.integers(0, 1095, n))
# Rooms follow the area but add nothing to it. New and very old houses both sell for more.
rooms = np.maximum(1, area / 28 + rng.normal(0, 0.7, n)).round().astype(int)
log_price = 8.7 + 0.8 * np.log(area) + 0.00008 * (age - 60) ** 2 + 0.06 * garden + 0.00012 * days
log_price += np.array([DISTRICTS[name] for name in district]) + rng.normal(0, 0.1, n)

table = pl.DataFrame(
    {
        "sold": np.datetime64("2023-01-01") + days,
        "district": district,
        "area": area.astype(int),
        "rooms": rooms,
        "age": [None if rng.random() < 0.06 else int(years) for years in age],
        "garden": np.where(garden, "yes", "no"),
        "price": np.exp(log_price).round(-3).astype(int),
    }
)
folder = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parent
table.head(SOLD).write_csv(folder / "houses.csv")
table.tail(NEW).drop("price").write_csv(folder / "new_houses.csv")

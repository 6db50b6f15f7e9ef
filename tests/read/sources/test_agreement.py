"""One random table, with awkward labels and nulls, gives one answer from every source."""

import datetime as dt
import tempfile
from decimal import Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest
from every_source import SOURCES
from support import assert_same_fit, digits

import leastwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
DAYS = [dt.date(2023, 12, 30) + dt.timedelta(70 * i) for i in range(5)]
LABELS = {
    "long": pl.Series([2**62 + i for i in range(5)]),
    "long and short": pl.Series([-(2**63), -3, 10, 2**53, 2**53 + 1]),
    "unsigned": pl.Series([7, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1], dtype=pl.UInt64),
    "long decimals": pl.Series([10**18 + i for i in range(5)], dtype=pl.Decimal(38, 0)),
    "huge decimals": pl.Series([10**30 + i for i in range(5)], dtype=pl.Decimal(38, 0)),
    "fine decimals": pl.Series([Decimal(f"1.{'0' * 18}{i}") for i in range(1, 6)]),
    "prices": pl.Series([Decimal(text) for text in ("0.10", "2.50", "9.99", "10.00", "11.00")]),
    "floats": pl.Series([-0.5, 0.1 + 0.2, 0.3, 2.0, 1e10]),
    "words": pl.Series(["none", "?", "a,b", 'say "x"', "Köln"]),
    "codes": pl.Series(["007", "07", "7", "10", "9"]),
    "versions": pl.Series(["1.1", "1.10", "1.2", "2", "1.9"]),
    "truths": pl.Series([True, False]),
    "dates": pl.Series(DAYS),
    "spelled dates": pl.Series([f"{day.day}/{day.month}/{day.year}" for day in DAYS]),
    "times": pl.Series([dt.datetime(2024, 3, 1, 23, 59, 59, 1001 * i) for i in range(5)]),
    "zoned": pl.Series([dt.datetime.combine(d, dt.time(), ZoneInfo("Europe/Oslo")) for d in DAYS]),
}
QUANTITIES = {
    "floats": lambda steps: steps / 8,
    "integers": lambda steps: steps,
    "dates": lambda steps: (steps + 19_000).cast(pl.Date),
    "spelled dates": lambda steps: (steps + 19_000).cast(pl.Date).dt.strftime("%d %b %Y"),
    "prices": lambda steps: "$" + (steps / 4).cast(pl.String),
    "gaps": lambda steps: steps.cast(pl.String).fill_null("?"),
}


def random_table(label, seed, rows=90):
    """Also its plain twin, whose groups are small numbers and whose x is floats."""
    rng, levels = np.random.default_rng(seed), LABELS[label]
    # Sorted, so that each batch holds only some of the labels.
    groups = pl.Series(np.sort(rng.integers(0, len(levels), rows)))
    steps = pl.Series(rng.integers(0, 400, rows))
    y = groups + steps / 100 + pl.Series(rng.normal(size=rows))
    groups, steps = (s.scatter(np.sort(rng.choice(rows, 4, False)), None) for s in (groups, steps))
    x = [*QUANTITIES.values()][seed % len(QUANTITIES)](steps)
    table = pl.DataFrame({"x": x, "g": levels.gather(groups), "y": y})
    return table, pl.DataFrame({"x": steps.cast(float), "g": groups, "y": y})


@pytest.mark.parametrize(("seed", "label"), list(enumerate(LABELS)))
def test_every_source_gives_one_answer(seed, label, batch_rows):
    batch_rows(40)
    table, twin = random_table(label, seed)
    fits = [
        ("y ~ x + C(g)", {}),
        ('y ~ x + C(g, missing="level")', {}),
        ("y ~ x | g", {}),
        ("y ~ x", {"cluster": "g", "complete": ["g"]}),
    ]
    for turn, (formula, options) in enumerate(fits):
        want, plain = (lw.fit(rows, formula, **options) for rows in (table, twin))
        assert (want.n, want.df_resid) == (plain.n, plain.df_resid)
        slope = want.terms.index("x")
        assert digits([want.r2, want.t[slope]], [plain.r2, plain.t[slope]]) >= 8
        # Every source tries the first formula, and one of the others.
        sources = [*SOURCES.items()]
        for name, source in sources[(seed + turn) % 3 :: 3] if turn else sources:
            with tempfile.TemporaryDirectory() as folder:
                data = source(table, Path(folder))
                got = lw.fit(data, formula, **options)
                try:
                    assert_same_fit(got, want, 9)
                    assert digits(want.predict(data), got.predict(table), 1) >= 9
                except Exception as error:
                    raise AssertionError(f"{name}: {formula}") from error

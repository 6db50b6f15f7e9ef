"""Models for every export to reproduce, and new rows with gaps, unseen levels and odd values."""

import datetime as dt
import warnings
from functools import cache
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import leastwise as lw

NAME, WORDS = 'it\'s "a" `b`; --{0}</script>\\', "=1+1 é"
LEVELS = ["O'Hara", 'say "hi"', "=1+1", "a*", "A*", "ab", "~?", "</script>", "back\\", "007", "7"]
LEVELS += ["__proto__", "{0}", "日本", "line\nbreak", "1; --"]


def table(n, seed):
    rng = np.random.default_rng(seed)
    days = rng.integers(0, 1500, n).tolist()
    start = dt.datetime(2020, 1, 1)
    times = pl.Series([start + dt.timedelta(d, 1800 * int(rng.integers(48))) for d in days])
    spellings = ["%Y-%m", "%b %Y", "%m/%Y", "%YM%m", "%B-%Y", "%G-W%V", "%YQ3", "H2 %Y"]
    rows = pl.DataFrame(
        {
            "x": rng.normal(5, 2, n).round(3),
            "z": rng.uniform(0.5, 9, n).round(3),
            "count": rng.integers(1, 5, n),
            "far": 1.7e9 + rng.integers(0, 64, n) / 4,
            "zone": rng.choice(["east", "north", "west"], n),
            "kind": rng.choice(["a", "b"], n),
            "town": [f"t{k}" for k in rng.geometric(0.2, n)],
            "firm": rng.integers(0, 90, n),
            "id": 2**62 + rng.integers(0, 4, n),
            "flag": rng.random(n) < 0.4,
            "day": times.dt.date(),
            "time": times,
            "stamp": [start + dt.timedelta(hours=7 * (d % 5), seconds=1) for d in days],
            "zoned": times.dt.replace_time_zone("UTC").dt.convert_time_zone("America/New_York"),
            "period": [t.strftime(rng.choice(spellings)) for t in times],
            "city": rng.choice(["Évry", "évry", "OSLO", "Oslo", "Köln"], n),
            NAME: rng.normal(size=n).round(3),
            WORDS: rng.choice(LEVELS, n),
        }
    )
    noise = pl.Series(rng.normal(size=n))
    y = 40 + pl.col("x") + pl.col("z").sqrt() * (pl.col("zone") == "west") + noise
    return rows.with_columns(y=y, twice=2 * pl.col("x") + 1, half=pl.col("firm") // 45)


def with_gaps(rows, share, seed):
    rng = np.random.default_rng(seed)
    gaps = (c.scatter(np.flatnonzero(rng.random(len(c)) < share), None) for c in rows.clone())
    return pl.DataFrame(list(gaps)).with_columns(rows["y"])


@cache
def new_rows():
    rows = with_gaps(table(60, 2), 0.06, 3).drop("y")
    odd = {
        "x": [-3.0, 0.0, 40.0, 5.0, 2.5, 3.5, -999.0],
        "z": [1.0, 2.0, 3.0, -1.0, 0.0, 4.0, 1e-12],
        "zone": ["south", "East", "west", "south"],
        "kind": ["a", "b", "a", "c", "c"],
        "town": ["nowhere", "t1", "t99"],
        "firm": [1, 1000, 2],
        "count": [1, 2, 9],
        "id": [2**62 + 9],
        "period": ["2024-01", "2023w1", "dec. 1999", "2024-3"],
        WORDS: ["a?", "AB", "*", " ab ", *LEVELS],
    }
    return rows.with_columns(rows[c].scatter(range(len(v)), v) for c, v in odd.items())


def ticked(name):
    return "`" + name.replace("\\", "\\\\").replace("`", "\\`") + "`"


FILL = {"missing": "fill"}
CASES = {
    "plain": ("y ~ x + z + zone + flag", {}),
    "constant": ("y ~ 1", {}),
    "origin": ("y ~ 0 + x + zone", {}),
    "far": ("y ~ far + poly(far, 3) + x", {}),
    "crossed": ("y ~ x * zone * kind + x:z + C(count) + flag:z", {}),
    "averaged": ("y ~ x * zone * kind + C(count)", {"unseen": "average", "weights": "z"}),
    "awkward": (f"y ~ {ticked(NAME)} + {ticked(WORDS)}", {}),
    "functions": ("y ~ log(z) + sqrt(z) + exp(x / 9) + sin(x) + cos(z) + abs(x - 5)", {}),
    "more functions": ("y ~ log2(z) + log10(z + x^2) + log1p(z) + I(1 / z) + I(z^1.5)", {}),
    "powers": ("y ~ I(2^x) + I((x - 5.0005)^-1) + I(z^count) + scale(x) + I(-z)", {}),
    "rounded": ("y ~ round(x) + round(z * 7, -1) + floor(z) + ceiling(x) + I(count / 3)", {}),
    "choices": ("y ~ pmin(x, z, 6) + pmax(x, 4) + ifelse(z > 2, log(z), x) + I(x > 3)", {}),
    "logic": ("y ~ I(x > 5 & zone == 'west' | !flag) + ifelse(kind != 'a', 'p', 'q')", {}),
    "tested": ("y ~ ifelse(is.na(x), 0, x) + is.na(x) + C(zone, missing='level')", {}),
    "bases": ("y ~ poly(x, 12) + ns(z, 4) * kind + poly(count, 2, raw=TRUE)", {}),
    "b-spline": ("y ~ bs(x, 8)", {}),
    "cut": ("y ~ cut(x, c(-Inf, 2.5, 5, 20)) + cut(z, 3, right=FALSE)", {}),
    "dates": ("y ~ day + month(day) + weekday(day) + hour(time) + I(time > '2021-06-01')", {}),
    "days as levels": ("y ~ x + C(stamp)", {}),
    "years": ("y ~ year(time) + quarter(day) + x", {}),
    "zoned": ("y ~ zoned + hour(zoned) + weekday(zoned)", {}),
    "periods": ("y ~ date(period) + quarter(period)", {}),
    "logged": ("log(y) ~ x + zone + offset(log(z))", {}),
    "log1p": ("log1p(y) ~ x", {}),
    "shifted": ("log10(y - 3) ~ x", {}),
    "root": ("sqrt(y) ~ x", {}),
    "model scale": ("log(y) ~ x", {"scale": "model"}),
    "filled": ("y ~ x + log(z) + zone * kind + flag + day + cut(x, c(-2, 5, 20))", FILL),
    "filled without gaps": ("y ~ x + zone + C(count) | firm", FILL | {"gaps": 0}),
    "filled and strict": ("y ~ x + zone", FILL | {"unseen": "null"}),
    "pooled": ("y ~ x + C(town, min_rows=20) + C(firm, min_rows=8)", {}),
    "identifiers": ("y ~ x + C(id)", {}),
    "absorbed": ("log(y) ~ x + zone + offset(z / 99) | firm", {}),
    "two absorbed": ("y ~ x | firm + zone^kind", {"unseen": "average"}),
    "three absorbed": ("y ~ x | firm + half + zone", {}),
    "unlinked": ("y ~ x | firm + half", {}),
    "absorbed and filled": ("y ~ x | town + zone^kind", FILL),
    "aliased": ("y ~ x + twice + z", {}),
    "empty cells": ("y ~ town * kind + x", {}),
    "lasso": ("y ~ x + z + far + zone", {"penalty": lw.Lasso(0.2), "unseen": "average"}),
    "descent": ("y ~ x + zone", {"solver": lw.GradientDescent()}),
    "folded": ("y ~ city + zone", {"fold_case": True}),
    "codes": ("y ~ x + zone", FILL | {"na": ["-999", "south"]}),
}


@cache
def case(name):
    """The fit, the options for its export, and what it predicts for the new rows."""
    formula, options = CASES[name][0], dict(CASES[name][1])
    asked = {key: options.pop(key) for key in ("unseen", "scale") if key in options}
    rows = with_gaps(table(600, 0), options.pop("gaps", 0.02), 1)
    with warnings.catch_warnings(), TemporaryDirectory() as folder:
        warnings.simplefilter("ignore", lw.LeastwiseWarning)
        if "fold_case" in options:  # which is for files
            rows.write_csv(rows := f"{folder}/rows.csv")
        fit = lw.fit(rows, formula, **options)
        lenient = {} if "missing" in options else {"unseen": "null"}
        expected = predictions(fit, new_rows(), **lenient | asked)
    assert np.isfinite(expected).sum() > 20
    return fit, asked, expected


LARGE = ("wide", "many levels", "deep")


@cache
def large(name):
    """A fit that no language holds as one plain expression, and rows that it can predict."""
    rng = np.random.default_rng(4)
    rows = pl.DataFrame(rng.normal(size=(9000 if name == "many levels" else 1300, 3)), list("xzy"))
    formula = "y ~ ."
    if name == "wide":
        rows = rows.hstack(pl.DataFrame(rng.integers(0, 9, (1300, 1100), np.int16)))
    elif name == "many levels":
        rows = rows.with_columns(g=pl.Series([f"{LEVELS[k % 15]}{k % 4500}" for k in range(9000)]))
        rows = rows.with_columns(third=pl.Series(rng.integers(0, 70, 9000) / 4))
        formula = "y ~ x | g + third"
    else:
        term = "z"
        for k in range(20):
            term = f"ifelse(x > {k / 9 - 1:.2f}, {k}, pmax({term}, -9))"
        formula = f"y ~ {term} + poly(z, 25)"
    return lw.fit(rows.with_columns(pl.col("y") + 50), formula), rows[:15]


def predictions(fit, rows, **options):
    """NaN for each row that is refused."""
    try:
        return fit.predict(rows, **options)
    except lw.DataError:
        if len(rows) == 1:
            return np.array([np.nan])
        halves = rows[: len(rows) // 2], rows[len(rows) // 2 :]
        return np.concatenate([predictions(fit, half, **options) for half in halves])


def assert_same(found, expected):
    np.testing.assert_allclose(np.array(found, float), expected, rtol=1e-9, atol=0)

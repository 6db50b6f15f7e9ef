"""How often a 95% interval holds the truth, and a 5% joint test keeps it. Prints a Markdown table.

    python benchmarks/intervals.py [DRAWS [WORD ...]]

The true slopes are zero. With words, only the designs whose name holds one of them.
"""

import sys

import numpy as np
from scipy.signal import lfilter

import leastwise as lw

UNEVEN = np.ceil(np.geomspace(4, 120, 51)).astype(int)
TWO_LARGE = [200, 150] + [10] * 38
CLUSTERED = {"cluster": "g"}, {"cluster": "g", "se": "CR1"}


def treated(sizes, count, effect=0.6, weighted=False, spread=False):
    """A treatment given to the first clusters, or to some of every size."""
    g = np.repeat(np.arange(len(sizes)), sizes)
    chosen = np.linspace(0, len(sizes) - 1, count).round() if spread else np.arange(count)

    def draw(rng):
        w = rng.uniform(0.2, 5, len(g)) if weighted else np.ones(len(g))
        y = effect * rng.normal(size=len(sizes))[g] + rng.normal(size=len(g)) / np.sqrt(w)
        return {"g": g, "x": 1.0 * np.isin(g, chosen), "y": y, "w": w}

    return draw, "y ~ x", *(kind | {"weights": "w"} if weighted else kind for kind in CLUSTERED)


def skewed(clusters):
    """A log-normal predictor of whole clusters, and errors that grow with it."""
    g = np.arange(10 * clusters) // 10

    def draw(rng):
        x = rng.lognormal(size=clusters)[g]
        y = (0.6 * rng.normal(size=clusters)[g] + rng.normal(size=len(g))) * (1 + x) ** 0.5
        return {"g": g, "x": x, "y": y}

    return draw, "y ~ x", *CLUSTERED


def several(clusters, terms):
    g = np.arange(20 * clusters) // 20

    def draw(rng):
        values = rng.normal(size=(terms + 1, clusters))[:, g] + rng.normal(size=(terms + 1, len(g)))
        return {"g": g, "y": values[0]} | {f"x{j}": values[j] for j in range(1, terms + 1)}

    return draw, "y ~ .", *CLUSTERED


def persistent(rng, rho, *shape):
    return lfilter([1], [1, -rho], rng.normal(size=(*shape[:-1], shape[-1] + 100)))[..., 100:]


def differences(states, count):
    """A law that some states pass in the sixth of ten years."""
    g, year = np.divmod(np.arange(10 * states), 10)

    def draw(rng):
        y = persistent(rng, 0.8, states, 10).ravel()
        return {"g": g, "year": year, "x": 1.0 * ((g < count) & (year >= 5)), "y": y}

    return draw, "y ~ x | g + year", *CLUSTERED


def two_way(firms, years, effect=1.0, treated=0):
    firm, year = np.divmod(np.arange(firms * years), years)

    def draw(rng):
        x, y = (
            effect * (rng.normal(size=firms)[firm] + rng.normal(size=years)[year])
            + rng.normal(size=len(firm))
            for _ in "xy"
        )
        return {"firm": firm, "year": year, "x": 1.0 * (firm < treated) if treated else x, "y": y}

    kind = {"cluster": ["firm", "year"]}
    return draw, "y ~ x", kind, kind | {"se": "CR1"}


def usual_lags(n):
    return int(4 * (n / 100) ** (2 / 9))


def series(n, rho, terms=1, trend=False):
    def draw(rng):
        y, *xs = persistent(rng, rho, terms + 1, n)
        return {"y": y} | {f"x{j}": np.arange(n) if trend else x for j, x in enumerate(xs)}

    return draw, "y ~ .", {"se": "HAC"}, {"se": "HAC", "lags": usual_lags(n)}


def panel(times, rho):
    """Thirty firms that share a persistent shock."""
    firm, time = np.divmod(np.arange(30 * times), times)

    def draw(rng):
        x, y = persistent(rng, rho, 2, times)[:, time] + rng.normal(size=(2, len(time)))
        return {"firm": firm, "time": time, "x": x, "y": y}

    kind = {"se": "HAC", "time": "time"}
    return draw, "y ~ x | firm", kind, kind | {"lags": usual_lags(times)}


def independent(n, uneven):
    def draw(rng):
        x = rng.normal(size=n)
        return {"x": x, "y": rng.normal(size=n) * (1 + uneven * np.abs(x))}

    return draw, "y ~ x", {"se": "HC3"} if uneven else {}, {"se": "HC1"} if uneven else None


DESIGNS = {
    "classical: 100 rows": independent(100, False),
    "HC3 (HC1): 50 rows of uneven scatter": independent(50, True),
    "CR2 (CR1): 40 equal clusters, 20 treated": treated([20] * 40, 20),
    "CR2 (CR1): 40 equal, 4 treated": treated([20] * 40, 4),
    "CR2 (CR1): 40 equal, 2 treated": treated([20] * 40, 2),
    "CR2 (CR1): 50 equal, 1 treated": treated([20] * 50, 1),
    "CR2 (CR1): 6 equal, 3 treated": treated([20] * 6, 3),
    "CR2 (CR1): 2,000 equal, 5 treated": treated([3] * 2000, 5),
    "CR2 (CR1): 51 of 4 to 120 rows, 10 treated": treated(UNEVEN, 10, spread=True),
    "CR2 (CR1): the same, weighted": treated(UNEVEN, 10, spread=True, weighted=True),
    "CR2 (CR1): 2 large and 38 small, 6 treated": treated(TWO_LARGE, 6),
    "CR2 (CR1): the same, with weak cluster effects": treated(TWO_LARGE, 6, effect=0.2),
    "CR2 (CR1): 40 equal, a skewed predictor and uneven scatter": skewed(40),
    "CR2 (CR1): 50 states and 10 years absorbed, 4 treated": differences(50, 4),
    "CR2 (CR1): the same, 1 treated": differences(50, 1),
    "CR2 (CR1): 20 equal, F of 5 terms": several(20, 5),
    "CR2 (CR1): 100 equal, F of 5 terms": several(100, 5),
    "two-way (CR1): 40 × 40 clusters": two_way(40, 40),
    "two-way (CR1): 50 × 8 clusters": two_way(50, 8),
    "two-way (CR1): 20 × 20 clusters that have no effects": two_way(20, 20, 0),
    "two-way (CR1): 40 × 20 clusters, 4 treated": two_way(40, 20, treated=4),
    "Newey-West (usual lags): 200 independent rows": series(200, 0),
    "Newey-West (usual lags): 200 rows, AR(0.5)": series(200, 0.5),
    "Newey-West (usual lags): 200 rows, AR(0.9)": series(200, 0.9),
    "Newey-West (usual lags): 2,000 rows, AR(0.9)": series(2000, 0.9),
    "Newey-West (usual lags): 200 rows, a trend and AR(0.8)": series(200, 0.8, trend=True),
    "Newey-West (usual lags): 500 rows, AR(0.7), F of 3 terms": series(500, 0.7, terms=3),
    "Driscoll-Kraay (usual lags): 100 times, AR(0.7)": panel(100, 0.7),
    "Driscoll-Kraay (usual lags): 20 times, AR(0.5)": panel(20, 0.5),
    "Driscoll-Kraay (usual lags): 8 independent times": panel(8, 0),
}


def coverage(draw, formula, options, draws):
    """With one slope, F is its t squared."""
    if options is None:
        return ""
    p = np.array(
        [lw.fit(draw(np.random.default_rng(i)), formula, **options).f_p for i in range(draws)]
    )
    given = p[~np.isnan(p)]
    return f"{np.mean(given >= 0.05):.1%}" if len(given) else "no interval"


if __name__ == "__main__":
    draws, words = int(sys.argv[1]) if sys.argv[1:] else 2000, sys.argv[2:]
    print("| errors | design | held | in brackets |\n|---|---|---|---|")
    for name, (draw, formula, *kinds) in DESIGNS.items():
        if not words or any(word in name for word in words):
            shares = (coverage(draw, formula, options, draws) for options in kinds)
            print(f"| {' | '.join([*name.split(': '), *shares])} |", flush=True)

from types import SimpleNamespace

import numpy as np
import pytest

from leastwise.read.merging import merge_all
from leastwise.transforms import quantiles

SHARES = [0, 0.1, 1 / 3, 0.5, 0.9, 1]
RNG = np.random.default_rng(0)
VALUES = {
    "normal": RNG.normal(size=3001),
    "far from zero": 1e9 + RNG.random(3000),
    "ties": RNG.integers(-2, 3, 3000) * RNG.choice([-1.0, 1.0], 3000),
    "mostly zero": RNG.exponential(size=3000) * (RNG.random(3000) < 0.3),
    "every size": RNG.choice([-1, 1], 3000) * 10 ** RNG.uniform(-140, 140, 3000),
    "sorted": np.sort(RNG.lognormal(size=3000)),
}


def learned(values, frequency, batches):
    learning, passes = quantiles.quantiles(None, SHARES), 0
    gather = next(learning)
    while True:
        passes += 1
        found = merge_all(
            gather(
                SimpleNamespace(plain=lambda _, rows=rows: values[rows]),
                frequency and frequency[0][rows],
            )
            for rows in np.array_split(np.arange(len(values)), batches)
        )
        try:
            gather = learning.send(found)
        except StopIteration as end:
            return end.value, passes


@pytest.mark.parametrize("name", VALUES)
@pytest.mark.parametrize("counted", [False, True])
def test_they_are_exact_whatever_the_batches_and_the_memory(monkeypatch, name, counted):
    values = VALUES[name]
    copies = np.arange(len(values)) % 3 if counted else np.ones(len(values), int)
    frequency = [copies.astype(float)] if counted else None
    want, passes = learned(values, frequency, 1)
    assert want == pytest.approx(np.quantile(np.repeat(values, copies), SHARES), rel=1e-12, abs=0)
    assert passes == 1
    monkeypatch.setattr(quantiles, "MOST_KEPT", 10)
    for batches in (1, 7):
        got, passes = learned(values, frequency, batches)
        assert got == want
        assert passes <= 5

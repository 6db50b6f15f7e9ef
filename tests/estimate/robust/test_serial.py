"""Newey-West's own lags, and Driscoll-Kraay."""

import numpy as np
import pytest
from scipy import stats
from scipy.signal import lfilter
from support import assert_same_fit, digits

import leastwise as lw

FORMULA = "sales ~ area + staff + zone"


def persistent(rng, rho, *shape):
    return lfilter([1], [1, -rho], rng.normal(size=shape))


def test_driscoll_kraay_matches_r(shops, batch_rows):
    """sandwich's vcovPL(m, cluster = ~firm, order.by = ~year, lag = 2, adjust = FALSE)."""
    batch_rows(32)
    fit = lw.fit(shops, FORMULA, se="HAC", time="year", lags=2)
    want = [19.721137106542, 0.458823992703, 0.948898724689, 44.433656586043, 14.656980707362]
    assert digits(fit.se, want) >= 10
    assert fit.coefficients()["df"].to_list() == [6] * 5
    assert "Driscoll-Kraay (HAC) with 2 lags over 7 times" in " ".join(str(fit).split())
    assert "only 7 times" in fit.notes[0]


@pytest.mark.parametrize("lags", [None, 3])
def test_copies_at_one_time_add_nothing_to_newey_west(shops, lags):
    once, twice = (
        lw.fit(rows, FORMULA, se="HAC", time="day", lags=lags)
        for rows in (shops, shops.loc[shops.index.repeat(2)])
    )
    assert digits(twice.vcov, once.vcov) >= 9


def test_a_panel_needs_its_time(shops):
    with pytest.raises(lw.OptionError, match=r"panel.*--time"):
        lw.fit(shops, "sales ~ area | firm", se="HAC")


def test_the_lags_and_the_variance_of_a_long_ar1(batch_rows):
    """In theory, the mean's variance is 1/(n(1 − ρ)²), and Andrews's window follows from ρ."""
    n, rho = 200_000, 0.8
    data = {"y": persistent(np.random.default_rng(0), rho, n)}
    fit = lw.fit(data, "y ~ 1", se="HAC")
    window = fit.to_dict()["lags"] + 1
    assert window == pytest.approx(
        1.1447 * (n * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3), rel=0.02
    )
    df = fit.coefficients()["df"][0]
    assert df == pytest.approx(1.5 * n / window)
    least, most = stats.chi2.interval(0.999, df)
    assert least < df * fit.se[0] ** 2 * n * (1 - rho) ** 2 < most
    batch_rows(7000)
    assert_same_fit(lw.fit(data, "y ~ 1", se="HAC"), fit)


def test_persistent_series_cover():
    """The usual rule of thumb holds 80% here."""
    rng, draws = np.random.default_rng(0), 400
    held = sum(lw.fit(*persistent(rng, 0.9, 2, 1000), se="HAC").p[1] > 0.05 for _ in range(draws))
    assert held >= stats.binom.ppf(0.001, draws, 0.93)


def test_series_that_wander_get_a_note():
    fit = lw.fit(*persistent(np.random.default_rng(0), 1, 2, 200), se="HAC")
    assert "fit their changes" in fit.notes[0]

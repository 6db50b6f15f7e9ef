"""What the steps of a fit add to an estimate."""

import numpy as np
import pytest
from sklearn.model_selection import KFold
from support import assert_same_fit, digits

import leastwise as lw

QUALITY = ("r2", "adj_r2", "f", "f_p", "aic")


@pytest.mark.parametrize("options", [{}, {"se": "HC3"}, {"weights": "w"}])
@pytest.mark.parametrize(
    ("without", "usual"),
    [
        ("0 + zone + age", "zone + age"),
        ("0 + seven + age", "age"),
        ("0 + part + I(1 - part) + age", "part + age"),
    ],
)
def test_a_constant_under_another_name_is_an_intercept(shops, without, usual, options):
    shops = shops.assign(seven=7.0, part=shops.area / 128, sales=shops.sales + 1e6)
    got, want = (lw.fit(shops, f"sales ~ {right}", **options) for right in (without, usual))
    assert digits(*([getattr(fit, key) for key in QUALITY] for fit in (got, want))) >= 9


def test_a_column_that_is_only_nearly_constant_is_no_intercept(shops):
    fit = lw.fit(shops.assign(t=1.7e9 + shops.day), "sales ~ 0 + t")
    assert fit.r2 == pytest.approx(1 - fit.mse / np.mean(shops.sales**2))


def test_the_constant_survives_an_update_and_a_penalty(shops):
    formula = "sales ~ 0 + zone + age"
    assert_same_fit(lw.fit(shops[:100], formula).update(shops[100:]), lw.fit(shops, formula))
    ridge = lw.fit(shops, formula, penalty=lw.Ridge(1e-3))
    assert ridge.r2 == pytest.approx(1 - ridge.mse / shops.sales.var(ddof=0))


@pytest.mark.parametrize("options", [{}, {"test": 0.3}, {"test": 0.3, "cv": 3}])
def test_the_condition_counts_held_out_rows_too(shops, options):
    fit = lw.fit(shops, "sales ~ area", where="staff > 3", **options)
    assert f"leaves out {(shops.staff <= 3).sum()} rows" in fit.notes[0]


@pytest.mark.parametrize("outlier", [50, 1e12])
@pytest.mark.parametrize(
    "formula",
    [
        "sales ~ area + zone | firm",
        "sales ~ area + age | firm + year",
        "sales ~ scale(area) + poly(age, 2) | firm",
        "sales ~ abs(scale(age)) + area | year",
        "sales ~ poly(age, 3) * zone + scale(area)",
        "sales ~ 0 + scale(age) + area",
    ],
)
def test_folds_that_share_their_sums_equal_separate_refits(shops, batch_rows, formula, outlier):
    shops.loc[3, "area"] = outlier
    batch_rows(70)
    fit = lw.fit(shops, formula, cv=5, shuffle=False, weights="w")
    want = [
        lw.fit(shops.iloc[training], formula, weights="w", test=shops.iloc[held]).test["mse"]
        for training, held in KFold(5).split(shops)
    ]
    assert digits(fit.cv["folds"], want) >= 10


def test_an_outlier_in_a_fold_does_not_blur_the_polynomial_that_predicts_it(shops):
    shops.loc[3, "area"], formula = 1e7, "sales ~ poly(area, 3)"
    fit, want = (
        lw.fit(shops, formula, cv=5, shuffle=False),
        lw.fit(shops[60:], formula, test=shops[:60]),
    )
    assert digits(fit.cv["folds"][0], want.test["mse"]) >= 10


def test_weights_for_an_update_may_be_named(shops):
    old, want = (lw.fit(rows, "sales ~ area", weights="w") for rows in (shops[:100], shops))
    assert_same_fit(old.update(shops[100:], weights="w"), want)
    assert_same_fit(old.update(shops[100:].rename(columns={"w": "v"}), weights="v"), want)


def test_a_misspelled_option_or_column_is_named(shops):
    with pytest.raises(lw.FormulaError, match="Did you mean 'age'"):
        lw.fit(shops, "sales ~ area", complete=["aeg"])
    with pytest.raises(TypeError, match="Did you mean 'weights'"):
        lw.fit(shops, "sales ~ area", weight="w")


def test_newey_west_with_nothing_but_absorbed_effects(shops):
    assert lw.fit(shops, "sales ~ 1 | zone", se="HAC", time="day").terms == ()

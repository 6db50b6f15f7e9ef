"""A model that is updated every night."""

import numpy as np
import pytest
from support import assert_same_fit

import leastwise as lw

FORMULA = "log(sales) ~ area + zone"


def test_a_night_with_no_rows(shops, tmp_path):
    fit = lw.fit(shops, FORMULA, where="staff > 1")
    shops[:0].to_csv(tmp_path / "none.csv", index=False)
    shops[:0].to_parquet(tmp_path / "none.parquet")
    unusable = shops[:5].assign(staff=1), shops[:5].assign(area=np.nan)
    for rows in (shops[:0], tmp_path / "none.csv", tmp_path / "none.parquet", *unusable):
        assert_same_fit(fit.update(rows), fit, 13)
    assert fit.update(unusable[1]).rows_dropped == (shops.staff[:5] > 1).sum()


@pytest.mark.parametrize("options", [{"test": 0.25}, {"cv": 4}])
def test_a_stale_score_is_dropped_with_a_note(shops, options):
    old = lw.fit(shops[:200], FORMULA, shuffle=False, **options)
    new = old.update(shops[200:])
    assert (new.test, new.cv) == (None, None) and "they are dropped" in " ".join(new.notes)
    assert_same_fit(new, lw.fit(shops.drop(range(old.n, 200)), FORMULA))


def test_the_predictions_keep_their_columns(shops):
    old = lw.fit(shops[:200], FORMULA)
    table = old.update(shops[200:]).intervals(shops)
    assert table.columns == old.intervals(shops[:200]).columns
    residuals = np.append(old.rows()["residual"], lw.fit(shops, FORMULA).rows()["residual"][200:])
    assert table["average"][0] / table["prediction"][0] == pytest.approx(np.exp(residuals).mean())


def test_new_levels_are_named(shops):
    fit = lw.fit(shops[shops.zone != "west"], "sales ~ zone").update(shops)
    assert "The new rows add 'west' to the levels of 'zone'." in fit.notes
    assert not fit.update(shops).notes


def test_booleans_do_not_become_new_levels_beside_yes_and_no(shops):
    fit = lw.fit(shops.assign(open=shops.open.map({True: "yes", False: "no"})), "sales ~ open")
    with pytest.raises(lw.DataError, match="where the model has 'no' and 'yes'"):
        fit.update(shops)

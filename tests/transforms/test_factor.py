import numpy as np
import pytest
from support import digits

import leastwise as lw


@pytest.mark.parametrize(
    "term",
    [
        "relevel(as.factor(staff), ref='3')",
        "relevel(factor(staff), 3)",
        "C(staff, Treatment(reference=3))",
    ],
)
def test_other_ways_to_set_a_baseline(shops, term):
    want = lw.fit(shops, "sales ~ C(staff, ref=3)").coef
    assert digits(lw.fit(shops, f"sales ~ {term}").coef, want) >= 13


@pytest.mark.parametrize("spell", [int, "f{:02}".format, lambda n: 2**60 + n])
def test_rare_levels_are_pooled_and_new_ones_join_them(shops, batch_rows, spell):
    batch_rows(37)
    common = shops.groupby("firm").times.transform("sum") >= 15
    want = lw.fit(
        shops.assign(firm=shops.firm.where(common, 99)), "sales ~ C(firm)", frequency="times"
    )
    spelled = shops.assign(firm=[spell(int(n)) for n in shops.firm])
    fit = lw.fit(spelled, "sales ~ C(firm, min_rows=15)", frequency="times")
    assert fit.terms[-1] == "C(firm)[(other)]"
    assert digits(fit.coef, want.coef) >= 11
    assert fit.predict({"firm": [spell(77)]}) == pytest.approx(want.predict({"firm": 99}))
    assert np.isnan(fit.predict({"firm": [None, spell(1)]})).tolist() == [True, False]


def test_with_nothing_pooled_a_new_level_is_still_unseen(shops):
    with pytest.raises(lw.DataError, match="'south', a level not seen"):
        lw.fit(shops, "sales ~ C(zone, min_rows=5)").predict({"zone": "south"})

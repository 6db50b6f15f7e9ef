import numpy as np
import pytest
from support import assert_same_fit, digits

import leastwise as lw

OFFSET = "offset(30 * area) + offset(log(age))"


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("staff + zone", {"weights": "w", "se": "HC3"}),
        ("staff + area | firm", {}),
        ("staff + I(2 * staff)", {}),
        ("staff + zone", {"penalty": lw.Ridge(), "cv": 3}),
    ],
)
def test_it_is_taken_from_the_target_and_added_to_predictions(shops, right, options):
    known = 30 * shops.area + np.log(shops.age)
    fit = lw.fit(shops, f"sales ~ {OFFSET} + {right}", **options)
    want = lw.fit(shops.assign(sales=shops.sales - known), f"sales ~ {right}", **options)
    assert_same_fit(fit, want)
    assert digits(fit.predict(shops), want.predict(shops) + known) >= 11
    assert digits(fit.rows()["fitted"], fit.predict(shops)) >= 11
    assert not fit.cv or fit.cv["mse"] == pytest.approx(want.cv["mse"])


def test_an_offset_is_never_filled(shops):
    shops.loc[:9, "area"] = np.nan
    fit = lw.fit(shops, f"sales ~ {OFFSET} + area", missing="fill")
    assert (fit.n, np.isnan(fit.predict(shops)).sum()) == (290, 10)


@pytest.mark.parametrize("right", ["offset(area) * zone", "log(offset(area))", "C(offset(area))"])
def test_it_stands_alone(shops, right):
    with pytest.raises(lw.FormulaError):
        lw.fit(shops, f"sales ~ {right}")


def test_models_with_other_offsets_are_compared_by_aic_alone(shops):
    fits = [lw.fit(shops, f"sales ~ {right}") for right in ("offset(30 * area)", "staff")]
    table = lw.compare(*fits)
    assert table["aic"].to_list() == [fit.aic for fit in fits]
    assert table["f"].null_count() == table["adj_r2"].null_count() == 2

import numpy as np
import pandas as pd
import pytest
from support import digits

import leastwise as lw

NEW = pd.DataFrame({"zone": ["south", "west", "mid"], "area": [30, 40, 50], "staff": [2, 3, 4]})


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("area + zone", {}),
        ("area * zone * C(staff)", {}),
        ("area:zone", {"frequency": "times"}),
        ("area + zone + offset(staff)", {"weights": "w"}),
        ("area + zone", {"penalty": lw.Ridge(1)}),
        ("poly(area, 30) * zone * C(staff)", {"penalty": lw.Ridge(1)}),
        ("area | zone", {}),
        ("area + zone | staff", {}),
        ("area | staff + zone", {}),
    ],
)
def test_the_average_is_over_the_levels_of_the_training_rows(shops, right, options):
    shops.loc[::29, "sales"] = np.nan
    fit, used = lw.fit(shops, f"sales ~ {right}", **options), shops.dropna()
    sizes = used.groupby("zone").times.agg("sum" if "frequency" in options else "size")
    each = [fit.predict(NEW.assign(zone=zone)) for zone in sizes.index]
    want = np.where(NEW.zone == "west", each[2], np.average(each, 0, sizes))
    with pytest.warns(lw.LeastwiseWarning, match=r"in 2 rows: 'zone' \(2\)"):
        assert digits(fit.predict(NEW, unseen="average"), want) >= 9


def test_a_filled_model_averages_by_default_and_gives_no_interval(shops):
    fit = lw.fit(shops, "sales ~ area + zone", missing="fill")
    with pytest.warns(lw.LeastwiseWarning, match="2 rows"):
        table = fit.intervals(NEW)
    assert table["prediction"].null_count() == 0
    assert table["low"].is_null().to_list() == [True, False, True]
    with pytest.raises(lw.DataError, match="'south', a level not seen"):
        fit.predict(NEW, unseen="error")
    with pytest.warns(lw.LeastwiseWarning, match="1 row"):
        lacking = fit.predict({"zone": [None], "area": [30]}, unseen="error")
    assert lacking == pytest.approx(table["prediction"][0])


def test_any_other_model_refuses_or_gives_null(shops, command, tmp_path):
    fit = lw.fit(shops, "sales ~ area + zone")
    with pytest.raises(lw.DataError, match="--unseen"):
        fit.predict(NEW)
    with pytest.raises(lw.OptionError, match="unseen"):
        fit.predict(NEW, unseen="mean")
    assert np.isnan(fit.predict(NEW, unseen="null")).tolist() == [True, False, True]
    fit.save(model := tmp_path / "m.json")
    NEW.to_csv(rows := tmp_path / "new.csv", index=False)
    done = command("predict", model, rows, "--unseen", "average", "--output", tmp_path / "out.csv")
    assert "2 rows" in done.err
    assert pd.read_csv(tmp_path / "out.csv").prediction.notna().all()

import numpy as np
import pytest
import support
from sklearn import metrics

import leastwise as lw

NEW = support.shops(200, 5)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("target", ["sales", "log(sales)"])
@pytest.mark.filterwarnings("ignore::leastwise.ExtrapolationWarning")
def test_it_agrees_with_the_predictions(shops, batch_rows, target, weights):
    fit = lw.fit(shops, f"{target} ~ area + zone", weights=weights)
    table, w = fit.intervals(NEW, 0.8).to_pandas(), NEW[weights] if weights else None
    batch_rows(70)
    got = fit.score(NEW, level=0.8)
    assert [got[key] for key in ("mse", "r2", "bias", "coverage")] == pytest.approx(
        [
            metrics.mean_squared_error(NEW.sales, table.prediction, sample_weight=w),
            metrics.r2_score(NEW.sales, table.prediction, sample_weight=w),
            np.average(table.prediction - NEW.sales, weights=w),
            NEW.sales.between(table.low, table.high).mean(),
        ]
    )


def test_arrays_and_a_fit_with_no_intervals(shops):
    X, y = shops[["area", "age"]].to_numpy(), shops.sales.to_numpy()
    fit = lw.fit(X, y, penalty=lw.Ridge(0.1), weights=shops.w)
    got = fit.score(X, y)
    assert np.isnan(got["coverage"])
    assert got["mse"] == pytest.approx(np.mean((fit.predict(X) - y) ** 2))


def test_the_commands_count_what_is_left_out(shops, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = lw.fit(shops, "sales ~ area + zone", where="staff > 0")
    fit.save("m.json")
    new = NEW.copy()
    new.loc[0, "sales"], new.loc[1:2, "zone"], new.loc[3:5, "staff"] = np.nan, "abroad", 0
    new.to_csv("new.csv", index=False)
    got = command("score", "m.json", "new.csv", "--json").json()
    assert [got[k] for k in ("n", "rows_dropped", "rows_unknown", "rows_excluded")] == [
        194,
        1,
        2,
        3,
    ]
    assert "2 rows with a level" in command("score", "m.json", "new.csv").out
    assert command("show", "m.json").out == f"{fit}\n"
    assert command("show", "m.json", "--json").json() == fit.to_dict()
    with pytest.raises(lw.DataError, match="200 rows outside the model's condition"):
        fit.score(NEW.assign(staff=0))


def test_show_prints_the_models_of_groups(shops, command, tmp_path):
    fits = lw.fit_each(shops, "sales ~ area", by="zone")
    fits.save(tmp_path / "each.json")
    assert command("show", tmp_path / "each.json").out == f"{fits}\n"

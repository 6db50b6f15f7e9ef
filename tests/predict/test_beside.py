import polars as pl
import support

import leastwise as lw


def test_a_new_name_with_capitals_does_not_repeat_an_input_column(tmp_path, command):
    model, given, out = (tmp_path / name for name in ("m.json", "in.csv", "out.csv"))
    rows = support.shops(60).rename(columns={"sales": "Sales"})
    lw.fit_each(rows, "Sales + staff ~ area", by="zone").save(model)
    rows.assign(**{"prediction(Sales)": -1}).to_csv(given, index=False)
    assert command("predict", model, given, "--output", out).code == 0
    written = pl.read_csv(out)
    assert (written["prediction(Sales)"] == -1).all()
    assert written["prediction(Sales)_2"].null_count() == 0

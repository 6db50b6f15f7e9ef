"""Inputs that could give a plausible but wrong fit give the right one, a note or a refusal."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import assert_same_fit, digits

import leastwise as lw


def test_series_in_a_dict_must_share_an_index(shops):
    with pytest.raises(lw.DataError, match="different indexes"):
        lw.fit({"area": shops.area.sort_values(), "sales": shops.sales}, "sales")


@pytest.mark.parametrize("options", [{"test": 0.3}, {"se": "HAC"}])
def test_a_lazy_frame_must_keep_its_order_where_order_matters(shops, options):
    frame, rng = pl.from_pandas(shops), np.random.default_rng(0)
    restless = frame.lazy().map_batches(lambda rows: rows[rng.permutation(len(rows))])
    assert_same_fit(*(lw.fit(rows, "sales ~ area", se="HC1") for rows in (restless, frame)))
    with pytest.raises(lw.DataError, match="another order"):
        lw.fit(restless, "sales ~ area", **options)


def test_arrow_keeps_a_declared_order_and_the_dot_skips_a_stored_index(shops):
    zone = pd.Categorical(shops.zone, ["west", "east", "north"], ordered=True)
    table = pa.Table.from_pandas(shops[["sales"]].assign(zone=zone).sample(frac=1, random_state=0))
    assert lw.fit(table, "sales").terms == ("Intercept", "zone[east]", "zone[north]")


@pytest.mark.parametrize(
    ("formula", "where", "says"),
    [
        ("sales ~ area", "id == 4611686018427387905", "matched exactly"),
        ("sales ~ area", "zone >= 'north'", "categorical"),
        ("sales ~ area", "area > 1 and staff > 1", "& for and"),
        ("log(2014) ~ area", None, "`2014`"),
    ],
)
def test_what_could_be_misread_is_refused(shops, formula, where, says):
    frame = shops.assign(id=2**62 + shops.index % 3, **{"2014": 1}).astype({"zone": "category"})
    with pytest.raises(lw.FormulaError, match=says):
        lw.fit(frame, formula, where=where)


def test_an_update_notices_a_level_in_another_case(shops, tmp_path):
    shops.assign(zone=shops.zone.str.title()).to_csv(tmp_path / "new.csv")
    with pytest.raises(lw.DataError, match="keep-case"):
        lw.fit(shops, "sales ~ zone").update(tmp_path / "new.csv")


def test_runaway_factors_get_a_note(shops):
    assert "Should it be numbers" in lw.fit(shops.astype({"firm": str}), "sales ~ firm").notes[0]
    assert "mostly names rows" in lw.fit(shops[:60], "sales ~ C(firm)").notes[0]


def test_a_shifted_log_comes_back_in_the_targets_units(shops):
    shifted, usual = (
        lw.fit(shops, f"{y} ~ area", test=0.2) for y in ("log(1 + sales)", "log1p(sales)")
    )
    assert (
        digits(shifted.intervals(shops[:5]).to_numpy(), usual.intervals(shops[:5]).to_numpy()) >= 12
    )
    table = lw.compare(shifted, usual)
    assert table["test_mse"].to_list() == pytest.approx([usual.test["mse"]] * 2)


def test_checks_that_do_not_apply_do_not_cost_the_fit(shops, command, tmp_path):
    shops.to_csv(tmp_path / "shops.csv", index=False)
    done = command("fit", tmp_path / "shops.csv", "sales ~ area | firm + year", "--diagnostics")
    assert (done.code, "ANOVA" in done.out, "absorbed" in done.err) == (0, True, True)


def test_a_file_with_blank_rows_can_be_attached(shops, tmp_path):
    lines = shops[["area", "sales"]].to_csv(index=False).splitlines()
    (tmp_path / "a.csv").write_text("\n".join([*lines[:9], ",", *lines[9:]]))
    fit = lw.fit(tmp_path / "a.csv", "sales")
    assert fit.attach(tmp_path / "a.csv").rows().equals(fit.rows())


@pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
def test_a_model_remembers_its_currency(tmp_path, shops, command):
    def priced(sign):
        shops.assign(area=sign + shops.area.astype(str)).to_csv(path := tmp_path / "rows.csv")
        return path

    lw.fit(priced("$"), "sales ~ area").save(model := tmp_path / "model.json")
    fit = lw.load(model)
    for sign in ("", "$", "USD "):
        assert digits(fit.predict(priced(sign)), fit.predict(shops)) >= 14
    for use in (fit.predict, fit.update):
        with pytest.raises(lw.DataError, match=r"in '€', but the model was fitted in '\$'"):
            use(priced("€"))
    shops.to_csv(plain := tmp_path / "plain.csv")
    late = [
        lw.fit([plain, priced("$")], "sales ~ area"),
        lw.fit(plain, "sales ~ area").update(priced("$")),
    ]
    for each in late:
        with pytest.raises(lw.DataError, match="fitted in"):
            each.predict(priced("€"))
    assert "fitted in '$'" in command("predict", model, "area=£50").err


def test_columns_in_chunks_or_with_nulls_are_not_copied_whole(batch_rows):
    batch_rows(2000)
    values = np.random.default_rng(0).integers(0, 99, (200_000, 3)).astype(float)
    values[[0, 7, 150_000], [0, 1, 2]] = np.nan
    nullable = (
        pd.DataFrame(values, columns=["x1", "x2", "y"]).astype({"x1": "Int16"}).convert_dtypes()
    )
    chunked = pl.concat(pl.from_pandas(nullable).iter_slices(30_001), rechunk=False)
    want = lw.fit(values[:, :2], values[:, 2])
    for frame in (nullable, chunked, chunked.to_arrow()):
        assert_same_fit(lw.fit(frame, "y"), want, 12)
    tracemalloc.start()
    lw.fit(nullable, "y")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 3

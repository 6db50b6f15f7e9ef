import numpy as np
import pytest
import statsmodels.formula.api as smf

import leastwise as lw


def test_nested_models_get_the_f_test(shops):
    formulas = ["sales ~ area", "sales ~ area * zone"]
    fits = [lw.fit(shops, formula, cv=5) for formula in formulas]
    small, large = (smf.ols(formula, shops).fit() for formula in formulas)
    table = lw.compare(*fits)
    assert table.select("f", "f_p", "f_df").row(1) == pytest.approx(large.compare_f_test(small))
    assert table.select("aic", "cv_mse").rows() == [(fit.aic, fit.cv["mse"]) for fit in fits]
    assert not table.notes


def test_robust_errors_give_a_wald_test(shops):
    small, large = (lw.fit(shops, f, se="HC3") for f in ("sales ~ area", "sales ~ area + zone"))
    assert lw.compare(large, small)["f"][1] == pytest.approx(large.anova()["f"][1])


@pytest.mark.parametrize(
    ("formula", "options", "absent", "says"),
    [
        ("sales ~ area + gappy", {}, ["aic", "cv_mse", "f"], "different rows"),
        (
            "sales ~ area + zone",
            {"weights": "w"},
            ["aic", "cv_mse", "f"],
            "different rows or weights",
        ),
        ("log(sales) ~ area", {}, ["aic", "f"], "targets differ"),
        ("sales ~ staff + zone", {}, ["f"], "no F test"),
        ("sales ~ area + zone", {"seed": 1}, ["cv_mse"], "folds"),
    ],
)
def test_what_is_not_comparable_is_left_out_with_the_reason(shops, formula, options, absent, says):
    shops["gappy"] = shops.age.mask(shops.index == 3)
    table = lw.compare(lw.fit(shops, "sales ~ area", cv=3), lw.fit(shops, formula, cv=3, **options))
    assert [key for key in ("aic", "cv_mse", "f") if table[key][1] is None] == absent
    assert says in " ".join(table.notes)


@pytest.mark.parametrize(
    ("kind", "escaped"),
    [
        ("text", r"<b>a_1|50%&$\x1b"),
        ("markdown", r"\<b\>a\_1\|50%\&\$\\x1b"),
        ("html", r"&lt;b&gt;a_1|50%&amp;<span>$</span>\x1b"),
        ("latex", r"\textless{}b\textgreater{}a\_1\textbar{}50\%\&\$\textbackslash{}x1b"),
    ],
)
def test_names_stay_text_in_every_format(shops, kind, escaped):
    frame = shops[["area", "sales"]].assign(**{"<b>a_1|50%&$\x1b": shops.age})
    written = lw.compare(lw.fit(frame, "sales ~ area"), lw.fit(frame, "sales")).format(kind)
    assert escaped in written and "\x1b" not in written


def test_describe_matches_pandas(shops, batch_rows):
    shops.loc[::5, "area"] = shops.loc[::7, "sales"] = np.nan
    shops["day"] += 10**12
    batch_rows(11)
    rows = {row["column"]: row for row in lw.describe(shops, "sales").to_dicts()}
    for name in ("area", "day"):
        column = shops[name]
        want = [column.isna().sum(), column.min(), column.mean(), column.max(), column.std()]
        assert [
            rows[name][key] for key in ("missing", "min", "mean", "max", "sd")
        ] == pytest.approx(want)
        assert rows[name]["correlation"] == pytest.approx((column - column.min()).corr(shops.sales))
    counts = shops.zone.value_counts()
    assert (rows["zone"]["kind"], rows["zone"]["levels"], rows["open"]["kind"]) == (
        "text",
        3,
        "boolean",
    )
    assert rows["zone"]["detail"].startswith(f"3 levels: '{counts.index[0]}' ({counts.iloc[0]})")


def test_describe_shows_a_column_that_cannot_be_read(tmp_path):
    (tmp_path / "a.csv").write_text("a,b,c\n" + "1,2,x\n" * 30 + "3,12 kg,y\n")
    table = lw.describe(tmp_path / "a.csv")
    assert table["kind"].to_list() == ["number", "unreadable", "text"]
    assert "12 kg" in table["detail"][1]

"""What the report says, and in what order."""

import html
import re

import numpy as np
import polars as pl
import pytest
import statsmodels.formula.api as smf

import leastwise as lw


def words(fit, folder, **options):
    """The report's text, as a reader sees it."""
    fit.report(folder / "report.html", **options)
    page = (folder / "report.html").read_text("utf-8")
    page = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def least_squares(data, y):
    x = np.column_stack([np.ones(400), data["a"], data["b"], data["zone"] == "west"])
    coef, (rss,), *_ = np.linalg.lstsq(x, y)
    return coef, 1 - rss / (400 * np.var(y))


def span(ends):
    return float(ends[1]) - float(ends[0])


def test_the_equation_the_quality_and_the_effects_lead(data, tmp_path):
    fit = lw.fit(data, "y")
    text, (a, _, b) = words(fit, tmp_path), fit.importance().select("from", "to").rows()
    east, west = ((data["zone"] == zone).sum() for zone in ("east", "west"))
    coef, r2 = least_squares(data, data["y"].to_numpy())
    expected = [
        f"y = {coef[0]:.5g} + {coef[1]:.5g}·a",
        f"accounts for {r2:.1%} of the variation in y",
        "These are associations",
        f"Where a is {a[1]} rather than {a[0]}, y is {coef[1] * span(a):.3g} higher.",
        f"Where zone is east ({east} rows) rather than west ({west} rows), y is {-coef[3]:.3g} hi",
        f"Where b is {b[1]} rather than {b[0]}, there is no clear difference in y.",
        "They were chosen by importance",
        "std. error",
        "Fine Is any uneven scatter allowed for? Breusch-Pagan",
        "holds the values of the 400 rows",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places)
    assert "Left out" not in text


def test_effects_on_a_logged_target_are_percentages(data, tmp_path):
    coef, _ = least_squares(data, np.log(data["y"].to_numpy()))
    fit = lw.fit(data, "log(y) ~ a + b + zone")
    rise = 100 * np.expm1(coef[1] * span(fit.importance().select("from", "to").row(0)))
    assert f"y is {rise:.3g}% higher." in (text := words(fit, tmp_path))
    assert "use the average" in text and "column" not in text


def test_an_interaction_is_what_two_steps_give_beyond_their_sum(data, tmp_path):
    crossed = data.with_columns(y=pl.col("y") + 9 * pl.col("a") * pl.col("b"))
    fit = lw.fit(crossed, "y ~ a * b + I(a^2)")
    pattern = r"Where a is (\S+) rather than (\S+) and b is (\S+) rather than (\S+), y is (\S+) hi"
    text = words(fit, tmp_path)
    a1, a0, b1, b0, size = map(float, re.search(pattern, text).groups())
    assert size == pytest.approx((a1 - a0) * (b1 - b0) * fit.coef[-1], rel=5e-3)
    assert text.count("Where ") == 3  # a and its square are one finding


@pytest.mark.parametrize("formula", ["y ~ b + lone + a", "y ~ b + flag + a", "y ~ three + a"])
def test_one_wild_row_does_not_lead(data, tmp_path, formula):
    first = np.arange(20) == 0
    wild = data[:20].with_columns(y=pl.col("y") + pl.Series(500.0 * first), flag=1.0 * first)
    wild = wild.with_columns(
        lone=np.where(first, "odd", "usual"), three=np.where(first, "odd", wild["zone"])
    )
    fit = lw.fit(wild, formula)
    assert fit.importance()["term"][0] != "a"
    text = words(fit, tmp_path)
    assert "(1 row)" not in text.split("Where ")[1]
    assert ("This rests on only 1 row." in text) == ("three" not in formula)


def test_the_extremes_of_a_useless_factor_are_no_finding(data, tmp_path):
    towns = data.with_columns(town=np.char.add("t", (np.arange(400) % 40).astype(str)))
    text = words(lw.fit(towns, "y ~ a + zone + town"), tmp_path)
    assert re.search(r"Where town is [^,]*, there is no clear difference in y\. .*? widened", text)


@pytest.mark.parametrize("holdout", [{"test": 0.25, "shuffle": False}, {"cv": 4}])
def test_training_and_held_out_errors_are_in_the_same_units(data, tmp_path, holdout):
    fit, rows = lw.fit(data, "log(y) ~ a", **holdout), data[: 300 if "test" in holdout else 400]
    line = np.polyval(np.polyfit(rows["a"], np.log(rows["y"]), 1), rows["a"])
    miss = np.sqrt(np.mean((rows["y"].to_numpy() - np.exp(line)) ** 2))
    text = words(fit, tmp_path)
    assert f"in y is {miss:.3g} on the training rows and 1." in text and "does worse" not in text


def test_warnings_come_before_any_figure(data, tmp_path):
    flipped = data.with_columns(a=-pl.col("a"))
    text = words(lw.fit(data, "y ~ a", test=flipped), tmp_path)
    assert text.index("held-out rows, the model does worse than always") < text.index("y = ")
    text = words(lw.fit(data, "y ~ a", solver=lw.GradientDescent(rate=0.01, epochs=3)), tmp_path)
    assert text.index("stopped short after 3 epochs") < text.index("y = ")


def test_a_concern_is_in_plain_words(data, tmp_path):
    text = words(lw.fit(data.with_columns(y=pl.col("y") + pl.col("a") ** 2), "y"), tmp_path)
    opening = text[: text.index("What goes with")]
    assert "the data bends" in opening and "RESET" not in opening
    assert "Concern Is the shape right? RESET" in text


def test_every_interval_follows_the_level(data, tmp_path):
    fit = lw.fit(data, "y ~ a + b")
    text, oracle = words(fit, tmp_path, level=0.8), smf.ols("y ~ a + b", data.to_pandas()).fit()
    low, high = oracle.conf_int(0.2).loc["a"] * span(fit.importance().select("from", "to").row(0))
    assert f"80% interval: {low:.3g} to {high:.3g}" in text
    assert "80% low" in text and "95%" not in text
    with pytest.raises(lw.OptionError, match="between 0 and 1"):
        fit.report(tmp_path / "report.html", 80)


def test_the_condition_is_stated(data, tmp_path):
    text = words(lw.fit(data, "y ~ a", where="b > 0 & zone == 'east'"), tmp_path)
    assert text.index('only for rows where b > 0 & zone == "east".') < text.index("y = ")


def test_a_heavy_loss_of_rows_comes_before_the_equation(data, tmp_path):
    gappy = data.with_columns(b=pl.when(pl.col("b") > 0).then("b"))
    fit = lw.fit(gappy, "y ~ a + b")
    text = words(fit, tmp_path)
    assert text.count(fit.notes[0]) == 1 and text.index(fit.notes[0]) < text.index("y = ")


def test_a_loaded_model_says_what_it_lacks(data, tmp_path):
    lw.fit(data, "y").save(tmp_path / "model.json")
    text = words(lw.load(tmp_path / "model.json"), tmp_path)
    assert "and the checks. This needs the training rows" in text
    assert "Where a is" in text and "ANOVA, type II" in text
    assert "holds no rows" in text


def test_the_page_names_no_folder(data, tmp_path):
    for name, part in (("one", data[:200]), ("two", data[200:])):
        part.write_csv(tmp_path / f"{name}.csv", separator=";", decimal_comma=True)
    lw.fit(tmp_path / "*.csv", "y", test=tmp_path / "one.csv").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "&#39;two.csv&#39;, line" in page and tmp_path.name not in page


def test_changed_data_leaves_the_old_report_as_it_was(data, tmp_path):
    x, y = data.select("a", "b").to_numpy(writable=True), data["y"].to_numpy()
    fit, path = lw.fit(x, y), tmp_path / "report.html"
    path.write_text("old")
    x[0, 0] += 1
    with pytest.raises(lw.DataError, match="has changed"):
        fit.report(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_many_rows_and_terms_make_a_small_page(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(100_000, 60))
    text = words(lw.fit(x, x.sum(axis=1) + rng.normal(size=100_000), test=0.2), tmp_path)
    assert "seeded sample" in text and "first 48 of 60 predictors" in text
    assert (tmp_path / "report.html").stat().st_size < 8e6


def test_a_fall_and_its_interval_are_both_told_as_lower(data, tmp_path):
    data = data.with_columns(y=-pl.col("y"))
    fit, oracle = lw.fit(data, "y ~ a + b"), smf.ols("y ~ a + b", data.to_pandas()).fit()
    low, high = oracle.conf_int().loc["a"] * span(fit.importance().select("from", "to").row(0))
    assert f"95% interval: {-high:.3g} to {-low:.3g} lower" in words(fit, tmp_path)

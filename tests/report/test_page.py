"""The report's words, and the page itself in a headless browser."""

import html
import re
import shutil
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest

import leastwise as lw

TAG, FIELD, TARGET = "</script><b>a&amp;", "$x$ %{x}\x07", "<i>y</i>"
LEVELS = ["<b>u</b>", "$v$ & %{y}"]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 400))
    zone = rng.choice(["east", "west"], 400)
    y = 20 + 3 * a - 2 * (zone == "west") + noise
    return pl.DataFrame({"a": a, "b": b, "zone": zone, "y": y})


def words(fit, folder):
    """The report's text, as a reader sees it."""
    fit.report(folder / "report.html")
    page = (folder / "report.html").read_text("utf-8")
    page = re.sub(r"<(script|style).*?</\1>", "", page, flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())


def least_squares(data, y):
    x = np.column_stack([np.ones(400), data["a"], data["b"], data["zone"] == "west"])
    coef, (rss,), *_ = np.linalg.lstsq(x, y)
    return coef, 1 - rss / (400 * np.var(y))


def test_the_equation_the_quality_and_the_effects_lead(data, tmp_path):
    text = words(lw.fit(data, "y"), tmp_path)
    coef, r2 = least_squares(data, data["y"].to_numpy())
    expected = [
        f"y = {coef[0]:.5g} + {coef[1]:.5g}·a",
        f"accounts for {r2:.1%} of the variation in y",
        "These are associations",
        f"Where a is one unit higher, y is {coef[1]:.3g} higher.",
        f"Where zone is west rather than east, y is {-coef[3]:.3g} lower.",
        "Where b is one unit higher, there is no clear difference in y.",
        "std. error",
        "Breusch-Pagan",
        "holds the values of the 400 rows",
    ]
    places = [text.index(part) for part in expected]
    assert places == sorted(places)
    assert "Left out" not in text


def test_effects_on_a_logged_target_are_percentages(data, tmp_path):
    coef, _ = least_squares(data, np.log(data["y"].to_numpy()))
    text = words(lw.fit(data, "log(y) ~ a + b + zone"), tmp_path)
    assert f"Where a is one unit higher, y is {100 * np.expm1(coef[1]):.3g}% higher." in text


def test_a_heavy_loss_of_rows_comes_before_the_equation(data, tmp_path):
    gappy = data.with_columns(b=pl.when(pl.col("b") > 0).then("b"))
    fit = lw.fit(gappy, "y ~ a + b")
    text = words(fit, tmp_path)
    assert text.count(fit.notes[0]) == 1 and text.index(fit.notes[0]) < text.index("y = ")


def test_a_loaded_model_says_what_it_lacks(data, tmp_path):
    lw.fit(data, "y").save(tmp_path / "model.json")
    text = words(lw.load(tmp_path / "model.json"), tmp_path)
    assert "and the checks. This needs the training rows" in text
    assert "Where a is one unit higher" in text and "ANOVA, type II" in text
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


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        # The flag allows WebGL on a machine with no graphics card.
        yield driver.chromium.launch(executable_path=chromium, args=["--enable-unsafe-swiftshader"])


@contextmanager
def opened(browser, path, width=1100, ready="body[data-drawn]"):
    page, faults = browser.new_page(viewport={"width": width, "height": 900}), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
    page.goto(path.as_uri())
    page.wait_for_selector(ready, timeout=120_000)
    yield page
    page.close()
    assert not faults


EMPTY = """[...document.querySelectorAll(".panel")].filter((panel) =>
    !panel.querySelector(".point, .js-line, .gl-container canvas")).length"""
CLIPPED = """[...document.querySelectorAll(".panel")].flatMap((panel) => {
    const outer = panel.getBoundingClientRect();
    return [...panel.querySelectorAll("svg text")].filter((text) => {
        const box = text.getBoundingClientRect();
        return box.width && Math.max(outer.left - box.left, box.right - outer.right,
                                     outer.top - box.top, box.bottom - outer.bottom) > 2;
    }).map((text) => text.textContent);
})"""
WIDTHS = """[...document.querySelectorAll(".panel")].map((panel) => panel.layout.width)"""


@pytest.mark.parametrize(
    ("width", "terms", "options"),
    [
        (1100, 40, {}),
        (390, 3, {"solver": lw.GradientDescent()}),
        (390, 3, {"penalty": lw.Lasso()}),
    ],
)
def test_every_panel_draws_offline_and_fits(browser, tmp_path, width, terms, options):
    rng = np.random.default_rng(0)
    columns = {
        f"a rather long name for a measurement {j}": rng.normal(size=150) for j in range(terms)
    }
    columns["y"] = sum(columns.values()) + rng.normal(size=150)
    columns["zone"] = rng.choice([f"the district numbered {k}" for k in range(4)], 150)
    lw.fit(columns, "y", test=0.2, **options).report(tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html", width) as page:
        assert page.locator("#features .panel").count() == terms + 1
        assert page.evaluate(EMPTY) == 0
        assert page.evaluate(CLIPPED) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_panels_take_the_width_of_paper_and_of_a_turned_phone(browser, data, tmp_path):
    lw.fit(data, "y").report(tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        on_screen = page.evaluate(WIDTHS)
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert max(page.evaluate(WIDTHS)) < 700 < max(on_screen)
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        assert page.evaluate(WIDTHS) == on_screen
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function(f"Math.max(...{WIDTHS}) < 390")


def test_names_stay_text_in_the_page_and_in_the_figures(browser, data, tmp_path):
    renamed = data.with_columns(pl.col("zone").replace(["east", "west"], LEVELS))
    fit = lw.fit(renamed.rename({"a": TAG, "b": FIELD, "y": TARGET}), TARGET, penalty=lw.Ridge())
    field = FIELD.replace("\x07", r"\x07")
    fit.report(tmp_path / "report.html")
    with opened(browser, tmp_path / "report.html") as page:
        assert page.inner_text("h1") == f"A linear model of {TARGET}" == page.title()
        assert f"Where {field} is one unit higher" in page.inner_text("#findings")
        assert TAG in page.locator("#path .legend li").all_text_contents()
        assert {TAG, field, TARGET, *LEVELS} <= {
            *page.locator("#features text").all_text_contents()
        }
        for index, shown in ((1, f"{field}: "), (2, f"zone: {LEVELS[data['zone'][0] == 'west']}")):
            panel = page.locator("#features .panel").nth(index)
            panel.evaluate("(panel) => Plotly.Fx.hover(panel, [{curveNumber: 0, pointNumber: 0}])")
            assert shown in panel.locator(".hovertext").text_content()
    for kind, shown in (("features", f"{TARGET} against each predictor"), ("path", TAG)):
        fit.plot(kind).write_html(tmp_path / "figure.html")
        with opened(browser, tmp_path / "figure.html", ready=".gtitle") as page:
            assert shown in page.locator("svg text").all_text_contents()

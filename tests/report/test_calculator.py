"""The calculator, in a headless browser, against `fit.intervals`."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from plotly.offline import get_plotlyjs

import leastwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")


def simulated(n=300):
    rng = np.random.default_rng(3)
    a, b = rng.uniform(1, 9, (2, n))
    firm = np.minimum(rng.geometric(0.15, n), 14)
    zone = rng.choice(["east", "north", "</script> w"], n, p=[0.2, 0.6, 0.2])
    y = 30 + 2 * a - b + 0.3 * a * b + rng.normal(size=15)[firm] + a / 3 * rng.normal(size=n)
    columns = {"a": a, "b": b, "zone": zone, "y": y, "firm": firm, "year": rng.integers(0, 5, n)}
    columns |= {"w": rng.uniform(0.5, 2, n), "flag": b > 4, "sum": a + b, "first": firm == 1}
    columns |= {"day": np.datetime64("2020-01-01") + rng.permutation(n), "id": np.arange(n) // 2}
    return pl.DataFrame(columns).with_columns(
        gappy=pl.when(pl.col("b") < 8).then("a"),
        town=pl.when(pl.col("a") < 8).then(pl.format("t{}", "firm")),
    )


DATA = simulated()
ENTER = """(rows) => rows.map((row) => {
    for (const { control, textContent: name } of document.querySelectorAll(".field label")) {
        control.value = row[name] ?? (control.options ? "(missing)" : "");
        if (control.selectedIndex < 0) control.value = "(other)";
    }
    document.querySelector(".calculator").dispatchEvent(new Event("input"));
    const figures = [...document.querySelectorAll("[data-figure]")];
    return Object.fromEntries(figures.map(({ dataset }) => [dataset.figure, +dataset.value]));
})"""
FITS = {
    "classical": ("log(y) ~ ns(a, 3) * zone + cut(b, c(0, 3, 6, 9)) + flag + day", {}),
    "robust": ("sqrt(y) ~ poly(a, 2) + b + month(day)", {"se": "HC3", "weights": "w"}),
    "CR2": ("y ~ a * b + zone", {"cluster": "firm"}),
    "decided by one cluster": ("y ~ a + first", {"cluster": "firm"}),
    "two clusterings": ("y ~ a + b", {"cluster": ["firm", "year"]}),
    "absorbed": ("y ~ a + b + sum | firm^year", {}),
    "filled": ("y ~ gappy + C(town, min_rows=10) + I(zone == 'east')", {"missing": "fill"}),
    "absorbed thrice": ("y ~ a | firm + year + zone", {}),
    "penalised": ("log(y) ~ a + zone", {"penalty": lw.Ridge(0.1), "scale": "model"}),
}
WHY_NONE = {"absorbed thrice": "they need one factor", "penalised": "has no standard errors"}


def loaded_report(fit, folder):
    fit.save(folder / "model.json")
    lw.load(folder / "model.json").report(path := folder / "report.html")
    # Loading Plotly would take most of each test's time.
    page = path.read_text("utf-8").replace(get_plotlyjs(), "Plotly = { newPlot() {} }")
    path.write_text(page, "utf-8")
    return path


def figure(page, name="prediction"):
    return float(page.get_attribute(f"[data-figure={name}]", "data-value"))


def assert_agrees(page, fit, rows):
    typed = rows.with_columns(pl.col(pl.Boolean).cast(str).str.to_titlecase()).cast(pl.String)
    shown = pl.DataFrame(page.evaluate(ENTER, typed.to_dicts()), infer_schema_length=None)
    for expected in fit.intervals(rows):
        if expected.is_finite().any():
            assert_allclose(shown[expected.name], expected, rtol=1e-9, err_msg=expected.name)
        else:
            assert expected.name not in shown or shown[expected.name].is_nan().all()


@pytest.mark.parametrize("name", FITS)
def test_a_loaded_models_calculator_gives_its_intervals(opened, tmp_path, name):
    formula, options = FITS[name]
    fit = lw.fit(DATA, formula, **options)
    with opened(loaded_report(fit, tmp_path)) as page:
        assert np.isfinite(figure(page)) and not page.is_visible("#caution")
        assert_agrees(page, fit, DATA.drop("w")[:40])
        assert WHY_NONE.get(name, "95% interval") in page.inner_text(".calculator")
        assert ("no intervals" in page.inner_text(".calculator")) == (name in WHY_NONE)


def test_clusters_too_many_to_keep_one_by_one(opened, tmp_path):
    many = simulated(6000)
    fit = lw.fit(many, "y ~ a + b", cluster="id")
    assert fit._model.covariance.satterthwaite[0].pool
    with opened(loaded_report(fit, tmp_path)) as page:
        assert_agrees(page, fit, many[:5])


def test_only_the_commonest_absorbed_levels_are_offered(opened, tmp_path):
    many = simulated(3000)
    fit = lw.fit(pl.concat([many, many[-6:]]), "y ~ a | id")
    with opened(loaded_report(fit, tmp_path)) as page:
        assert page.locator("option").count() == 1000
        assert "Only the 1,000 commonest" in page.inner_text(".calculator")
        assert_agrees(page, fit, many[-6:])


def test_by_keyboard_on_a_phone(opened, tmp_path):
    fit = lw.fit(DATA, "y ~ a * b")
    fit.report(tmp_path / "report.html", level=0.8)
    with opened(tmp_path / "report.html", 360) as page:
        a, b = (page.get_by_label(name, exact=True) for name in "ab")
        start = {"a": float(a.input_value()), "b": float(b.input_value())}
        assert start == pytest.approx({name: DATA[name].median() for name in "ab"}, abs=0.05)

        a.focus()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.type("12\n")
        assert "a is outside the training range, 1.0" in page.inner_text("#caution")
        b.focus()
        page.keyboard.press("Tab")
        page.keyboard.press("End")
        end = float(b.input_value())
        assert 0 <= DATA["b"].max() - end < 0.01 and "b is" not in page.inner_text("#caution")

        rows = {"a": [start["a"], 12, start["a"], 12], "b": [start["b"], start["b"], end, end]}
        typical, with_a, with_b, both = fit.predict(rows)
        adds = page.locator(".adds").evaluate_all("(all) => all.map((each) => +each.dataset.value)")
        rest = both - with_a - with_b + typical
        assert_allclose(adds, [with_a - typical, with_b - typical, rest])
        assert figure(page, "low") == pytest.approx(fit.intervals(rows, 0.8)["low"][3])
        assert page.inner_text("[data-figure=prediction]") == f"{both:.2f}"
        assert page.evaluate("document.documentElement.scrollWidth") == 360

        a.fill("")
        assert page.inner_text("#caution") == "Enter a value for a."
        assert page.inner_text("[data-figure=prediction]") == "–"
        page.press(".calculator button", "Enter")
        assert figure(page) == pytest.approx(typical) and not page.is_visible("#caution")


def test_a_model_too_large_for_the_page_says_so(tmp_path):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(600, 301)), rng.normal(size=600)
    assert "at most 300 predictors" in loaded_report(lw.fit(x, y), tmp_path).read_text("utf-8")
    fit = lw.fit({"y": y, "g": (np.arange(600) % 505).astype(str)}, "y ~ C(g)")
    assert "more numbers than a page" in loaded_report(fit, tmp_path).read_text("utf-8")

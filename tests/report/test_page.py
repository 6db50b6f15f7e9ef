"""The page in a headless browser: its plots on a screen, under a finger and on paper."""

import numpy as np
import polars as pl
import pytest

import leastwise as lw

TAG, FIELD, TARGET = "</script><b>a&amp;", "$x$ %{x}\x07", "<i>y</i>"
LEVELS = ["<b>u</b>", "$v$ & %{y}"]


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


def shown(page, selector):
    panel = page.locator(selector).first
    panel.evaluate("(panel) => panel.scrollIntoView({block: 'center'})")
    panel.locator(".main-svg").first.wait_for()
    return panel


def scroll_through(page):
    while page.locator(waiting := ".panel:not(.js-plotly-plot)").count():
        panel = page.query_selector(waiting)
        panel.evaluate("(panel) => panel.scrollIntoView()")
        panel.wait_for_selector(".main-svg")


@pytest.mark.parametrize(
    ("width", "terms", "options"),
    [
        (1100, 4, {}),
        (390, 3, {"solver": lw.GradientDescent()}),
        (390, 3, {"penalty": lw.Lasso()}),
    ],
)
def test_every_panel_draws_offline_and_fits(opened, tmp_path, width, terms, options):
    rng = np.random.default_rng(0)
    columns = {
        f"a rather long name for a measurement {j}": rng.normal(size=150) for j in range(terms)
    }
    columns["y"] = sum(columns.values()) + rng.normal(size=150)
    columns["zone"] = rng.choice([f"the district numbered {k}" for k in range(4)], 150)
    lw.fit(columns, "y", test=0.2, **options).report(tmp_path / "report.html")
    with opened(tmp_path / "report.html", width) as page:
        assert page.evaluate(EMPTY) == page.locator(".panel").count()  # none is in view yet
        scroll_through(page)
        assert page.locator("#features .panel").count() == terms + 1
        assert page.evaluate(EMPTY) == 0
        assert page.evaluate(CLIPPED) == []
        assert page.evaluate("document.documentElement.scrollWidth") == width


def test_printing_draws_every_panel_at_once_and_to_the_width_of_paper(opened, data, tmp_path):
    lw.fit(data, "y").report(tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        assert page.evaluate(f"dispatchEvent(new Event('beforeprint')), {EMPTY}") == 0
        assert max(page.evaluate(WIDTHS)) < 700
        page.evaluate("dispatchEvent(new Event('afterprint'))")
        assert page.evaluate(WIDTHS) == page.evaluate(WIDTHS.replace("layout.width", "clientWidth"))
        page.set_viewport_size({"width": 390, "height": 800})
        page.wait_for_function(f"Math.max(...{WIDTHS}) < 390")


def test_names_stay_text_in_the_page_and_in_the_figures(opened, data, tmp_path):
    renamed = data.with_columns(pl.col("zone").replace(["east", "west"], LEVELS))
    fit = lw.fit(renamed.rename({"a": TAG, "b": FIELD, "y": TARGET}), TARGET, penalty=lw.Ridge())
    field = FIELD.replace("\x07", r"\x07")
    fit.report(tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.inner_text("h1") == f"A linear model of {TARGET}" == page.title()
        assert f"Where {field} is" in page.inner_text("#findings")
        assert TAG in page.locator("#path .legend li").all_text_contents()
        assert {TAG, field, TARGET, *LEVELS} <= {
            *page.locator("#features text").all_text_contents()
        }
        for index, text in ((1, f"{field}: "), (2, f"zone: {LEVELS[data['zone'][0] == 'west']}")):
            panel = page.locator("#features .panel").nth(index)
            panel.evaluate("(panel) => Plotly.Fx.hover(panel, [{curveNumber: 0, pointNumber: 0}])")
            assert text in panel.locator(".hovertext").text_content()
    for kind, text in (("features", f"{TARGET} against each predictor"), ("path", TAG)):
        fit.plot(kind).write_html(tmp_path / "figure.html")
        with opened(tmp_path / "figure.html") as page:
            page.wait_for_selector(".gtitle")
            assert text in page.locator("svg text").all_text_contents()


def test_wide_tables_fit_on_paper(opened, data, tmp_path):
    long = "a_name_that_is_far_too_long_for_any_table_" * 2
    wide = data.with_columns(y=pl.col("y") * 1.234e-12)
    wide = wide.select("y", firm=np.arange(400) % 9, **{long: long + pl.col("zone"), "a": "a"})
    lw.fit(wide, f"y ~ a * {long}", cluster="firm").report(tmp_path / "report.html")
    with opened(tmp_path / "report.html", 688) as page:
        page.emulate_media(media="print")
        edges = page.locator("table").evaluate_all("(t) => t.map((t) => t.offsetWidth)")
        assert len(edges) > 4 and max(edges) <= 680


LINE_ENDS = """() => {
    const lines = [], walker = document.createTreeWalker(document.querySelector(".equation"), 4);
    for (let node; (node = walker.nextNode()); )
        for (let i = 0; i < node.length; i++) {
            const range = new Range();
            range.setStart(node, i), range.setEnd(node, i + 1);
            const top = Math.round(range.getBoundingClientRect().top);
            if (node.data[i] !== " ") lines[top] = node.data[i];
        }
    return Object.values(lines);
}"""


def test_no_line_of_the_equation_ends_in_a_sign(opened, tmp_path):
    x = np.random.default_rng(0).normal(size=(50, 11))
    lw.fit(x, x @ np.geomspace(-1e-3, -1e-7, 11) - 3).report(tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        for width in range(300, 460, 12):
            page.set_viewport_size({"width": width, "height": 400})
            ends = page.evaluate(LINE_ENDS)
            assert len(ends) > 2 and "-" not in ends


def test_with_scripts_off_the_gaps_are_explained(opened, data, tmp_path):
    lw.fit(data, "y").report(tmp_path / "report.html")
    with opened(tmp_path / "report.html", java_script_enabled=False) as page:
        assert "Scripts are off" in page.inner_text("header")
        assert "scripts are off" in page.inner_text("#plane")
        assert not page.locator(".panel:visible, input:visible").count()


SURFACE = "(panel) => panel._fullData.at(-1).z[0][0]"


def test_the_slider_and_the_button_move_the_plane(opened, data, tmp_path):
    solver = lw.GradientDescent(rate=0.1, epochs=4, start=(1, 2, 3))
    fit = lw.fit(data, "y ~ a + b", solver=solver)
    fit.report(tmp_path / "report.html")
    corners = fit.history.to_numpy()[:, 3:] @ [1, data["a"].min(), data["b"].min()]
    with opened(tmp_path / "report.html") as page:
        scene = shown(page, "#plane .panel")
        assert scene.evaluate(SURFACE) == pytest.approx(corners[4])
        for key, epoch in (("Home", 0), ("ArrowRight", 1)):
            page.press(".player input", key)
            assert scene.evaluate(SURFACE) == pytest.approx(corners[epoch])
            assert page.inner_text(".player span").startswith(f"Epoch {epoch}:")
            dot = page.locator("#plane .panel").last.evaluate("(p) => p._fullData.at(-1).y[0]")
            assert dot == pytest.approx(fit.history["train_mse"][epoch])
        page.press(".player button", "Enter")
        page.wait_for_selector(".player :text('Epoch 4:')")
        assert scene.evaluate(SURFACE) == pytest.approx(corners[4])
        assert page.inner_text(".player button") == "Play"


def middle(panel):
    box = panel.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


def test_the_wheel_and_a_swipe_scroll_past_the_scene(opened, data, tmp_path):
    lw.fit(data, "y ~ a + b").report(tmp_path / "report.html")
    with opened(tmp_path / "report.html", 390, has_touch=True) as page:
        scene, browser = shown(page, "#plane .panel"), page.context.new_cdp_session(page)

        def swipe(right, down):
            x, y = middle(scene)
            for step, kind in enumerate(["touchStart", *["touchMove"] * 4, "touchEnd"]):
                points = [{"x": x + right * step, "y": y + down * step}] * (kind != "touchEnd")
                browser.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

        eye = scene.evaluate("(panel) => panel.layout.scene.camera.eye.x")
        swipe(20, 0)
        page.wait_for_function(
            f"document.querySelector('.scene').layout.scene.camera.eye.x != {eye}"
        )
        page.mouse.move(*middle(scene))
        for scroll in (lambda: page.mouse.wheel(0, 60), lambda: swipe(0, -20)):
            before = page.evaluate("scrollY")
            scroll()
            page.wait_for_function(f"scrollY > {before}", timeout=20_000)


ON_SCREEN = """(panel, point) => {
    const scene = panel._fullLayout.scene._scene, box = panel.getBoundingClientRect();
    const { model, view, projection } = scene.glplot.cameraParams;
    const times = (v, m) => v.map((_, i) => v.reduce((sum, x, j) => sum + m[4 * j + i] * x, 0));
    const start = [...point.map((x, k) => x * scene.dataScale[k]), 1];
    const [x, y, , w] = [model, view, projection].reduce(times, start);
    return [box.x + (box.width * (1 + x / w)) / 2, box.y + (box.height * (1 - y / w)) / 2];
}"""


def test_a_row_behind_the_surface_has_its_tooltip(opened, tmp_path):
    rows = {"a": [0, 0, 9, 9, 4.5], "b": [0, 9, 0, 9, 4.5], "y": [0, 20, 0, 20, 8]}
    lw.fit(rows, "y", solver=lw.GradientDescent()).report(tmp_path / "report.html")
    with opened(tmp_path / "report.html") as page:
        scene = shown(page, "#plane .panel")
        page.press(".player input", "ArrowLeft")  # it must hold once the surface has moved, too
        scene.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
        page.mouse.move(*scene.evaluate(ON_SCREEN, [4.5, 4.5, 8]), steps=2)
        scene.locator(".hovertext", has_text="row 4").wait_for(timeout=20_000)

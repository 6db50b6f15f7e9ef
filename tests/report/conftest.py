import shutil
from contextlib import contextmanager

import numpy as np
import polars as pl
import pytest


@pytest.fixture(scope="session")
def data():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 400))
    zone = rng.choice(["east", "west"], 400)
    y = 20 + 3 * a - 2 * (zone == "west") + noise
    return pl.DataFrame({"a": a, "b": b, "zone": zone, "y": y})


@pytest.fixture(scope="module")
def opened():
    """Opens a page, which must then raise no error and ask nothing of the network."""
    playwright = pytest.importorskip("playwright.sync_api")
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not on PATH")

    @contextmanager
    def opened(path, width=1100, **options):
        page, faults = browser.new_page(viewport={"width": width, "height": 900}, **options), []
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or faults.append(r.url))
        page.set_default_timeout(120_000)
        page.goto(path.as_uri())
        yield page
        page.close()
        assert not faults

    with playwright.sync_playwright() as driver:
        # The flag allows WebGL on a machine with no graphics card.
        browser = driver.chromium.launch(
            executable_path=chromium, args=["--enable-unsafe-swiftshader"]
        )
        yield opened

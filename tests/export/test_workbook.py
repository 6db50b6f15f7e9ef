import re
import shutil
import subprocess
import zipfile

import fastexcel
import numpy as np
import polars as pl
import pytest
from exported import CASES, LARGE, assert_same, case, large, new_rows

import leastwise as lw
from leastwise.export.equation import Equation
from leastwise.export.workbook import write_workbook

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
STARTED = ("plain", "awkward", "cut", "dates", "zoned", "periods", "identifiers", "two absorbed")


@pytest.fixture(scope="module")
def recalculated(tmp_path_factory):
    """The sheet of predictions in each workbook, once LibreOffice has worked it out."""
    if not shutil.which("soffice"):
        pytest.skip("needs LibreOffice")
    folder = tmp_path_factory.mktemp("books")
    typed = new_rows().with_columns(pl.col("zoned").dt.replace_time_zone(None))
    books = {name: (*case(name)[:2], typed) for name in CASES}
    books |= {name: (large(name)[0], {}, large(name)[1]) for name in LARGE}
    for name, (fit, asked, rows) in books.items():
        cells = [[row[column] for column in fit.predictors] for row in rows.to_dicts()]
        with (folder / f"{name}.xlsx").open("wb") as stream:
            write_workbook(Equation(fit._model, **asked), stream, cells)
    for name in STARTED:
        case(name)[0].export(folder / f"started {name}.xlsx")
    own = f"-env:UserInstallation={(folder / 'profile').as_uri()}"
    words = "--headless", "--convert-to", "xlsx", "--outdir", folder / "out"
    subprocess.run(["soffice", own, *words, *folder.glob("*.xlsx")], check=True)

    def sheet(name, **options):
        book = fastexcel.read_excel(folder / "out" / f"{name}.xlsx")
        rows = book.load_sheet("Predict", header_row=3, dtypes={"prediction": "float"}, **options)
        return rows.to_polars()

    return sheet


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_the_fit_does(recalculated, name):
    assert_same(recalculated(name, use_columns=["prediction"])["prediction"], case(name)[2])


@pytest.mark.parametrize("name", LARGE)
def test_a_large_model_is_laid_out_to_fit(recalculated, name, tmp_path):
    fit, rows = large(name)
    assert_same(recalculated(name)["prediction"], fit.predict(rows))
    fit.export(tmp_path / "model.xlsx")
    with zipfile.ZipFile(tmp_path / "model.xlsx") as book:
        formulas = re.findall("<f>(.*?)</f>", book.read("xl/worksheets/sheet3.xml").decode())
    for formula in formulas:  # Excel's limits, which LibreOffice does not have
        assert len(formula) <= 8192
        assert np.cumsum([(c == "(") - (c == ")") for c in formula]).max() <= 64


@pytest.mark.parametrize("name", STARTED)
def test_it_starts_with_a_row_that_has_a_prediction(recalculated, name):
    row = recalculated(f"started {name}")
    assert row["prediction"].is_not_null().all()
    assert_same(row["prediction"], case(name)[0].predict(row))


def test_the_summary_holds_numbers(tmp_path):
    fit = case("awkward")[0]
    fit.export(path := tmp_path / "model.xlsx")
    table = pl.read_excel(path, sheet_name="Coefficients")
    assert table["term"].to_list() == [*fit.terms]
    assert_same(table["estimate", "std. error", "95% low"], fit.coefficients()[:, [1, 2, 5]])
    figures = fastexcel.read_excel(path).load_sheet("Summary", header_row=None, dtypes={1: "float"})
    assert dict(figures.to_polars().rows())["R²"] == pytest.approx(fit.r2, rel=1e-14)


def test_an_order_of_words_is_refused(tmp_path):
    fit = lw.fit({"w": list("abcd"), "y": [1, 2, 4, 8]}, "y ~ I(w < 'c')")
    with pytest.raises(lw.OptionError, match="Excel puts text in another order"):
        fit.export(tmp_path / "model.xlsx")
    assert not [*tmp_path.iterdir()]

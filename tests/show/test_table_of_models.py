import re
import shutil
import subprocess
from xml.etree import ElementTree
from zipfile import ZipFile

import pytest

import leastwise as lw

ODD = 'a_1 <b>&50% #$ {x}~^ \\input ≥ βΩ é "q"'


@pytest.fixture
def fits(shops):
    shops[ODD] = shops.age
    return (
        lw.fit(shops, "sales ~ area + zone + staff", se="HC3"),
        lw.fit(shops, "sales ~ area + `" + ODD.replace("\\", "\\\\") + "` | firm", cluster="firm"),
    )


def rows_of(table, **style):
    lines = table.format("markdown", **style).replace("\\", "").splitlines()
    return [[cell.strip() for cell in line[1:-1].split("|")] for line in lines if line[:1] == "|"]


def test_it_states_how_each_model_was_fitted(fits):
    table = lw.compare(*fits, names=["Pooled", "Within"])
    rows = {name: cells for name, *cells in rows_of(table, digits=3)}
    assert rows["term (std. error)"] == table["model"].to_list() == ["Pooled", "Within"]
    assert rows["firm effects"] == ["no", "yes"] and rows["clusters"] == ["", "40"]
    assert rows["std. errors"] == [fit.se_kind.replace("cluster", "CR1") for fit in fits]
    assert rows["R²"] == [f"{fit.r2:.3f}" for fit in fits]
    assert rows["within R²"] == ["-", f"{fits[1].within_r2:.3f}"]


def test_each_model_keeps_its_own_r2_on_other_rows(shops):
    fits = lw.fit(shops, "sales ~ area"), lw.fit(shops[:99], "log(sales) ~ area")
    assert lw.compare(*fits)["r2"].to_list() == [fit.r2 for fit in fits]


def test_keep_labels_digits_and_stars(fits):
    style = {"keep": ["zone", "area"], "labels": {"zone": "Zone", "area": "Floor", "n": "Shops"}}
    rows = rows_of(lw.compare(*fits), stars=True, digits=1, statistics=["n"], **style)
    assert [row[0] for row in rows[2:8:2]] == ["Zone[north]", "Zone[west]", "Floor"]
    north, area = fits[0].coefficient("zone[north]"), fits[0].coefficient("area")
    assert north.p > 0.05 and rows[2][1:] == [f"{north.estimate:.1f}", ""]
    assert (rows[6][1], rows[7][1]) == (f"{area.estimate:.1f}***", f"({area.se:.1f})")
    assert rows[8][0] == "target" and rows[-1] == ["Shops", "300", "300"]
    loose = lw.compare(*fits).format(stars=[0.999, 1e-300], keep="zone[north]", digits=1)
    assert f"{north.estimate:.1f}*" in loose and "* p < 0.999, ** p < 1e-300" in loose


def test_digits_never_round_a_coefficient_to_zero(shops):
    fits = [lw.fit(shops.assign(area=shops.area * 1e7), f) for f in ("sales ~ area", "sales ~ 1")]
    assert rows_of(lw.compare(*fits), digits=3)[4][1] == f"{fits[0].coef[1]:.2g}"


def test_polynomials_line_up_across_degrees(shops):
    fits = [lw.fit(shops, f"sales ~ poly(area, {k}) + staff", se="HC1") for k in (2, 3)]
    rows = rows_of(table := lw.compare(*fits))[4:12:2]
    assert [row[0] for row in rows] == [*(f"poly(area)[{k}]" for k in (1, 2, 3)), "staff"]
    assert [bool(row[1]) for row in rows] == [True, True, False, True]
    assert table["f"][1] == pytest.approx(fits[1].t[3] ** 2)


@pytest.mark.parametrize(
    ("style", "says"),
    [
        ({"keep": ["aera"]}, "area"),
        ({"digits": -1}, "digits"),
        ({"stars": [5]}, "stars"),
        ({"statistics": ["r"]}, "no statistic"),
    ],
)
def test_a_wrong_style_is_refused(fits, style, says):
    with pytest.raises(lw.OptionError, match=says):
        lw.compare(*fits).format(**style)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_latex_compiles(fits, tmp_path):
    lw.compare(*fits, names=["[1]", "*B & C"]).save(tmp_path / "table.tex", stars=True, digits=3)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{table}\end{document}"
    )
    words = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "paper"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Missing character" not in (tmp_path / "paper.log").read_text(errors="replace")


def test_word_gets_the_same_cells(fits, tmp_path):
    (table := lw.compare(*fits)).save(tmp_path / "table.docx", stars=True)
    with ZipFile(tmp_path / "table.docx") as archive:
        document = ElementTree.fromstring(archive.read("word/document.xml"))
    got = [
        ["".join(cell.itertext()).replace("\N{MINUS SIGN}", "-") for cell in row]
        for row in document.findall(".//{*}tr")
    ]
    assert got[1:9] == rows_of(table, stars=True)[2:10] and got[11][0] == ODD


def test_the_command_styles_and_saves_but_never_over_its_input(shops, tmp_path, command):
    shops.to_csv(path := tmp_path / "shops.txt", index=False)
    words = ["compare", path, "sales ~ poly(area, 1, raw=TRUE)", "sales ~ area | firm", "--stars"]
    words += ["--name", "A", "--name", "B", "--digits", 2, "--keep", "area", "--no-notes"]
    words += ["--label", "poly(area, 1, raw=TRUE)[1]=Size (m=1)"]
    done = command(*words, "--format", "latex", "--output", tmp_path / "t.tex")
    assert done.out == (tmp_path / "t.tex").read_text() and "Intercept" not in done.out
    assert re.search(r"Size \(m=1\) & \d+\.\d\d\\rlap\{\$\^\{\*\*\*\}\$\}", done.out)
    assert "is an input" in command(*words, "--output", path).err

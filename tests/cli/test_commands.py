import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from support import digits

import leastwise as lw

FORMULA = "sales ~ area + zone"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, shops):
    monkeypatch.chdir(tmp_path)
    shops.to_csv("shops.csv", index=False)
    lw.fit("shops.csv", FORMULA).save("model.json")
    return tmp_path


def process(*words, **options):
    command = [sys.executable, "-m", "leastwise", *words]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, **options)


@pytest.mark.parametrize(
    ("words", "options"),
    [
        (
            "--weights w --se hac --lags 2 --time day",
            {"weights": "w", "se": "HAC", "lags": 2, "time": "day"},
        ),
        ("--positive", {"positive": True}),
        (
            "--penalty lasso --alpha 1,30 --rule 1se",
            {"penalty": lw.Lasso(alphas=[1, 30], rule="1se")},
        ),
        ("--cluster firm --cluster year", {"cluster": ["firm", "year"]}),
        ("--test 0.2 --no-shuffle --cv 3", {"test": 0.2, "shuffle": False, "cv": 3}),
        (
            "--test shops.csv --where age>9 --na 42.2",
            {"test": "shops.csv", "where": "age>9", "na": 42.2},
        ),
        (
            "--solver gd --rate 1e-5 --epochs 9 --start 1,2,3,4",
            {"solver": lw.GradientDescent(1e-5, 9, (1, 2, 3, 4))},
        ),
        (
            "--penalty elasticnet --l1-ratio 0.2 --seed 4",
            {"penalty": lw.ElasticNet(None, 0.2), "seed": 4},
        ),
    ],
)
def test_options_mean_what_they_do_in_python(command, words, options):
    got = command("fit", "shops.csv", FORMULA, "--json", *words.split()).json()
    assert got == lw.fit("shops.csv", FORMULA, **options).to_dict()


def test_extras_are_added_to_text_and_to_json(command):
    words = "fit", "shops.csv", FORMULA, "--diagnostics", "--effects", "--hypothesis", "area = 30"
    text, fit = command(*words, "--rows", "rows.csv").out, lw.fit("shops.csv", FORMULA)
    assert all(word in text for word in ("Breusch-Pagan", "ANOVA", "west vs east", "area = 30"))
    assert max(map(len, text.splitlines())) <= 80 and "\x1b" not in text
    found = command(*words, "--json").json()
    assert (found["anova"], found["diagnostics"]) == (
        fit.anova().to_dicts(),
        fit.diagnostics().to_dicts(),
    )
    assert pl.read_csv("rows.csv").equals(fit.rows())


def test_importance_the_path_and_effects_at_values(command):
    words = "fit shops.csv sales~area*zone --penalty ridge --importance --path"
    words += " --at area=30 --at area=60"
    fit = lw.fit("shops.csv", "sales~area*zone", penalty=lw.Ridge())
    found, text = command(*words.split(), "--json").json(), command(*words.split()).out
    assert (found["importance"], found["path"]) == (
        fit.importance().to_dicts(),
        fit.path.to_dicts(),
    )
    assert found["effects"] == fit.effects(at={"area": [30, 60]}).to_dicts()
    assert "What matters for sales" in text and "area=60" in text and "nan" not in text


@pytest.mark.parametrize("step", ["area +10%", "area=+10%", "area+5", "area=55"])
def test_a_typed_step(command, step):
    found = command("contrast", "model.json", "--from", "area=50", "--to", step, "--json").json()
    assert found["estimate"] == pytest.approx(5 * lw.load("model.json").coef[1])


def test_long_and_wide_names_fit_80_columns(shops):
    from rich.cells import cell_len

    frame = shops[["area", "age", "sales"]].set_axis(["a" * 200, "面積" * 30, "sales"], axis=1)
    fit = lw.fit(frame * [1e-9, -1e12, 1], "sales")
    assert max(map(cell_len, str(fit).splitlines())) <= 80
    assert "<table>" in fit._repr_html_()


def test_awkward_names_need_no_quoting(command, shops):
    shops.rename(columns={"sales": "Sales (€)", "area": "Area `m2`"}).to_csv("odd.csv", index=False)
    done = command(
        "fit", "odd.csv", "--y", "Sales (€)", "--x", "Area `m2`", "--categorical", "times", "--json"
    )
    assert "`Sales (€)` ~ `Area \\`m2\\`` + C(times)" in done.err
    want = lw.fit(shops, "sales ~ area + C(times)").coef
    assert digits([row["estimate"] for row in done.json()["coefficients"]], want) >= 12
    everything = command(
        "fit", "odd.csv", "Sales (€)", "--drop", "zone", "--categorical", "times", "--json"
    )
    terms = [row["term"] for row in everything.json()["coefficients"]]
    assert "C(times)[2]" in terms and "age" in terms and not {"times", "zone[west]"} & {*terms}


def test_predict_typed_values(command):
    want = lw.load("model.json").intervals({"area": 1200, "zone": "west"}, 0.9).to_dicts()
    done = command("predict", "model.json", "zone=west", "area=1,200", "--level", "0.9", "--json")
    assert done.json() == want and "outside the training range" in done.err
    assert "Did you mean 'area'" in command("predict", "model.json", "aera=3", "zone=west").err


def test_output_keeps_every_row_and_cell(command, folder):
    lines = [
        "id,zone,prediction,area",
        "007,west,=1+1,50.0",
        "8,south,-3,50",
        "9,east,,",
        "10,east,x,big",
    ]
    (folder / "new.csv").write_text("\n".join([*lines, *["11,east,x,30"] * 30]))
    done = command("predict", "model.json", "new.csv", "--output", "out.csv")
    out = pl.read_csv("out.csv", infer_schema=False)
    assert (done.code, "3 rows" in done.err, len(out)) == (0, True, 34)
    assert out.select("id", "prediction", "area").rows()[:2] == [
        ("007", "'=1+1", "50.0"),
        ("8", "-3", "50"),
    ]
    assert (
        float(out["prediction_2"][0])
        == lw.load("model.json").predict({"area": 50, "zone": "west"})[0]
    )
    assert out["prediction_2"][1:4].null_count() == 3
    assert all(
        word in why
        for word, why in zip(["south", "missing", "big"], out["reason_2"][1:4], strict=True)
    )


@pytest.mark.parametrize(
    "words",
    [
        ("fit", "shops.csv", FORMULA, "--save", "shops.csv"),
        ("fit", "shops.csv", FORMULA, "--rows", "./shops.csv"),
        ("fit", "shops.csv", FORMULA, "--rows", "a.csv", "--save", "a.csv"),
        ("fit", "shops.csv", "sales ~ nothing", "--save", "model.json"),
        ("fit", "shops.csv", FORMULA, "--rate", "0.1"),
        ("fit", "shops.csv", FORMULA, "--alpha", "0.1"),
        ("predict", "model.json", "shops.csv", "--output", "shops.csv"),
        ("predict", "model.json", "shops.csv", "--output", "model.json"),
        ("predict", "shops.csv", "area=1"),
        ("update", "model.json", "shops.csv", "--save", "shops.csv"),
    ],
)
def test_a_refusal_harms_no_file(command, folder, words):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert command(*words).code == 2
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_compare_uses_the_rows_that_all_models_can(command, shops):
    shops.assign(age=shops.age.mask(shops.index < 10)).to_csv("gaps.csv", index=False)
    found = command("compare", "gaps.csv", "sales ~ area", "sales ~ area + age", "--json").json()
    assert [model["n"] for model in found["models"]] == [290, 290]
    assert found["models"][0]["aic"] == pytest.approx(lw.fit(shops[10:], "sales ~ area").aic)
    assert "same 290 rows" in found["notes"][0] and found["models"][1]["cv_mse"]


def test_update_contrast_and_describe(command):
    assert command("update", "model.json", "shops.csv", "--save", "model.json").code == 0
    fit = lw.load("model.json")
    change = command(
        "contrast", "model.json", "--from", "zone=east", "--to", "zone=west", "--json"
    ).json()
    assert (fit.n, change["estimate"]) == (600, pytest.approx(fit.coef[3]))
    assert "300 rows and 11 columns" in command("describe", "shops.csv", "--y", "sales").out


def test_as_a_process(folder):
    done = process("fit", "-", FORMULA, "--json", input=(folder / "shops.csv").read_text())
    assert (done.returncode, done.stderr, json.loads(done.stdout)["n"]) == (0, "", 300)
    refused = process("fit", "shops.csv", "sales ~ `\x1b[31m`")
    assert (refused.returncode, refused.stdout) == (2, "")
    assert refused.stderr.startswith("Error: There is no column") and "\x1b" not in refused.stderr


@pytest.mark.parametrize(
    ("code", "unwanted"),
    [
        ("import leastwise.cli.commands", ["numpy"]),
        (
            "import numpy as np, leastwise as lw; X = np.random.rand(10**6, 5)\n"
            "str(lw.fit(X, X[::-1, 0]))",
            ["polars", "pandas", "lark", "leastwise.estimate.penalised"],
        ),
    ],
)
def test_a_new_process_loads_only_what_it_needs(code, unwanted):
    check = f"{code}; import sys; assert not sys.modules.keys() & {unwanted}"
    subprocess.run([sys.executable, "-c", check], check=True)


def test_the_error_without_dask_names_the_extra():
    code = "import sys; sys.modules['distributed'] = None; from leastwise.cli import main; main()"
    words = [sys.executable, "-c", code, "fit", "shops.csv", FORMULA, "--scheduler", "local"]
    done = subprocess.run(words, capture_output=True, text=True)
    assert done.returncode == 2 and "leastwise[dask]" in done.stderr


def test_checks_with_no_advice_print_none(command):
    lines = [f"{x},{x + (x * 7 % 11 - 5) / 4}" for x in range(30)]
    Path("even.csv").write_text("\n".join(["x,y", *lines]))
    assert lw.fit("even.csv", "y").diagnostics()["advice"].is_null().all()
    assert "nan" not in command("fit", "even.csv", "y", "--diagnostics").out

"""No output takes the place of an input, or poses as another format."""

import pytest

import leastwise as lw

FORMULA = "sales ~ area"
WRITERS = {
    "save": lambda fit, path: fit.save(path),
    "report": lambda fit, path: fit.report(path),
    "rows": lambda fit, path: fit.write_rows(path),
    "predictions": lambda fit, path: fit.write_predictions("other.csv", path),
}
FITS = {
    "plain": lambda: lw.fit("data", FORMULA),
    "sorted": lambda: lw.fit("data", FORMULA, time="day"),
    "test set": lambda: lw.fit("other.csv", FORMULA, test="data"),
    "update": lambda: lw.fit("other.csv", FORMULA).update("data"),
    "before an update": lambda: lw.fit("data", FORMULA).update("other.csv"),
    "attached": lambda: lw.fit("other.csv", FORMULA, time="day").attach("data"),
}


@pytest.fixture(autouse=True)
def folder(shops, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("data", "other.csv"):  # with no suffix, only the guard stands in the way
        shops.to_csv(name, index=False)


@pytest.mark.parametrize("write", WRITERS)
@pytest.mark.parametrize("how", FITS)
def test_an_input_is_never_replaced(tmp_path, how, write):
    (tmp_path / "link").symlink_to("data")
    fit, before = FITS[how](), (tmp_path / "data").read_bytes()
    for name in ("data", "link"):
        with pytest.raises(lw.LeastwiseError, match=r"is an input|does not hold"):
            WRITERS[write](fit, name)
    assert (tmp_path / "data").read_bytes() == before


def test_only_a_model_may_replace_the_file_that_it_was_loaded_from():
    lw.fit("data", FORMULA).save("model")
    with pytest.raises(lw.FileError, match="is an input"):
        lw.load("model").report("model")
    lw.load("model").update("other.csv").save("model")
    assert lw.load("model").n == 600


@pytest.mark.parametrize(
    ("write", "name", "says"),
    [("report", "r.pdf", ".html"), ("save", "m.XLSX", ".json"), ("rows", "r.json", ".csv")],
)
def test_a_suffix_that_promises_another_format_is_refused(tmp_path, write, name, says):
    with pytest.raises(lw.FileError, match=says):
        WRITERS[write](FITS["plain"](), name)
    assert not (tmp_path / name).exists()

import io
import json
import pickle
import pickletools
from pathlib import Path

import numpy as np
import pytest
import support
from hypothesis import given, settings
from hypothesis import strategies as st

import leastwise as lw
from leastwise.model import migrations, schema

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
FIXTURES = Path(__file__).parent / "fixtures"

MODELS = {
    "plain": (
        "log(sales) ~ poly(area, 2) * zone + scale(age) + I(2 * age) + open",
        {"weights": "w"},
    ),
    "precise": ("sales ~ poly(year, 4, raw=TRUE) + C(staff)", {"se": "HAC", "test": 0.2, "cv": 3}),
    "absorbed": ("sales ~ area | firm + zone", {"cluster": "firm", "where": "age > 5"}),
    "descent": ("sales ~ area", {"solver": lw.GradientDescent(1e-5, 20), "test": 0.3}),
    "lasso": ("sales ~ area + age", {"penalty": lw.Lasso(), "na": [-1, "?"]}),
}
OLD = [*MODELS]
MODELS |= {
    "filled": (
        "log(sales) ~ ns(area, 3) + cut(age, 3) + C(staff, min_rows=38) + offset(w / 100)",
        {"missing": "fill", "cv": "loo"},
    ),
    "panel": ("sales ~ area | firm + zone^year + staff", {"cluster": ["firm", "year"]}),
    "serial": ("sales ~ area", {"se": "HAC", "time": "year", "test": 0.2}),
    "positive": (
        "sales ~ area + I(-staff)",
        {"positive": True, "penalty": lw.Lasso(alphas=[1, 10], rule="1se")},
    ),
    "selected": ("sales ~ area + zone + age", {"criterion": "cv"}),
}
SAVED = [
    (version, name)
    for version in range(1, migrations.FORMAT + 1)
    for name in (OLD if version < 3 else MODELS)
]


def fitted(name):
    (formula, options), rows = MODELS[name], support.shops()
    if name == "filled":
        rows.loc[20:40, "area"] = None
    return (lw.select if name == "selected" else lw.fit)(rows, formula, **options)


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_is_the_same_to_the_bit(tmp_path, name):
    fit, rows = fitted(name), support.shops()
    fit.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert (str(loaded), loaded.to_dict()) == (str(fit), fit.to_dict())
    assert loaded.intervals(rows).equals(fit.intervals(rows))
    loaded.save(tmp_path / "again.json")
    assert (tmp_path / "again.json").read_bytes() == (tmp_path / "model.json").read_bytes()


def test_predictions_do_not_depend_on_the_kernels(monkeypatch):
    from leastwise.moments import engine

    rows = support.shops(20_001)
    fit = lw.fit(rows, "sales ~ area * zone + age + staff + w + day + firm + year + times")
    monkeypatch.setattr(engine, "LARGE", 0)
    compiled = fit.intervals(rows)
    monkeypatch.setattr(engine, "LARGE", np.inf)
    assert fit.intervals(rows).equals(compiled)


@pytest.mark.parametrize(("version", "name"), SAVED)
def test_every_format_still_opens_whole(version, name):
    """Against what the release that wrote the file gave for it."""
    loaded = lw.load(FIXTURES / f"format-{version}-{name}.json")
    then = json.loads((FIXTURES / f"format-{version}-results.json").read_text())[name]
    assert_alike(loaded.to_dict(), then["summary"])
    assert_alike(loaded.intervals(support.shops()[:8]).rows(), then["intervals"])
    fresh = fitted(name)
    assert loaded.to_dict().keys() == fresh.to_dict().keys()
    assert support.digits(loaded.coef, fresh.coef) >= 9


def assert_alike(now, then):
    if isinstance(then, dict):
        assert_alike([now[key] for key in then], list(then.values()))
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_alike(*pair)
    else:
        assert now == (pytest.approx(then, rel=1e-10, abs=0) if type(then) is float else then)


def test_a_change_to_the_schema_needs_a_new_format():
    keys = json.loads((FIXTURES / f"format-{migrations.FORMAT}-keys.json").read_text())
    assert keys == schema.MODEL.keys


@pytest.mark.parametrize("name", MODELS)
def test_a_pickle_is_the_saved_form_and_names_no_class_of_ours(name):
    fit, rows = fitted(name), support.shops()
    data = pickle.dumps(fit)
    words = [arg for _, arg, _ in pickletools.genops(data) if isinstance(arg, str)]
    assert [word for word in words if word.startswith("leastwise")] == ["leastwise"]
    again = pickle.loads(data)
    assert (str(again), again.to_dict()) == (str(fit), fit.to_dict())
    assert again.intervals(rows).equals(fit.intervals(rows))


@pytest.mark.parametrize("stream", [io.BytesIO, io.StringIO])
def test_open_files(stream):
    fit, file = fitted("plain"), stream()
    fit.save(file)
    file.seek(0)
    assert lw.load(file).to_dict() == fit.to_dict()


@pytest.mark.parametrize("name", ["plain", "precise", "absorbed", "descent"])
def test_an_old_model_finds_its_training_rows_again(name):
    loaded = lw.load(FIXTURES / f"format-2-{name}.json").attach(support.shops())
    assert support.digits(loaded.rows()["fitted"], fitted(name).rows()["fitted"]) >= 9


def test_the_file_is_strict_json_with_no_rows_and_no_path(tmp_path):
    sizes = []
    for rows in (300, 30_000):
        table = support.shops(rows).to_csv(index=False)
        (tmp_path / "secret.csv").write_text("A title, which earns a note\n\n" + table)
        lw.fit(tmp_path / "secret.csv", "sales ~ area + I(2 * area) + zone").save(
            tmp_path / "m.json"
        )
        content = (tmp_path / "m.json").read_text()
        json.loads(content, parse_constant=pytest.fail)
        assert "title line" in content and "secret" not in content
        sizes.append(len(content))
    assert sizes[1] < 1.2 * sizes[0]


def test_another_layout_of_the_same_json_opens(tmp_path):
    document = json.loads((FIXTURES / "format-1-plain.json").read_text())
    (tmp_path / "m.json").write_text(json.dumps(document, indent=2, sort_keys=True))
    assert str(lw.load(tmp_path / "m.json")) == str(lw.load(FIXTURES / "format-1-plain.json"))


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (b"", "damaged"),
        (b"\xff\xfe\x00", "damaged"),
        (b"[" * 100_000, "damaged"),
        (b"[1]", "not a saved"),
        (b'{"leastwise_format": 99}', "newer format 99"),
        (b'{"leastwise_format": 1}', "damaged"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, content, says):
    (tmp_path / "m.json").write_bytes(content)
    with pytest.raises(lw.FileError, match=says):
        lw.load(tmp_path / "m.json")


@settings(max_examples=150)
@given(place=st.floats(0, 1), cut=st.integers(0, 40), insert=st.text('019-e.,"[]{}nul', max_size=3))
def test_damage_is_noticed_or_harmless(tmp_path, place, cut, insert):
    content = (FIXTURES / "format-1-plain.json").read_text()
    at = int(place * len(content))
    (tmp_path / "m.json").write_text(content[:at] + insert + content[at + cut :])
    try:
        loaded = lw.load(tmp_path / "m.json")
    except lw.FileError as error:
        assert "m.json" in str(error)
    else:
        assert loaded.to_dict() == lw.load(FIXTURES / "format-1-plain.json").to_dict()


def test_a_failed_save_harms_nothing(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "m.json").write_text("old")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(lw.FileError, match="No space left"):
        fitted("plain").save(tmp_path / "m.json")
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("m.json", "old")]

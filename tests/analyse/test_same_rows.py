"""Models are compared on the same rows, or not at all."""

import pickle

import numpy as np
import pytest
from sklearn.model_selection import KFold
from support import digits

import leastwise as lw

FORMULAS = "sales ~ area", "sales ~ area + owner"


@pytest.fixture
def owned(shops):
    """Every other shop has an owner of its own, and so cannot be predicted from its owner."""
    return shops.assign(owner=[f"o{i if i % 2 else i % 6}" for i in range(300)])


def errors_where_known(frame, formula, splits):
    errors = []
    for training, held in splits:
        old, new = frame.iloc[training], frame.iloc[held]
        new = new[new.owner.isin(old.owner)]
        errors.append(new.sales - lw.fit(old, formula).predict(new, check_range=False))
    return np.mean(np.concatenate(errors) ** 2)


@pytest.mark.parametrize(
    ("options", "key", "splits"),
    [
        ({"cv": 5}, "cv_mse", list(KFold(5).split(range(300)))),
        ({"test": 0.2}, "test_mse", [(range(240), range(240, 300))]),
    ],
)
def test_errors_are_on_the_rows_that_every_model_predicts(owned, options, key, splits):
    table = lw.compare(*(lw.fit(owned, each, shuffle=False, **options) for each in FORMULAS))
    want = [errors_where_known(owned, each, splits) for each in FORMULAS]
    assert digits(table[key].to_list(), want) >= 10
    assert any("that every model can predict" in note for note in table.notes)


def test_a_separate_test_set_with_other_gaps(shops):
    test = shops[240:].assign(age=shops.age.mask(shops.index > 280))
    fits = [lw.fit(shops[:240], f, test=test) for f in ("sales ~ area", "sales ~ area + age")]
    want = lw.fit(shops[:240], "sales ~ area", test=test.dropna()).test["mse"], fits[1].test["mse"]
    assert digits(lw.compare(*fits)["test_mse"].to_list(), want) >= 10


def test_the_command_agrees(owned, command, tmp_path):
    owned.to_csv(tmp_path / "d.csv", index=False)
    found = command("compare", tmp_path / "d.csv", *FORMULAS, "--json").json()["models"]
    want = lw.compare(*(lw.fit(owned, each, cv=5) for each in FORMULAS))["cv_mse"].to_list()
    assert digits([model["cv_mse"] for model in found], want) >= 10


def test_without_the_rows_such_errors_are_left_out(owned):
    table = lw.compare(*(pickle.loads(pickle.dumps(lw.fit(owned, f, cv=5))) for f in FORMULAS))
    assert table["cv_mse"].null_count() == 2 and "not at hand" in table.notes[0]


def test_the_same_rows_are_the_same_however_they_were_chosen(shops):
    shops.loc[:9, ["age", "staff"]] = np.nan
    first = lw.fit(shops, "sales ~ age")
    want = lw.compare(*(lw.fit(shops[10:], f) for f in ("sales ~ age", "sales ~ age + staff")))
    for second in (
        lw.fit(shops, "sales ~ age + staff"),
        lw.fit(shops[10:], "sales ~ age + staff"),
        lw.fit(shops, "sales ~ age + staff", where="age > 0"),
    ):
        assert lw.compare(first, second)["f"][1] == pytest.approx(want["f"][1])


def test_other_rows_with_the_same_sums_are_not_the_same(shops):
    frame = shops.assign(won=np.arange(300) % 2.0, a=shops.age, b=shops.w)
    frame.loc[10, "a"] = frame.loc[20, "b"] = np.nan
    table = lw.compare(lw.fit(frame, "won ~ a"), lw.fit(frame, "won ~ b"))
    assert table["aic"].null_count() == 2 and "different rows" in table.notes[0]

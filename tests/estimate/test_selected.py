import pickle

import numpy as np
import pytest
from sklearn.model_selection import KFold
from support import digits

import leastwise as lw

pytestmark = pytest.mark.filterwarnings("ignore::leastwise.LeastwiseWarning")
NUMBERS = "sales ~ area + staff + age + firm + year + day"
MIXED = "sales ~ area * open + zone * age + poly(day, 3) + staff"
METHODS = ["best", "forward", "backward"]
LEAPS = {
    "rss": "29351560.242979 14429176.765168 13430948.926807 13405967.099348 13387894.180771",
    "adj_r2": "0.81879648350959 0.91062073108366 0.91652302938422 0.91639585173394 0.916224576083",
    "cp": "346.52469907327 21.864042053171 2.0121869510897 3.4653185380519 5.0696906234144",
    "bic": "-502.03780478075 -709.36203745534 -725.16545167356 -720.02019465653 -714.72112252495",
}


def refit(frame, terms, **options):
    return lw.fit(frame, f"sales ~ {terms.replace('(none)', '1')}", **options)


@pytest.mark.parametrize("method", METHODS)
def test_the_table_is_that_of_leaps(shops, method):
    """summary(leaps::regsubsets(NUMBERS, shops)), in R."""
    table = lw.select(shops, NUMBERS, method=method).selection[1:6]
    assert table["terms"][2] == "area + staff + firm"
    for key, want in LEAPS.items():
        assert digits(table[key].to_list(), want.split()) >= 10


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"frequency": "times"}])
@pytest.mark.parametrize("method", METHODS)
def test_terms_come_whole_and_keep_their_margins(shops, method, options):
    fit = lw.select(shops, MIXED, method=method, keep="age:zone", **options)
    bics = []
    for size, terms, rss, bic in fit.selection.select("size", "terms", "rss", "bic").rows():
        own, names = refit(shops, terms, **options), set(terms.split(" + "))
        assert {"zone", "age", "zone:age"} <= names
        assert "area:open" not in names or {"area", "open"} <= names
        assert (size, rss) == (own.rank - 1, pytest.approx(own.mse * own.n, rel=1e-10))
        bics.append((own.bic, own.bic - bic, own))
    assert np.ptp([gap for _, gap, _ in bics]) < 1e-8
    assert digits(fit.coef, min(bics)[2].coef) >= 10
    assert digits(fit.coef, lw.fit(shops, fit.formula, **options).coef) >= 10


def test_ill_scaled_columns_change_no_choice(shops):
    near = shops.assign(t=shops.day - 150.0, square=(shops.day - 150.0) ** 2)
    far = near.assign(t=near.t + 1e7, square=(near.t + 1e7) ** 2, area=near.area * 1e-9)
    formula = "sales ~ t + square + area + staff + age"
    got, want = (lw.select(rows, formula, keep=["t"]).selection for rows in (far, near))
    assert got["terms"].equals(want["terms"])
    assert digits(got["rss"].to_list(), want["rss"].to_list()) >= 9


def test_every_candidate_has_the_same_rows_and_prediction_needs_only_the_chosen(shops):
    shops.loc[::7, "age"] = np.nan
    fit = lw.select(shops, NUMBERS, test=0.2)
    assert "age" not in fit.predictors and fit.n + fit.test["n"] == shops.age.count()
    assert len(fit.rows()) == fit.n
    assert not np.isnan(fit.predict(shops[list(fit.predictors)])).any()


def test_inference_is_withheld_with_the_way_to_refit(shops):
    fit = lw.select(shops, NUMBERS, cluster="firm", cv=3)
    assert np.isnan([*fit.se, *fit.p, fit.f]).all()
    assert fit.intervals(shops)["low"].null_count() == 300
    assert any("overstate" in note and fit.formula in note for note in fit.notes)
    for refused in (fit.anova, fit.diagnostics, lambda: lw.select(shops, NUMBERS).update(shops)):
        with pytest.raises(lw.OptionError):
            refused()


@pytest.mark.parametrize("criterion", ["aic", "cv"])
def test_a_reported_error_is_of_rows_that_chose_nothing(shops, criterion):
    options = {"criterion": criterion, "shuffle": False}
    fit = lw.select(shops, MIXED, cv=6, **options)
    want = [
        lw.select(
            shops.iloc[old],
            MIXED,
            test=shops.iloc[new],
            **options if criterion == "cv" else {"criterion": "aic"},
        ).test["mse"]
        for old, new in KFold(6).split(shops)
    ]
    assert digits(fit.cv["folds"], want) >= 10


def test_the_error_of_each_size_comes_from_searches_without_the_fold(shops):
    errors = np.zeros(7)
    for old, new in KFold(5).split(shops):
        for size, terms in enumerate(lw.select(shops.iloc[old], NUMBERS).selection["terms"]):
            errors[size] += refit(shops.iloc[old], terms, test=shops.iloc[new]).test["mse"] / 5
    table = lw.select(shops, NUMBERS, criterion="cv", shuffle=False).selection
    assert digits(table["cv_mse"].to_list(), errors) >= 10
    assert table["chosen"].arg_max() == errors.argmin()


def test_more_columns_than_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 70))
    y = 5 * X[:, 3] - 4 * X[:, 50] + 0.1 * rng.normal(size=40)
    fit = lw.select(X, y, method="forward", criterion="cv")
    assert {"x4", "x51"} <= set(fit.terms) and len(fit.terms) < 8
    assert digits(fit.predict(X), y, 10) >= 1
    with pytest.raises(lw.DataError, match="criterion cv"):
        lw.select(X, y, method="backward")
    with pytest.raises(lw.OptionError, match="--method forward"):
        lw.select(X, y)


def test_the_formula_keeps_offsets_and_every_argument(shops):
    formula = 'sales ~ ns(area, 3) + C(zone, ref="west") + day + offset(100 * staff)'
    fit = lw.select(shops, formula)
    assert fit.formula == formula.replace(" + day", "")
    assert digits(fit.predict(shops), lw.fit(shops, fit.formula).predict(shops)) >= 10


def test_filled_values_and_their_flags_are_candidates(shops):
    shops.loc[::5, "area"] = shops.loc[::7, "age"] = np.nan
    shops.loc[::5, "sales"] += 2000
    fit = lw.select(shops, "sales ~ age + area + staff", missing="fill", cv=3)
    want = lw.fit(shops, "sales ~ area + staff", missing="fill")
    assert fit.terms == want.terms
    assert digits(fit.predict(shops), want.predict(shops)) >= 10


def test_an_exact_fit_takes_no_needless_term(shops):
    fit = lw.select(shops.assign(sales=2 * shops.area - shops.staff), NUMBERS)
    assert fit.formula == "sales ~ area + staff"


@pytest.mark.parametrize(
    ("formula", "options", "says"),
    [
        (NUMBERS, {"keep": "aera"}, "Did you mean 'area'"),
        (NUMBERS, {"method": "both"}, "'best', 'forward' or 'backward'"),
        (NUMBERS, {"se": "HC3"}, "does not go with se"),
        (NUMBERS, {"penalty": lw.Lasso()}, "does not go with"),
        (NUMBERS, {"cv": "loo"}, "number of folds"),
        ("sales ~ area + age | firm", {}, "absorbed"),
        ("sales ~ 0 + zone + open", {}, "intercept"),
    ],
)
def test_refusals(shops, formula, options, says):
    with pytest.raises(lw.LeastwiseError, match=says):
        lw.select(shops, formula, **options)


def test_it_is_saved_drawn_and_written_by_the_command(shops, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shops.to_csv("d.csv", index=False)
    words = "select", "d.csv", MIXED, "--method", "forward", "--keep", "age"
    found = command(*words, "--save", "m.json", "--output", "t.csv", "--json").json()
    fit, loaded = lw.select("d.csv", MIXED, method="forward", keep="age"), lw.load("m.json")
    assert found["selection"] == loaded.selection.to_dicts() == fit.selection.to_dicts()
    assert str(loaded) == str(fit) == str(pickle.loads(pickle.dumps(fit)))
    assert fit.selection["terms"][-1] in (tmp_path / "t.csv").read_text()
    assert fit.plot("selection").data[0].y.tolist() == fit.selection["bic"].to_list()
    assert "+ area" in command(*words, "--report", "r.html").out


def test_a_level_that_the_folds_lack_does_not_shift_their_sizes(shops):
    """A fold's zone + staff has two slopes, but says nothing of the two that zone alone has."""
    zone = shops.zone.mask(shops.zone == "west", "east").mask(shops.day >= 270, "west")
    sales = 1000 * (zone == "north") + 50 * shops.staff + shops.age
    rows = shops.assign(zone=zone, sales=sales)
    fit = lw.select(rows, "sales ~ zone + staff", criterion="cv", time="day")
    assert fit.formula == "sales ~ zone + staff"
    assert fit.selection["adj_r2"][0] == 0

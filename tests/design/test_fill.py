import io

import numpy as np
import polars as pl
import pytest
from every_source import SOURCES
from scipy.sparse import csr_array
from support import digits, shared
from threadpoolctl import threadpool_limits

import leastwise as lw

FORMULA = "sales ~ area + log(age) + staff + zone + open"


@pytest.fixture
def gappy(shops):
    gaps = {"area": 5, "age": 7, "zone": 11, "sales": 13}
    return shops.assign(**{k: shops[k].mask(shops.index % n == 1) for k, n in gaps.items()})


def by_hand(rows, training):
    means = training.dropna(subset="sales")[["area", "age", "staff"]].mean().to_dict()
    rows = rows.assign(no_area=1.0 * rows.area.isna(), no_age=1.0 * rows.age.isna())
    return rows.fillna(means | {"zone": "~"})


@pytest.mark.parametrize(
    "options", [{}, {"se": "HC3", "weights": "w"}, {"penalty": lw.Lasso(3)}, {"cluster": "firm"}]
)
def test_a_number_gets_the_mean_and_a_flag_and_a_label_a_level(gappy, batch_rows, options):
    batch_rows(41)
    fit = lw.fit(gappy, FORMULA, missing="fill", **options)
    want = lw.fit(by_hand(gappy, gappy), f"{FORMULA} + no_area + no_age", **options)
    assert fit.terms[-4:] == ("zone[(missing)]", "open[True]", "area[(missing)]", "age[(missing)]")
    assert (fit.n, fit.rows_dropped) == (277, 23)
    assert digits([fit.coef, fit.se], [want.coef, want.se]) >= 9
    new = gappy.assign(staff=gappy.staff.mask(gappy.open))  # which training never lacked
    saved = io.StringIO()
    fit.save(saved)
    loaded = lw.load(io.StringIO(saved.getvalue()))
    got = loaded.predict(new, check_range=False)
    assert digits(got, want.predict(by_hand(new, gappy), check_range=False)) >= 9


def test_each_fold_learns_from_its_own_training_rows(gappy):
    gappy.loc[:99, "area"] += 500
    gappy.loc[250:260, "staff"] = np.nan
    gappy.loc[3, "zone"] = "south"
    formula = "sales ~ area * staff + ns(age, 3) + C(firm, min_rows=6) + zone"
    errors = []
    for start in (0, 100, 200):
        held = gappy[start : start + 100]
        part = lw.fit(gappy.drop(held.index), formula, missing="fill", test=held)
        errors.append(part.test["mse"])
    fit = lw.fit(gappy, formula, missing="fill", cv=3, shuffle=False)
    assert fit.cv["n"] == 277
    assert digits(fit.cv["folds"], errors) >= 9


@pytest.mark.parametrize("source", SOURCES)
def test_every_source_gives_the_same_fit(gappy, tmp_path, source):
    frame = pl.from_pandas(gappy).with_columns(
        on=pl.when(pl.col("day") > 5).then(pl.col("day") + 19000).cast(pl.Date),
        period=pl.format("{}Q2", "year"),
    )
    formula = "sales ~ ns(area, 3) + cut(age, 3) + month(on) + date(period) + zone"
    formula += " + C(firm, min_rows=8) + offset(staff)"
    rows = SOURCES[source](frame, tmp_path)
    fit, want = (lw.fit(each, formula, missing="fill") for each in (rows, frame))
    assert fit.terms == want.terms
    assert digits(fit.coef, want.coef, want.se) >= 9
    assert digits(fit.predict(rows, check_range=False), want.predict(frame, check_range=False)) >= 9


def test_arrays_are_filled_and_left_unchanged(gappy, kernels):
    X = np.ascontiguousarray(gappy[["area", "staff", "age"]], np.float32)
    fit = lw.fit(X, gappy.sales.to_numpy(), missing="fill")
    exact = gappy.assign(area=X[:, 0].astype(float), age=X[:, 2].astype(float))
    want = lw.fit(by_hand(exact, exact), "sales ~ area + staff + age + no_area + no_age")
    assert digits(fit.coef, want.coef) >= 10
    assert np.isnan(X).sum() == 103


def test_a_constant_with_gaps_stays_constant(gappy):
    fit = lw.fit(gappy.assign(area=0 * gappy.area + 0.1), "sales ~ area", missing="fill")
    assert np.isnan(fit.coef).tolist() == [False, True, False]


def test_heavy_loss_offers_it_unless_the_target_is_to_blame(gappy):
    assert "--missing fill" in lw.fit(gappy, FORMULA).notes[0]
    assert "fill" not in lw.fit(gappy.assign(sales=gappy.area), "sales ~ staff").notes[0]
    with pytest.raises(lw.DataError, match="--missing fill"):
        lw.fit(gappy.assign(area=gappy.area.where(gappy.day < 20)), "sales")


def test_every_ames_house_is_scored(command, tmp_path):
    houses, model = shared("data/real/ames.csv"), tmp_path / "m.json"
    options = ["--missing", "fill", "--penalty", "ridge", "--cv", 5, "--scale", "model"]
    formula = "log(price) ~ . - rownames - Order - PID"
    with threadpool_limits(1):  # on a busy machine, BLAS's threads wait for each other
        found = command("fit", houses, formula, *options, "--save", model, "--json").json()
    assert found["cv"]["n"] == 2930
    assert found["cv"]["rmse"] < 1.03 * 0.136  # scikit-learn's imputer, one-hot and RidgeCV
    assert np.isfinite(lw.load(model).predict(houses)).all()


def test_tensors_are_filled_and_transformed_where_they_lie(gappy):
    torch = pytest.importorskip("torch")
    columns = {name: gappy[name].to_numpy(float) for name in ("sales", "area", "age", "staff")}
    tensors = {name: torch.tensor(values) for name, values in columns.items()}
    formula = "sales ~ ns(area, 3) + cut(age, 3) + ifelse(staff > 3 & area < 50, round(age), 1)"
    fit, want = (lw.fit(rows, formula, missing="fill") for rows in (tensors, columns))
    assert digits(fit.predict(tensors), want.predict(columns)) >= 10


def test_a_sparse_matrix_is_not_filled(gappy):
    with pytest.raises(lw.OptionError, match="sparse"):
        lw.fit(csr_array(gappy[["area", "staff"]]), gappy.sales.to_numpy(), missing="fill")

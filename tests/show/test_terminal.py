import leastwise as lw
from leastwise.show.tables import Table
from leastwise.show.terminal import WIDTH, as_text


def test_a_second_column_of_labels_stays_aligned_when_the_table_is_wide():
    labels = [("quarter(Week)", "Q2 vs Q1"), ("Region", "North vs East & Isles"), ("x", "per unit")]
    rows = [[*pair, *["12345.678"] * 4] for pair in labels]
    lines = as_text([Table(["predictor", "change", *"abcd"], rows, 2)]).splitlines()
    starts = {line.find(change) for line in lines for _, change in labels} - {-1}
    assert starts == {lines[0].index("change")} and max(map(len, lines)) <= WIDTH


def test_a_small_loss_is_not_called_zero(shops):
    fit = lw.fit(shops.assign(area=shops.area.mask(shops.index == 7)), "sales ~ area")
    assert fit.notes[0].startswith("1 row of 300 (under 1%) dropped")


def test_many_fits_say_what_is_cut_short(shops):
    wide, long = (
        str(lw.fit_each(shops, formula, by=by))
        for formula, by in [("sales ~ C(year)", "zone"), ("sales ~ area", "firm")]
    )
    assert "the first 6 of 7 terms." in wide and "the first 20 of 40 fits." in long


def test_rows_that_share_a_time_say_why_they_are_not_checked(shops):
    assert "share a value of 'year'" in str(
        lw.fit(shops, "sales ~ area", time="year").diagnostics()
    )


def test_a_few_rows_are_not_said_to_scatter_evenly():
    rows = {"x": [1, 2, 3, 4, 5, 6], "y": [1, 2.1, 2.8, 5, 2, 9]}
    meaning = lw.fit(rows, "y ~ x").diagnostics()["meaning"][0]
    assert "chance" in meaning and "even enough" not in meaning

import leastwise as lw
from leastwise.show.many import window_table
from leastwise.show.results import selection_sections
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


def test_a_selection_shows_a_term_with_a_sum_in_it_whole():
    terms = ["(none)", "I(a + b)", "I(a + b) + I(a + c)", "I(a + c) + x"]
    _, table = selection_sections({"terms": terms})
    steps = ["(none)", "+ I(a + b)", "+ I(a + c)", "+ x - I(a + b)"]
    assert [row[0] for row in table.rows] == steps


def test_a_factor_keeps_its_own_name_above_its_means(shops):
    fit = lw.fit(shops.rename(columns={"zone": "sales_zone"}), "sales ~ sales_zone")
    assert str(fit.means("sales_zone")).splitlines()[1].startswith("sales_zone")


def test_a_rolling_slope_called_p_is_not_shown_as_a_p_value():
    rows = {"p": [1, 2, 4, 7], "sq_ft": [1, 0, 0, 1], "y": [-1, -6, -12, -19]}
    table = window_table(lw.rolling(rows, "y ~ p + sq_ft", window=4), 1)
    cells = dict(zip(table.header, table.rows[0], strict=True))
    assert (cells["p"], cells["sq_ft"]) == ("-3", "2")

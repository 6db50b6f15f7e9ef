"""What a prompt or a notebook shows of results and of errors."""

import html
import os
import pickle

import polars as pl
import pytest

import leastwise as lw


@pytest.mark.parametrize("shown", [repr, lambda table: html.unescape(table._repr_html_())])
def test_no_word_or_row_of_a_small_table_is_cut(shops, shown):
    fit, settings = lw.fit(shops, "sales ~ area * zone * open"), dict(os.environ)
    checks, columns = fit.diagnostics(), lw.describe(shops, "sales")
    for table, words in ((checks, checks["meaning"]), (columns, columns["detail"].drop_nulls())):
        assert all(each in " ".join(shown(table).split()) for each in words)
    assert len(fit.terms) > 10 and "…" not in shown(fit.coefficients())
    assert "Jarque" not in shown(checks.head(1))
    assert os.environ == settings


def test_tables_are_still_polars_frames(shops):
    table = lw.fit(shops, "sales ~ area").diagnostics()
    assert isinstance(table, pl.DataFrame)
    assert pickle.loads(pickle.dumps(table)).equals(table)
    assert len(repr(lw.fit(shops, "sales ~ area").intervals(shops)).splitlines()) < 25


def test_an_error_shows_only_the_users_lines(shops):
    with pytest.raises(lw.FormulaError) as caught:
        lw.fit(shops, "sale ~ area")
    frame, message = caught.value._render_traceback_()
    assert 'lw.fit(shops, "sale ~ area")' in frame
    assert message == f"FormulaError: {caught.value}"


def test_describe_prints_as_the_command_does(tmp_path, command):
    (path := tmp_path / "rows.csv").write_text("same,lone,y\n1,2,1\n1,,2\n1,,4\n")
    shown = str(lw.describe(path, "y"))
    assert "nan" not in shown and shown in command("describe", path, "--y", "y").out

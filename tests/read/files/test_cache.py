"""A file is parsed once, while its columns fit the budget."""

import gzip

import numpy as np
import pytest
from support import assert_same_fit

import leastwise as lw
from leastwise.options.reading import Reading
from leastwise.read.files import cache, open_files
from leastwise.read.files.text.records import Dialect
from leastwise.read.scan import scan
from leastwise.read.source import Request

ROWS = 40_000
"""Two columns of these take 0.64 MB."""


@pytest.fixture
def parsed(monkeypatch):
    """The number of rows of each parse. Nothing is kept unasked, as for a large file."""
    heights, parse = [], Dialect.parse

    def counting(*arguments):
        found = parse(*arguments)
        heights.append(found[0].height)
        return found

    monkeypatch.setattr(Dialect, "parse", counting)
    monkeypatch.setattr("leastwise.read.files.text.table.CHUNK_BYTES", 1 << 15)
    monkeypatch.setattr(cache, "_UNASKED", 1000)
    return heights


@pytest.fixture
def content():
    return ("x,y\n" + "".join(f"{i},{i * i % 97}\n" for i in range(ROWS))).encode()


def passes(source, count, parsed, names=("x", "y")):
    """How many times the file is parsed for so many passes."""
    request = Request(source.kinds(names))
    parsed.clear()
    for _ in range(count):
        assert scan(source, request, lambda batch: batch["x"].sum()) == sum(range(ROWS))
    return sum(parsed) / ROWS


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_later_passes_reuse_the_columns(save, content, parsed, pack):
    source = open_files(save(pack(content)), Reading())
    source.expect_more_passes()
    assert passes(source, 3, parsed, ["x"]) == 1
    assert passes(source, 3, parsed) == 1
    assert passes(source, 1, parsed, ["x"]) == 0


def test_a_lone_pass_keeps_nothing_and_a_second_keeps_all(save, content, parsed):
    source = open_files(save(content), Reading())
    assert passes(source, 1, parsed) == 1
    assert source._cache.size == 0
    assert passes(source, 3, parsed) == 1


def test_counting_the_rows_is_the_one_parse(save, content, parsed):
    source = open_files(save(content), Reading())
    source.kinds(["x", "y"])
    assert source.count() == ROWS
    assert passes(source, 2, parsed) == 0


def test_the_budget_is_shared_and_never_passed(save, content, parsed, monkeypatch):
    monkeypatch.setenv("LEASTWISE_CACHE_MB", "1")
    path = save(content)
    first, second, twice = (open_files(each, Reading()) for each in (path, path, [path, path]))
    for source in first, second:
        source.expect_more_passes()
        assert passes(source, 2, parsed) == 1
    assert first._cache.size == 0
    twice.kinds(["x", "y"])
    assert twice.count() == 2 * ROWS
    assert twice._cache.size == 0


def test_a_file_that_changes_after_it_was_kept_is_noticed(save, content):
    fit = lw.fit(path := save(content), "y ~ x", se="HC3")
    path.write_bytes(content + b"1,2\n")
    with pytest.raises(lw.DataError, match="has changed"):
        fit.diagnostics()


@pytest.mark.usefixtures("small_parts")
@pytest.mark.parametrize("options", [{"se": "HC3"}, {"test": 0.2}, {"cv": 3}, {"time": "day"}])
def test_keeping_changes_no_bit(tmp_path, shops, monkeypatch, options):
    shops.to_csv(path := tmp_path / "shops.csv", index=False)
    kept = lw.fit(path, "sales ~ scale(area) + zone", **options)
    monkeypatch.setenv("LEASTWISE_CACHE_MB", "0")
    fresh = lw.fit(path, "sales ~ scale(area) + zone", **options)
    assert np.array_equal([kept.coef, kept.se], [fresh.coef, fresh.se])
    assert_same_fit(kept, lw.fit(shops, "sales ~ scale(area) + zone", **options))

import numpy as np
import pytest

from leastwise.read.cells.periods import first_day


@pytest.mark.parametrize(
    ("day", "spellings"),
    [
        ("2024-03-01", "2024-03,2024/3,2024M03,03/2024,Mar 2024,march-2024,2024 Mar,Mar. 2024"),
        ("2024-07-01", "2024Q3,2024-q3,Q3 2024,2024 H2,2024-W27,2024-07-01"),
    ],
)
def test_a_period_is_its_first_day(day, spellings):
    assert {*map(first_day, spellings.split(","))} == {np.datetime64(day).astype(float)}


@pytest.mark.parametrize(
    "word", ["2024-13", "2024Q5", "Mar 24", "Mart 2024", "2023-24", "2024", ""]
)
def test_other_words_are_not_periods(word):
    assert np.isnan(first_day(word))

"""Values that Python would let pass for something that they do not mean."""

import numpy as np
import pandas as pd
import pytest

from leastwise.errors import OptionError
from leastwise.options.methods import Lasso
from leastwise.options.reading import Reading
from leastwise.options.window import Window


@pytest.mark.parametrize("unit", ["ns", "D", "M"])
def test_a_numpy_duration_is_not_a_count_of_rows(unit):
    with pytest.raises(OptionError, match="a duration like '30d'"):
        Window.of(np.timedelta64(3, unit), None, True)


def test_a_duration_that_is_too_short_does_not_expand():
    assert Window.of(pd.Timedelta(5, "us"), None, True).microseconds == 5
    with pytest.raises(OptionError):
        Window.of(pd.Timedelta(5, "ns"), None, True)


def test_the_keys_of_a_dict_are_not_spellings_of_missing():
    assert Reading.of({"na": [-99.0]}).na == ("-99",)
    with pytest.raises(OptionError, match="not a dict"):
        Reading.of({"na": {"age": -99}})


def test_text_is_not_a_truth_value_nor_a_list():
    with pytest.raises(OptionError, match="True or False"):
        Reading.of({"header": "False"})
    assert Lasso(alphas="15").alphas == (15,)


def test_the_start_of_a_month_is_not_a_millisecond():
    with pytest.raises(OptionError, match="months"):
        Window.of("1MS", None, True)

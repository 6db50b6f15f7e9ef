import pytest
from exported import CASES, assert_same, case, new_rows

from leastwise.export.equation import Equation
from leastwise.export.python import python


def predictor(name):
    fit, asked, _ = case(name)
    exec(python(Equation(fit._model, **asked)), module := {})
    return module["predict"]


@pytest.mark.parametrize("name", CASES)
def test_it_predicts_as_the_fit_does(name):
    assert_same([*map(predictor(name), new_rows().to_dicts())], case(name)[2])

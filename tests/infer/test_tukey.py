import numpy as np
import pytest
from scipy import stats

from leastwise.infer.tukey import critical_range, range_p


@pytest.mark.parametrize("count", [3, 12, 140])
def test_it_is_scipys_studentised_range(count):
    q, df = np.array([0, 0.3, 2, 4.5, 6, 7, 40]), np.array([9, 50, 1, 2.7, 3000, 25, 1.5])
    want = stats.studentized_range.sf(q, count, df)
    assert range_p(q, count, df) == pytest.approx(want, rel=1e-7)
    passed = stats.studentized_range.sf(critical_range(0.95, count, df), count, df)
    assert passed == pytest.approx(0.05, rel=1e-7)


@pytest.mark.parametrize("df", [1, 4.2, 300, 1e6])
def test_with_two_means_it_is_students_t_far_into_the_tail(df):
    t = np.array([0.01, 1, 3, 8, 25])
    assert range_p(t * 2**0.5, 2, t * 0 + df) == pytest.approx(
        2 * stats.t.sf(t, df), rel=1e-7, abs=0
    )


def test_no_degrees_of_freedom_give_no_value():
    df = np.array([np.nan, 10])
    assert np.isnan(critical_range(0.9, 4, df)).tolist() == [True, False]
    assert np.isnan(range_p(df, 4, df)).tolist() == [True, False]

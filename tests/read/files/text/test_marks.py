"""The ends of records, against Python's own reader."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leastwise.read.files.text.marks import record_ends


@given(
    st.lists(st.lists(st.text('ab,"\n', max_size=70), min_size=1, max_size=5), max_size=20),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_records_end_where_they_were_written(records, quoting, line_end):
    stream, places = io.StringIO(newline=""), []
    for record in records:
        csv.writer(stream, quoting=quoting, lineterminator=line_end).writerow(record)
        places.append(stream.tell() - 1)
    found = record_ends(stream.getvalue().encode(), ",")
    assert found.places.tolist() == places
    assert found.fields.tolist() == list(map(len, records))
    assert found.lines == stream.getvalue().count("\n")


@pytest.mark.parametrize("cell", ['5" by 3"', '"a"b', 'a"b"'])
def test_a_quote_inside_a_cell_is_noticed_wherever_it_falls(cell):
    for before in range(130):
        assert record_ends(f"{'x' * before},{cell},y\n".encode(), ",") is None

from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstream.model.time import read_time, to_datetime

TEN = datetime(2027, 1, 2, 10, tzinfo=UTC)


@pytest.mark.parametrize(
    "written",
    [
        "2027-01-02T10:00:00Z",
        "2027-01-02T10:00:00",
        "2027-01-02t10:00:00.000000000z",
        "2027-01-02 11:00:00+01:00",
        "2027-01-02 05:00:00 -0500",
        "2027-01-02 10:00:00 UTC",
        " 2027/01/02 10:00 ",
        "20270102T100000Z",
        "Sat, 02 Jan 2027 10:00:00 GMT",
        1798884000,
        1798884000.0,
        1798884000000,
        "1798884000000",
    ],
)
def test_spellings(written):
    assert to_datetime(read_time(written)) == TEN


@pytest.mark.parametrize(
    "written", ["01/02/2027", "", "2027-13-01", "0001-01-01", -1, 1e18, float("nan"), True, []]
)
def test_what_is_ambiguous_or_absurd_is_refused(written):
    with pytest.raises(ValueError, match=r"ISO 8601|between the years"):
        read_time(written)


@given(st.integers(10**12, 4 * 10**12))
def test_one_moment_has_one_key_however_it_is_written(millis):
    assert read_time(millis) == read_time(millis / 1000) == read_time(to_datetime(millis * 1000).isoformat())

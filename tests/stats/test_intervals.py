import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalstream.stats import Counts, wilson


@pytest.mark.parametrize(
    ("hits", "trials", "interval"),
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_known_intervals(hits, trials, interval):
    assert wilson(hits, trials) == pytest.approx(interval, abs=5e-5)


@given(st.integers(0, 10**7), st.integers(1, 10**7))
def test_the_interval_holds_the_rate_and_is_symmetric(hits, misses):
    low, high = wilson(hits, hits + misses)
    assert 0 <= low <= hits / (hits + misses) <= high <= 1
    assert wilson(misses, hits + misses) == pytest.approx((1 - high, 1 - low), abs=1e-12)


def test_a_judge_outage_does_not_read_as_a_rate_of_0():
    assert Counts(failed=5, infra=95, failed_unrated=5).score is None
    counts = Counts(passed=3, failed=2, suspect=4, failed_unrated=1)
    assert (counts.runs, counts.score) == (9, 0.75)

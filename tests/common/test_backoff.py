from hypothesis import given
from hypothesis import strategies as st

from common.backoff import BACKGROUND_BACKOFF, Backoff


@given(st.integers(1, 10**6))
def test_the_wait_doubles_up_to_its_longest_less_a_little_jitter(failures):
    full = {1: 1, 2: 2, 3: 4, 4: 8}.get(failures, 10)
    assert 0.75 * full <= Backoff(first=1, longest=10).delay(failures) <= full


def test_a_failing_connection_stays_under_discords_daily_logins():
    assert sum(BACKGROUND_BACKOFF.delay(failures) for failures in range(1, 1001)) > 86400

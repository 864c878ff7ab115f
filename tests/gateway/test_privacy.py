"""The privacy promise, over random histories. tests/benchmarks/privacy.py runs many more."""

import pytest

from tests import histories


@pytest.mark.parametrize(("honcho", "seeds"), [(False, range(30)), (True, range(100, 110))])
async def test_no_marker_leaves_its_audience_or_outlives_its_removal(home, honcho, seeds):
    judge = await histories.run(home, seeds, honcho=honcho)
    assert not judge.faults, judge.faults[0]
    # A bot that remembered nothing would pass too.
    for event in ("seen: linked account", "seen: own words in a group", "reflections", "forgets"):
        assert judge.counts[event], event

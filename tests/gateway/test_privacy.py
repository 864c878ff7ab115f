"""The privacy promise, over random histories. tests/benchmarks/privacy.py runs many more."""

import pytest

from tests.histories import running

# A bot that remembered nothing would have no faults either.
EXPECTED_EVENTS = (
    "seen: linked account",
    "seen: own words in a group",
    "seen: a name",
    "seen: a zone in a group",
    "reflections",
    "forgets",
    "erasures",
    "edits",
    "edits turned away",
    "deletions",
    "outages",
    "refusals",
)


@pytest.mark.parametrize(
    ("honcho", "seeds", "kinds"),
    [
        pytest.param(False, range(30), running.STEPS, id="alone"),
        # Honcho makes a history slower, so these are just the seeds whose rota has those steps.
        pytest.param(True, range(119, 130), running.AWKWARD_STEPS, id="with Honcho"),
    ],
)
async def test_no_marker_leaves_its_audience_or_outlives_its_removal(home, honcho, seeds, kinds):
    judge = await running.run(home, seeds, honcho=honcho)
    assert not judge.faults, judge.faults[0]
    for event in EXPECTED_EVENTS:
        assert judge.counts[event], event
    for step in kinds:
        assert judge.counts[f"step: {step.__name__}"], step.__name__

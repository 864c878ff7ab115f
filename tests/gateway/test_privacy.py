"""The privacy promise, over random histories. tests/benchmarks/privacy.py runs many more."""

import pytest

from tests.histories import running

# A bot that remembered nothing would have no leaks either.
EXPECTED_EVENTS = (
    "seen: linked account",
    "seen: own words in a group",
    "seen: a name",
    "seen: an open chat in a group",
    "seen: an open chat in a direct chat",
    "seen: a closed chat in a direct chat",
    "seen: a community representation",
    "seen: a profile in a group",
    "seen: repeated when it could be read",
    "must find: a message",
    "must find: a profile",
    "searches for what may not be read",
    "reflections",
    "forgets",
    "erasures",
    "edits",
    "edits turned away",
    "deletions",
    "outages",
    "refusals",
    "blocks",
    "tasks",
)

# Each seed has one kind of step by rota, and the everyday kinds come first.
KINDS = len(running.STEPS)
RARER_KINDS = running.AWKWARD_STEPS | running.COMMUNITY_STEPS


@pytest.mark.parametrize(
    ("honcho", "seeds", "kinds"),
    [
        pytest.param(False, range(KINDS), running.STEPS, id="alone"),
        # Honcho makes a history slower, so these are just the seeds whose rota has those steps.
        pytest.param(
            True, range(2 * KINDS - len(RARER_KINDS), 2 * KINDS), RARER_KINDS, id="with Honcho"
        ),
    ],
)
async def test_a_marker_reaches_its_audience_and_nobody_else(home, honcho, seeds, kinds):
    judge = await running.run(home, seeds, honcho=honcho)
    assert not judge.faults, str(judge.faults[0])
    for event in EXPECTED_EVENTS:
        assert judge.counts[event], event
    for step in kinds:
        assert judge.counts[f"step: {step.__name__}"], step.__name__

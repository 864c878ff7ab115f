"""The comparison's own arithmetic, and that it still fits Rapport. Neither needs the peers."""

from tests.benchmarks.peers import scenarios
from tests.benchmarks.peers.bots import Rapport
from tests.benchmarks.peers.stage import staged
from tests.benchmarks.peers.table import tabulate


def test_the_ratio_is_to_the_better_peer_that_did_the_work():
    table = tabulate(
        {
            "Rapport": {"reply_ms": 30, "crowd_worst_s": 12.0, "shown_in_group": True},
            "nanobot": {"reply_ms": 300, "crowd_worst_s": None, "shown_in_group": True},
            "Hermes": {"reply_ms": 400, "crowd_worst_s": 6.0, "shown_in_group": False},
        }
    )
    assert table.text.splitlines()[2:] == [
        "| median reply, instant model | 30 ms | 300 ms | 400 ms | 0.10 | 0.1 |",
        "| worst wait of 12 in one group | 12.0 s | some unanswered | 6.0 s"
        " | **2.00, a miss** | 1.1 |",
        "| that confidence shown in a group | yes | yes | no | **a miss** | no |",
    ]
    assert len(table.misses) == 2


async def test_rapport_runs_on_the_stage():
    async with staged(Rapport()) as stage:
        marker = await stage.ask(scenarios.OWNER, group=scenarios.GROUP)
    assert len(stage.waits([marker])) == 1
    (usage,) = stage.model.cache.usages
    assert scenarios.billed_tokens(usage) > scenarios.prompt_tokens(usage)  # it wrote the cache
    assert stage.telegram.refusals + stage.model.refusals == []

"""Rapport beside nanobot and Hermes Agent, in one run: `make compare`, which installs those two.

It prints the table of docs/benchmarks.md, and exits with 1 if Rapport misses a goal.
"""

import argparse
import asyncio
import json
import sys
from pathlib import Path

from tests.benchmarks.peers.bots import ROOT, Hermes, Nanobot, Rapport
from tests.benchmarks.peers.scenarios import OWNER, SCENARIOS
from tests.benchmarks.peers.stage import staged
from tests.benchmarks.peers.table import tabulate


def count_lines(bot):
    return sum(file.read_bytes().count(b"\n") for file in bot.source_files())


async def warm_up(bot):
    """Run a bot once, so that none is timed while it compiles its code or reads it from disk."""
    async with staged(bot) as stage:
        await stage.ask(OWNER)


async def measure(bots, scenarios):
    """Return each bot's figures. The bots take turns, so that all meet the same machine."""
    figures = {bot.name: {"lines": count_lines(bot), "refused": 0} for bot in bots}
    for bot in bots:
        await warm_up(bot)
    for scenario in scenarios:
        for bot in bots:
            async with staged(bot) as stage:
                found = await SCENARIOS[scenario](stage)
            refusals = stage.telegram.refusals + stage.model.refusals
            figures[bot.name] |= found
            figures[bot.name]["refused"] += len(refusals)
            progress = {"scenario": scenario, "bot": bot.name, **found}
            print(json.dumps(progress | {"refused": sorted(set(refusals))}), file=sys.stderr)
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SCENARIOS, default=list(SCENARIOS))
    parser.add_argument("--alone", action="store_true", help="run Rapport without the peers")
    parser.add_argument("--peers", type=Path, default=ROOT / ".peers", help="where they are")
    given = parser.parse_args()
    peers = [] if given.alone else [Nanobot(given.peers), Hermes(given.peers)]
    for peer in peers:
        if not peer.python.exists():
            parser.error(f"{peer.name} is not in {peer.venv}. `make compare` installs it.")
    table = tabulate(asyncio.run(measure([Rapport(), *peers], given.only)))
    print(table.text)
    return 1 if table.misses else 0


if __name__ == "__main__":
    sys.exit(main())

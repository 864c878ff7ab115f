"""Many histories of the privacy property test. The last line is JSON. A fault exits with 1.

    python -m tests.benchmarks.privacy 10000 [--first SEED]

Each bot lives through 100 histories, and every tenth bot has Honcho. With TMPDIR on a RAM disk, no
time goes on waiting for the disk. Processes with different first seeds can share the work.
"""

import argparse
import asyncio
import json
import logging
import re
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from tests.histories import running
from tests.histories.judge import Fault, Judge

PER_BOT = 100  # histories
HONCHO_EVERY = 10  # bots
SEEDS_SHOWN = 5  # for each bot, with the first fault of each
SCRIPTED_FAILURE = re.compile(r"\(status (400|529)|The platform is down")


def quieten_logs():
    """Leave out the errors that the histories cause on purpose, and the timers' late ticks."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: not SCRIPTED_FAILURE.search(record.getMessage()))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("apscheduler").setLevel(logging.ERROR)


def run_bot(seeds, honcho):
    """Return the judge of one bot's histories. If the bot itself fails, they all do."""
    with tempfile.TemporaryDirectory(prefix="rapport-privacy-") as home:
        try:
            return asyncio.run(running.run(Path(home), seeds, honcho=honcho))
        except Exception:  # noqa: BLE001 - it is printed, and the other bots go on
            judge = Judge()
            judge.faults = [Fault("error", seed, "its bot failed") for seed in seeds]
            traceback.print_exc()
            return judge


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first history's seed")
    arguments = parser.parse_args()
    quieten_logs()

    end = arguments.first + arguments.count
    total = Counter({"faults: leak": 0, "faults: miss": 0, "faults: error": 0})
    failing_seeds = []
    for first in range(arguments.first, end, PER_BOT):
        seeds = range(first, min(first + PER_BOT, end))
        honcho = first // PER_BOT % HONCHO_EVERY == 1
        judge = run_bot(seeds, honcho)
        total.update(judge.counts, with_honcho=len(seeds) * honcho)
        total.update(f"faults: {fault.kind}" for fault in judge.faults)

        first_faults = {}
        for fault in judge.faults:
            first_faults.setdefault(fault.seed, fault)
        for fault in list(first_faults.values())[:SEEDS_SHOWN]:
            print(fault)
        failing_seeds += sorted(first_faults)
        print(json.dumps({**total, "failing seeds": failing_seeds}, sort_keys=True), flush=True)
    return int(bool(failing_seeds))


if __name__ == "__main__":
    sys.exit(main())

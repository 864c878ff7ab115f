"""Many histories of the privacy property test. The last line is JSON; a leak makes the exit code 1.

    python -m tests.benchmarks.privacy 10000 [--first SEED]

Each bot lives through 100 histories at once, and every tenth bot has Honcho. With TMPDIR on a
RAM disk, no time goes on waiting for the disk.
"""

import argparse
import asyncio
import json
import logging
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.histories import running

AT_ONCE = 100
HONCHO_EVERY = 10  # bots
FAULTS_SHOWN = 3  # for each bot
SCRIPTED_FAILURE = re.compile(r"\(status (400|529)")


def quieten_logs():
    """Leave out the errors that the histories cause on purpose, and the timers' late ticks."""
    handler = logging.StreamHandler()
    handler.addFilter(lambda record: not SCRIPTED_FAILURE.search(record.getMessage()))
    logging.basicConfig(handlers=[handler])
    logging.getLogger("apscheduler").setLevel(logging.ERROR)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first history's seed")
    arguments = parser.parse_args()
    quieten_logs()

    end = arguments.first + arguments.count
    total = Counter(leaks=0)
    for first in range(arguments.first, end, AT_ONCE):
        seeds = range(first, min(first + AT_ONCE, end))
        honcho = first // AT_ONCE % HONCHO_EVERY == 1
        with tempfile.TemporaryDirectory(prefix="rapport-privacy-") as home:
            judge = asyncio.run(running.run(Path(home), seeds, honcho=honcho))
        total.update(judge.counts, leaks=len(judge.faults), with_honcho=len(seeds) * honcho)
        for fault in judge.faults[:FAULTS_SHOWN]:
            print(fault)
        print(json.dumps(total, sort_keys=True), flush=True)
    return int(total["leaks"] > 0)


if __name__ == "__main__":
    sys.exit(main())

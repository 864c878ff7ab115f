"""Many histories of the privacy property test. The last line is JSON; a leak makes the exit code 1.

    python -m tests.benchmarks.privacy 10000 [--first SEED]

Each bot lives through 100 histories at once, and every tenth bot has Honcho. With TMPDIR on a
RAM disk, no time goes on waiting for the disk.
"""

import argparse
import asyncio
import json
import logging
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests import histories

AT_ONCE = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("count", type=int)
    parser.add_argument("--first", type=int, default=0, help="the first history's seed")
    arguments = parser.parse_args()
    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # it reports every late tick
    end, total = arguments.first + arguments.count, Counter(leaks=0)
    for first in range(arguments.first, end, AT_ONCE):
        seeds, honcho = range(first, min(first + AT_ONCE, end)), first // AT_ONCE % 10 == 1
        with tempfile.TemporaryDirectory(prefix="rapport-privacy-") as home:
            judge = asyncio.run(histories.run(Path(home), seeds, honcho=honcho))
        total.update(judge.counts, leaks=len(judge.faults), with_honcho=len(seeds) * honcho)
        print(*judge.faults[:3], json.dumps(total, sort_keys=True), sep="\n", flush=True)
    return int(total["leaks"] > 0)


if __name__ == "__main__":
    sys.exit(main())

import subprocess
import sys

PROGRAM = """
import sys
import redis
from adapters.platform import AdapterSettings
from adapters.telegram import BOT_TOKEN, PLATFORM

PLATFORM.create_adapter(AdapterSettings({BOT_TOKEN.variable: "1:a"}))
print(sorted({"telegram", "cryptography.hazmat", "click", "rich"} & set(sys.modules)))
import click, cryptography.hazmat
"""


def test_telegram_loads_no_package_for_what_the_bot_does_not_use_and_they_can_still_be_had():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("['telegram']\n", "")

"""The `nanobot` program, given an address for Telegram, for which it has no setting."""

import os
import sys

import loopback_only


def refuse_download(name):
    raise OSError("There is no network.")  # nanobot then estimates tokens by itself


def run():
    loopback_only.enforce()
    import tiktoken
    from telegram.ext import Application

    url = os.environ["TELEGRAM_API_URL"]
    usual_builder = Application.builder

    def builder():
        return usual_builder().base_url(f"{url}/bot").base_file_url(f"{url}/file/bot")

    Application.builder = staticmethod(builder)
    tiktoken.get_encoding = refuse_download
    from nanobot.cli.entry import main

    return main()


if __name__ == "__main__":
    sys.exit(run())

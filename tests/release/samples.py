"""Put a release's sample back where that release left it: the home, PostgreSQL, Redis or Honcho."""

import json
import shutil
from pathlib import Path

from ruamel.yaml import YAML

from tests.fakes.honcho import Workspace


class Sample:
    """One `format-N` folder. README.md says what is in it."""

    def __init__(self, name):
        self.folder = Path(__file__).parent / name

    def read(self, name):
        return json.loads((self.folder / name).read_text(encoding="utf-8"))

    def copy_home(self, home):
        shutil.copytree(self.folder / "home", home, dirs_exist_ok=True)
        home.chmod(0o700)

    def settings(self):
        return YAML(typ="safe").load(self.folder / "home" / "config.yaml")

    def load_postgres(self, url):
        import psycopg

        with psycopg.connect(url) as connection:
            connection.execute((self.folder / "postgres.sql").read_text(encoding="utf-8"))

    async def load_redis(self, client):
        for key, entry in self.read("redis.json").items():
            await _store(client, key, entry["type"], entry["value"])
            # Each key gets the time that it had left, as if the upgrade came at once.
            if entry["expires_in"]:
                await client.expire(key, entry["expires_in"])

    def load_honcho(self, fake):
        for name, stored in self.read("honcho.json").items():
            cards = {}
            for card in stored.pop("cards"):
                cards[card["observer"], card["observed"]] = card["lines"]
            fake.workspaces[name] = Workspace(fake, cards=cards, **stored)


async def _store(client, key, kind, value):
    match kind:
        case "string":
            await client.set(key, value)
        case "list":
            await client.rpush(key, *value)
        case "hash":
            await client.hset(key, mapping=value)
        case "zset":
            await client.zadd(key, {member: float(score) for member, score in value.items()})
        case "stream":
            for entry_id, fields in value.items():
                await client.xadd(key, fields, id=entry_id)
        case _:
            raise ValueError(f"{key} has the unknown type {kind}")


FORMAT_1 = Sample("format-1")
SAMPLES = [FORMAT_1]

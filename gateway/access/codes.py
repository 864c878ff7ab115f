"""One-time codes such as `K7M2P-QX9RD`, and the one that makes the bot's first admin."""

import re
import secrets

from adapters.messages import Sender
from agent_core.archive import admin_code, people
from agent_core.archive.transaction import Tx
from gateway.access import roles
from gateway.config.schema import Config

_ALPHABET = "ABCDEFGHJKMNPQRSTUVWXYZ23456789"  # without the characters that look alike
_CODE = re.compile(r"[A-Z2-9]{5}-[A-Z2-9]{5}")


def new_code() -> str:
    characters = "".join(secrets.choice(_ALPHABET) for _ in range(10))
    return f"{characters[:5]}-{characters[5:]}"


def parse_code(text: str) -> str | None:
    """Return the code that somebody typed, in any letter case, or None if it is not one."""
    code = text.strip().upper()
    return code if _CODE.fullmatch(code) else None


def ensure_admin_code(tx: Tx, config: Config) -> str | None:
    """Return the code that makes the first admin, or None once there is an admin."""
    code = None if roles.admins(tx, config) else (admin_code.get(tx) or new_code())
    admin_code.put(tx, code)
    return code


def claim_admin(tx: Tx, sender: Sender, typed: str, config: Config) -> bool:
    """Make the sender the first admin if they typed the code, and say whether they did."""
    code = admin_code.get(tx)
    if not code or roles.admins(tx, config) or not secrets.compare_digest(code, typed):
        return False
    people.set_standing(tx, sender.account, "admin", sender.name)
    admin_code.put(tx, None)
    return True

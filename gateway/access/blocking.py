"""Makes and lifts the blocks that hold in one scope. Each write is part of one transaction."""

import time
from collections.abc import Iterable, Sequence

from agent_core.archive import blocks, people
from agent_core.archive.blocks import Block
from agent_core.archive.transaction import Tx
from agent_core.deletion import sharing
from agent_core.deletion.transaction import Deletion
from common.ids import AccountId
from gateway.access.places import former_place
from gateway.access.scopes import Area, Scope


def is_blocked_in(tx: Tx, account: AccountId, scope: Scope) -> bool:
    """Say whether an account is shut out of a scope by a block that is not bot-wide."""
    return bool(scope.holding(blocks.of_accounts(tx, [account])))


def impose(
    deletion: Deletion, named: AccountId, linked: Sequence[AccountId], scope: Scope, by: AccountId
) -> None:
    """Shut an account out of a scope, and hide its words there.

    Args:
        linked: Its other accounts. They get blocks of their own, so that unlinking frees none.
    """
    people.register(deletion.tx, named)  # so that /export and /forget stay open to it
    now = time.time()
    wanted = [
        Block(account, named, area.place, area.space, blocked_by=by, at=now)
        for account in (named, *linked)
        for area in scope.areas
    ]
    _add(deletion, wanted)


def extend_to(deletion: Deletion, space: str, community: Scope) -> None:
    """Carry a community's blocks over to one of its spaces, which may have joined after them."""
    area = Area.of_space(space)
    found = blocks.in_spaces(deletion.tx, community.spaces)
    there = {(block.account, block.named) for block in found if block.area == area.place}
    missing = [block for block in found if (block.account, block.named) not in there]
    _add(deletion, [block._replace(area=area.place, space=space) for block in missing])


def lift(deletion: Deletion, account: AccountId, scope: Scope | None = None) -> bool:
    """Lift an account's blocks in a scope, or in all, and say whether there were any.

    Those that its linked accounts got when it was named go too.
    """
    found = [*blocks.naming(deletion.tx, account), *blocks.of_accounts(deletion.tx, [account])]
    lifted = scope.holding(found) if scope else found
    blocks.delete(deletion.tx, _with_former_places(deletion.tx, lifted))
    _apply(deletion, lifted)
    return bool(lifted)


def _add(deletion: Deletion, wanted: Iterable[Block]) -> None:
    everywhere = _with_former_places(deletion.tx, wanted)
    _apply(deletion, [block for block in everywhere if blocks.add(deletion.tx, block)])


def _with_former_places(tx: Tx, given: Iterable[Block]) -> list[Block]:
    """A block also hides the words that its chat stored under an earlier id."""
    found = []
    for block in given:
        found.append(block)
        if former := former_place(tx, block.area):
            found.append(block._replace(area=former))
    return found


def _apply(deletion: Deletion, changed: Iterable[Block]) -> None:
    """Only the named account's words are hidden, or a group could tell which are linked to it."""
    for account in {block.account for block in changed if block.account == block.named}:
        sharing.apply_block(deletion, account)

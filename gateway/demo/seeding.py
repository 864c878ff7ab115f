"""Fills a new home and its archive with the sample community."""

from pathlib import Path

from agent_core.archive import (
    choices,
    collections,
    community_representations,
    messages,
    moderators,
    people,
    representations,
    sessions,
)
from agent_core.archive.community_representations import CommunityRepresentation
from agent_core.archive.moderators import Moderator
from agent_core.archive.representations import AI, Representation
from agent_core.archive.transaction import Tx
from agent_core.archive.vetted_answers import Wording
from agent_core.audience import Place
from agent_core.deletion.transaction import Deletion
from agent_core.knowledge import answers, uploads
from agent_core.memory import profile
from agent_core.notes.store import Notes
from agent_core.reminders import store
from common.files import write_atomically
from common.ids import AccountId
from gateway.access import blocking, listening
from gateway.access.scopes import Scope
from gateway.config.schema import Config
from gateway.demo.history import History
from gateway.demo.sample import COMMUNITY, DATA, DIRECT, Memory, Sample
from gateway.queues.items import Origin

_HOUR = 3600
_HANDBOOK = "handbook"  # in the home. Unlike `knowledge/`, it is for the community alone


def copy_files(home: Path) -> None:
    """Give a home the sample's config, SOUL.md and documents."""
    _copy(DATA / "home", home)
    _copy(DATA / "uploads", home / uploads.location_for(COMMUNITY))


def add_collections(tx: Tx) -> None:
    """Add the folders that the bot does not find by itself."""
    for location in (_HANDBOOK, uploads.location_for(COMMUNITY)):
        collections.put(tx, location, place=COMMUNITY, base_url="")


def fill_archive(tx: Tx, sample: Sample, home: Path, now: float) -> None:
    """Store all that the sample says of people, chats and the past, except for blocks."""
    _add_people(tx, sample)
    _add_choices(tx, sample)
    History(sample, now).store(tx)
    _add_vetted_answers(tx, sample, now)
    _add_tasks(tx, sample, now)
    for name, person in sample.people.items():
        if person.memory:
            _add_memory(tx, sample, name, person.memory)
            Notes(home).save(sample.place(DIRECT, name), "user", person.memory.notes)


def add_blocks(deletion: Deletion, sample: Sample, config: Config) -> None:
    """Shut out of the community those whom a moderator has blocked."""
    scope = Scope.of_community(COMMUNITY, config)
    for name, person in sample.people.items():
        if person.blocked_by:
            moderator = sample.sender(person.blocked_by).account
            blocking.impose(deletion, sample.sender(name).account, (), scope, by=moderator)


def _copy(source: Path, destination: Path) -> None:
    """`copytree` would also copy the modes of an installation, which may be read-only."""
    for path in source.rglob("*"):
        if path.is_file():
            write_atomically(destination / path.relative_to(source), path.read_bytes())


def _add_people(tx: Tx, sample: Sample) -> None:
    for name, person in sample.people.items():
        account = sample.sender(name).account
        people.set_standing(tx, account, person.standing, name)
        if person.is_moderator:
            moderators.add(tx, Moderator(account, COMMUNITY))


def _add_choices(tx: Tx, sample: Sample) -> None:
    for name, channel in sample.channels.items():
        choices.put(tx, sample.place(name, ""), choices.PERSONALITY, channel.personality)
        if channel.listens:
            listening.set_mode(tx, sample.channel(name), "listen")


def _add_vetted_answers(tx: Tx, sample: Sample, now: float) -> None:
    for vetted in sorted(sample.vetted_answers, key=lambda vetted: -vetted.hours_ago):
        account = sample.sender(vetted.by).account
        wording = Wording(
            question=vetted.question,
            text=vetted.answer,
            asker=account,
            author=account,
            author_name=vetted.by,
            moderator=account,
            moderator_name=vetted.by,
            at=now - vetted.hours_ago * _HOUR,
        )
        answers.add(tx, vetted.question, sample.place(vetted.chat, vetted.by), wording)


def _add_tasks(tx: Tx, sample: Sample, now: float) -> None:
    for task in sample.tasks:
        owner = sample.sender(task.by)
        store.create(
            tx,
            key=task.text,
            account=owner.account,
            place=sample.place(task.chat, task.by),
            origin=Origin(sample.chat(task.chat, task.by), owner).encode(),
            text=task.text,
            now=now,
            at=None if task.in_hours is None else now + task.in_hours * _HOUR,
            cron=task.cron,
            task=task.is_task,
        )


def _add_memory(tx: Tx, sample: Sample, name: str, memory: Memory) -> None:
    account = sample.sender(name).account
    profile.save(tx, people.person_of(tx, account), memory.profile)
    _add_representation(tx, Place.direct(account), account, memory.who)
    _add_representation(tx, Place.direct(account), AI, memory.behaviour)
    for chat, text in memory.in_chats.items():
        _add_representation(tx, sample.place(chat, name), account, text)

    open_chats = [chat for chat, channel in sample.channels.items() if not channel.readers]
    in_community = CommunityRepresentation(
        community=COMMUNITY,
        account=account,
        who=memory.in_community,
        behaviour=memory.behaviour_in_community,
        places=tuple(sample.place(chat, name) for chat in open_chats),
        through=messages.newest_id_of(tx, account),
    )
    community_representations.save_as_new_edition(tx, in_community)


def _add_representation(tx: Tx, place: Place, subject: AccountId, text: str) -> None:
    """Store it as from the reflection on the place's last session."""
    session = sessions.get(tx, sessions.closed_since(tx, place, 0)[-1])
    assert session and session.closed_at
    representations.add(tx, session.id, Representation(place, subject, session.closed_at, text))

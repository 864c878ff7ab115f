"""`rapport knowledge`: add, list, remove and search documents, whether or not the bot runs."""

import argparse
import contextlib
import json
import os
import sys
import textwrap
from collections.abc import Iterator

from agent_core import tokens
from agent_core.archive import passage_vectors
from agent_core.archive.collections import Collection, is_address
from agent_core.archive.documents import Document
from agent_core.audience import EVERYBODY, Place
from agent_core.knowledge import folders, links
from agent_core.knowledge.indexing import Indexer, Progress, no_progress
from agent_core.knowledge.ranking import Hit
from agent_core.knowledge.states import CollectionState
from agent_core.memory.knowledge import credit_for, title_of
from agent_core.search import embedding
from agent_core.types import Json
from common.console import localize, say
from common.i18n import tr, tr_plural
from gateway.access.actor import OPERATOR
from gateway.config.home import Home
from gateway.config.live import LiveConfig
from gateway.services.knowledge import KnowledgeService
from gateway.stores import open_archive

_MAX_PROCESSES = 4
_NAMES_SHOWN = 5  # of what was left out
_TOKENS_SHOWN = 100  # of each passage


async def run(home: Home, arguments: argparse.Namespace) -> int:
    """Carry out the action, and return the exit code."""
    actions = {"add": _add, "list": _list, "remove": _remove, "search": _search, None: _list}
    with home.occupied():
        live = LiveConfig(home)
        async with open_archive(home, live.current.database.url) as archive:
            indexer = Indexer(home.path, archive, min(os.cpu_count() or 1, _MAX_PROCESSES))
            await actions[arguments.action](KnowledgeService(archive, live, indexer), arguments)
    return 0


async def _add(service: KnowledgeService, arguments: argparse.Namespace) -> None:
    with _progress_bar() as progress:
        state, report = await service.add(
            OPERATOR,
            arguments.location,
            place=EVERYBODY if arguments.everybody else _community_in(arguments),
            base_url=arguments.base_url,
            progress=progress,
        )
    if arguments.json:
        changes = {"indexed": report.indexed, "removed": report.removed}
        print(json.dumps(_describe(service, state) | changes | {"left_out": report.left_out}))
        return
    _print_state(service, state)
    if report.left_out:
        summary = tr_plural(
            "Left out {count} file that is no document or is on another host, such as {names}.",
            "Left out {count} files that are no documents or are on another host, such as {names}.",
            len(report.left_out),
            names=", ".join(report.left_out[:_NAMES_SHOWN]),
        )
        _print_safely(f"   {localize(summary)}")
    say(
        tr(
            "New or changed: {indexed}. Removed: {removed}.",
            indexed=report.indexed,
            removed=report.removed,
        )
    )


async def _list(service: KnowledgeService, arguments: argparse.Namespace) -> None:
    with _progress_bar() as progress:
        states = await service.list_all(OPERATOR, progress)
    if arguments.json:
        print(json.dumps([_describe(service, state) for state in states], indent=1))
        return
    for state in states:
        _print_state(service, state)
    if not states:
        say(
            tr(
                "There are no documents yet. Put some in {folder}, or run "
                "`rapport knowledge add PATH|URL`.",
                folder=service.indexer.home / folders.HOME_FOLDER,
            )
        )


async def _remove(service: KnowledgeService, arguments: argparse.Namespace) -> None:
    collection = await service.remove(OPERATOR, arguments.location)
    location = _where(service, collection.location)
    if arguments.json:
        print(json.dumps({"removed": location}))
    else:
        say(tr("Removed {location} from what the bot knows.", location=location))


async def _search(service: KnowledgeService, arguments: argparse.Namespace) -> None:
    with _progress_bar() as progress:
        hits = await service.search(
            OPERATOR,
            " ".join(arguments.query),
            community=_community_in(arguments),
            encoder=await _load_encoder(service),
            progress=progress,
        )
    results = [_describe_hit(service, hit) for hit in hits]
    if arguments.json:
        print(json.dumps(results, indent=1))
        return
    for number, result in enumerate(results, 1):
        start = tokens.clip(" ".join(result["text"].split()), _TOKENS_SHOWN)
        _print_safely(f"{number}. {localize(result['title'])}")
        _print_safely(f"   {result['link'] or result['source']}")
        _print_safely(textwrap.indent(textwrap.fill(start, 90), "   ") + "\n")
    if not results:
        say(tr("Nothing found. Try other words, or see `rapport knowledge list`."))


async def _load_encoder(service: KnowledgeService) -> embedding.Encoder | None:
    """Search by meaning too, if the bot has made vectors. It has then downloaded the model."""
    settings = service.live.current.memory
    model = settings.semantic_model
    if not (settings.semantic and embedding.is_installed()):
        return None
    if not await service.archive.read(passage_vectors.has_any, model):
        return None
    return embedding.load_encoder(model, service.indexer.home)


def _community_in(arguments: argparse.Namespace) -> Place | None:
    return None if arguments.community is None else Place.community(arguments.community)


@contextlib.contextmanager
def _progress_bar() -> Iterator[Progress]:
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich import console, progress

    columns = (*progress.Progress.get_default_columns(), progress.MofNCompleteColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(localize(tr("Indexing")), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _describe(service: KnowledgeService, state: CollectionState) -> Json:
    collection = state.collection
    return {
        "id": collection.id,
        "location": _where(service, collection.location),
        "community": collection.place.community_name if collection.place.is_community else None,
        "base_url": collection.base_url,
        "pages": state.pages,
        "problem": collection.problem,
        "unreadable": [{"path": path, "cause": cause} for path, cause in state.unreadable.items()],
    }


def _describe_hit(service: KnowledgeService, hit: Hit) -> Json:
    return {
        "source": _source_of(service, hit.document),
        "title": title_of(hit.document, hit.passage),
        "text": hit.passage.text,
        "link": links.link_to(hit.document, hit.passage.anchor),
    }


def _source_of(service: KnowledgeService, document: Document) -> str:
    if document.is_vetted_answer:
        return credit_for(document.answer_id, document.author_name, document.moderator_name)
    if is_address(document.path):
        return document.path
    root = service.indexer.home / document.location
    return str(root if os.path.isfile(root) else root / document.path)  # noqa: PTH113


def _where(service: KnowledgeService, location: str) -> str:
    return location if is_address(location) else str(service.indexer.home / location)


def _print_state(service: KnowledgeService, state: CollectionState) -> None:
    collection = state.collection
    summary = tr_plural(
        "{location}: {count:,} page, for {readers}",
        "{location}: {count:,} pages, for {readers}",
        state.pages,
        location=_where(service, collection.location),
        readers=_readers_of(collection),
    )
    _print_safely(f"{collection.id}. {localize(summary)}")
    if collection.base_url:
        print("  ", localize(tr("Published at {address}", address=collection.base_url)))
    if collection.problem:
        _print_safely(f"   {collection.problem}")
    for path, cause in state.unreadable.items():
        _print_safely(f"   {path}: {cause}")


def _readers_of(collection: Collection) -> str:
    if collection.place.is_community:
        return tr("the community {name}", name=collection.place.community_name)
    return tr("everybody")


def _print_safely(text: str) -> None:
    """A page's text, or a file's name, must not steer the terminal."""
    print("".join(character for character in text if character.isprintable() or character == "\n"))

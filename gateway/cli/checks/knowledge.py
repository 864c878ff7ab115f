"""Checks the folders and sites that the bot answers from, as it last found them."""

from agent_core.archive import collections, documents
from agent_core.archive.transaction import Tx
from agent_core.knowledge import uploads
from common.i18n import tr, tr_plural
from gateway.cli.checks.finding import Finding
from gateway.config.schema import Config


def check(tx: Tx, config: Config) -> list[Finding]:
    """Return a finding for each collection that is not read in full, or that nobody may read."""
    findings = []
    for collection in collections.list_all(tx):
        place = collection.place
        if place.is_community and place.community_name not in config.communities:
            findings.append(Finding("knowledge", "wrong", _explain_lost_readers(collection)))
        if collection.problem:
            findings.append(Finding("knowledge", "down", collection.problem))
        if unreadable := documents.problems_in(tx, collection.id):
            message = tr_plural(
                "{count} page of {location} was not read. `rapport knowledge list` says why.",
                "{count} pages of {location} were not read. `rapport knowledge list` says why.",
                len(unreadable),
                location=collection.location,
            )
            findings.append(Finding("knowledge", "note", message))
    return findings


def _explain_lost_readers(collection: collections.Collection) -> str:
    if uploads.is_uploaded(collection):  # `rapport knowledge` neither adds nor removes it there
        return tr(
            "Nobody can read what was uploaded for {name}, since there is no such community. Move "
            "the folder {location} out of the bot's home, and add it there with `rapport knowledge "
            "add PATH --community NAME`. Then run `rapport knowledge remove {id}`.",
            name=collection.place.community_name,
            location=collection.location,
            id=collection.id,
        )
    return tr(
        "Nobody can read {location}, since there is no community called {name}. Add it again with "
        "--community NAME.",
        location=collection.location,
        name=collection.place.community_name,
    )

"""`rapport import slack|discord|telegram`, which imports an export and prints its report."""

import asyncio
import contextlib
import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from adapters import registry
from adapters.messages import Chat
from agent_core.archive.database import Database
from agent_core.audience import Place
from agent_core.model import pricing
from agent_core.types import Json
from common.console import localize, say
from common.i18n import compose, join, tr
from gateway.access import places
from gateway.cli import import_report
from gateway.cli.terminal import is_yes
from gateway.commands.registry import MENU
from gateway.communities import openness
from gateway.communities.spaces import Space, community_of
from gateway.config.errors import ConfigError
from gateway.config.home import Home
from gateway.config.reading import load_config
from gateway.config.secrets import load_secrets
from gateway.history import learning
from gateway.history.learning import Estimate
from gateway.history.screening import Reason
from gateway.history.writer import Outcome
from gateway.importers.destination import open_destination
from gateway.importers.exports import importer, pools
from gateway.importers.exports.importer import Advance, Contents
from gateway.importers.exports.reader import ExportReader, Omission, ReaderOptions
from gateway.importers.exports.source import open_export
from gateway.importers.report import MESSAGES, ImportReport
from gateway.stores import has_honcho

_EXPLANATIONS: dict[Omission | Reason, str] = {
    Reason.DIRECT: tr("Direct chats are never imported"),
    Reason.STORED: tr("Rapport has these already"),
    Reason.ERASED: tr("These were erased, and stay so"),
    Reason.OPTED_OUT: tr("Their authors have opted out of being heard"),
    Reason.BLOCKED: tr("Their authors are blocked"),
    Reason.EXPIRED: tr("These are older than memory.retention"),
    Reason.BOT: tr("Bots wrote these"),
    Reason.COMMAND: tr("These are commands to the bot"),
    Reason.NO_TEXT: tr("These have no text, and files are not imported"),
    Omission.NOTICE: tr("These are notices, such as joins and pins"),
    Omission.BROADCAST: tr("These are in Telegram channels, and only groups are imported"),
    Omission.UNLISTED: tr("These are in folders that the export's lists of channels do not name"),
}
_FOREIGN_FILES = tr("These files are not part of the export")
_FILES_NAMED = 10


@dataclass(frozen=True, kw_only=True)
class Request:
    """What the operator has asked for.

    Attributes:
        learn: Have the bot learn from the history, once the cost is agreed to.
        agreed: The cost is agreed to already.
    """

    platform: str
    source: Path
    workspace: str = ""
    dry_run: bool = False
    learn: bool = False
    agreed: bool = False
    as_json: bool = False


def run(home: Home, request: Request) -> int:
    """Import an export, and return the exit status.

    Raises:
        UnreadableFile: The export is damaged or is none. Nothing has been stored.
    """
    command = _Import(home, request)
    with open_export(_whole_export(request)) as files:
        with _progress_bar(tr("Checking"), total=None) as advance:
            reader = importer.READERS[request.platform](files, command.reader_options())
            contents = importer.check(reader, advance)
        asyncio.run(command.store(reader, contents))
    command.print_report()
    if request.learn and not request.dry_run and command.is_agreed():
        asyncio.run(command.begin_learning())
    command.print_json()
    return 0


class _Import:
    """One run of the command. Its prompts stay outside the event loop, where Ctrl-C works."""

    def __init__(self, home: Home, request: Request) -> None:
        self._home = home
        self._request = request
        self._config = load_config(home)
        self._secrets = load_secrets(home)
        self._report = ImportReport(source=request.source, dry_run=request.dry_run)
        self._details: Json = {}
        self._places: set[Place] = set()
        self._estimate: Estimate | None = None

    def reader_options(self) -> ReaderOptions:
        workspace = self._request.workspace
        if workspace and not re.fullmatch(
            registry.describe("slack").workspace_id_pattern, workspace
        ):
            raise ConfigError(tr("--workspace takes a Slack workspace's id, such as T01AB23CD."))
        bot_id, _, _ = self._secrets.named().get("TELEGRAM_BOT_TOKEN", "").partition(":")
        return ReaderOptions(menu=MENU, bot_id=bot_id, workspace=workspace)

    async def store(self, reader: ExportReader, contents: Contents) -> None:
        config = self._config
        channels = list(contents.channels.values())
        pooled = [chat for chat in channels if places.pool_of(chat, config)]
        public = await pools.find_public(pooled, config, self._secrets)
        dry_run = self._request.dry_run
        async with open_destination(self._home, dry_run=dry_run) as archive:
            with _progress_bar(tr("Importing"), total=contents.messages) as advance:
                outcome = await importer.store(
                    reader, archive, config, public=public, dry_run=dry_run, advance=advance
                )
            if not dry_run:
                await archive.write(openness.record_imported, channels)
            self._report_counts(reader, contents, outcome)
            self._report_readers(channels, kept_apart=_not_among(pooled, public))
            if self._request.learn:
                await self._estimate_learning(archive, channels, outcome)

    def is_agreed(self) -> bool:
        """Say whether the operator agrees to the cost, and ask if somebody is there to answer."""
        if not (self._estimate and self._estimate.sessions):
            return False
        if self._request.agreed:
            return True
        if sys.stdin.isatty() and not self._request.as_json:
            with contextlib.suppress(EOFError):
                if is_yes(input(localize(tr("Go ahead? [y/N] ")))):
                    return True
        self._tell(tr("Nothing is learnt yet. To agree, import again with --learn --yes."))
        return False

    async def begin_learning(self) -> None:
        async with open_destination(self._home, dry_run=False) as archive:
            await learning.begin(archive, self._places)
        self._details["learning"]["started"] = True
        self._tell(tr("The bot learns from it in the background, starting within five minutes."))

    def print_report(self) -> None:
        if not self._request.as_json:
            import_report.print_lines(self._report)
        if self._estimate:
            self._tell(self._describe_cost(self._estimate))

    def print_json(self) -> None:
        if self._request.as_json:
            print(json.dumps(import_report.to_json(self._report) | self._details, indent=2))

    def _tell(self, text: str) -> None:
        say(text, file=sys.stderr if self._request.as_json else sys.stdout)

    def _report_counts(self, reader: ExportReader, contents: Contents, outcome: Outcome) -> None:
        report = self._report
        report.imported[MESSAGES] = outcome.stored
        left_out: Counter[Omission | Reason] = Counter(contents.skipped)
        left_out.update(outcome.left_out)
        if reader.direct_chats:
            chats = compose("{items} ({count:,})", items=tr("chats"), count=reader.direct_chats)
            report.skipped[_EXPLANATIONS[Reason.DIRECT]] = [chats]
        for reason, count in (+left_out).most_common():
            counted = compose("{items} ({count:,})", items=tr("messages"), count=count)
            report.skipped.setdefault(_EXPLANATIONS[reason], []).append(counted)
        if foreign := [str(file.path) for file in reader.foreign_files]:
            if more := len(foreign[_FILES_NAMED:]):
                foreign[_FILES_NAMED:] = [tr("and {count:,} more", count=more)]
            report.skipped[_FOREIGN_FILES] = foreign
        report.notices += reader.notices
        self._details["chats"] = list(contents.channels)
        self._details["direct_chats"] = reader.direct_chats
        self._details["left_out"] = dict(+left_out)

    def _report_readers(self, channels: list[Chat], *, kept_apart: list[Chat]) -> None:
        notices = self._report.notices
        spaces = sorted({Space.of(chat) for chat in channels})
        if apart := [space.name for space in spaces if not community_of(space, self._config)]:
            notices.append(
                tr(
                    "Each chat's history is read only in that chat, since no community has "
                    "{spaces}. To share it, send /community there.",
                    spaces=", ".join(apart),
                )
            )
        if kept_apart:
            notices.append(
                tr(
                    "These channels are in `places`, but are not known to be public, so their "
                    "history stays out of the pool: {channels}.",
                    channels=", ".join(chat.title for chat in kept_apart),
                )
            )

    async def _estimate_learning(
        self, archive: Database, channels: list[Chat], outcome: Outcome
    ) -> None:
        self._places = await learning.places_of(archive, channels)
        unstored = outcome if self._request.dry_run else None
        self._estimate = await learning.estimate(archive, self._config, self._places, unstored)
        self._details["learning"] = {
            **self._estimate._asdict(),
            "honcho": has_honcho(self._config, self._secrets),
            "started": False,
        }

    def _describe_cost(self, estimate: Estimate) -> str:
        if not estimate.sessions:
            return tr("There is nothing left to learn from these chats.")
        lines: list[str] = [
            tr(
                "To learn from {messages:,} messages, {model} would summarise {sessions:,} "
                "sessions, for up to about ${cost:,.2f}.",
                messages=estimate.messages,
                sessions=estimate.sessions,
                model=self._config.model.utility,
                cost=estimate.cost,
            )
        ]
        if pricing.price_of(self._config.model.utility, self._config.model) is None:
            lines.append(pricing.describe_unknown(self._config.model.utility))
        if has_honcho(self._config, self._secrets):
            lines.append(tr("They would also be sent to Honcho, which may bill them on top."))
        return join(" ", lines)


def _whole_export(request: Request) -> Path:
    """Take a Slack export's list of channels for the folder that it is in."""
    source = request.source
    is_slack_list = request.platform == "slack" and source.name.lower() == "channels.json"
    return source.parent if is_slack_list and source.is_file() else source


def _not_among(channels: list[Chat], public: set[Place]) -> list[Chat]:
    return [chat for chat in channels if places.channel_place(chat) not in public]


@contextlib.contextmanager
def _progress_bar(description: str, *, total: int | None) -> Iterator[Advance]:
    progress = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=total is None,
    )
    with progress:
        task = progress.add_task(localize(description), total=total)
        yield lambda count: progress.advance(task, count)

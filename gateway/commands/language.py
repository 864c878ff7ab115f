"""/language."""

from common import languages
from common.i18n import compose, in_language, tr
from gateway.commands.context import CommandContext
from gateway.commands.layout import bullets, paragraphs


async def language(context: CommandContext) -> str:
    """Show the languages, choose one, or go back to the app's."""
    service = context.services.languages
    if not context.arguments:
        return paragraphs(_describe(await service.current(context.actor)), _list_choices())
    if context.arguments.lower() in (languages.AUTO, "off", "none"):
        chosen = await service.clear(context.actor)
    else:
        chosen = await service.choose(context.actor, context.arguments)
    return in_language(_describe(chosen), chosen)  # the request began in the former language


def _describe(language: str) -> str:
    return tr("My own messages to you are in {language}.", language=languages.name_of(language))


def _list_choices() -> str:
    choices = [
        compose("`/language {code}`: {name}", code=code, name=languages.name_of(code))
        for code in languages.available()
    ]
    return bullets([*choices, tr("`/language auto`: the language of your app")])

"""Every page on a phone, in each language, with hostile text wherever people can put some."""

import re

from gateway.dashboard.pages.registry import PAGES
from tests.gateway.communities.server import TOBIN
from tests.gateway.dashboard.asking import voted_down
from tests.gateway.moderation.test_tasks import remind
from tests.world import ADMIN

PHONE = {"width": 390, "height": 844}
HOSTILE = "</textarea>'\"><img id=z src=/z>{{7*7}}\u202eשלום" + "W" * 60
ADDRESSES = [*(page.path for page in PAGES), "/questions?view=answers", "/people?show=blocked"]
PEOPLES_WORDS = ".words, bdi, code, pre, textarea"
NAMES = "Rapport|Discord|Telegram|Slack|Claude|UTC|concise|teacher|reviewer|coach|pirate|garden"
UNNAMED_CONTROL = re.compile(
    r"^\s*- (?:button|link|textbox|searchbox|combobox|checkbox|radio|img)(?: \[.*\])?(?::.*)?$",
    re.MULTILINE,
)

FIXED_TEXTS = """(peoplesWords) => {
  const texts = [document.title];
  for (const element of document.body.querySelectorAll("*")) {
    for (const name of ["aria-label", "placeholder", "title", "alt"])
      texts.push(element.getAttribute(name) ?? "");
    if (!element.closest(peoplesWords))
      for (const node of element.childNodes)
        if (node.nodeType === Node.TEXT_NODE) texts.push(node.data);
  }
  return texts;
}"""


async def plant_hostile_text(town):
    town.chat.titles = {"general": HOSTILE, "dev": HOSTILE + "2"}
    await town.chat.readers_changed()
    await voted_down(town, TOBIN, HOSTILE, HOSTILE, "dev")
    await remind(town, TOBIN, HOSTILE, "dev")
    await town.say(TOBIN, HOSTILE, "dev", name=HOSTILE)
    await town.say(109, HOSTILE, "dev", name=HOSTILE)
    await town.say(ADMIN, "/block 109 here", "general")
    await town.say(ADMIN, f"/answer {HOSTILE}? {HOSTILE}", "general", name=HOSTILE)
    await town.say(ADMIN, f"/profile {HOSTILE}")
    for group in (None, "general"):
        await town.use(ADMIN, group, "memory", action="add", content=HOSTILE)


def english_in(texts):
    """Return the texts with two English words in a row, or with one and nothing else."""
    fixed = [re.sub(NAMES, "", text).strip() for text in texts if "WWW" not in text]
    english = re.compile(r"[A-Za-z]{2,} [a-z]{2,}|^[A-Za-z][a-z]+[.:?…]?$")
    return [text for text in fixed if english.search(text)]


async def faults_of(tab, language):
    await tab.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    width = await tab.locator("html").evaluate("page => page.scrollWidth")
    faults = [f"{width} pixels wide"] * (width > PHONE["width"])
    faults += UNNAMED_CONTROL.findall(await tab.locator("body").aria_snapshot())
    faults += ["markup got through"] * await tab.locator("#z").count()
    english = english_in(await tab.evaluate(FIXED_TEXTS, PEOPLES_WORDS))
    if language == "en":
        assert english
        return faults
    return faults + english


async def test_every_page_fits_names_its_controls_and_is_translated(site, visit):
    await plant_hostile_text(site.server)
    faults = {}
    for language in ("en", "ja", "zh-CN"):
        tab = await visit(ADMIN, "general", viewport=PHONE, locale=language)
        for address in ADDRESSES:
            await tab.goto(address)
            assert "<img id=z" in await tab.locator("main").text_content(), address
            if found := await faults_of(tab, language):
                faults[language, address] = sorted(set(found))
    assert not faults, "\n".join(map(str, faults.items()))

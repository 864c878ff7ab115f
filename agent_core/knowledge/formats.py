"""Turns a file's bytes into a title and passages. Each converter is imported when it is needed."""

import io
from collections.abc import Callable
from pathlib import PurePosixPath
from urllib.parse import unquote

from agent_core.archive import passages
from agent_core.archive.passages import Content
from agent_core.knowledge.errors import UnreadablePage
from agent_core.knowledge.splitting import Page, split_markdown, split_plain
from agent_core.text import strip_unstorable
from common import files
from common.i18n import tr

MAX_FILE_BYTES = 50_000_000
MAX_CHARACTERS = 5_000_000  # of one file's text: about 2,000 printed pages

NOT_A_DOCUMENT = tr("It is not a kind of file that Rapport reads. Save it as text or as PDF.")
NO_TEXT = tr("It has no text. Write some, or delete it.")


def is_document(suffix: str) -> bool:
    """Say whether a file with this suffix, such as `.pdf`, is of a kind that can be read."""
    return suffix.lower() in _READERS


def check_size(size: int) -> None:
    """Raise UnreadablePage for a file of too many bytes."""
    if size > MAX_FILE_BYTES:
        raise UnreadablePage(
            tr("It is over {size:g} MB. Split it, or shrink it.", size=MAX_FILE_BYTES / 1e6)
        )


def read_page(path: str, suffix: str, raw: bytes) -> Content:
    """Return a file's content. One that names no title is given its name.

    Raises:
        UnreadablePage: It is damaged, too big, or has no text.
    """
    reader = _READERS.get(suffix.lower())
    if reader is None:
        raise UnreadablePage(NOT_A_DOCUMENT)
    try:
        page = reader(raw)
    except RecursionError:
        raise UnreadablePage(tr("Its markup is nested too deeply. Save it as text.")) from None
    if not page.passages:
        raise UnreadablePage(NO_TEXT)
    if len(page.passages) > passages.MAX_PER_DOCUMENT:
        raise _too_long()
    title = page.title or strip_unstorable(unquote(PurePosixPath(path).stem))
    return passages.make_content(path, title, page.passages)._replace(warning=page.warning)


def _read_markdown(raw: bytes) -> Page:
    return _split(_decode(raw))


def _read_text(raw: bytes) -> Page:
    return Page("", split_plain(_checked(_decode(raw))))


def _read_html(raw: bytes) -> Page:
    from agent_core.knowledge import markup

    title, markdown = markup.html_to_markdown(_decode(raw))
    page = _split(markdown)
    return page._replace(title=page.title or strip_unstorable(title))


def _read_rst(raw: bytes) -> Page:
    from agent_core.knowledge import markup

    return _split(markup.rst_to_markdown(_checked(_decode(raw))))


def _read_csv(raw: bytes) -> Page:
    return _read_office_or_pdf(_decode(raw).encode(), is_csv=True)


def _read_office_or_pdf(raw: bytes, *, is_csv: bool = False) -> Page:
    import anydoc

    try:
        # The bytes tell the format, but for CSV. With "reject", no file leaves this machine.
        return _split(anydoc.to_markdown_bytes(raw, "csv" if is_csv else None, ocr="reject"))
    except anydoc.EncryptedError:
        raise UnreadablePage(tr("It has a password. Save a copy without one.")) from None
    except anydoc.NeedsOcrError as error:
        return _read_without_scans(raw, scanned=error.pages, total=error.page_count)
    except anydoc.ResourceLimitError:
        raise UnreadablePage(tr("It unpacks to too much. Split it.")) from None
    except anydoc.ConvertError as error:
        raise UnreadablePage(
            tr("It is damaged ({cause}). Save it again from its program.", cause=error)
        ) from None


def _read_without_scans(pdf: bytes, *, scanned: list[int], total: int) -> Page:
    """The converter refuses a whole PDF for one page with no text, such as a cover."""
    import pypdf

    if len(scanned) >= total:
        raise UnreadablePage(tr("It is a scan with no text. Run it through OCR."))
    rest = pypdf.PdfWriter(clone_from=io.BytesIO(pdf))
    for number in sorted(scanned, reverse=True):
        rest.remove_page(number - 1)
    saved = io.BytesIO()
    rest.write(saved)
    warning = tr(
        "{scanned} of its {total} pages are pictures, and only the others were read. Run it "
        "through OCR if they hold text.",
        scanned=len(scanned),
        total=total,
    )
    return _read_office_or_pdf(saved.getvalue())._replace(warning=str(warning))


def _decode(raw: bytes) -> str:
    try:
        return files.decode(raw)
    except UnicodeError:
        raise UnreadablePage(tr("It is not text. Save it as UTF-8.")) from None


def _split(markdown: str) -> Page:
    return split_markdown(_checked(files.normalise_text(strip_unstorable(markdown))))


def _checked(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise _too_long()
    return text


def _too_long() -> UnreadablePage:
    return UnreadablePage(
        tr("Its text is too long: {limit:,} characters at most. Split it.", limit=MAX_CHARACTERS)
    )


_OFFICE_SUFFIXES = """
    .pdf .doc .docx .docm .odt .rtf .epub .ppt .pptx .pptm .ppsx .odp .xls .xlsx .xlsm .ods
""".split()  # noqa: SIM905
_READERS: dict[str, Callable[[bytes], Page]] = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], _read_markdown),
    **dict.fromkeys(["", ".txt", ".text", ".adoc", ".org"], _read_text),
    **dict.fromkeys([".html", ".htm", ".xhtml"], _read_html),
    **dict.fromkeys(_OFFICE_SUFFIXES, _read_office_or_pdf),
    ".rst": _read_rst,
    ".csv": _read_csv,
}

"""Brings each `locales/CODE.po` in line with `messages.pot`, for `make messages`.

`pybabel update` would drop the header's fields of our own, such as `X-Names`.
"""

import io
from pathlib import Path

from babel.messages.pofile import read_po, write_po

from common.languages import LOCALES


def update(path: Path, template: Path) -> None:
    """Add an empty entry for each new message, and drop those of messages that are gone."""
    source = path.read_text(encoding="utf-8")
    header, _, _ = source.partition("\n\n")
    catalogue = read_po(io.StringIO(source))
    with template.open("rb") as file:
        catalogue.update(read_po(file), no_fuzzy_matching=True)

    entries = io.BytesIO()
    write_po(entries, catalogue, width=0, omit_header=True, ignore_obsolete=True)
    path.write_text(f"{header.rstrip()}\n\n{entries.getvalue().decode()}", encoding="utf-8")


if __name__ == "__main__":
    for translation in LOCALES.glob("*.po"):
        update(translation, LOCALES / "messages.pot")

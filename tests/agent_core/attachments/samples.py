"""Files as people send them, made on the spot."""

import io
import random
import zipfile

import pillow_heif
import pypdf
from PIL import ExifTags, Image

from tests.agent_core.knowledge.shelf import pdf_file

OFFICE = "http://schemas.openxmlformats.org"
RELATION = f"{OFFICE}/officeDocument/2006/relationships"


def picture(file_format, size=(60, 40), orientation=1, mode="RGB", **options):
    """Its top left quarter is red as it is stored, and the rest is blue."""
    pillow_heif.register_heif_opener()
    drawn = Image.new("RGB", size, "blue")
    drawn.paste("red", (0, 0, size[0] // 2, size[1] // 2))
    if orientation != 1:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        options["exif"] = exif.tobytes()
    drawn.convert(mode).save(saved := io.BytesIO(), file_format, **options)
    return saved.getvalue()


def opened(content):
    return Image.open(io.BytesIO(content))


def paper(*pages, padding=0):
    """A PDF with a page for each text, which is heavier by `padding` bytes."""
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(pdf_file(*pages)))
    writer.add_attachment("padding", random.Random(1).randbytes(padding))
    writer.write(saved := io.BytesIO())
    return saved.getvalue()


def log(lines):
    return "".join(f"12:00:00 INFO step {number} is done\n" for number in range(lines)).encode()


def packed(parts):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in parts.items():
            package.writestr(name, content)
    return saved.getvalue()


def unpacked(content):
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        return {name: package.read(name) for name in package.namelist()}


def _relation(kind, target):
    return (
        f'<Relationships xmlns="{OFFICE}/package/2006/relationships">'
        f'<Relationship Id="r1" Type="{RELATION}/{kind}" Target="{target}"/></Relationships>'
    )


def _package(main, kind, parts):
    types = (
        f'<Types xmlns="{OFFICE}/package/2006/content-types"><Override PartName="/{main}" '
        f'ContentType="application/vnd.openxmlformats-officedocument.{kind}.main+xml"/></Types>'
    )
    root = _relation("officeDocument", main)
    return packed({"[Content_Types].xml": types, "_rels/.rels": root} | parts)


def workbook(text, number):
    spaces = f'xmlns="{OFFICE}/spreadsheetml/2006/main" xmlns:r="{RELATION}"'
    cells = f'<c r="A1" t="inlineStr"><is><t>{text}</t></is></c><c r="B1"><v>{number}</v></c>'
    parts = {
        "xl/workbook.xml": (
            f'<workbook {spaces}><sheets><sheet name="Beds" sheetId="1" r:id="r1"/></sheets>'
            "</workbook>"
        ),
        "xl/_rels/workbook.xml.rels": _relation("worksheet", "worksheets/sheet1.xml"),
        "xl/worksheets/sheet1.xml": (
            f'<worksheet {spaces}><sheetData><row r="1">{cells}</row></sheetData></worksheet>'
        ),
    }
    return _package("xl/workbook.xml", "spreadsheetml.sheet", parts)


def slides(text):
    spaces = (
        f'xmlns:p="{OFFICE}/presentationml/2006/main" xmlns:a="{OFFICE}/drawingml/2006/main" '
        f'xmlns:r="{RELATION}"'
    )
    shape = f"<p:sp><p:txBody><a:p><a:r><a:t>{text}</a:t></a:r></a:p></p:txBody></p:sp>"
    parts = {
        "ppt/presentation.xml": (
            f'<p:presentation {spaces}><p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst>'
            "</p:presentation>"
        ),
        "ppt/_rels/presentation.xml.rels": _relation("slide", "slides/slide1.xml"),
        "ppt/slides/slide1.xml": (
            f"<p:sld {spaces}><p:cSld><p:spTree>{shape}</p:spTree></p:cSld></p:sld>"
        ),
    }
    return _package("ppt/presentation.xml", "presentationml.presentation", parts)


def open_document(text):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    content = (
        f'<office:document-content xmlns:office="{space}:office:1.0" xmlns:text="{space}:text:1.0">'
        f"<office:body><office:text><text:p>{text}</text:p></office:text></office:body>"
        "</office:document-content>"
    )
    return packed({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})

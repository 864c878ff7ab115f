"""Inspects a picture, and redraws one that the model cannot take as it is.

Pillow is imported with this module, so import that only when there is a picture.
"""

import io
from typing import NamedTuple

from PIL import ExifTags, Image, ImageOps

MAX_SIDE = 8000  # pixels; the API refuses more
MAX_BYTES = 2_000_000  # so that a turn's ten pictures fit one request
MAX_PIXELS = 100_000_000  # a JPEG may have more, since it is not decoded whole
REDRAWN_SIDE = 2576  # Claude scales any longer side down to this

_FORMATS_OF_THE_API = ("JPEG", "PNG", "GIF", "WEBP")
_FORMATS = (*_FORMATS_OF_THE_API, "AVIF", "HEIF", "TIFF", "BMP", "ICO", "JPEG2000")
_PHOTO_FORMATS = ("JPEG", "MPO", "HEIF", "AVIF")
_JPEG_QUALITIES = (88, 70, 45, 20)

Image.MAX_IMAGE_PIXELS = None  # `redraw` has a limit of its own, and nothing else decodes


class TooManyPixels(Exception):
    """A picture would unpack to more than `MAX_PIXELS`."""


class Header(NamedTuple):
    """What can be known of a picture without decoding it."""

    needs_redrawing: bool
    has_more_frames: bool


class Redrawn(NamedTuple):
    """A picture that the API takes, and what is known of the one from which it was made."""

    content: bytes
    media_type: str
    was_oversized: bool
    has_more_frames: bool


def inspect(raw: bytes) -> Header:
    """Read the header of a picture in one of the API's own formats."""
    is_heavy = len(raw) > MAX_BYTES
    try:
        with Image.open(io.BytesIO(raw), formats=_FORMATS_OF_THE_API) as picture:
            # Claude reads no metadata, and so would see a phone's photo on its side.
            exif = Image.Exif()
            exif.load(picture.info.get("exif", b""))  # `getexif` would decode a PNG
            is_turned = exif.get(ExifTags.Base.Orientation, 1) != 1
            is_oversized = max(picture.size) > MAX_SIDE
            return Header(is_heavy or is_turned or is_oversized, _has_more_frames(picture))
    except Exception:  # noqa: BLE001  Pillow raises all sorts on a damaged file
        # Whether the picture can be read is then the model's to say.
        return Header(needs_redrawing=is_heavy, has_more_frames=False)


def redraw(raw: bytes) -> Redrawn:
    """Return a picture upright, scaled down, and as PNG or JPEG. It may take much memory."""
    import pillow_heif

    pillow_heif.register_heif_opener()
    original = Image.open(io.BytesIO(raw), formats=_FORMATS)
    was_oversized = max(original.size) > MAX_SIDE
    has_more_frames = _has_more_frames(original)
    is_photo = original.format in _PHOTO_FORMATS

    original.draft("RGB", (REDRAWN_SIDE, REDRAWN_SIDE))  # a JPEG is then decoded at a smaller size
    if original.width * original.height > MAX_PIXELS:
        raise TooManyPixels
    picture = _scaled(original)

    if not is_photo and len(png := _saved(picture, "PNG")) <= MAX_BYTES:
        return Redrawn(png, "image/png", was_oversized, has_more_frames)
    opaque = _on_white(picture)
    for quality in _JPEG_QUALITIES:
        jpeg = _saved(opaque, "JPEG", quality=quality)
        if len(jpeg) <= MAX_BYTES:
            break
    return Redrawn(jpeg, "image/jpeg", was_oversized, has_more_frames)


def _has_more_frames(picture: Image.Image) -> bool:
    # A photo's other frames are its depth map, its preview and the like.
    return picture.format not in _PHOTO_FORMATS and getattr(picture, "is_animated", False)


def _scaled(picture: Image.Image) -> Image.Image:
    picture.load()  # which turns a TIFF upright by itself
    if picture.mode.startswith("I;16"):  # converting would clip the shades, and not scale them
        picture = picture.convert("I").point(lambda shade: shade / 256)
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    if picture.mode != mode:
        picture = picture.convert(mode)
    picture.thumbnail((REDRAWN_SIDE, REDRAWN_SIDE), Image.Resampling.LANCZOS)
    return ImageOps.exif_transpose(picture)


def _on_white(picture: Image.Image) -> Image.Image:
    if picture.mode != "RGBA":
        return picture
    background = Image.new("RGBA", picture.size, "white")
    return Image.alpha_composite(background, picture).convert("RGB")


def _saved(picture: Image.Image, file_format: str, **options: int) -> bytes:
    saved = io.BytesIO()
    picture.save(saved, file_format, icc_profile=None, exif=b"", **options)
    return saved.getvalue()

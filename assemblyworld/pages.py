"""The stored images of a reference."""

import io
import warnings

from PIL import Image

from assembly_suite.errors import InputError
from assemblyworld.limits import MAX_PAGE_PIXELS
from assemblyworld.task import Page


def read_page(content: bytes, origin: object) -> Page:
    kind = str(open_page(content, origin).format).lower()
    return Page(content, "image/jpeg" if kind == "mpo" else f"image/{kind}")  # cameras write MPO


def open_page(content: bytes, origin: object) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow's own limit is higher than ours
            image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP"])
        if image.width * image.height > MAX_PAGE_PIXELS:
            raise Image.DecompressionBombError
        image.load()
    except Image.DecompressionBombError:
        raise InputError(
            f"{origin}: is over the limit of {MAX_PAGE_PIXELS:,} pixels. Scale it down."
        ) from None
    except Exception:  # Pillow's decoders raise many kinds
        raise InputError(f"{origin}: is not a whole PNG, JPEG or WebP image.") from None
    return image

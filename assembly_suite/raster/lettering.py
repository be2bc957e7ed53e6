"""The one typeface of all pictures. Pillow brings it, so it is the same on every machine."""

import functools

from PIL import ImageFont


@functools.cache
def font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(1, pixels))

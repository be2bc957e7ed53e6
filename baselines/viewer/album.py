"""The pictures of a page, each kept once however often it is shown."""

import base64
import hashlib
import io

from PIL import Image

from baselines.viewer.narrator import Pixels

LARGEST_SIDE = 1024  # of an image in a reply


class Album:
    def __init__(self) -> None:
        self.addresses: list[str] = []  # data: URLs
        self.size = 0
        self._numbers: dict[bytes, int] = {}

    def add_drawing(self, pixels: Pixels) -> int:
        """Drawings have flat colours, so that lossless is as small as lossy."""
        key = hashlib.sha256(pixels.tobytes()).digest()
        if key not in self._numbers:
            self._keep(key, Image.fromarray(pixels), lossless=True, quality=25, method=1)
        return self._numbers[key]

    def add_file(self, data: str) -> int:
        """The base64 `data` of an image in a reply, which may be a large photograph."""
        key = hashlib.sha256(data.encode()).digest()
        if key not in self._numbers:
            image = Image.open(io.BytesIO(base64.b64decode(data))).convert("RGBA")
            image.thumbnail((LARGEST_SIDE, LARGEST_SIDE))
            self._keep(key, image, quality=85, method=2)
        return self._numbers[key]

    def _keep(self, key: bytes, image: Image.Image, **settings: int) -> None:
        file = io.BytesIO()
        image.save(file, "WEBP", **settings)
        self._numbers[key] = len(self.addresses)
        self.addresses.append(
            "data:image/webp;base64," + base64.b64encode(file.getvalue()).decode()
        )
        self.size += len(self.addresses[-1])

"""Collect pictures into a GIF."""

from pathlib import Path

from PIL import Image

from assembly_suite.writing import atomic_file

MAX_PIXELS = 500_000_000  # over all frames, at a byte each


class Animation:
    def __init__(self, frames_per_second: int) -> None:
        self._milliseconds = round(1000 / frames_per_second)
        self.frames: list[Image.Image] = []

    @property
    def is_full(self) -> bool:
        return bool(self.frames) and (
            len(self.frames) * self.frames[0].width * self.frames[0].height >= MAX_PIXELS
        )

    def add(self, picture: Image.Image) -> None:
        self.frames.append(picture.quantize(128, Image.Quantize.FASTOCTREE))

    def save(self, path: Path, overwrite: bool = False) -> None:
        first, *rest = self.frames
        with atomic_file(path, overwrite) as file:
            first.save(
                file, "GIF", save_all=True, append_images=rest, duration=self._milliseconds, loop=0
            )

"""Collect pictures into a GIF."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from assembly_suite.errors import InputError
from assembly_suite.writing import atomic_file

MAX_PIXELS = 500_000_000  # over all frames, at a byte each


class Animation:
    """The frames of a GIF, held with a palette to save memory."""

    def __init__(self, frames_per_second: int) -> None:
        self._milliseconds = round(1000 / frames_per_second)
        self.frames: list[Image.Image] = []

    @property
    def is_full(self) -> bool:
        """Whether the frames have reached `MAX_PIXELS`."""
        return bool(self.frames) and (
            len(self.frames) * self.frames[0].width * self.frames[0].height >= MAX_PIXELS
        )

    def add(self, picture: Image.Image) -> None:
        """Append a frame."""
        self.frames.append(picture.quantize(128, Image.Quantize.FASTOCTREE))

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Write the GIF, which loops for ever."""
        first, *rest = self.frames
        with atomic_file(path, overwrite) as file:
            first.save(
                file, "GIF", save_all=True, append_images=rest, duration=self._milliseconds, loop=0
            )


def require_gif(path: Path) -> None:
    """Refuse a `--video` path that is not a GIF's."""
    if path.suffix.lower() != ".gif":
        raise InputError(f"--video: {path} must end in .gif.")


def animate(frames: Iterable[NDArray[np.uint8]], frames_per_second: int) -> Animation:
    """Collect frames into an animation that rests for a second on the last."""
    animation = Animation(frames_per_second)
    for frame in frames:
        if not animation.is_full:
            animation.add(Image.fromarray(frame))
    animation.frames += animation.frames[-1:] * frames_per_second
    return animation

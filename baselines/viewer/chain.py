"""An episode of CHAIN."""

from typing import Any

from assembly_suite.recording import Recording, restart
from baselines.viewer.narrator import PICTURE_SIZE, Figures, Narrator, Pixels
from chain_env.interlock.env import InterlockEnv
from chain_env.stacking.env import StackingEnv


class ChainNarrator(Narrator):
    def __init__(self, recording: Recording, **keywords: Any) -> None:
        self.env = restart(recording, image_size=PICTURE_SIZE, **keywords)
        self._door: StackingEnv | InterlockEnv = self.env.unwrapped
        # A recording of version 1 may need more steps than it was given.
        self._task = restart(Recording(recording.header), **keywords).get_wrapper_attr(
            "instructions"
        )

    def task(self) -> str:
        return str(self._task)

    def picture(self) -> Pixels:
        return self._door.picture()

    def figures(self) -> Figures:
        metrics = self._door.metrics()
        return {key: metrics.pop(key) for key in ("progress", "solved")} | metrics

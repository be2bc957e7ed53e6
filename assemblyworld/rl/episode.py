"""One attempt at one task, through either door."""

import time
from typing import Any

from assembly_suite.recording import Entry, plain, without_images
from assembly_suite.tools import Reply
from assemblyworld.references import Reference
from assemblyworld.rl.actions import Hand
from assemblyworld.rl.reward import progress
from assemblyworld.scene import Scene, call_tool
from assemblyworld.scene.drawing import Style


class Episode:
    def __init__(self, scene: Scene, reference: Reference, style: Style, max_parts: int) -> None:
        self.scene, self.reference, self._style = scene, reference, style
        self.hand = Hand(scene, max_parts)
        self.steps = 0
        self.progress = progress(scene)  # as of the last step
        self._measured = scene.poses
        self.calls: list[tuple[Any, Any, Reply, float]] = []
        self._failed_calls = 0
        self._start = time.time()

    @property
    def refused(self) -> int:
        return self.hand.refused + self._failed_calls

    def call(self, name: object, arguments: object) -> Reply:
        """The call made is the one recorded: a copy, in JSON's types."""
        return self._carry_out(plain(name), plain(arguments))

    def step(self, action: list[float]) -> float:
        """Carry out a checked action, and return the gain in progress."""
        if call := self.hand.act(action):
            self._carry_out(*call)
        self.steps += 1
        before = self.progress
        if self.scene.poses is not self._measured:  # an edit replaces the array
            self.progress, self._measured = progress(self.scene), self.scene.poses
        return self.progress - before

    def entries(self) -> tuple[Entry, ...]:
        return tuple(
            Entry(name=name, arguments=arguments, reply=reply, time=round(seconds, 3))
            for name, arguments, reply, seconds in self.calls
        )

    def _carry_out(self, name: object, arguments: object) -> Reply:
        reply = call_tool(self.scene, name, arguments, self.reference, self._style)
        self._failed_calls += "error" in reply
        seconds = max(time.time() - self._start, 0)  # the clock may have been set back
        self.calls.append((name, arguments, without_images(reply), seconds))
        return reply

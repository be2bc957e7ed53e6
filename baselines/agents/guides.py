"""What a model is told and shown in each family, and the budgets that its paper sets."""

import base64
import copy
import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple

import numpy as np

from assembly_suite.recording.ledger import Claim
from assembly_suite.tools import Arguments, Reply, Tool, Toolbox
from baselines.agents.pictures import Picture, leading_pages


class Answer(NamedTuple):
    text: str
    pictures: tuple[Picture, ...] = ()
    is_error: bool = False


class GiveUp(Arguments):
    """End the episode with the puzzle unsolved. A solved puzzle ends it by itself."""


class Finish(Arguments):
    """End the episode, and say how it went. What you say does not change the score."""

    status: Claim
    summary: str = ""
    checked_connections: tuple[str, ...] = ()
    uncertainties: tuple[str, ...] = ()


class Guide(ABC):
    """Stands between one episode's environment and the model."""

    finish: ClassVar[type[Arguments]]
    images: ClassVar[int]
    token_budget: ClassVar[int | None] = None
    minutes: ClassVar[float | None] = None
    turn_is_one_step: ClassVar[bool] = True  # or else each of its calls is one
    max_steps: int | None = None
    is_solved = False  # as far as the model may know

    def __init__(self, door: Any) -> None:
        self._door = door
        self.tools: list[Tool] = self.tools_of(door)

    @classmethod
    def tools_of(cls, door: Any) -> list[Tool]:
        return [*door.tools, *Toolbox(finish=cls.finish).describe()]

    @abstractmethod
    def task(self) -> str: ...

    @abstractmethod
    def answer(self, name: str, arguments: Any, reply: Reply) -> Answer:
        """What the model gets of a reply."""

    def references(self, most_bytes: int) -> Answer:
        """The pages that come with the task, and where to find any that do not fit."""
        return Answer("")

    def situation(self) -> str:
        """What the model is told of the state after each turn."""
        return ""


class WorldGuide(Guide):
    finish = Finish
    images = 8  # the paper leaves this to each agent
    minutes = 60

    def task(self) -> str:
        return f"{self._door.instructions}\n\nGive that closing object as the arguments of finish."

    def references(self, most_bytes: int) -> Answer:
        pages = self._door.episode.reference
        shown = leading_pages((page.data for page in pages), most_bytes)
        rest = f"Pages 1 to {len(shown)} follow. Call read_manual_page for the others."
        return Answer(rest if len(shown) < len(pages) else "", shown)

    def answer(self, name: str, arguments: Any, reply: Reply) -> Answer:
        images = (block for block in reply.get("content", ()) if block["type"] == "image")
        rest = {key: value for key, value in reply.items() if key != "content"}
        pictures = tuple(Picture.of(base64.b64decode(block["data"])) for block in images)
        return Answer(json.dumps(rest or {"status": "completed"}), pictures, "error" in reply)


class PuzzleGuide(Guide):
    """Shapes reach the model as pictures only, and of a reply it gets the status and message."""

    finish = GiveUp
    token_budget = 1_000_000

    def __init__(self, door: Any) -> None:
        super().__init__(door)
        self.max_steps = door.max_steps

    def task(self) -> str:
        # The environment counts calls as steps. What a step is here depends on who asks.
        lines = self._door.instructions.splitlines()
        return "\n".join(line for line in lines if not line.startswith("You have "))

    def answer(self, name: str, arguments: Any, reply: Reply) -> Answer:
        if reply["status"] == "success":
            self._follow(name, arguments, reply)
        return Answer(f"{reply['status']}: {reply['message']}", (), reply["status"] != "success")

    def picture(self) -> Picture:
        return Picture.from_pixels(self._door.picture())

    @abstractmethod
    def _follow(self, name: str, arguments: Mapping[str, Any], reply: Reply) -> None: ...

    def _peek(self, tool: str) -> Any:
        """Ask a copy, since a call costs a step."""
        return copy.deepcopy(self._door).call(tool)


class StackingGuide(PuzzleGuide):
    images = 3

    def __init__(self, door: Any) -> None:
        super().__init__(door)
        self._ids: list[str] = sorted(self._peek("state")["state"]["unplaced_pieces"], key=int)
        self._placed: dict[str, str] = {}

    def situation(self) -> str:
        placed = [f'"{key}" {self._placed[key]}' for key in self._ids if key in self._placed]
        loose = [f'"{key}"' for key in self._ids if key not in self._placed]
        return (
            f"In the box ({len(placed)}): {'; '.join(placed) or 'none'}.\n"
            f"Loose ({len(loose)}): {', '.join(loose) or 'none'}."
        )

    def _follow(self, name: str, arguments: Mapping[str, Any], reply: Reply) -> None:
        if name == "place":
            centroid = np.array(arguments["cells"], float).mean(axis=0).round(2).tolist()
            rotation = reply["transform"]["rotation"]
            self._placed[arguments["piece_id"]] = f"with centroid {centroid}, rotation {rotation}"
        elif name == "pickup":
            del self._placed[arguments["piece_id"]]
        self.is_solved = len(self._placed) == len(self._ids)


class InterlockGuide(PuzzleGuide):
    images = 5
    turn_is_one_step = False  # a hundred blind moves would open most locks

    def __init__(self, door: Any) -> None:
        super().__init__(door)
        self._follow("get_state", {}, self._peek("get_state"))

    def situation(self) -> str:
        return "\n".join(
            f"Piece {piece['id']}: position {list(piece['pos'].values())}, rotation {piece['rot']}"
            + (", done." if piece["is_finished"] else ".")
            for piece in self._pieces
        )

    def _follow(self, name: str, arguments: Mapping[str, Any], reply: Reply) -> None:
        self._pieces, self.is_solved = reply["data"]["pieces"], reply["data"]["is_solved"]


def guide_for(env_id: str) -> type[Guide]:
    if env_id.startswith("AssemblyWorld"):
        return WorldGuide
    return StackingGuide if env_id.startswith("CHAIN-Stacking") else InterlockGuide

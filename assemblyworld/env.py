"""AssemblyWorld as a Gymnasium environment, with a second door for language models."""

from collections.abc import Mapping
from typing import Any

import gymnasium
from numpy.typing import ArrayLike

from assembly_suite import conventions
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.reading import FilePath
from assembly_suite.recording import Header, Recording, plain
from assembly_suite.tools import Reply, Tool
from assemblyworld.limits import MAX_PARTS
from assemblyworld.objects import VARIANTS, vary
from assemblyworld.references import MODES, Reference, palette_for
from assemblyworld.rl import actions, sources
from assemblyworld.rl.episode import Episode
from assemblyworld.rl.observations import Observation, Observer
from assemblyworld.rl.reward import progress
from assemblyworld.scene import Scene
from assemblyworld.scene.arguments import TOOLBOX
from assemblyworld.scene.drawing import Pixels, Size, Style, draw
from assemblyworld.scene.instructions import instructions
from assemblyworld.scene.memo import per_task
from assemblyworld.scoring import Score, score_task
from assemblyworld.task import Task

USUAL_MAX_PARTS = 20
STEPS_PER_PART = 10
RENDER_SIZE = (384, 512)

_vary_once = per_task(vary)  # a distractor costs a whole object


class WorldEnv(gymnasium.Env[Any, Any]):
    """Assemble scattered parts by editing their poses. docs/assemblyworld.md has the keywords.

    `step` rewards gains in a cheap measure of progress, until the agent finishes or `max_steps`
    truncates. `call` offers the original's tools, without limit. `metrics` has the official score.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}  # noqa: RUF012 (Gymnasium's form)

    def __init__(
        self,
        domain: str | None = None,
        difficulty: str | None = None,
        *,
        task: FilePath | None = None,
        observation: str = "image",
        reference: str | None = None,
        image_size: Size = (128, 128),
        depth: bool = False,
        part_ids: bool = False,
        colours: bool | None = None,
        outlines: bool | None = None,
        variant: str | None = None,
        pool_size: int | None = None,
        pool_seed: int = 0,
        split: str = "train",
        max_parts: int | None = None,
        max_steps: int | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.metadata = dict(self.metadata)  # Gymnasium's vector envs write to it
        self.render_mode = conventions.check_render_mode(render_mode)
        self._mode = None if reference is None else require_choice("reference", reference, MODES)
        self._variant = None if variant is None else require_choice("variant", variant, VARIANTS)
        self._variant_seed = require_integer("pool_seed", pool_seed, 0)
        self._max_steps = None if max_steps is None else require_integer("max_steps", max_steps, 1)
        self._source = sources.open_source(domain, difficulty, task, pool_size, pool_seed, split)
        self._tool_style = Style(
            _flag("colours", colours, False), _flag("outlines", outlines, False)
        )
        self._observer = Observer(
            max_parts=self._rows(max_parts),
            images=require_choice("observation", observation, ("image", "state")) == "image",
            size=conventions.check_image_size(image_size),
            style=Style(colours is not False, outlines is not False, smooth=False, antialias=False),
            depth=_flag("depth", depth, False),
            part_ids=_flag("part_ids", part_ids, False),
        )
        self.observation_space, self.action_space = self._observer.space(), actions.action_space()
        self._episode: Episode | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Options: a `task` by name or an `instance` by number, and `poses` to start from."""
        given = conventions.check_options(options, ["task", "instance", "poses"])
        super().reset(seed=conventions.check_seed(seed))
        fewest_parts = 3 if self._variant == "missing" else 1
        chosen = sources.choose(self._source, given, self.np_random, fewest_parts)
        whole = sources.fetch(self._source, chosen)
        scene = Scene(self._fitting(whole), chosen.get("poses"))
        # A variant changes the parts, and leaves the reference as it was.
        mode = self._mode or whole.reference_mode or "final-image"
        palette = palette_for(whole, scene.task)
        pages, self._seen_reference = (
            Reference(whole, mode, palette if style.colours else None)
            for style in (self._tool_style, self._observer.style)
        )
        self._episode = Episode(scene, pages, self._tool_style, self._observer.max_parts)
        self._options = plain(chosen)
        return self._observe()

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        numbers, episode = actions.check_action(action), self.episode
        reward = episode.step(numbers)
        limit = self._max_steps or STEPS_PER_PART * len(episode.scene.poses)
        terminated = numbers[actions.FINISH] > actions.FINISH_ABOVE
        observation, info = self._observe()
        return observation, reward, terminated, episode.t >= limit and not terminated, info

    def render(self) -> Pixels | None:
        if self.render_mode is None:
            return None
        style = self._observer.style._replace(antialias=True)
        return draw(self.episode.scene, RENDER_SIZE, style).colour

    @property
    def tools(self) -> list[Tool]:
        return TOOLBOX.describe()

    @property
    def instructions(self) -> str:
        """A package's own text, as long as the reference is the one that it speaks of."""
        reference = self.episode.reference
        if reference.task.instruction and reference.task.reference_mode in (None, reference.mode):
            return reference.task.instruction
        return instructions(reference.mode, len(reference))

    def call(self, name: str, arguments: Mapping[str, Any] | None = None) -> Reply:
        """Carry out one call. A bad one is answered with an error, and changes nothing."""
        return self.episode.call(name, arguments)

    def score(self) -> Score:
        """The official score of the present poses, part by part. It takes seconds."""
        scene = self.episode.scene
        return score_task(scene.task, scene.poses, scene.moved)

    def metrics(self) -> dict[str, Any]:
        score, episode = self.score(), self.episode
        official = {"scd": score.scd, "pa": score.pa, "sr": score.sr, "sra": score.sra}
        counts = {"t": episode.t, "calls": len(episode.calls), "refused": episode.refused}
        return official | {"progress": progress(episode.scene), "parts": len(score.parts)} | counts

    def recording(self) -> Recording:
        """The episode so far. Actions that changed the scene appear as calls."""
        calls = self.episode.entries()
        return Recording(Header.of(self, 0, self._options), calls)

    @property
    def task_id(self) -> str:
        return self.episode.scene.task.episode_id

    @property
    def episode(self) -> Episode:
        """Privileged: `episode.scene.task` holds the meshes and the answer."""
        if self._episode is None:
            raise gymnasium.error.ResetNeeded("Call reset() first.")
        return self._episode

    def _rows(self, max_parts: int | None) -> int:
        if max_parts is not None:
            return require_integer("max_parts", max_parts, 1, MAX_PARTS + 1)
        only = len(self._source.numbered(0).parts) if self._source.is_one_object else 0
        return max(USUAL_MAX_PARTS, only) + (self._variant == "distractor")

    def _fitting(self, task: Task) -> Task:
        if self._variant is not None:
            task = _vary_once(task, self._variant, self._variant_seed)
        if len(task.parts) > self._observer.max_parts:
            raise InputError(
                f"{task.name} has {len(task.parts)} parts, and there is room for "
                f"{self._observer.max_parts}. Increase max_parts."
            )
        return task

    def _observe(self) -> tuple[Observation, dict[str, Any]]:
        episode = self.episode
        info = {"t": episode.t, "progress": episode.progress, "refused": episode.refused}
        return self._observer.observe(episode.scene, episode.hand, self._seen_reference), info


def _flag(name: str, value: object, default: bool) -> bool:
    if value is not None and not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return default if value is None else value

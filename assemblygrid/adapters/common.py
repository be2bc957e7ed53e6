"""What the three adapters share: spaces, the meaning of `reset`'s arguments, and queries."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from assembly_suite.errors import InputError
from assemblygrid.actions import ACTION_COUNT
from assemblygrid.batch.explain import ActionMeaning, explain
from assemblygrid.batch.loops import Floats, Integers, Masks
from assemblygrid.batch.metrics import Metrics, episode_metrics
from assemblygrid.batch.worlds import Batch
from assemblygrid.drawing.frame import FRAMES_PER_SECOND, draw_world

RENDER_METADATA = {"render_modes": ["rgb_array"], "render_fps": FRAMES_PER_SECOND}


def unit_box(*shape: int) -> spaces.Space[Any]:
    return spaces.Box(0.0, 1.0, shape, np.float32)


def joint_action_space(batch: Batch) -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete([ACTION_COUNT] * batch.robot_count)


def start_episodes(
    batch: Batch, which: Integers, seeds: Sequence[int | None], instances: Sequence[Any] | None
) -> None:
    """Reset the worlds `which`. `seeds` and `instances` have an entry for every world."""
    if instances is None:
        chosen = [seeds[index] for index in which]
        seeded = np.array([seed is not None for seed in chosen], bool)
        batch.start_seeds(which[seeded], [seed for seed in chosen if seed is not None])
        batch.reset(which[~seeded])
    elif any(seed is not None for seed in seeds):
        raise InputError(
            "An instance has its own seeds. Give reset a seed or an instance, not both."
        )
    else:
        batch.start_instances(which, [instances[index] for index in which])


class OneWorld:
    """The queries of an environment that holds a single world."""

    batch: Batch
    render_mode: str | None

    def state(self) -> Floats:
        """The paper's global state."""
        return self.batch.states(self.batch.everyone)[0]  # type: ignore[no-any-return]

    def action_masks(self) -> Masks:
        """A row for each robot, with 1 for each legal action."""
        return self.batch.masks()[0]  # type: ignore[no-any-return]

    def metrics(self) -> Metrics:
        """Every metric of the episode so far."""
        return episode_metrics(self.batch, 0)

    def explain(self, robot: int | str, action: int) -> ActionMeaning:
        """What an action means now, and any reason for masking it. `robot` is an index or name."""
        return explain(self.batch, 0, robot, action)

    def render(self) -> Any:
        return None if self.render_mode is None else np.array(draw_world(self.batch, 0))

    def _start_episode(self, seed: int | None, instance: int | None) -> None:
        instances = None if instance is None else [instance]
        start_episodes(self.batch, self.batch.everyone, [seed], instances)

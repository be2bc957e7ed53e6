"""AssemblyGrid as a Gymnasium environment."""

from typing import Any

import gymnasium
from numpy.typing import ArrayLike

from assembly_suite.conventions import check_options, check_render_mode, check_seed
from assembly_suite.validation import Source
from assemblygrid.adapters import common
from assemblygrid.batch.loops import Floats
from assemblygrid.batch.worlds import INFO_KEYS, Batch
from assemblygrid.description.blueprint import RecipeSources, describe

_BLANK_INFO: dict[str, Any] = dict.fromkeys([*INFO_KEYS, "action_mask"])


class GridEnv(common.OneWorld, gymnasium.Env[Floats, Any]):
    """One cell. Observations have a row for each robot, and the reward is the team's.

    Each robot picks one of 114 actions, and `info["action_mask"]` marks the legal ones. An episode
    is truncated at the horizon; in batch mode it terminates once the batch is delivered.
    """

    metadata = common.RENDER_METADATA

    def __init__(
        self,
        scenario: str | None = None,
        *,
        config: Source | None = None,
        recipes: RecipeSources | None = None,
        observation: str = "paper",
        reward: str = "legacy-shaped-v1",
        pick_order: str = "fifo",
        render_mode: str | None = None,
    ) -> None:
        self.metadata = dict(self.metadata)  # Gymnasium's vector envs write to it
        self.render_mode = check_render_mode(render_mode)
        self.batch = Batch(describe(scenario, config, recipes), 1, observation, reward, pick_order)
        self.observation_space = common.unit_box(*self.batch.observation_shape[1:])
        self.action_space = common.joint_action_space(self.batch)
        self.state_space = common.unit_box(self.batch.state_size)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats, dict[str, Any]]:
        """Start from `seed`, from `options={"instance": i}`, or else go on to the next episode."""
        seed = check_seed(seed)
        self._start_episode(seed, check_options(options, ["instance"]).get("instance"))
        super().reset(seed=seed)
        return self._observe()

    def step(self, action: ArrayLike) -> tuple[Floats, float, bool, bool, dict[str, Any]]:
        batch = self.batch
        batch.set_actions(action, (batch.robot_count,))
        batch.step(batch.everyone)
        observations, info = self._observe()
        reward, _, terminated, truncated = batch.outcomes.item(0)
        return observations, reward, terminated, truncated, info

    def _observe(self) -> tuple[Floats, dict[str, Any]]:
        observations, masks = self.batch.observe()
        info = _BLANK_INFO.copy()  # filling a dict of the right size is quicker than growing one
        info.update(zip(INFO_KEYS, self.batch.info.item(0)))  # noqa: B905 (the keyword is slow)
        info["action_mask"] = masks[0]
        return observations[0], info

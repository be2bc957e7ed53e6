"""`assembly run --recordings` for AssemblyGrid."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from assembly_suite.errors import InputError
from assembly_suite.recording import Recorder
from assemblygrid.description.blueprint import Blueprint
from baselines.commands.running import recording_paths
from baselines.evaluation import Keeper, Protocol
from baselines.policies import Policy

# Together these keep a file well below the size that can be read again.
MAX_TICKS = 100_000
MAX_ACTIONS = 10_000_000


def recording_keepers(
    env_id: str, protocol: Protocol, policies: Sequence[Policy], folder: Path, overwrite: bool
) -> dict[str, Keeper]:
    """For each policy's name, what writes its episodes to `folder/policy/instance.jsonl`."""
    config = protocol.blueprint.config
    most = min(MAX_TICKS, MAX_ACTIONS // config.robot_count)
    if config.horizon_T > most:
        raise InputError(
            f"--recordings: the limit for this cell is {most:,} ticks. Lower horizon_T."
        )
    names = [policy.name for policy in policies]
    paths = recording_paths(folder, names, protocol.instances, overwrite)
    keepers: dict[str, Keeper] = {}
    for policy in policies:
        order = protocol.order_for(policy)
        env = gymnasium.make(env_id, pick_order=order, **_cell(protocol.blueprint))
        own = {instance: paths[policy.name, instance] for instance in protocol.instances}
        keepers[policy.name] = partial(_write, env, own, overwrite)
    return keepers


def _cell(blueprint: Blueprint) -> dict[str, Any]:
    """A custom cell is written out in full, so that its recordings need no other file."""
    if blueprint.is_official:
        return {}
    recipes = [recipe.as_mapping() for recipe in blueprint.recipes]
    return {"config": blueprint.config.as_mapping(), "recipes": recipes}


def _write(
    env: gymnasium.Env[Any, Any],
    paths: Mapping[int, Path],
    overwrite: bool,
    instance: int,
    actions: NDArray[np.uint8],
) -> None:
    recorder = Recorder(env, paths[instance], options={"instance": instance}, overwrite=overwrite)
    for joint_action in actions:
        recorder.step(joint_action)

"""`assembly run --recordings` for AssemblyGrid."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from assembly_suite.errors import InputError
from assembly_suite.recording import Recorder
from assembly_suite.writing import check_destination
from assemblygrid.description.blueprint import Blueprint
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
    keepers: dict[str, Keeper] = {}
    for policy, name in zip(policies, _folder_names(policies), strict=True):
        for instance in protocol.instances:
            check_destination(_path(folder / name, instance), overwrite)
        order = protocol.order_for(policy)
        env = gymnasium.make(env_id, pick_order=order, **_cell(protocol.blueprint))
        keepers[policy.name] = partial(_write, env, folder / name, overwrite)
    return keepers


def _folder_names(policies: Sequence[Policy]) -> list[str]:
    """A policy's name may be a path, or `module:function`."""
    names = [re.sub(r"[^\w-]+", "_", policy.name).strip("_") or "policy" for policy in policies]
    if len({name.casefold() for name in names}) < len(names):
        raise InputError("--recordings: two policies would share a folder. Record them apart.")
    return names


def _path(folder: Path, instance: int) -> Path:
    return folder / f"{instance}.jsonl"


def _cell(blueprint: Blueprint) -> dict[str, Any]:
    """A custom cell is written out in full, so that its recordings need no other file."""
    if blueprint.scenario is not None:
        return {}
    recipes = [recipe.model_dump(mode="json", by_alias=True) for recipe in blueprint.recipes]
    return {"config": blueprint.config.as_mapping(), "recipes": recipes}


def _write(
    env: gymnasium.Env[Any, Any],
    folder: Path,
    overwrite: bool,
    instance: int,
    actions: NDArray[np.uint8],
) -> None:
    recorder = Recorder(env, _path(folder, instance), None, {"instance": instance}, overwrite)
    for joint_action in actions:
        recorder.step(joint_action)

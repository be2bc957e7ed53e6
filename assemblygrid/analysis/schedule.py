"""Settings that leave no chance to finish, wherever the robots stand."""

import math
from collections.abc import Iterator

from assemblygrid.description.config import Config
from assemblygrid.description.recipe import Recipe


def obstacles(config: Config) -> Iterator[str]:
    if config.max_wip == 0:
        yield "max_wip is 0, so no product is released. Raise it."
    if config.operation_failure_prob == 1:
        yield "operation_failure_prob is 1, so every pick and operation fails. Lower it."
    if config.robot_failure_prob == 1 and config.repair_duration > 0:
        yield "robot_failure_prob is 1, so a robot is down as soon as it holds an item. Lower it."
    interval = config.spawn_interval
    chances = 1 + (config.horizon_T // interval if interval > 0 else 0)
    if config.episode_mode == "batch" and chances < config.batch_Z:
        yield (
            f"The batch of {config.batch_Z} cannot be completed: spawn_interval {interval} "
            f"releases at most {chances} within horizon_T. Change one of the three."
        )


def why_too_late(recipe: Recipe, config: Config) -> str | None:
    """Given that the final token can be made."""
    ticks = _earliest_delivery(recipe, config)
    if config.horizon_T < ticks < math.inf:
        return f"It takes at least {ticks} ticks, but horizon_T is {config.horizon_T}. Raise that."
    return None


def _earliest_delivery(recipe: Recipe, config: Config) -> float:
    """Unlike the flow-time bound, this holds when some operations or picks can be left out."""
    pick, deliver = max(1, config.pick_duration), max(1, config.deliver_duration)
    exists = {token: pick if token in recipe.raw_tokens else math.inf for token in recipe.tokens}
    ends = {step.id: math.inf for step in recipe.operations}
    for _ in recipe.operations:  # each pass settles at least one more
        for step in recipe.operations:
            waits = [exists[token] for token in step.inputs]
            waits += [ends[name] for name in step.predecessors]
            waits += [min(ends[name] for name in group) for group in step.groups]
            ends[step.id] = max(waits, default=0) + (1 if config.duration_noise else step.duration)
            exists[step.output] = min(exists[step.output], ends[step.id])
    from_shelves = all(step.inputs for step in recipe.operations)
    crossing = pick + config.N - 1 if from_shelves else 0  # a tick or more for each column
    return max(exists[recipe.final_token], crossing) + deliver

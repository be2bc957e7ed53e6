"""Refuse settings that are each within their range, but together would not fit in memory."""

from assembly_suite.errors import InputError
from baselines.training.rollout import Sizes
from baselines.training.settings import PPOSettings, QMIXSettings, Settings

MAX_GIB = 4  # for the stored rollouts, and again for the hidden layers of one update
MAX_WEIGHTS = 100_000_000
_FLOAT_BYTES = 4
_LAYER_COPIES = 4  # about as many tensors of that size as a gradient step holds at once


def check_memory(settings: Settings, sizes: Sizes) -> None:
    frames = settings.num_envs * (settings.rollout_ticks + 1)
    stored = frames * settings.rollouts_kept * (sizes.state + sizes.robots * sizes.context)
    _check_floats(stored, "The rollouts", "num_envs, rollout_ticks or replay_rollouts")
    weights, width = _network_size(settings, sizes)
    hidden = frames * sizes.robots * width * _LAYER_COPIES
    _check_floats(hidden, "An update", "num_envs, rollout_ticks or the widths")
    if weights > MAX_WEIGHTS:
        raise InputError(f"The networks would have over {MAX_WEIGHTS:,} weights. Lower the widths.")


def _check_floats(count: int, what: str, remedies: str) -> None:
    if count * _FLOAT_BYTES > MAX_GIB * 2**30:
        raise InputError(f"{what} would take over {MAX_GIB} GiB. Lower {remedies}.")


def _network_size(settings: Settings, sizes: Sizes) -> tuple[int, int]:
    """The weights of the large layers, and the widest layer that each robot may have."""
    weights, width = settings.actor_width**2 // 2, settings.actor_width
    if isinstance(settings, PPOSettings):
        critic = settings.critic_width
        return weights + critic * (sizes.state + critic // 2), max(width, critic)
    if isinstance(settings, QMIXSettings):
        mixer = settings.mixer_width
        weights += settings.hypernetwork_width * (sizes.state + (sizes.robots + 2) * mixer)
        return weights, max(width, mixer)
    return weights, width

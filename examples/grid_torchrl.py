"""Train one policy for all robots with TorchRL's PPO, through its PettingZoo wrapper.

python examples/grid_torchrl.py [STEPS]      (needs: pip install torchrl)
"""

import sys
from collections.abc import Iterator
from typing import Any

import torch
from tensordict import TensorDictBase
from tensordict.nn import TensorDictModule
from torchrl.collectors import Collector
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss

import assemblygrid

ID = "AssemblyGrid-Flow-easy-v1"
OBSERVATION = ("agents", "observation")


def make_env(env_id: str = ID, **keywords: Any) -> PettingZooWrapper:
    return PettingZooWrapper(
        assemblygrid.parallel_env(env_id, observation="compact", reward="progress-v1", **keywords),
        group_map=MarlGroupMapType.ALL_IN_ONE_GROUP,  # left alone, each robot is its own group
        categorical_actions=True,
        seed=1_000_000,  # far from the seeds of the paper's instances
    )


def make_loss(env: PettingZooWrapper) -> ClipPPOLoss:
    def network(outputs: int, name: str) -> TensorDictModule:
        layers = MLP(env.observation_spec[OBSERVATION].shape[-1], outputs, num_cells=[64])
        return TensorDictModule(layers, [OBSERVATION], [("agents", name)])

    actor = ProbabilisticActor(
        network(env.full_action_spec[env.action_key].n, "logits"),
        in_keys={"logits": ("agents", "logits"), "mask": ("agents", "action_mask")},
        out_keys=[env.action_key],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    loss = ClipPPOLoss(actor, network(1, "value"), functional=False)
    loss.set_keys(
        action=env.action_key,
        reward=env.reward_key,
        value=("agents", "value"),
        done=("agents", "done"),
        terminated=("agents", "terminated"),  # false at the horizon, so values are bootstrapped
    )
    loss.make_value_estimator(gamma=0.95, lmbda=0.8)
    return loss


def train(env: PettingZooWrapper, steps: int, batch_size: int = 400) -> Iterator[TensorDictBase]:
    """Yields each batch of steps, after learning from it."""
    torch.manual_seed(0)
    loss = make_loss(env)
    optimizer = torch.optim.Adam(loss.parameters(), lr=3e-3)
    collector = Collector(
        env,
        loss.actor_network,
        frames_per_batch=batch_size,
        total_frames=steps,
        auto_register_policy_transforms=False,
    )
    for batch in collector:
        with torch.no_grad():
            loss.value_estimator(batch)
        advantage = batch["advantage"]
        batch["advantage"] = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        for _ in range(4):
            for part in torch.randperm(batch_size).chunk(4):
                terms = loss(batch[part])
                optimizer.zero_grad()
                (terms["loss_objective"] + terms["loss_critic"] + terms["loss_entropy"]).backward()
                optimizer.step()
        yield batch


if __name__ == "__main__":
    for episode in train(make_env(), int(sys.argv[1]) if sys.argv[1:] else 8000):
        print(f"{episode['next', 'agents', 'info', 'delivered'].max():.0f} deliveries")

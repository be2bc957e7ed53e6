"""REINFORCE with a linear policy on packed observations: a start for a trainer of your own."""

import gymnasium as gym
import numpy as np

import assemblygrid

envs = gym.make_vec("AssemblyGrid-Flow-easy-v1", 32, observation="compact", reward="progress-v1")
packer, rng = assemblygrid.Packer(envs), np.random.default_rng(0)
weights = np.zeros(packer.option_width)

for episode in range(8):
    envs.reset(seed=1_000_000 + 32 * episode)
    traces = np.zeros((32, packer.option_width))  # fading sums of each env's log-policy gradients
    for _ in range(400):
        packed = packer()
        logits = packed.options @ weights
        choices = packed.best(logits + rng.gumbel(size=len(logits)))
        _, rewards, _, _, info = envs.step(packed.joint_action(choices))

        slopes = -np.exp(logits) / np.bincount(packed.owners, np.exp(logits))[packed.owners]
        slopes[packed.first_options + choices] += 1
        env_of_option = packed.places[packed.owners] // packed.shape[1]
        np.add.at(traces, env_of_option, slopes[:, None] * packed.options)
        weights += 0.05 * (rewards - rewards.mean()) @ traces / 32
        traces *= 0.9
    print(f"episode {episode}: {info['delivered'].mean():.1f} deliveries")

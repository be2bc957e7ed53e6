"""The door for reinforcement learning: actions, observations and the reward."""

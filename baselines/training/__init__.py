"""IPPO, MAPPO and QMIX, and the runs, campaigns and reports that are made with them.

To follow MAPPO, read `trainer` (the loop), `algorithm` (rollouts and the actor) and `ppo` (the
update). `api`, `job`, `settings` and `result` can be imported without torch.
"""

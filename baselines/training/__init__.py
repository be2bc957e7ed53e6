"""IPPO, MAPPO and QMIX. Only `job`, `settings` and `result` can be imported without torch."""

"""IPPO, MAPPO and QMIX. `api`, `job`, `settings` and `result` can be imported without torch."""

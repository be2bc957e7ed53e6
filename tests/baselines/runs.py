"""Training runs that take a fraction of a second."""

import csv

import torch
from safetensors.torch import load_file

from baselines import train

CUSTOM = "AssemblyGrid-Custom-v1"
CELL = {"M": 2, "N": 3, "recipe_ids": ["solo_inspection"], "horizon_T": 60}
SETTINGS = {"cell": CELL, "num_envs": 4, "validations": 3}
ROUND = 4 * 60


def quick(out, algorithm="mappo", **changes):
    return train(
        algorithm, CUSTOM, **{"steps": 6 * ROUND, "out": out, "config": SETTINGS} | changes
    )


def stop_after(steps):
    def progress(done):
        if done >= steps:
            raise KeyboardInterrupt

    return progress


def same_weights(a, b):
    ours, theirs = (load_file(folder / "checkpoint.safetensors") for folder in (a, b))
    return ours.keys() == theirs.keys() and all(torch.equal(ours[key], theirs[key]) for key in ours)


def logged(folder):
    """The rows of the log, without their times."""
    with (folder / "progress.csv").open() as file:
        return [row | {"cpu_seconds": None} for row in csv.DictReader(file)]

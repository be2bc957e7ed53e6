"""A training run, described in full. A `Job` names no files, so it can be sent to any machine."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from assembly_suite import registry
from assembly_suite.errors import require_choice, require_integer
from assembly_suite.validation import Source
from assemblygrid.description.blueprint import Blueprint, describe
from baselines.training.settings import SETTINGS, Settings

MAX_STEPS = 10**11
MAX_SEED = 2**32 - 1


@dataclass(frozen=True)
class Job:
    algorithm: str
    id: str
    steps: int
    seed: int
    settings: Settings

    @cached_property
    def blueprint(self) -> Blueprint:
        keywords = registry.find_grid(self.id).keywords
        return describe(config=self.settings.cell, recipes=self.settings.recipes, **keywords)

    def as_mapping(self) -> dict[str, Any]:
        """Plain JSON values. `describe_job(**mapping)` gives the job back."""
        return {
            "algorithm": self.algorithm,
            "env_id": self.id,
            "steps": self.steps,
            "seed": self.seed,
            "config": self.settings.model_dump(mode="json"),
        }


def describe_job(
    algorithm: str,
    env_id: str,
    steps: int,
    seed: int,
    config: Source | None = None,
    base: Path | None = None,
) -> Job:
    """Validate a run. Paths in `config` are relative to its file, or else to `base`."""
    kind = SETTINGS[require_choice("algorithm", algorithm, SETTINGS)]
    entry, settings = registry.find_grid(env_id), kind.load({} if config is None else config)
    folder = Path(config).parent if isinstance(config, str | os.PathLike) else base or Path()

    def located(source: Any) -> Any:
        return folder / source if isinstance(source, str) else source

    recipes = settings.recipes and [located(recipe) for recipe in settings.recipes]
    blueprint = describe(config=located(settings.cell), recipes=recipes, **entry.keywords)
    if blueprint.scenario is None:
        spelt_out = {
            "cell": blueprint.config.as_mapping(),
            "recipes": tuple(r.model_dump(mode="json", by_alias=True) for r in blueprint.recipes),
        }
        settings = settings.model_copy(update=spelt_out)
    steps = require_integer("steps", steps, 1, MAX_STEPS)
    return Job(algorithm, entry.id, steps, require_integer("seed", seed, 0, MAX_SEED), settings)

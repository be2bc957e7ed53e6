"""A training run, described in full. A `Job` names no files, so it can be sent to any machine."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field

from assembly_suite import registry
from assembly_suite.errors import InputError, require_choice, require_integer
from assembly_suite.validation import Description, Name, Source, Whole
from assemblygrid.description.blueprint import Blueprint, describe
from baselines.training.settings import SETTINGS, TrainingSettings

MAX_STEPS = 10**11
MAX_SEED = 2**32 - 1

Steps = Annotated[Whole, Field(ge=1, le=MAX_STEPS)]
Seed = Annotated[Whole, Field(ge=0, le=MAX_SEED)]

SEED_RULE = "(seed + 1) << 96 | round << 32 | env"


class StoredJob(Description):
    """A job as a file holds it. Its algorithm may be one that is unknown here."""

    algorithm: Name
    env_id: Name
    steps: Steps
    seed: Seed
    config: dict[str, Any]


@dataclass(frozen=True)
class Job:
    """One training run: an algorithm with its settings, an id, a number of steps and a seed."""

    algorithm: str
    id: str
    steps: int
    seed: int
    settings: TrainingSettings

    @cached_property
    def blueprint(self) -> Blueprint:
        """The cell on which it trains."""
        keywords = registry.find_in("AssemblyGrid", self.id).keywords
        return describe(config=self.settings.cell, recipes=self.settings.recipes, **keywords)

    def as_mapping(self) -> dict[str, Any]:
        """The job as plain JSON values. `describe_job(**mapping)` gives it back."""
        return {
            "algorithm": self.algorithm,
            "env_id": self.id,
            "steps": self.steps,
            "seed": self.seed,
            "config": self.settings.model_dump(mode="json"),
        }

    def stored(self) -> StoredJob:
        """The job as a file holds it."""
        return StoredJob(**self.as_mapping())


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
    entry = registry.find_in("AssemblyGrid", env_id)
    if isinstance(config, str | os.PathLike):
        settings = kind.load(config)
        try:
            settings = _spell_out(settings, entry, Path(config).parent)
        except InputError as error:
            raise InputError(f"{config}: {error}") from None
    else:
        settings = kind.parse({} if config is None else config, "config")
        settings = _spell_out(settings, entry, base or Path())
    steps = require_integer("steps", steps, 1, MAX_STEPS)
    return Job(algorithm, entry.id, steps, require_integer("seed", seed, 0, MAX_SEED), settings)


def _spell_out(
    settings: TrainingSettings, entry: registry.Registration, folder: Path
) -> TrainingSettings:
    """Check the cell and the recipes, and put their whole content in the place of their files."""

    def located(source: Any) -> Any:
        return folder / source if isinstance(source, str) else source

    recipes = settings.recipes and [located(recipe) for recipe in settings.recipes]
    blueprint = describe(config=located(settings.cell), recipes=recipes, **entry.keywords)
    if blueprint.is_official:
        return settings
    in_full = tuple(recipe.as_mapping() for recipe in blueprint.recipes)
    return settings.model_copy(update={"cell": blueprint.config.as_mapping(), "recipes": in_full})


def training_seed(seed: int, round_number: int, env: int) -> int:
    """The seed of one env in one round of a run.

    No two runs share one, and all lie far above the seeds of the paper's instances.
    """
    return (seed + 1) << 96 | round_number << 32 | env

"""A cell's settings under the authors' keys, their geometry profiles, and an instance's hash."""

import hashlib
import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from assembly_suite.errors import InputError, require_choice
from assembly_suite.validation import Description, Name, Real, Whole
from assemblygrid.description.recipe import (
    Names,
    Recipe,
    critical_path,
)
from assemblygrid.limits import (
    MAX_COMBINATIONS,
    MAX_MODELS,
    MAX_REAL,
    MAX_RECIPES,
    MAX_SIDE,
    MAX_TICKS,
    MAX_WIP,
)

OFFICIAL_PROFILE = "abstract-v1"

_GENERIC_ARM = {
    "name": "generic_ur",
    "reach_radius": 1.5,
    "payload": 10.0,
    "speed": 1.0,
    "clearance": 0.10,
    "tools": ["gripper"],
    "joint_speed": 1.0,
}
_UR10 = _GENERIC_ARM | {"name": "ur10", "reach_radius": 1.3, "clearance": 0.15, "joint_speed": 2.09}

# The case study measures lengths in UR10 reaches.
_METRES = 1.3
_CASE_ARM = _UR10 | {
    "name": "ur10_case",
    "reach_radius": 1.0,
    "payload": 1.0,
    "speed": 0.75,
    "clearance": 0.15 / _METRES,
}

_ABSTRACT: dict[str, Any] = {
    "cell_spacing": 1.0,
    "workspace_conflict_radius": 0.25,
    "role_target_offset": 0.12,
    "retreat_fraction": 0.25,
    "motion_planning": True,
    "trajectory_conflicts": True,
    "reference_reach": 1.5,
    "reference_time": 1.0,
    "physical_reference_reach_m": None,
    "robot_models": [_GENERIC_ARM],
    "robot_model_assignment": "homogeneous",
}

_PROFILES: dict[str, dict[str, Any]] = {
    OFFICIAL_PROFILE: {},
    "ur10-demo-v1": {
        "cell_spacing": 1.2,
        "workspace_conflict_radius": 0.30,
        "reference_reach": 1.3,
        "robot_models": [_UR10],
    },
    "ur10-case-v1": {
        "cell_spacing": 1.2 / _METRES,
        "workspace_conflict_radius": 0.30 / _METRES,
        "role_target_offset": 0.16 / _METRES,
        "reference_reach": 1.0,
        "physical_reference_reach_m": _METRES,
        "robot_models": [_CASE_ARM],
    },
}

_VARIANTS: dict[str, dict[str, dict[str, Any]]] = {
    OFFICIAL_PROFILE: {
        "spacing-0.75": {"cell_spacing": 0.75},
        "spacing-1.00": {"cell_spacing": 1.0},
        "spacing-1.25": {"cell_spacing": 1.25},
        "conflict-low": {"workspace_conflict_radius": 0.12},
        "conflict-medium": {"workspace_conflict_radius": 0.25},
        "conflict-high": {"workspace_conflict_radius": 0.40},
    },
    "ur10-demo-v1": {"motion-off": {"motion_planning": False, "trajectory_conflicts": False}},
    "ur10-case-v1": {
        "conflict-low": {"workspace_conflict_radius": 0.12 / _METRES},
        "conflict-high": {"workspace_conflict_radius": 0.40 / _METRES},
    },
}

PROFILE_KEYS = tuple(_ABSTRACT)


def profile_config(profile: str, variant: str | None = None) -> dict[str, Any]:
    """The settings that select a named geometry: its name and all the values that it owns."""
    settings = _ABSTRACT | _PROFILES[require_choice("geometry_profile", profile, _PROFILES)]
    if variant is not None:
        variants = _VARIANTS[profile]
        settings |= variants[require_choice(f"geometry_variant of {profile}", variant, variants)]
    return {"geometry_profile": profile, "geometry_variant": variant, **deepcopy(settings)}


Side = Annotated[Whole, Field(ge=1, le=MAX_SIDE)]
Ticks = Annotated[Whole, Field(ge=-MAX_TICKS, le=MAX_TICKS)]
Count = Annotated[Whole, Field(ge=0, le=MAX_TICKS)]
PositiveCount = Annotated[Whole, Field(ge=1, le=MAX_TICKS)]
Amount = Annotated[Real, Field(ge=0, le=MAX_REAL)]
PositiveAmount = Annotated[Real, Field(gt=0, le=MAX_REAL)]
Probability = Annotated[Real, Field(ge=0, le=1)]
# An instance's identity spells a whole capacity without a decimal point.
ResourceCapacity = Annotated[
    Real,
    Field(ge=-MAX_TICKS, le=MAX_TICKS),
    AfterValidator(lambda units: int(units) if units.is_integer() else units),
]

# The switches of the authors' simulator that no official scenario touches.
DISTURBANCE_KEYS = (
    "operation_failure_prob",
    "handoff_failure_prob",
    "robot_failure_prob",
    "stockout_prob",
    "duration_noise",
)
EXTENSION_KEYS = (
    "topology",
    "require_bilateral_handoff",
    "motion_planning",
    "trajectory_conflicts",
    "robot_models",
    "robot_model_assignment",
    "skill_mode",
    "allow_inclusive_or_extension",
    *DISTURBANCE_KEYS,
)


class RobotModel(Description):
    """The reach, strength, speeds and tools of one kind of robot."""

    name: Name = "generic_ur"
    reach_radius: PositiveAmount = 1.5
    payload: Amount = 10.0
    speed: Amount = 1.0
    clearance: Amount = 0.10
    tools: Names = ("gripper",)
    joint_speed: Amount = 1.0


class Config(Description):
    """A cell but for its recipes' content. docs/assemblygrid/cells.md explains the keys."""

    M: Side = 5
    N: Side = 8
    topology: Literal["moore", "von_neumann", "line"] = "moore"
    cooperation_radius: Literal[1] = 1

    episode_mode: Literal["horizon", "batch"] = "horizon"
    horizon_T: PositiveCount = 400
    batch_Z: PositiveCount = 30

    recipe_ids: tuple[Name, ...] = Field(("standard_ab",), min_length=1, max_length=MAX_RECIPES)
    spawn_interval: Ticks = 4
    max_wip: Annotated[Whole, Field(ge=0, le=MAX_WIP)] = 6
    due_slack: Amount = 2.2
    due_slack_jitter: Amount = 0.5
    product_mass_min: PositiveAmount = 0.5
    product_mass_max: PositiveAmount = 2.0

    shelf_cap: Count = 6
    shelf_replenish_interval: Ticks = 5
    reach_extra_prob: Probability = 0.30
    resource_capacities: dict[Name, ResourceCapacity] = Field(default={})

    pick_duration: Ticks = 2
    handoff_duration: Ticks = 1
    deliver_duration: Ticks = 2

    formation_timeout: Count = 3
    commitment_horizon: Count = 1
    proposal_support_visible: bool = True
    require_bilateral_handoff: bool = True

    geometry_profile: Name = OFFICIAL_PROFILE
    geometry_variant: Name | None = None
    profile_enforced: bool = False
    official_result: bool = False
    cell_spacing: PositiveAmount = 1.0
    workspace_conflict_radius: Amount = 0.25
    role_target_offset: Amount = 0.12
    retreat_fraction: Annotated[Real, Field(le=MAX_REAL)] = 0.25
    motion_planning: bool = True
    trajectory_conflicts: bool = True
    reference_reach: PositiveAmount = 1.5
    reference_time: PositiveAmount = 1.0
    physical_reference_reach_m: PositiveAmount | None = None
    robot_models: tuple[RobotModel, ...] = Field(
        (RobotModel(),), min_length=1, max_length=MAX_MODELS
    )

    parallelism_exact_candidate_limit: PositiveCount = 64
    parallelism_exact_product_limit: PositiveCount = 6
    parallelism_exact_combination_limit: Annotated[Whole, Field(ge=1, le=MAX_COMBINATIONS)] = 100000

    generation_seed: Whole | None = None
    execution_seed: Whole | None = None
    seed: Whole | None = None

    benchmark_track: Name = "AG-Core"
    held_out_axes: Names = ()

    robot_model_assignment: Literal["homogeneous", "round_robin", "random"] = "homogeneous"
    skill_mode: Literal["disabled", "required", "learning"] = "disabled"
    skill_threshold: Amount = 0.5
    skill_initial_level: Probability = 0.75
    skill_learning_rate: Amount = 0.05
    operation_failure_prob: Probability = 0.0
    handoff_failure_prob: Probability = 0.0
    robot_failure_prob: Probability = 0.0
    repair_duration: Count = 8
    stockout_prob: Probability = 0.0
    duration_noise: Amount = 0.0
    allow_inclusive_or_extension: bool = False

    @property
    def robot_count(self) -> int:
        """The number of robots."""
        return self.M * self.N

    @property
    def follows_profile(self) -> bool:
        """Whether values that differ from the named geometry's are refused."""
        return self.profile_enforced or self.official_result

    @property
    def first_seed(self) -> int | None:
        """What the generation stream starts from; None stands for entropy."""
        return self.seed if self.generation_seed is None else self.generation_seed

    @property
    def first_execution_seed(self) -> int | None:
        """What the execution stream starts from; None stands for entropy."""
        return self.seed if self.execution_seed is None else self.execution_seed

    @property
    def extensions(self) -> list[str]:
        """The keys by which this cell leaves the benchmark's rules."""
        defaults = Config.model_fields
        return [key for key in EXTENSION_KEYS if getattr(self, key) != defaults[key].default]

    @property
    def is_disturbed(self) -> bool:
        """Whether the execution stream has any effect."""
        return any(getattr(self, key) for key in DISTURBANCE_KEYS)

    def as_mapping(self) -> dict[str, Any]:
        """Every setting, as JSON would hold it."""
        return self.model_dump(mode="json", warnings=False)

    @model_validator(mode="after")
    def _check_masses(self) -> Self:
        if self.product_mass_min > self.product_mass_max:
            raise InputError("product_mass_min is above product_mass_max. Lower it.")
        return self

    @model_validator(mode="before")
    @classmethod
    def _fill_from_profile(cls, content: object) -> object:
        """Give a named geometry's values to the keys that the cell leaves out.

        The files that we write spell out every key, so they mean what they always did.
        """
        if not isinstance(content, Mapping):
            return content
        profile = content.get("geometry_profile", OFFICIAL_PROFILE)
        variant = content.get("geometry_variant")
        is_named = isinstance(profile, str) and isinstance(variant, str | None)
        if not is_named or (profile, variant) == (OFFICIAL_PROFILE, None):
            return content  # the fields' own checks and defaults serve
        return profile_config(profile, variant) | dict(content)

    @model_validator(mode="after")
    def _check_profile(self) -> Self:
        owned = profile_config(self.geometry_profile, self.geometry_variant)
        if self.official_result and self.geometry_profile != OFFICIAL_PROFILE:
            raise InputError(f"official_result needs the geometry_profile {OFFICIAL_PROFILE!r}.")
        settings = self.as_mapping()
        differing = [key for key in PROFILE_KEYS if settings[key] != owned[key]]
        name = self.geometry_variant or self.geometry_profile
        if differing and self.follows_profile:
            key = differing[0]
            raise InputError(
                f"{key} is {settings[key]}, but {name} has {owned[key]}. Set that value, "
                "or turn profile_enforced and official_result off."
            )
        return self


def flow_time_bound(recipe: Recipe, config: Config) -> int:
    """The authors' lower bound on a product's flow time, on which due times are built."""
    return max(config.pick_duration + critical_path(recipe) + config.deliver_duration, config.N - 1)


_SECTIONS = {
    "cooperation": "commitment_horizon formation_timeout require_bilateral_handoff",
    "demand": "max_wip spawn_interval",
    "evaluation_mode": "batch_Z episode_mode horizon_T",
    "information": "proposal_support_visible",
    "material_resources": "product_mass_max product_mass_min reach_extra_prob "
    "resource_capacities shelf_cap shelf_replenish_interval",
    "process": "recipe_ids",
    "spatial": "M N cooperation_radius geometry_profile geometry_variant reference_reach "
    "reference_time role_target_offset topology",
    "timing": "deliver_duration handoff_duration pick_duration",
}
_GEOMETRY_OVERRIDES = (
    "cell_spacing workspace_conflict_radius reference_reach reference_time "
    "physical_reference_reach_m role_target_offset retreat_fraction motion_planning "
    "trajectory_conflicts"
)
_SKILL_KEYS = ("mode", "threshold", "initial_level", "learning_rate")


def instance_identity(config: Config, generation_seed: int | None) -> str:
    """The SHA-256 of the instance. It leaves out due-date settings and the recipes' content."""
    settings = config.as_mapping() | {"resource_capacities": config.resource_capacities}

    def section(keys: str) -> dict[str, Any]:
        return {key: settings[key] for key in keys.split()}

    robots = {"assignment": settings["robot_model_assignment"], "count": config.robot_count}
    document = {
        "schema": "assemblygrid-instance-v1",
        "generation_seed": generation_seed,
        "robot_population": robots,
        **{name: section(keys) for name, keys in _SECTIONS.items()},
    }
    if config.follows_profile:
        robots["model_source"] = "geometry_profile"
    else:
        robots["models"] = settings["robot_models"]
        document["geometry_overrides"] = section(_GEOMETRY_OVERRIDES)
    if config.skill_mode != "disabled":
        document["skills_extension"] = {key: settings[f"skill_{key}"] for key in _SKILL_KEYS}
    if config.is_disturbed:
        keys = (*DISTURBANCE_KEYS, "repair_duration")
        document["disturbance_extension"] = {key: settings[key] for key in keys}
    if config.allow_inclusive_or_extension:
        document["inclusive_or_extension"] = True
    text = json.dumps(document, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()
